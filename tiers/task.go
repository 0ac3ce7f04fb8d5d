package tiers

import (
	"math"

	"tiersim/tiers/units"
)

// A Task is work for a processor.
type Task struct {
	Processor int
	// Bytes are read from, or written to, the processor's memory.
	Bytes units.Bytes
	FLOPs float64
	// Efficiency is the share of the memory's bandwidth that the task can reach. Zero means all of it.
	Efficiency float64
	// Reading and Arithmetic are the seconds that software takes over the task's bytes, and over the arithmetic
	// that it cannot hide behind them. The bytes stream no faster than their sum allows.
	Reading, Arithmetic float64
	// Fixed is spent first.
	Fixed units.Nanoseconds
}

// A startingTask has been paced, and is not a job yet. Its route is nil if there is none.
type startingTask struct {
	route *route
	bytes units.Bytes
	delay units.Nanoseconds
	tag   int
	order uint64
}

// Run starts a task, whose end Next reports as tag. Its processor must be free.
func (h *Hardware) Run(task Task, tag int) {
	if h.starting.route != nil {
		h.beginTask()
	}
	h.made++
	h.open++
	route, s := h.engines[task.Processor], &h.starting
	s.route, s.bytes, s.delay, s.tag, s.order = route, task.Bytes, route.pace(&task), tag, h.made
}

// beginTask makes a job of the starting task.
func (h *Hardware) beginTask() {
	task := &h.starting
	job := h.newJob(task.route, task.bytes, task.tag, task.order)
	job.delay, task.route = task.delay, nil
	h.begin(job)
}

// runUndisturbed takes the starting task to its end without an event, if no other comes until then and it has the bandwidth that it wants.
func (h *Hardware) runUndisturbed(deadline units.Nanoseconds) bool {
	task := &h.starting
	route := task.route
	if memory := route.narrowest; h.unread < len(h.ended) || memory.demand+route.demandAlone() > memory.supply {
		return false
	}
	streaming := route.streamingTime(task.bytes)
	if left := min(h.nextEvent()-1, deadline) - h.now; task.delay > left || streaming > left-task.delay {
		return false
	}
	tag, bytes, began := task.tag, task.bytes, h.now
	h.passTask(route, bytes, task.delay, streaming)
	task.route = nil
	if h.open--; h.watch != nil {
		h.watch(Activity{Tag: tag, Resource: route.delayOwner.Name, Bytes: bytes, Asked: began, Began: began, Ended: h.now})
	}
	return true
}

// RunAlone runs a task to its end on idle hardware, and returns how long it took.
// It gives what Run and Next would, without an event.
func (h *Hardware) RunAlone(task *Task) units.Nanoseconds {
	route := h.engines[task.Processor]
	delay := route.pace(task)
	streaming := route.streamingTime(task.Bytes)
	h.passTask(route, task.Bytes, delay, streaming)
	return delay + streaming
}

// streamingTime returns how long a task's bytes take at its ceiling.
func (r *route) streamingTime(bytes units.Bytes) units.Nanoseconds {
	return roundUp(float64(bytes) / r.ceiling)
}

// passTask accounts for a whole task, and moves the clock to its end.
func (h *Hardware) passTask(route *route, bytes units.Bytes, delay, streaming units.Nanoseconds) {
	route.delayOwner.limiting.visit(delay)
	route.ceilingOwner.limiting.visit(streaming)
	for _, used := range route.occupies {
		used.Bytes += bytes
		used.busy.visit(delay + streaming)
	}
	h.Skip(delay + streaming)
}

// pace returns a task's delay, and sets the route's ceiling.
func (r *route) pace(task *Task) units.Nanoseconds {
	memory, processor := r.narrowest, r.delayOwner
	computing, software := task.FLOPs/processor.capacity, (task.Reading+task.Arithmetic)*1e9
	least, owner := software, memory
	if computing > software {
		least, owner = computing, processor
	} else if task.Arithmetic > task.Reading {
		owner = processor
	}
	if task.Bytes == 0 {
		r.ceiling, r.ceilingOwner = math.Inf(1), processor
		return task.Fixed + roundUp(least)
	}
	ceiling := memory.capacity
	if 0 < task.Efficiency && task.Efficiency < 1 {
		ceiling *= task.Efficiency
	}
	if 0 < r.own && r.own < ceiling {
		ceiling = r.own
	}
	if r.ceiling, r.ceilingOwner = ceiling, memory; least*ceiling > float64(task.Bytes) {
		r.ceiling, r.ceilingOwner = float64(task.Bytes)/least, owner
	}
	return task.Fixed
}
