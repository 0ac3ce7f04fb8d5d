package tiers

import (
	"cmp"
	"math"
	"slices"

	"tiersim/internal/heap"
	"tiersim/tiers/units"
)

// A route is one hop, or one processor's path to its memory. All its flows
// draw on the same resources and so have one rate, which is solved once.
type route struct {
	// crossing counts the transfers that have begun on its link, other than serial ones.
	crossing int
	// draws are the resources whose bandwidth the flows share.
	draws []*resource
	// link is the one among them that is, if any, and narrowest the first with the least bandwidth.
	link, narrowest *resource
	// occupies are the resources that count the route's jobs as their own.
	occupies   []*resource
	latency    units.Nanoseconds
	delayOwner *resource
	// ceiling is the most that the one flow of a task may have, and ceilingOwner the reason.
	ceiling      float64
	ceilingOwner *resource
	// own, unless 0, is the most that a processor can draw.
	own float64

	// served counts the bytes given to each flow since the route was last empty, up to the time servedAt.
	// A flow is keyed by the count at which it ends.
	served   float64
	servedAt units.Nanoseconds
	clock    *units.Nanoseconds
	flows    heap.Heap[float64, *Job]
	// Each flow has so many bytes a nanosecond, because of limit. The first is then due to end.
	rate  float64
	limit *resource
	due   units.Nanoseconds
	// demand is what it has asked of each resource that it draws on.
	demand units.Bytes
	// changed is true if a flow has come or gone since the rate was set.
	changed, settled bool
}

func (h *Hardware) hop(from, to int) *route {
	slot := &h.hops[from*len(h.machine.Tiers)+to]
	if *slot != nil {
		return *slot
	}
	source := &h.resources[from]
	hop := &route{
		draws:      []*resource{source, &h.resources[to]},
		latency:    h.machine.Tiers[from].Latency,
		delayOwner: source,
		ceiling:    math.Inf(1),
		clock:      &h.now,
	}
	if index := h.machine.link(from, to); index >= 0 {
		link, latency := h.linkResource(index, from < to), h.machine.Links[index].Latency
		if latency > hop.latency {
			hop.delayOwner = link
		}
		hop.draws, hop.link = []*resource{source, link, &h.resources[to]}, link
		hop.latency += latency
	}
	if writes := h.queues[to].writes; writes != nil {
		hop.draws = append(hop.draws, writes)
	}
	hop.occupies = hop.draws
	hop.narrowest = slices.MinFunc(hop.draws, func(a, b *resource) int { return cmp.Compare(a.capacity, b.capacity) })
	*slot = hop
	return hop
}

// servedNow returns served, brought up to date.
func (r *route) servedNow() float64 {
	if *r.clock == r.servedAt {
		return r.served
	}
	// The conversion forbids a fused multiply-add, so that all platforms agree.
	return r.served + float64(r.rate*float64(*r.clock-r.servedAt))
}

func (r *route) catchUp() { r.served, r.servedAt = r.servedNow(), *r.clock }

// stream makes a job one of its route's flows.
func (h *Hardware) stream(job *Job) {
	route := job.route
	if route.flows.Len() == 0 {
		route.served, route.servedAt = 0, h.now
		h.streaming = append(h.streaming, route)
		h.setDemand(route, route.demandAlone())
	}
	route.catchUp()
	job.endsAt = route.served + job.drawn
	route.flows.Push(job.endsAt, job.order, job)
	route.changed, h.stale = true, true
}

// Progress returns the share of a job's bytes that have streamed.
func (j *Job) Progress() float64 {
	if j.endsAt == 0 || j.drawn == 0 {
		return 0
	}
	return max(0, min(1, 1-(j.endsAt-j.route.servedNow())/j.drawn))
}

// remaining returns how long the first flow of a route that has caught up has to go at its present rate.
func (r *route) remaining() units.Nanoseconds {
	return roundUp((r.flows.MinKey() - r.served) / r.rate)
}

// endFlows moves the flow that is due, and any that end with it, to the ended jobs. It reports whether any are left.
func (h *Hardware) endFlows(route *route) bool {
	route.catchUp()
	route.changed, h.stale = true, true
	for h.ended = append(h.ended, route.flows.Pop()); route.flows.Len() > 0; h.ended = append(h.ended, route.flows.Pop()) {
		if route.remaining() > 0 {
			return true
		}
	}
	h.setDemand(route, 0)
	route.limitBy(nil)
	return false
}

// limitBy names the resource that holds the flows back, or nil.
func (r *route) limitBy(limit *resource) {
	if r.limit != nil {
		r.limit.limiting.leave(*r.clock)
	}
	if r.limit = limit; limit != nil {
		limit.limiting.enter(*r.clock)
	}
}
