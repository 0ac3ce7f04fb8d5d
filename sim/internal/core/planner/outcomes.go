package planner

import (
	"math"
	"math/bits"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/tiers/units"
)

// outcomes is the cache that makes a decode quick to simulate. On idle hardware, a stage goes the same way whenever as many like objects
// come from the same places, and a decode has few such patterns. So each is counted, priced and simulated once.
//
// The key is the stage's class and its pattern of misses. It has one slot, and takes it from any other with the same hash.
type outcomes struct {
	// classes holds the reads of the first stage of each class.
	classes [][]*read
	slots   [1 << slotBits]*outcome
	// passing is for an outcome that is not kept, and key is memory for a long key.
	passing outcome
	key     []uint64
}

// An outcome is what a stage counts, and if it was rehearsed, how it goes.
type outcome struct {
	// word is a short key, or the hash of a long one.
	word uint64
	// pass is the only one in which it holds, or 0 if its key says all that it depends on.
	pass int64
	// scored counts the times that it came in a scored pass, and has yet to be collected. stalled adds up their stalls.
	scored  int64
	stalled units.Nanoseconds
	stageCounts
	executor.Outcome
	// stage is as it was priced, for running it on busy hardware.
	stage executor.Stage
	key   []uint64
}

const (
	slotBits = 12
	// A short key has 16 bits for the class, 4 each for the objects, the misses and the hosted ones, and 2 for the level of each miss.
	mostInShortKey, levelBits = 12, 2
	// Longer patterns, as in a prefill, seldom come twice.
	longestKey = 260
	// longKey keeps the hash of a long key from being taken for a short one.
	longKey = 1 << 63
	golden  = 0x9E3779B97F4A7C15
)

// classify gives a stage its class. Stages of one class go alike if their lookups do.
func (p *Planner) classify(s *stage) {
	classes := &p.outcomes.classes
	s.class = slices.IndexFunc(*classes, func(other []*read) bool {
		return slices.EqualFunc(s.reads, other, func(a, b *read) bool { return a.readSpec == b.readSpec })
	})
	if s.class < 0 {
		s.class, *classes = len(*classes), append(*classes, s.reads)
	}
	if len(s.lookups) == 1 {
		if st := s.lookups[0].store; st != nil && len(st.Home) == 1 && len(st.Pools) <= 1<<levelBits && !p.mayMoveHits(s.lookups[0]) {
			s.only = s.lookups[0]
		}
	}
	s.dependsOnPass = len(s.lookups) < len(s.reads) && p.Executor != nil
}

// mayMoveHits reports whether a decode must fetch even what a read's top level has. A short key does not say in what order hits and misses then queue.
func (p *Planner) mayMoveHits(r *read) bool {
	streams := p.StreamFrom == 1 && r.processor == p.Plan.Host
	return p.Executor != nil && (streams || p.locationsFor(r.store, r.processor)[0].path != nil)
}

// outcomeOf returns what a stage that has been looked up counts. Unless it will go as rehearsed, it also returns the stage to run.
// Both are valid until the next call.
func (p *Planner) outcomeOf(s *stage) (o *outcome, run *executor.Stage) {
	switch {
	// No key says which GPU's tokens chose an expert.
	case p.Plain || p.Executor != nil && p.Plan.GPUs.Split == placement.ByData && len(s.lookups) > 0:
	case p.Executor == nil || len(p.leaving) == 0 && !p.defers && p.Executor.CanRepeat():
		return p.onIdleHardware(s), nil
	case !p.defers && !p.deferred.Running() && !p.Executor.Itemises():
		if o = p.onBusyHardware(s); o != &p.outcomes.passing {
			return o, &o.stage
		}
		return o, &p.priced.Stage
	}
	return p.workOut(s, len(s.reads), &p.outcomes.passing, false), &p.priced.Stage
}

// onBusyHardware returns the outcome of a stage from the cache. Transfers in the background change how long it takes, but not what it is.
func (p *Planner) onBusyHardware(s *stage) *outcome {
	if len(s.lookups) == 0 || s.hasShortKey() && s.only.set.flying == s.only.set.uploads {
		return p.onIdleHardware(s)
	}
	o := p.byLongKey(s, len(s.reads), false)
	if o == &p.outcomes.passing {
		return o
	}
	// The cached needs point to the moves that an earlier stage waited for. This one's take their places, in order.
	needs := o.stage.Needs
	for _, r := range s.lookups {
		for i := range r.runs {
			if move := r.runs[i].move; move != nil {
				for needs[0].Move == nil {
					needs = needs[1:]
				}
				needs[0].Move, needs = move, needs[1:]
			}
		}
	}
	return o
}

func (s *stage) hasShortKey() bool {
	return s.only != nil && s.only.step.alike && len(s.only.step.ids) <= mostInShortKey
}

// onIdleHardware returns the outcome of a stage from the cache, if it has a key.
func (p *Planner) onIdleHardware(s *stage) *outcome {
	// The key of most stages fits in a word, and can be read off the misses as the pools give them.
	word := uint64(s.class + 1)
	switch r := s.only; {
	case s.hasShortKey():
		if word += uint64(len(r.step.ids))<<16 + uint64(len(r.misses))<<20; r.hosted > 0 || len(r.store.Pools) > 1 {
			word += r.missLevels() << 24
		}
	case len(s.lookups) > 0 && p.Executor != nil:
		return p.byLongKey(s, len(s.reads), true)
	case len(s.lookups) > 0:
		// With no clock, counting is quicker than a long key.
		return p.workOut(s, len(s.reads), &p.outcomes.passing, false)
	}
	if known := p.outcomes.slots[slotOf(word)]; known != nil && known.word == word && known.pass == p.passOf(s) {
		return known
	}
	return p.workOut(s, len(s.reads), p.claimSlot(s, word), p.Executor != nil)
}

// missLevels packs how many of a read's misses the host computes, and where each was found.
func (r *read) missLevels() (packed uint64) {
	for i, miss := range r.misses {
		packed += bit(int(miss.At) >= len(r.step.ids)-r.hosted) + uint64(miss.Level-1)<<((4+levelBits*i)&63)
	}
	return packed
}

// byLongKey returns the outcome of the first reads of a stage. A rehearsal tells how they would go on idle hardware.
func (p *Planner) byLongKey(s *stage, reads int, rehearsal bool) *outcome {
	key := p.longKeyOf(s, reads, rehearsal)
	if len(key) > longestKey || p.Plain {
		return p.workOut(s, reads, &p.outcomes.passing, rehearsal)
	}
	var word uint64
	for _, part := range key {
		word = (bits.RotateLeft64(word, 29) ^ part) * golden
	}
	word |= longKey
	known := p.outcomes.slots[slotOf(word)]
	if known != nil && known.word == word && known.pass == p.passOf(s) && slices.Equal(known.key, key) {
		return known
	}
	known = p.claimSlot(s, word)
	known.key = append(known.key[:0], key...)
	return p.workOut(s, reads, known, rehearsal)
}

// longKeyOf spells out a stage's class and its runs.
func (p *Planner) longKeyOf(s *stage, reads int, rehearsal bool) []uint64 {
	key := append(p.outcomes.key[:0], uint64(s.class)<<32|uint64(reads)<<3|bit(rehearsal)<<2|bit(p.gpus.pipelined)<<1|bit(p.streams), math.Float64bits(p.weight), uint64(p.size))
	for _, r := range s.lookups {
		if r.position >= reads {
			break
		}
		p.locate(r)
		key = append(key, uint64(len(r.runs))<<32|uint64(len(r.transfers)),
			uint64(r.step.units), math.Float64bits(r.step.uses), uint64(r.step.objects), uint64(r.step.asked), uint64(r.step.less))
		for i := range r.runs {
			run := &r.runs[i]
			where := uint64(run.taken.id)<<34 | bit(run.hosted)<<33 | bit(run.deferred)<<32 | uint64(run.count)
			key = append(key, where, uint64(run.found.id)<<1|bit(run.move != nil), uint64(run.each.units), math.Float64bits(run.each.uses), uint64(run.each.less-run.sent))
		}
		for _, moved := range r.transfers {
			key = append(key, uint64(moved.path.ID), uint64(moved.bytes))
		}
	}
	p.outcomes.key = key
	return key
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func slotOf(word uint64) uint64 { return word * golden >> (64 - slotBits) }

// passOf returns what an outcome's pass must be for it to hold.
func (p *Planner) passOf(s *stage) int64 {
	if s.collective && len(s.lookups) == 0 && p.Plan.GPUs.Split != placement.ByData {
		// It is the same in all passes of one size.
		return int64(p.size)
	}
	return p.passes * int64(bit(s.dependsOnPass))
}

func (p *Planner) claimSlot(s *stage, word uint64) *outcome {
	slot := &p.outcomes.slots[slotOf(word)]
	if *slot == nil {
		*slot = new(outcome)
	}
	(*slot).word, (*slot).pass = word, p.passOf(s)
	return *slot
}

// workOut overwrites an outcome with that of the first reads of a stage: it counts, prices, and perhaps rehearses them.
func (p *Planner) workOut(s *stage, reads int, o *outcome, rehearsal bool) *outcome {
	p.collect(o)
	o.stageCounts = stageCounts{served: zeros(o.served, len(p.scored.Served)), loads: o.loads, work: o.work[:0], awaited: o.awaited[:0]}
	for _, r := range s.lookups {
		if r.position >= reads {
			break
		}
		if p.locate(r); r.store != nil && r.set.inMain >= 0 {
			o.countHits(r)
		}
	}
	if p.Executor != nil {
		o.loads = zeros(o.loads, len(p.memories))
		// What was rehearsed under a long key is only ever repeated.
		if p.price(s, reads, o); o != &p.outcomes.passing && (!rehearsal || o.word&longKey == 0) {
			o.stage.Tasks, o.stage.Needs = append(o.stage.Tasks[:0], p.priced.Tasks...), append(o.stage.Needs[:0], p.priced.Needs...)
			o.stage.Overlap = p.Overlap
		}
	}
	if rehearsal {
		p.Executor.Rehearse(&p.priced.Stage, &o.Outcome)
	}
	return o
}

// zeros returns so many, in the memory of a slice.
func zeros[T any](memory []T, count int) []T { return append(memory[:0], make([]T, count)...) }
