package executor

import (
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A Stage is the tasks of one or more operators, and the transfers that they wait for.
// It ends when all of those have.
type Stage struct {
	Label Label
	// Tasks are in the order of their operators. None starts before those of earlier operators have ended.
	Tasks []Task
	// Needs are requested in order when the stage starts, and then Background.
	Needs      []Need
	Background []*Move
	// Overlap lets a task start before all its needs have arrived.
	Overlap bool
	// Deferred makes the needs wait behind those of other stages, as background moves do.
	Deferred bool

	// Pending is the size of the needs that have not arrived. Ended is when the stage did, once it has.
	Pending units.Bytes
	Ended   units.Nanoseconds

	// progress is by task. waves is by need, and empty unless some may be omitted.
	progress []progress
	waves    []waves
	// open counts the tasks and the objects that have not ended or arrived. All tasks before first have.
	open, first int
}

// Running reports whether the stage was started and has not ended.
func (s *Stage) Running() bool { return s.open > 0 }

// A Task is one processor's part of an operator.
type Task struct {
	// Bytes and FLOPs are the work on what is at hand. Reading and Arithmetic are for that and for its needs too.
	tiers.Task
	// Operator numbers the operators of a stage, from 0. Only a timeline reads its Name.
	Operator int
	Name     string
	// Relieves is true if it works on what another processor lacks, in place of a transfer.
	Relieves bool
}

// A Need is an object that a stage waits for, or a run of like ones.
type Need struct {
	// More is the number of objects in the run after the first. Each travels by itself.
	More int
	// Task is the one that then reads the object and does FLOPs of work on it, or NoTask.
	Task  int
	Bytes units.Bytes
	FLOPs float64
	// The Peers tasks after Task do so too. If there are any, each reads only PartBytes.
	Peers     int
	PartBytes units.Bytes
	// Move, if not nil, is carrying the object and has not arrived. Path, if not nil, takes it the rest of the way.
	Move *Move
	Path *Path
	// Sent is the part of Bytes that has come along Path before the stage.
	Sent units.Bytes
	ID   int32
	// Wanted is the share of the object's neighbours in its file that are read too, which read-ahead then does not waste.
	Wanted float64
}

// read returns what each of the need's tasks reads of an object.
func (n *Need) read() units.Bytes {
	if n.Peers > 0 {
		return n.PartBytes
	}
	return n.Bytes
}

// waitingFor returns the progress of a need's tasks.
func (s *Stage) waitingFor(need *Need) []progress {
	if need.Task == NoTask {
		return nil
	}
	return s.progress[need.Task : need.Task+need.Peers+1]
}

// NoTask marks a need that is only moved.
const NoTask = -1

// A Label says what a stage or a move is for. Only a timeline reads it.
type Label struct {
	What  string
	Layer int
	ID    int32
}

// progress is how far a task has got. It works in pieces, each on all that was ready when the last one ended.
type progress struct {
	readyBytes units.Bytes
	readyFLOPs float64
	// allBytes counts the task's needs too, and missing the objects that have not arrived.
	allBytes       units.Bytes
	missing        int
	working, ended bool
}

func (p *progress) start(task *Task) {
	p.readyBytes, p.readyFLOPs, p.allBytes, p.missing, p.working, p.ended = task.Bytes, task.FLOPs, task.Bytes, 0, false, false
}

// runPiece runs the work that is ready, with its share of the task's time. Its tag is the complement of its processor.
func (p *progress) runPiece(task *Task, hardware *tiers.Hardware) {
	bytes, flops, share := p.readyBytes, p.readyFLOPs, 1.0
	if p.readyBytes, p.readyFLOPs, p.working = 0, 0, true; bytes < p.allBytes {
		share = float64(bytes) / float64(p.allBytes)
	}
	hardware.Run(tiers.Task{
		Processor: task.Processor, Bytes: bytes, FLOPs: flops, Efficiency: task.Efficiency, Fixed: task.Fixed,
		Reading: float64(task.Reading * share), Arithmetic: float64(task.Arithmetic * share),
	}, ^task.Processor)
}

// Times splits simulated time three ways, exactly.
type Times struct {
	// Compute is time in which any processor runs a task.
	Compute units.Nanoseconds
	// Stall is time in which none does, and the pass waits for a transfer.
	Stall    units.Nanoseconds
	Overhead units.Nanoseconds
	// Overlapped is the part of Compute in which a processor works on what it has, and waits for the rest to be fetched or relieved.
	Overlapped units.Nanoseconds
}

// Total returns the sum of the three.
func (t Times) Total() units.Nanoseconds { return t.Compute + t.Stall + t.Overhead }

// Plus returns t + other.
func (t Times) Plus(other Times) Times {
	return Times{t.Compute + other.Compute, t.Stall + other.Stall, t.Overhead + other.Overhead, t.Overlapped + other.Overlapped}
}

// Minus returns t - other.
func (t Times) Minus(other Times) Times {
	return Times{t.Compute - other.Compute, t.Stall - other.Stall, t.Overhead - other.Overhead, t.Overlapped - other.Overlapped}
}
