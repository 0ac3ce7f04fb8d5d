package tiers

import (
	"cmp"
	"math"

	"tiersim/tiers/units"
)

// A Resource is a tier, one direction of a link, or a processor.
type Resource struct {
	// Name is the tier's or the processor's; for a link it is like "dram->vram".
	Name string
	// Kind is "tier", "link" or "processor"; or "writes", for the WriteBandwidth of a tier.
	Kind string
	// Downward is true of the direction of a link that leads to a later tier.
	Downward bool
}

// Usage is what a resource has done so far.
type Usage struct {
	// Bytes is the size of the jobs that have ended.
	Bytes units.Bytes
	// Busy is the time in which it had a job, latency included.
	Busy units.Nanoseconds
	// Waiting adds up the time that transfers out of a tier, or over a link, waited in a queue.
	Waiting units.Nanoseconds
	// Limiting is the time in which it was what held some job back, by its bandwidth, latency or FLOP rate.
	Limiting units.Nanoseconds
	// Sent is the part of a tier's Bytes that transfers took out of it.
	Sent units.Bytes
}

// An Activity is the history of one job.
type Activity struct {
	Tag int
	// Resource is the processor of a task. For a transfer it is the link, or else the source tier.
	Resource string
	// Queue is the tier that a transfer waited on; it is empty for a task.
	Queue               string
	Bytes               units.Bytes
	Asked, Began, Ended units.Nanoseconds
}

type resource struct {
	Resource
	// Usage lacks Busy and Limiting, which have stopwatches.
	Usage
	busy, limiting stopwatch
	// capacity is in bytes, or for a processor FLOPs, a nanosecond.
	capacity float64
	// supply is the capacity, and demand what its routes would take, in bytes a second.
	supply, demand units.Bytes
	// left and rising are the bandwidth not yet shared out, and the flows that still want some.
	left   float64
	rising int
}

// A stopwatch adds up the time in which anyone has entered and not left.
type stopwatch struct {
	inside       int
	since, total units.Nanoseconds
	visited      bool
}

func (s *stopwatch) enter(now units.Nanoseconds) {
	if s.inside++; s.inside == 1 {
		s.since, s.visited = now, true
	}
}

func (s *stopwatch) leave(now units.Nanoseconds) {
	if s.inside--; s.inside == 0 {
		s.total += now - s.since
	}
}

// visit is enter and leave, for a time in which nobody else does either.
func (s *stopwatch) visit(duration units.Nanoseconds) {
	if s.inside == 0 {
		s.total, s.visited = s.total+duration, true
	}
}

func (s *stopwatch) read(now units.Nanoseconds) units.Nanoseconds {
	if s.inside > 0 {
		return s.total + now - s.since
	}
	return s.total
}

// addResources lays out the tiers, then both directions of each link, then the processors, and last any limits on writes.
func (h *Hardware) addResources() {
	m := h.machine
	h.resources = make([]resource, 0, 2*len(m.Tiers)+2*len(m.Links)+len(m.Processors))
	add := func(about Resource, perSecond float64) *resource {
		if perSecond == 0 {
			perSecond = math.Inf(1)
		}
		h.resources = append(h.resources, resource{Resource: about, capacity: perSecond / 1e9, supply: demandOf(perSecond / 1e9)})
		return &h.resources[len(h.resources)-1]
	}
	for i, tier := range m.Tiers {
		h.queues[i] = queue{tier: add(Resource{Name: tier.Name, Kind: "tier"}, float64(tier.Bandwidth)), free: int(tier.QueueDepth)}
		if tier.QueueDepth == 0 {
			h.queues[i].free = math.MaxInt
		}
		h.queues[len(m.Tiers)+i] = queue{tier: h.queues[i].tier, free: 1}
	}
	for _, link := range m.Links {
		from, to := m.tier(link.From), m.tier(link.To)
		upper, lower := m.Tiers[min(from, to)].Name, m.Tiers[max(from, to)].Name
		add(Resource{Name: lower + "->" + upper, Kind: "link"}, float64(link.Bandwidth))
		add(Resource{Name: upper + "->" + lower, Kind: "link", Downward: true}, float64(link.Bandwidth))
	}
	for i, processor := range m.Processors {
		memory := &h.resources[m.MemoryOf(i)]
		self := add(Resource{Name: processor.Name, Kind: "processor"}, float64(processor.FLOPs))
		h.engines = append(h.engines, &route{
			draws: []*resource{memory}, narrowest: memory, occupies: []*resource{memory, self}, delayOwner: self,
			own: float64(processor.Bandwidth) / 1e9, clock: &h.now,
		})
	}
	for i, tier := range m.Tiers {
		if tier.WriteBandwidth > 0 {
			h.queues[i].writes = add(Resource{Name: "->" + tier.Name, Kind: "writes"}, float64(tier.WriteBandwidth))
		}
	}
}

func (h *Hardware) linkResource(link int, downward bool) *resource {
	index := len(h.machine.Tiers) + 2*link
	if downward {
		index++
	}
	return &h.resources[index]
}

// Resources lists the tiers, then both directions of each link, then the processors, and last any limits on writes.
func (h *Hardware) Resources() []Resource {
	list := make([]Resource, len(h.resources))
	for i := range h.resources {
		list[i] = h.resources[i].Resource
	}
	return list
}

// Usage returns the usage so far of a resource, by its place in Resources.
func (h *Hardware) Usage(resource int) Usage {
	r := &h.resources[resource]
	usage := r.Usage
	usage.Busy, usage.Limiting = r.busy.read(h.now), r.limiting.read(h.now)
	return usage
}

// Used yields the place in Resources of each one that has had a job. On a large machine those may be few.
func (h *Hardware) Used(yield func(resource int) bool) {
	for i := range h.resources {
		if h.resources[i].busy.visited && !yield(i) {
			return
		}
	}
}

// Watch has each job that Next reports described to watch first. Nil stops it.
func (h *Hardware) Watch(watch func(Activity)) { h.watch = watch }

func (j *Job) activity(now units.Nanoseconds) Activity {
	activity := Activity{Tag: j.tag, Resource: j.route.delayOwner.Name, Bytes: j.bytes, Asked: j.asked, Began: j.began, Ended: now}
	if j.source != nil {
		activity.Queue = j.source.tier.Name
		activity.Resource = cmp.Or(j.route.link, j.route.draws[0]).Name
	}
	return activity
}
