package tiers

import (
	"math"

	"tiersim/tiers/units"
)

// Most of the time no two routes get in each other's way, and each has the rate that it would have alone.
// To know when, every resource adds up what its routes would take of it. Whole bytes a second keep that sum from drifting.

// mostDemand keeps the sum from overflowing. It is a petabyte a second.
const mostDemand = 1e15

// demandAlone returns the bytes a second that the route's flows would take if nothing else streamed.
func (r *route) demandAlone() units.Bytes {
	if r.ceiling < r.narrowest.capacity {
		return demandOf(r.ceiling)
	}
	return r.narrowest.supply
}

func demandOf(perNanosecond float64) units.Bytes {
	if perSecond := perNanosecond * 1e9; perSecond < mostDemand {
		return units.Bytes(perSecond) + 1
	}
	return mostDemand
}

func (h *Hardware) setDemand(route *route, demand units.Bytes) {
	more := demand - route.demand
	route.demand = demand
	for _, r := range route.draws {
		if r.demand > r.supply {
			h.overdrawn--
		}
		if r.demand += more; r.demand > r.supply {
			h.overdrawn++
		}
	}
}

// share gives the flows max-min fair rates.
func (h *Hardware) share() {
	contended := h.contended
	if h.contended = h.overdrawn > 0; h.contended {
		h.fill()
		return
	}
	for _, route := range h.streaming {
		if !route.changed && !contended {
			continue
		}
		if share := route.narrowest.capacity / float64(route.flows.Len()); share < route.ceiling {
			route.setRate(share, route.narrowest)
		} else {
			route.setRate(route.ceiling, route.ceilingOwner)
		}
	}
}

func (r *route) setRate(rate float64, limit *resource) {
	if r.changed || rate != r.rate {
		r.catchUp()
		r.rate, r.changed = rate, false
		r.due = r.servedAt + min(r.remaining(), Never-r.servedAt)
	}
	if rate > math.MaxFloat64 {
		limit = nil
	}
	if limit != r.limit {
		r.limitBy(limit)
	}
}

// fill is progressive filling: all rates rise together, and those that meet a limit stay there while the rest go on.
func (h *Hardware) fill() {
	for _, route := range h.streaming {
		route.settled = false
		for _, r := range route.draws {
			r.left, r.rising = r.capacity, 0
		}
	}
	for _, route := range h.streaming {
		for _, r := range route.draws {
			r.rising += route.flows.Len()
		}
	}
	for range h.streaming {
		route, rate, limit := h.tightest()
		route.settled = true
		if route.setRate(rate, limit); route.limit == nil {
			continue
		}
		for _, r := range route.draws {
			r.left -= float64(rate * float64(route.flows.Len()))
			r.rising -= route.flows.Len()
		}
	}
}

// tightest returns the unsettled route that meets a limit first, its rate
// there, and the limit.
func (h *Hardware) tightest() (first *route, lowest float64, limit *resource) {
	for _, route := range h.streaming {
		if route.settled {
			continue
		}
		rate, owner := route.ceiling, route.ceilingOwner
		for _, r := range route.draws {
			if share := r.left / float64(r.rising); share < rate {
				rate, owner = share, r
			}
		}
		if first == nil || rate < lowest {
			first, lowest, limit = route, rate, owner
		}
	}
	return first, lowest, limit
}
