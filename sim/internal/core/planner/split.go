package planner

import (
	"math"

	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// A split is how many of some misses are fetched, in a pass of so many tokens.
type split struct {
	missed, fetched, tokens int
	// owed is the part of an object that rounding has kept from the host, under a given share.
	owed float64
}

// longStep is the length from which a set that is read whole keeps its split for as long as it has as many misses.
// One more token in the last of so many pages is not worth a search.
const longStep = 256

// leaveToHost keeps the misses that the host computes out of the top pool.
func (p *Planner) leaveToHost(s *stage, r *read) {
	if r.set.miss == Decided {
		// The policy is main's, and the set may be one of the host's own layers.
		if r.set.inMain >= 0 {
			p.decide(s, r)
			p.defers = p.defers || r.deferred > 0 && p.Executor != nil
		}
	} else if !p.streams && r.processor != p.Plan.Host {
		r.hosted = p.forHost(s, r)
		p.request.Passing = r.hosted
	}
}

// forHost returns how many objects at the end of the request the host computes if they miss.
// To split the misses, it rehearses the stage so far with more and fewer of them fetched.
func (p *Planner) forHost(s *stage, r *read) int {
	count := len(r.step.ids)
	if r.set.miss != Split {
		return count
	}
	peeked := p.peek(r)
	misses, missed := p.withLate(r, peeked), 0
	for _, miss := range misses {
		missed += 1 + int(miss.More)
	}
	// hostedAfter returns the objects that follow the first misses.
	hostedAfter := func(fetched int) int {
		for _, miss := range misses {
			if fetched <= int(miss.More) {
				return count - int(miss.At) - fetched
			}
			fetched -= 1 + int(miss.More)
		}
		return 0
	}
	if p.HostShare != nil && r.set.inMain >= 0 {
		beyondRoom := max(0, missed-r.chain.Room(r.set.number))
		hosted, owed := math.Modf(float64(float64(beyondRoom)**p.HostShare) + r.split.owed)
		r.split.owed = owed
		return hostedAfter(missed - int(hosted))
	}
	if count > longStep && r.step.version != 0 && r.split.missed == missed && r.split.tokens == p.size {
		return hostedAfter(r.split.fetched)
	}
	r.split = split{missed: missed, tokens: p.size}
	r.split.fetched = fastest(missed, func(fetched int) units.Nanoseconds {
		r.hosted = hostedAfter(fetched)
		return p.timeOf(s, r, peeked)
	})
	return hostedAfter(r.split.fetched)
}

// timeOf returns how long a stage would take on idle hardware as far as a read, if that had some misses.
func (p *Planner) timeOf(s *stage, r *read, misses []pools.Miss) units.Nanoseconds {
	r.misses, p.rehearsing = misses, true
	p.unlocate(s, r)
	known := p.byLongKey(s, r.position+1, true)
	p.rehearsing = false
	if p.unlocate(s, r); known.hostWorks && !p.hostWorked {
		return p.took(known) + p.handoff
	}
	return p.took(known)
}

// unlocate has a read's runs made again, and those of the stage's other reads if they may have met a guess.
func (p *Planner) unlocate(s *stage, r *read) {
	for _, other := range s.lookups {
		other.located = other.located && other != r && other.set.flying == 0
	}
}

// fastest returns the count, up to most, that takes least time. It searches a
// large range coarsely first. On a tie the higher count wins: fetching fills the pool.
func fastest(most int, timeOf func(count int) units.Nanoseconds) int {
	const tries = 12
	best, least := most, timeOf(most)
	for low, high := 0, most-1; low <= high; {
		stride := (high-low)/tries + 1
		for count := low; count <= high; count += stride {
			if took := timeOf(count); took < least || took == least && count > best {
				best, least = count, took
			}
		}
		if stride == 1 {
			break
		}
		low, high = max(0, best-stride+1), min(most-1, best+stride-1)
	}
	return best
}
