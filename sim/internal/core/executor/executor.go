// Package executor runs stages of tasks and transfers on the hardware, and accounts for the time.
//
// It knows nothing of what the objects are, or of why a task is where it is.
package executor

import (
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A Stage is a set of tasks. It ends when all of them have, and all its needs have arrived.
type Stage struct {
	Label Label
	// Tasks hold the work on what is at hand.
	Tasks []tiers.Task
	// Needs are requested in order, and then Background.
	Needs      []Need
	Background []*Move
	// Overlap lets a processor work before all its needs have arrived.
	Overlap bool
}

// A Need is an object that a stage waits for, or a run of like ones.
type Need struct {
	// More is the number of objects in the run after the first. Each travels by itself.
	More int
	// Task is the one that then reads the object and does FLOPs of work on it, or NoTask.
	Task  int
	Bytes units.Bytes
	FLOPs float64
	// Move, if not nil, is already carrying the object. Path, if not nil, takes it the rest of the way.
	Move *Move
	Path *Path
	ID   int32
}

// NoTask marks a need that is only moved.
const NoTask = -1

// A Label says what a stage or a move is for. Only a timeline reads it.
type Label struct {
	What  string
	Layer int
	ID    int32
}

// Times splits simulated time three ways, exactly.
type Times struct {
	// Compute is time in which any processor runs a task.
	Compute units.Nanoseconds
	// Stall is time in which none does, and the pass waits for a transfer.
	Stall    units.Nanoseconds
	Overhead units.Nanoseconds
}

// Total returns the sum of the three.
func (t Times) Total() units.Nanoseconds { return t.Compute + t.Stall + t.Overhead }

// Plus returns t + other.
func (t Times) Plus(other Times) Times {
	return Times{t.Compute + other.Compute, t.Stall + other.Stall, t.Overhead + other.Overhead}
}

// Minus returns t - other.
func (t Times) Minus(other Times) Times {
	return Times{t.Compute - other.Compute, t.Stall - other.Stall, t.Overhead - other.Overhead}
}

// An Executor runs one stage after another on one machine.
type Executor struct {
	hardware *tiers.Hardware
	times    Times
	meter    meter
	memo     memo
	// plain turns the shortcuts off.
	plain bool
	watch func(Span)

	moves, spareMoves, arrived []*Move

	stage    *Stage
	progress []progress
	busy     []bool // by processor
	running  int
	awaited  int
}

// progress is how far a task of the running stage has got.
type progress struct {
	// ready is the work that could start now.
	ready   tiers.Task
	missing int
}

// New returns an executor at time 0. A plain one simulates every stage event by
// event, which gives the same results as the shortcuts, more slowly.
func New(machine *tiers.Machine, plain bool) *Executor {
	e := &Executor{hardware: tiers.NewHardware(machine), plain: plain, busy: make([]bool, len(machine.Processors))}
	e.meter.start(e.hardware)
	return e
}

// Now returns the simulated time.
func (e *Executor) Now() units.Nanoseconds { return e.hardware.Now() }

// Times returns how all the time so far was spent.
func (e *Executor) Times() Times { return e.times }

// Spend passes time as overhead. Background transfers go on meanwhile.
func (e *Executor) Spend(what string, duration units.Nanoseconds) {
	if duration == 0 {
		return
	}
	start := e.Now()
	if e.hardware.Idle() {
		e.hardware.Skip(duration)
	} else {
		e.runUntil(start + min(duration, tiers.Never-start))
	}
	e.times.Overhead += e.Now() - start
	if e.watch != nil {
		e.watch(Span{Label: Label{What: what, Layer: -1, ID: -1}, Activity: tiers.Activity{Asked: start, Began: start, Ended: e.Now()}})
	}
}

// Run runs a stage to its end.
func (e *Executor) Run(stage *Stage) {
	switch {
	case e.Itemises() || len(stage.Background) > 0 || !e.hardware.Idle():
		e.simulate(stage)
	case len(stage.Tasks) == 1 && len(stage.Needs) == 0:
		e.RunAlone(&stage.Tasks[0])
	case len(e.arrived) > 0:
		// A need may name one of these moves, which a stage's shape cannot describe.
		e.simulate(stage)
	default:
		e.recall(stage)
	}
}

// RunAlone runs a stage of one task, unless the hardware is busy.
func (e *Executor) RunAlone(task *tiers.Task) bool {
	if !e.hardware.Idle() {
		return false
	}
	start := e.Now()
	e.hardware.RunAlone(task)
	e.times.Compute += e.Now() - start
	return true
}

func (e *Executor) simulate(stage *Stage) {
	e.stage, e.progress = stage, e.progress[:0]
	for _, task := range stage.Tasks {
		e.progress = append(e.progress, progress{ready: task})
	}
	for i := range stage.Needs {
		need := &stage.Needs[i]
		if e.awaited += 1 + need.More; need.Task != NoTask {
			e.progress[need.Task].missing += 1 + need.More
		}
		for range 1 + need.More {
			e.request(i)
		}
	}
	for _, move := range stage.Background {
		e.sendHop(move)
	}
	for e.startTasks(); e.running > 0 || e.awaited > 0; e.startTasks() {
		start, computing := e.Now(), e.running > 0
		tag, ended := e.hardware.Next(tiers.Never)
		if !ended {
			return
		}
		if computing {
			e.times.Compute += e.Now() - start
		} else {
			e.times.Stall += e.Now() - start
		}
		e.ended(tag)
	}
	e.runUntil(e.Now())
}

// startTasks gives each free processor all the work that is ready for its first task with any.
func (e *Executor) startTasks() {
	for i := range e.progress {
		task := &e.progress[i]
		ready := &task.ready
		if e.busy[ready.Processor] || task.missing > 0 && !e.stage.Overlap || ready.Bytes == 0 && ready.FLOPs == 0 && ready.Fixed == 0 {
			continue
		}
		e.busy[ready.Processor] = true
		e.running++
		e.hardware.Run(*ready, ^ready.Processor)
		ready.Bytes, ready.FLOPs, ready.Fixed = 0, 0, 0
	}
}

// ended handles the end of a job. A task's tag is negative.
func (e *Executor) ended(tag int) {
	if tag >= 0 {
		e.chunkEnded(e.moves[tag/maxChunks], tag%maxChunks)
		return
	}
	e.busy[^tag] = false
	e.running--
}

func (e *Executor) runUntil(deadline units.Nanoseconds) {
	for tag, ok := e.hardware.Next(deadline); ok; tag, ok = e.hardware.Next(deadline) {
		e.ended(tag)
	}
}

// request starts a need on its way, or hurries the move that has it.
func (e *Executor) request(index int) {
	need := &e.stage.Needs[index]
	if need.Move == nil {
		e.fetch(index)
		return
	}
	need.Move.need, need.Move.background = index, false
	if need.Move.hop == len(need.Move.path.Hops) {
		e.deliver(need.Move)
	}
	for _, job := range need.Move.jobs {
		if job != nil {
			e.hardware.Raise(job)
		}
	}
}

func (e *Executor) fetch(index int) {
	need := &e.stage.Needs[index]
	move := e.NewMove(need.Path, need.Bytes, 1, Label{e.stage.Label.What, e.stage.Label.Layer, need.ID})
	move.need, move.background, move.ours = index, false, true
	e.sendHop(move)
}

// deliver hands the object of a move that has arrived to the task that waits for it.
func (e *Executor) deliver(move *Move) {
	need := &e.stage.Needs[move.need]
	if !move.ours && need.Path != nil {
		e.fetch(move.need)
		return
	}
	e.awaited--
	if need.Task != NoTask {
		task := &e.progress[need.Task]
		task.missing--
		task.ready.Bytes += need.Bytes
		task.ready.FLOPs += need.FLOPs
	}
}

// A Span is a finished job, or with no Resource a stretch of overhead.
type Span struct {
	Label Label
	tiers.Activity
}

// Itemises reports whether each object should be a need of its own: to name it in a timeline, or to test the shortcuts.
func (e *Executor) Itemises() bool { return e.plain || e.watch != nil }

// Watch has every span reported to watch from now on. Nil stops it.
func (e *Executor) Watch(watch func(Span)) {
	if e.watch = watch; watch == nil {
		e.hardware.Watch(nil)
		return
	}
	e.hardware.Watch(func(activity tiers.Activity) {
		if activity.Tag >= 0 {
			watch(Span{e.moves[activity.Tag/maxChunks].Label, activity})
		} else {
			watch(Span{e.stage.Label, activity})
		}
	})
}
