package planner

import (
	"math"
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A crossing is a hop of a fetch that the engine pays for.
type crossing struct {
	medium engine.Medium
	// rate is the hardware's.
	rate units.Bandwidth
	// admits is true if a pool at its end, or beyond, keeps the object.
	admits bool
}

// fetches has, by medium, what a stage has brought in.
type fetches [engine.Media]engine.Fetches

// crossingsOf slows some hops to what the engine reaches, and returns those that it pays for. The pools are those that the object passes.
func (p *Planner) crossingsOf(hops []executor.Hop, passed []*placement.Pool) (crossings []crossing) {
	machine := p.Plan.Machine
	for i, hop := range hops {
		c := crossing{medium: engine.Link, rate: p.Plan.RateOf(hop)}
		switch {
		case hop.From == hop.To:
			continue
		case hop.Faults():
			c.medium = engine.Paged
		case machine.Tiers[hop.From].Kind == tiers.SSD:
			c.medium = engine.Drive
		case !slices.ContainsFunc(passed, func(pool *placement.Pool) bool { return pool.Tier < hop.From }):
			c.medium = engine.Streamed
		}
		c.admits = slices.ContainsFunc(passed, func(pool *placement.Pool) bool {
			return pool.Tier < hop.From && !pool.PageCache && p.Pools[pool].Admits()
		})
		hops[i].Efficiency, crossings = p.costs.Efficiency(c.medium, c.rate), append(crossings, c)
	}
	return crossings
}

// add notes some objects of one size that come by a way.
func (f *fetches) add(crossings []crossing, count int32, bytes units.Bytes) {
	for _, c := range crossings {
		one := engine.Fetches{Objects: 1, Bytes: bytes, Time: units.Nanoseconds(min(math.Round(float64(bytes)*1e9/float64(c.rate)), float64(tiers.Never)))}
		if c.admits {
			one.Admitted = bytes
		}
		f[c.medium].Add(&one, int64(count))
	}
}

// ask notes a step through pools whose objects come from home by a way.
func (f *fetches) ask(crossings []crossing) {
	for _, c := range crossings {
		f[c.medium].Steps = 1
	}
}

// slowest returns the medium that a stage waits for longest, if it fetches anything.
func (f *fetches) slowest() (slowest engine.Medium, found bool) {
	for medium := range engine.Media {
		if f[medium].Objects > 0 && (!found || f[medium].Time > f[slowest].Time) {
			slowest, found = medium, true
		}
	}
	return slowest, found
}

func (p *Planner) overheadOf(f *fetches) (total units.Nanoseconds) {
	for medium := range engine.Media {
		if f[medium].Objects+f[medium].Steps > 0 {
			total = min(total+p.costs.MissOverhead(medium, &f[medium]), tiers.Never-1)
		}
	}
	return total
}

// payForMisses spends what the engine adds to a stage that has run, and returns the part of that which is a stall.
func (p *Planner) payForMisses(o *outcome, overlapped units.Nanoseconds) (stall units.Nanoseconds) {
	if overlapped > 0 {
		p.counts.Work.Fetches[o.medium].Overlapped += overlapped
		stall = p.costs.Unhidden(o.medium, overlapped)
		p.Executor.Stall(stall)
	}
	p.Executor.Spend("miss overhead", o.missOverhead)
	return stall
}

// payForArrivals spends what the engine adds to the guesses and uploads that have arrived.
func (p *Planner) payForArrivals() {
	p.Executor.Spend("miss overhead", p.overheadOf(&p.arrivals))
	for medium := range p.arrivals {
		if arrived := &p.arrivals[medium]; arrived.Objects > 0 {
			p.counts.Work.Fetches[medium].Add(arrived, 1)
			*arrived = engine.Fetches{}
		}
	}
	p.hasArrivals = false
}

// took returns the time of a stage that was rehearsed, with what the engine adds.
func (p *Planner) took(o *outcome) units.Nanoseconds {
	return o.Times.Total() + p.costs.Unhidden(o.medium, o.Times.Overlapped) + o.missOverhead
}
