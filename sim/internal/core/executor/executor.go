// Package executor runs stages of tasks and transfers on the hardware, and accounts for the time.
//
// It owns the only clock, and may hold several stages at once. They share the
// hardware, and a processor that comes free goes to the stage that started first.
// It knows nothing of what the objects are, or of why a task is where it is.
package executor

import (
	"slices"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

// An Executor runs stages on one machine.
type Executor struct {
	machine  *tiers.Machine
	hardware *tiers.Hardware
	times    Times
	meter    meter
	// twin is an idle copy of the machine, for rehearsals. It is made on first use.
	twin *Executor
	// A twin simulates at most mostWaves of a run, unless that is 0. omitted adds up the others.
	mostWaves int
	omitted   mark
	// plain turns the shortcuts off.
	plain bool
	watch func(Span)

	moves, spareMoves, arrived []*Move

	// computing holds the running stages that have tasks, oldest first.
	computing []*Stage
	// working is by processor, and busy counts those that have a task. Some of them are relieving another.
	working         []assignment
	busy, relieving int
}

// An assignment is the task that a processor is running, if its stage is not nil.
type assignment struct {
	stage *Stage
	task  int
}

// New returns an executor at time 0. A plain one simulates every stage event by
// event, which gives the same results as the shortcuts, more slowly.
func New(machine *tiers.Machine, plain bool) *Executor {
	e := &Executor{machine: machine, hardware: tiers.NewHardware(machine), plain: plain, working: make([]assignment, len(machine.Processors))}
	e.meter.start(e.hardware)
	return e
}

// Now returns the simulated time. It stops at [tiers.Never].
func (e *Executor) Now() units.Nanoseconds { return e.hardware.Now() }

// Times returns how the time in Run, Finish, Repeat, Spend and Stall was spent.
func (e *Executor) Times() Times { return e.times }

// Run starts a stage, and moves the clock to its end. Other stages go on meanwhile.
func (e *Executor) Run(stage *Stage) {
	e.Start(stage)
	e.Finish(stage)
}

// Finish moves the clock to the end of a stage that was started.
func (e *Executor) Finish(stage *Stage) {
	for stage.Running() {
		start, computing, overlaps := e.Now(), e.busy > 0, e.busy > e.relieving && (stage.Pending > 0 || e.relieving > 0)
		if !e.Wait(tiers.Never) {
			return
		}
		if !computing {
			e.times.Stall += e.Now() - start
		} else if e.times.Compute += e.Now() - start; overlaps {
			e.times.Overlapped += e.Now() - start
		}
	}
	for e.Wait(e.Now()) {
	}
}

// Start sets a stage going beside the others, and does not wait for it. It must not be changed while it is running.
func (e *Executor) Start(stage *Stage) {
	stage.progress = slices.Grow(stage.progress[:0], len(stage.Tasks))[:len(stage.Tasks)]
	stage.open, stage.first, stage.Pending, stage.Ended, stage.waves = len(stage.Tasks), 0, 0, e.Now(), stage.waves[:0]
	for i := range stage.Tasks {
		stage.progress[i].start(&stage.Tasks[i])
	}
	for i := 0; e.mostWaves > 0 && i < len(stage.Needs); i++ {
		stage.waves = append(stage.waves, e.wavesOf(&stage.Needs[i]))
	}
	for i := range stage.Needs {
		need, count := &stage.Needs[i], stage.sent(i)
		stage.open, stage.Pending = stage.open+count, stage.Pending+need.Bytes*units.Bytes(count)
		tasks := stage.waitingFor(need)
		for j := range tasks {
			tasks[j].missing += count
			tasks[j].allBytes += need.read() * units.Bytes(1+need.More)
		}
	}
	for i := range stage.Needs {
		e.request(stage, i)
	}
	for _, move := range stage.Background {
		e.sendHop(move)
	}
	if len(stage.Tasks) > 0 {
		e.computing = append(e.computing, stage)
		e.startTasks()
	}
}

// Wait moves the clock to the next end of a task or a transfer, or reports false at a deadline. It is no part of Times.
func (e *Executor) Wait(deadline units.Nanoseconds) bool {
	tag, ended := e.hardware.Next(deadline)
	if !ended {
		return false
	}
	if tag < 0 {
		done := &e.working[^tag]
		if e.busy--; done.stage.Tasks[done.task].Relieves {
			e.relieving--
		}
		done.stage.progress[done.task].working, done.stage = false, nil
		e.startTasks()
		return true
	}
	move := e.moves[tag/maxJobs]
	stage, need := move.stage, 0
	inWaves := e.mostWaves > 0 && move.hop == 0 && stage.waves[move.needs[0]].omitted > 0
	if inWaves {
		need = move.needs[0]
		e.beforeDeparture(stage, need)
	}
	if e.chunkEnded(move, tag%maxJobs) {
		e.startTasks()
	}
	if inWaves {
		e.afterDeparture(stage, need)
	}
	return true
}

// Spend passes time as overhead. Stages and background moves go on meanwhile.
func (e *Executor) Spend(what string, duration units.Nanoseconds) {
	if duration > 0 {
		e.spend(what, duration)
	}
}

// Stall is Spend for a wait that the hardware does not account for.
func (e *Executor) Stall(duration units.Nanoseconds) {
	if duration > 0 {
		e.times.Stall += e.pass(duration)
	}
}

// pass moves the clock on, and returns how far it could.
func (e *Executor) pass(duration units.Nanoseconds) units.Nanoseconds {
	start := e.Now()
	if e.hardware.Idle() {
		e.hardware.Skip(duration)
	} else {
		for deadline := start + min(duration, tiers.Never-start); e.Wait(deadline); {
		}
	}
	return e.Now() - start
}

func (e *Executor) spend(what string, duration units.Nanoseconds) {
	start := e.Now()
	e.times.Overhead += e.pass(duration)
	if e.watch != nil {
		e.watch(Span{Label: Label{What: what, Layer: -1, ID: -1}, Activity: tiers.Activity{Asked: start, Began: start, Ended: e.Now()}})
	}
}

// startTasks gives each free processor the work that is ready for it.
func (e *Executor) startTasks() {
	for at := 0; at < len(e.computing); {
		if e.advance(e.computing[at]) {
			at++
		} else {
			e.computing = append(e.computing[:at], e.computing[at+1:]...)
		}
	}
}

// advance starts what it can of a stage's first operator that has not ended, and reports whether there is one.
func (e *Executor) advance(stage *Stage) (unfinished bool) {
	for i := stage.first; i < len(stage.Tasks) && (!unfinished || stage.Tasks[i].Operator == stage.Tasks[i-1].Operator); i++ {
		task, progress := &stage.Tasks[i], &stage.progress[i]
		ready := progress.readyBytes > 0 || progress.readyFLOPs > 0
		if !ready && !progress.working && progress.missing == 0 {
			if !progress.ended {
				progress.ended = true
				e.close(stage)
			}
			if !unfinished {
				stage.first++
			}
			continue
		}
		if unfinished = true; ready && e.working[task.Processor].stage == nil && (stage.Overlap || progress.missing == 0) {
			e.working[task.Processor] = assignment{stage, i}
			if e.busy++; task.Relieves {
				e.relieving++
			}
			progress.runPiece(task, e.hardware)
		}
	}
	return unfinished
}

// close notes the end of one of a stage's tasks or transfers.
func (e *Executor) close(stage *Stage) { stage.open, stage.Ended = stage.open-1, e.Now() }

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
			watch(Span{e.moves[activity.Tag/maxJobs].Label, activity})
		} else {
			running := e.working[^activity.Tag]
			watch(Span{Label{running.stage.Tasks[running.task].Name, running.stage.Label.Layer, -1}, activity})
		}
	})
}
