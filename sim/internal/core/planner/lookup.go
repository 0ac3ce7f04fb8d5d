package planner

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// lookUp runs a step through a store's pools, counts it, and adds its work to the stage.
func (p *Planner) lookUp(s *site, st *store, step *step) {
	if len(step.ids) == 0 {
		return
	}
	request := &p.request
	request.Layer, request.IDs, request.Passing = s.number, step.ids, nil
	request.Pass, request.Phase, request.Rows = p.passes, p.pass.Phase, p.rows

	processor := p.worker(st.Processor)
	// hosted marks the objects that the host computes if the top pool lacks them.
	var hosted []bool
	if p.Miss[s.Kind] != Fetch && len(st.Pools) > 0 && processor != p.Plan.Host && !p.streams {
		hosted = p.forHost(s, st, step)
		request.Passing = hosted
	}

	var misses []pools.Miss
	bypasses := p.bypasses(s)
	if bypasses {
		misses = st.chain.Peek(request)
	} else {
		misses = st.chain.Lookup(request)
	}
	if s.flying > 0 {
		misses = p.addLate(s, st, step, misses)
	}
	if s.inMain >= 0 {
		p.count(s, st, step, misses, processor, hosted)
	}
	if p.Executor != nil {
		p.assign(&p.stage, &p.tail, s, st, step, misses, hosted)
	}
	if p.Uploads > 0 && hosted != nil && s.inMain >= 0 && !bypasses {
		p.upload(s, st, step, misses)
	}
}

// bypasses reports whether this pass leaves a site's pools as they are. KV has nowhere else to go.
func (p *Planner) bypasses(s *site) bool {
	return p.pass.Phase == traces.Prefill && !p.PrefillAdmits && s.Kind != traces.KV
}

// count adds a step to main's figures.
func (p *Planner) count(s *site, st *store, step *step, misses []pools.Miss, processor int, hosted []bool) {
	counts, ways, main := &p.counts, p.waysTo(st, processor), int32(st.MainLevel)
	lookups, asked := len(step.ids), s.bytes*units.Bytes(len(step.ids))
	for _, bytes := range step.sizes {
		asked -= s.bytes - bytes
	}
	if main > 0 {
		lookups, asked = 0, 0
	}
	missed, missedBytes := 0, units.Bytes(0)
	for _, miss := range misses {
		bytes := step.bytesAt(miss.At, s.bytes)
		if main > 0 && miss.Level >= main {
			lookups, asked = lookups+1, asked+bytes
		}
		if miss.Level <= main {
			continue
		}
		missed, missedBytes = missed+1, missedBytes+bytes
		id := step.ids[miss.At]
		way := &ways[st.place(miss.Level, s.number, id)]
		counts.Served[way.from]++
		if way.fetches && (hosted == nil || !hosted[miss.At]) && s.guessOnItsWay(id) == nil {
			counts.FetchedBytes += bytes
		}
	}
	counts.Lookups += int64(missed)
	counts.LookupBytes += missedBytes
	p.countHits(s, st, lookups-missed, asked-missedBytes)
	if p.scored {
		s.layer.counts.Lookups += int64(missed)
		if p.CompareHits && s.Kind == traces.Expert {
			p.compareHits(s, st, step, misses)
		}
	}
}

func (p *Planner) countHits(s *site, st *store, hits int, bytes units.Bytes) {
	counts := &p.counts
	counts.Lookups += int64(hits)
	counts.Hits += int64(hits)
	counts.Served[st.mainTier] += int64(hits)
	counts.LookupBytes += bytes
	counts.HitBytes += bytes
	if p.scored {
		s.layer.counts.Lookups += int64(hits)
		s.layer.counts.Hits += int64(hits)
	}
}

// compareHits checks each lookup against the flag of the first token that made it.
func (p *Planner) compareHits(s *site, st *store, step *step, misses []pools.Miss) {
	for at, id := range step.ids {
		hit := true
		if len(misses) > 0 && int(misses[0].At) == at {
			hit, misses = int(misses[0].Level) <= st.MainLevel, misses[1:]
		}
		for token, row := range p.rows {
			rank := slices.Index(row.IDs, id)
			if rank < 0 || rank >= len(row.Hit) {
				continue
			}
			if row.Hit[rank] != hit {
				if p.counts.Disagreements++; p.disagreement == "" {
					words := map[bool]string{true: "hit", false: "miss"}
					p.disagreement = fmt.Sprintf("%s, expert %d: a %s in the trace, a %s here", p.describe(s, token), id, words[!hit], words[hit])
				}
			}
			break
		}
	}
}

// longStep is the number of KV pages from which those that are still filling go
// in the tail. The rest of the stage then repeats from token to token, and is
// remembered; the price is that the last few pages wait for all the others.
const longStep = 256

// assign gives each object of a step to a processor: as work at hand, or as a need.
func (p *Planner) assign(stage, tail *draft, s *site, st *store, step *step, misses []pools.Miss, hosted []bool) {
	own := p.worker(st.Processor)
	ways, itemised := p.waysTo(st, own), p.Executor.Itemises()
	if ways[0].path != nil || step.sizes != nil {
		misses = p.withHits(step, misses)
	}
	if !step.long {
		tail = stage
	}
	if atHand := len(step.ids) - len(misses); atHand > 0 {
		uses := step.tokens
		for _, miss := range misses {
			uses -= step.usesOf(miss.At)
		}
		flops := float64(s.flops*float64(uses)*step.weight) + float64(s.unpack*float64(atHand))
		stage.work(own, s.Kind, s.bytes*units.Bytes(atHand), flops, atHand)
	}
	for _, miss := range misses {
		id, bytes, into, processor := step.ids[miss.At], step.bytesAt(miss.At, s.bytes), stage, own
		need := executor.Need{Bytes: bytes, FLOPs: s.flopsOf(bytes, float64(step.usesOf(miss.At))*step.weight), ID: id, Move: s.guessOnItsWay(id)}
		switch place := st.place(miss.Level, s.number, id); {
		case need.Move != nil:
			need.Path = ways[0].path
		case hosted != nil && hosted[miss.At] && miss.Level > 0:
			processor, need.Path = p.Plan.Host, p.waysTo(st, p.Plan.Host)[place].path
		default:
			need.Path = ways[place].path
		}
		if bytes != s.bytes && need.Move == nil {
			into = tail
		}
		if need.Path == nil && need.Move == nil {
			into.work(processor, s.Kind, bytes, need.FLOPs, 1)
			continue
		}
		if need.Move == nil {
			into.moved[s.Kind] += bytes
		}
		need.Task = into.load(processor, s.Kind, bytes, 1)
		into.await(&need, itemised)
	}
}

// withHits returns the misses with an entry of level 0 for each other object, in step order.
func (p *Planner) withHits(step *step, misses []pools.Miss) []pools.Miss {
	// misses may be p.located itself, so the list is filled from its end.
	located := slices.Grow(p.located[:0], len(step.ids))[:len(step.ids)]
	for at := len(step.ids) - 1; at >= 0; at-- {
		if last := len(misses) - 1; last >= 0 && int(misses[last].At) == at {
			located[at], misses = misses[last], misses[:last]
		} else {
			located[at] = pools.Miss{At: int32(at)}
		}
	}
	p.located = located
	return located
}
