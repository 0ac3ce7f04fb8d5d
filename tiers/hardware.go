package tiers

import (
	"math"
	"slices"

	"tiersim/internal/heap"
	"tiersim/tiers/units"
)

// Never is a time that no simulation reaches.
const Never units.Nanoseconds = 1 << 62

// Hardware is a discrete-event simulation of a Machine.
//
// Start transfers and tasks on it, then call Next for each one's end. All that
// stream at once get max-min fair rates. Time is integer nanoseconds, an end is
// rounded up, and jobs that end together are reported in the order they were made.
// Nothing is allocated for a job once the first few have run.
type Hardware struct {
	machine   *Machine
	now       units.Nanoseconds
	resources []resource
	queues    []queue  // by tier, and then by tier again for serial transfers
	hops      []*route // by source × tiers + destination, made on first use
	engines   []*route // by processor
	// streaming holds the routes that have a flow. Their rates, and the time of the next event, hold unless stale.
	streaming []*route
	next      units.Nanoseconds
	stale     bool
	// overdrawn counts the resources that cannot meet their demand, and contended is true if any did when rates were last set.
	overdrawn int
	contended bool
	// starting is the last task that was run, until Next has seen whether anything happens before its end.
	starting startingTask
	// delayed holds the jobs that are spending a latency or a fixed cost.
	delayed heap.Heap[units.Nanoseconds, *Job]
	ended   []*Job
	unread  int
	spare   []*Job
	made    uint64
	open    int
	watch   func(Activity)
}

// A Transfer moves one object over one hop.
type Transfer struct {
	From, To int
	Bytes    units.Bytes
	// Requests is how many reads, one after another, each spend the latency. Zero means one.
	Requests int
	// Background transfers wait behind all others for a place in the source's queue.
	Background bool
	// A background transfer that Yields also waits until no other is crossing its link, since two that share it both arrive late.
	Yields bool
	// Serial transfers leave their tier one at a time, as a thread's page faults do, whatever its queue could take.
	Serial bool
	// Efficiency is the share of the bandwidth that it takes up which carries its bytes. Zero means all of it.
	Efficiency float64
}

// A Job is a transfer or a task that was started. It is valid until Next reports its end.
type Job struct {
	tag          int
	order        uint64
	route        *route
	source       *queue // nil for a task
	bytes        units.Bytes
	drawn        float64 // the bytes' worth of bandwidth that it takes up
	endsAt       float64 // what its route will have served then, once it streams
	delay        units.Nanoseconds
	asked, began units.Nanoseconds
	queued       bool
	background   bool
	// crosses is true if it counts among its route's crossing, and yields if it waits for those.
	crosses, yields bool
}

// NewHardware returns an idle machine at time 0.
func NewHardware(machine *Machine) *Hardware {
	h := &Hardware{
		machine: machine,
		stale:   true,
		queues:  make([]queue, 2*len(machine.Tiers)),
		hops:    make([]*route, len(machine.Tiers)*len(machine.Tiers)),
	}
	h.addResources()
	return h
}

// Now returns the simulated time.
func (h *Hardware) Now() units.Nanoseconds { return h.now }

// Idle reports whether every job's end has been reported.
func (h *Hardware) Idle() bool { return h.open == 0 }

// Send starts a transfer, whose end Next reports as tag. It waits for a place
// in its source's queue, spends the latency, and then streams.
func (h *Hardware) Send(transfer Transfer, tag int) *Job {
	route := h.hop(transfer.From, transfer.To)
	h.made++
	h.open++
	job := h.newJob(route, transfer.Bytes, tag, h.made)
	if job.delay, job.source = route.latency, &h.queues[transfer.From]; transfer.Serial {
		job.source = &h.queues[len(h.machine.Tiers)+transfer.From]
	}
	if requests := units.Nanoseconds(transfer.Requests); requests > 1 {
		// A product that overflowed would be an event in the past.
		job.delay = min(job.delay, Never/requests+1) * requests
	}
	if job.background = transfer.Background; 0 < transfer.Efficiency && transfer.Efficiency < 1 {
		job.drawn /= transfer.Efficiency
	}
	job.crosses = route.link != nil && !transfer.Serial
	job.yields = job.crosses && transfer.Background && transfer.Yields
	h.enqueue(job)
	return job
}

// Skip moves the clock of idle hardware on.
func (h *Hardware) Skip(duration units.Nanoseconds) { h.now = min(h.now+min(duration, Never-1), Never) }

// Reset puts idle hardware back to time 0, with no usage.
func (h *Hardware) Reset() {
	h.now = 0
	for i := range h.Used {
		r := &h.resources[i]
		r.Usage, r.busy, r.limiting = Usage{}, stopwatch{}, stopwatch{}
	}
}

// Next moves the clock to the next end of a job, and returns its tag. If none
// ends by the deadline, it moves the clock there and returns false.
func (h *Hardware) Next(deadline units.Nanoseconds) (tag int, ended bool) {
	if h.starting.route != nil {
		// A watcher may start the next task.
		if tag := h.starting.tag; h.runUndisturbed(deadline) {
			return tag, true
		}
		h.beginTask()
	}
	for h.unread == len(h.ended) {
		h.ended, h.unread = h.ended[:0], 0
		next := h.nextEvent()
		if next > deadline {
			h.now = max(h.now, deadline)
			return 0, false
		}
		h.now = next
		h.fire()
	}
	job := h.ended[h.unread]
	h.unread++
	h.finish(job)
	return job.tag, true
}

func (h *Hardware) newJob(route *route, bytes units.Bytes, tag int, order uint64) *Job {
	if len(h.spare) == 0 {
		h.spare = append(h.spare, new(Job))
	}
	job := h.spare[len(h.spare)-1]
	h.spare = h.spare[:len(h.spare)-1]
	// A literal would be built elsewhere and copied, which stalls the processor.
	*job = Job{}
	job.tag, job.order, job.route, job.bytes, job.drawn, job.asked = tag, order, route, bytes, float64(bytes), h.now
	return job
}

func (h *Hardware) release(job *Job) {
	h.open--
	h.spare = append(h.spare, job)
}

func (h *Hardware) begin(job *Job) {
	if job.began = h.now; job.crosses {
		job.route.crossing++
	}
	for _, used := range job.route.occupies {
		used.busy.enter(h.now)
	}
	if job.delay == 0 {
		h.stream(job)
		return
	}
	job.route.delayOwner.limiting.enter(h.now)
	ends := h.now + min(job.delay, Never-h.now)
	h.delayed.Push(ends, job.order, job)
	h.next = min(h.next, ends)
}

func (h *Hardware) finish(job *Job) {
	for _, used := range job.route.occupies {
		used.Bytes += job.bytes
		used.busy.leave(h.now)
	}
	if h.watch != nil {
		h.watch(job.activity(h.now))
	}
	if job.crosses {
		job.route.crossing--
	}
	if job.source != nil {
		job.source.tier.Sent += job.bytes
		h.dequeue(job.source)
	}
	h.release(job)
}

// nextEvent returns when a delay or a flow next ends, or a time past Never if none will.
func (h *Hardware) nextEvent() units.Nanoseconds {
	if h.stale {
		h.schedule()
	}
	return h.next
}

func (h *Hardware) schedule() {
	h.share()
	if h.stale, h.next = false, Never+1; h.delayed.Len() > 0 {
		h.next = h.delayed.MinKey()
	}
	for _, route := range h.streaming {
		h.next = min(h.next, route.due)
	}
}

// fire ends the flows and the delays that are due now.
func (h *Hardware) fire() {
	kept := 0
	for _, route := range h.streaming {
		if route.due != h.now || h.endFlows(route) {
			h.streaming[kept] = route
			kept++
		}
	}
	h.streaming = h.streaming[:kept]
	for h.delayed.Len() > 0 && h.delayed.MinKey() == h.now {
		job := h.delayed.Pop()
		job.route.delayOwner.limiting.leave(h.now)
		h.stream(job)
	}
	if len(h.ended) > 1 {
		slices.SortFunc(h.ended, byOrder)
	}
}

func byOrder(a, b *Job) int { return int(int64(a.order - b.order)) }

// slack is the rounding error forgiven in a time, in nanoseconds: without it,
// 10 MB at 100 GB/s could take 100,001 ns.
const slack = 1e-4

func roundUp(nanoseconds float64) units.Nanoseconds {
	if nanoseconds >= float64(Never) {
		return Never - 1
	}
	if nanoseconds > slack {
		return units.Nanoseconds(math.Ceil(nanoseconds - slack))
	}
	return 0
}
