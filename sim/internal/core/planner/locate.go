package planner

import (
	"tiersim/sim/internal/core/executor"
	"tiersim/tiers/units"
)

// A run is objects of a step that are alike, were found in one place, and go the same way.
type run struct {
	// at is the position of the first in the step, and each the amount of one.
	at, count int32
	each      amount
	// They were found at one location, and are taken from another if the host computes them or a guess is bringing them.
	found, taken *location
	// move is that guess, or nil. It is late if its pool took it for a hit.
	move *executor.Move
	// sent is how much of it a rehearsal takes to have come.
	sent units.Bytes
	// Of those that are hosted, some may be deferred.
	hosted, deferred, late bool
}

// A locator makes the runs of one read, in the order of its step.
type locator struct {
	// groups starts with that of the last object that was added.
	groups []group
	// own is the store's levels as the read's processor sees them.
	own []location
	// The host computes the misses from one position on, and defers those from another.
	hostedFrom, deferredFrom int32
}

// locate turns a read's misses into runs, once. Hits make runs too if they must still move, or are guesses that have not arrived.
func (p *Planner) locate(r *read) {
	if r.located {
		return
	}
	r.runs, r.located = r.runs[:0], true
	if r.store == nil {
		return
	}
	count := int32(len(r.step.ids))
	l := locator{groups: r.step.groups, own: p.locationsFor(r.store, p.worker(r.processor)), hostedFrom: count - int32(r.hosted), deferredFrom: count - int32(r.deferred)}
	withHits, next := l.own[0].path != nil || r.set.flying > r.set.uploads, int32(0)
	for _, miss := range r.misses {
		if withHits {
			p.addRuns(&l, r, next, miss.At, 0)
		}
		next = miss.At + 1 + miss.More
		p.addRuns(&l, r, miss.At, next, int(miss.Level))
	}
	if withHits {
		p.addRuns(&l, r, next, count, 0)
	}
}

// addRuns adds the objects from one position up to another, which the chain has on a level.
func (p *Planner) addRuns(l *locator, r *read, at, end int32, level int) {
	set, st := r.set, r.store
	onlyGuesses := level == 0 && l.own[0].path == nil
	for at < end {
		if onlyGuesses && set.guessOnItsWay(r.step.ids[at]) == nil {
			at++
			continue
		}
		for l.groups[0].end <= at {
			l.groups = l.groups[1:]
		}
		next := run{at: at, count: min(end, l.groups[0].end) - at, each: l.groups[0].each, hosted: level > 0 && at >= l.hostedFrom}
		if p.itemises || set.flying > 0 || len(st.Home) > 1 {
			next.count = 1
		} else if at < l.hostedFrom {
			next.count = min(next.count, l.hostedFrom-at)
		}
		id := r.step.ids[at]
		place := st.place(level, set.number, id)
		at, next.found, next.taken = at+next.count, &l.own[place], &l.own[place]
		if sent := set.guessOnItsWay(id); sent != nil && level >= sent.to {
			p.meetGuess(l, r, &next, level)
		} else if next.hosted {
			next.taken = &p.locationsFor(st, p.Plan.Host)[place]
		} else if onlyGuesses {
			continue
		}
		next.deferred = next.hosted && next.at >= l.deferredFrom
		if last := len(r.runs) - 1; last >= 0 && !p.itemises && r.runs[last].isLike(&next) {
			r.runs[last].count += next.count
		} else {
			r.runs = append(r.runs, next)
		}
	}
}

// meetGuess completes the run of an object that a guess is bringing, and that the chain has on a level.
func (p *Planner) meetGuess(l *locator, r *read, one *run, level int) {
	id, st := r.step.ids[one.at], r.store
	sent := r.set.flights[id]
	origin := st.place(sent.level, r.set.number, id)
	if one.late = level == sent.to; one.late {
		one.found = &l.own[origin]
	}
	seen := l.own
	if one.hosted = one.at >= l.hostedFrom; one.hosted {
		seen = p.locationsFor(st, p.Plan.Host)
	}
	switch {
	case p.rehearsing:
		// Idle hardware has no guess on its way, so the rest of it is fetched. Few sizes make few rehearsals.
		const parts = 8
		if one.found, one.taken = &l.own[origin], &seen[origin]; !one.hosted && !sent.gathered {
			one.sent = r.bytesOf(one.each) * units.Bytes(sent.move.Progress()*parts) / parts
		}
	case !one.hosted || st.TierAt(sent.to) >= p.memories[p.Plan.Host]:
		one.move, one.taken = sent.move, &seen[sent.to]
	case sent.move.Reached() <= p.memories[p.Plan.Host]:
		one.taken = &atHand
	default:
		// It is still being read from below, and is nearly at the top by the time that the host has it.
		one.move, one.taken, one.hosted = sent.move, &l.own[sent.to], false
	}
}

// atHand is where a processor has an object that is on its way elsewhere.
var atHand location

func (a *run) isLike(b *run) bool {
	return a.found == b.found && a.taken == b.taken && a.each == b.each && a.hosted == b.hosted && a.deferred == b.deferred &&
		a.move == nil && b.move == nil && !a.late && !b.late && a.sent+b.sent == 0
}
