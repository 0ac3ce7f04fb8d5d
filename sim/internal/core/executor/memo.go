package executor

import (
	"math"
	"slices"

	"tiersim/tiers"
)

// A memo remembers the outcomes of stages by their shape. On idle hardware a
// stage always goes the same way, and a decode has few shapes: they differ
// only in how many objects come from where.
type memo struct {
	// slots is an open-addressed table, at most half full.
	slots    []*Outcome
	outcomes []*Outcome
	shape    []uint64
	before   []tiers.Usage
}

// An Outcome is how a stage goes on idle hardware.
type Outcome struct {
	hash  uint64
	shape []uint64
	times Times
	usage []tiers.Usage
	// repeats counts the recalls while the meter was on.
	repeats   int64
	forgotten bool
}

const (
	// Larger stages, as in a prefill, seldom come twice.
	mostNeedsRemembered = 48
	mostOutcomes        = 1 << 14
)

// recall runs a stage on idle hardware, by its remembered outcome if it has one.
func (e *Executor) recall(stage *Stage) {
	if len(stage.Needs) > mostNeedsRemembered {
		e.simulate(stage)
		return
	}
	m := &e.memo
	hash := m.describe(stage)
	if known := m.find(hash); known != nil && e.Repeat(known) {
		return
	}
	if len(m.outcomes) == mostOutcomes {
		e.forget()
	}
	start := e.times
	m.before = e.meter.read(m.before[:0])
	e.simulate(stage)
	usage := e.meter.read(nil)
	addUsage(usage, m.before, -1)
	m.add(&Outcome{hash: hash, shape: slices.Clone(m.shape), times: e.times.Minus(start), usage: usage})
}

// Remembered returns the outcome of a stage like one that was run, or nil.
func (e *Executor) Remembered(stage *Stage) *Outcome { return e.memo.find(e.memo.describe(stage)) }

// Repeat runs the stage of an outcome again, unless the hardware is busy or the outcome has been forgotten.
func (e *Executor) Repeat(known *Outcome) bool {
	took := known.times.Total()
	if known.forgotten || !e.hardware.Idle() || took >= tiers.Never-e.Now() {
		return false
	}
	e.hardware.Skip(took)
	e.times = e.times.Plus(known.times)
	if e.meter.on {
		known.repeats++
	}
	return true
}

// forget empties the memo, whose old shapes a growing context has made useless.
func (e *Executor) forget() {
	for _, known := range e.memo.outcomes {
		addUsage(e.meter.total, known.usage, known.repeats)
		known.forgotten = true
	}
	clear(e.memo.slots)
	e.memo.outcomes = e.memo.outcomes[:0]
}

// describe sets m.shape to all that a stage's outcome depends on, and returns its hash.
func (m *memo) describe(stage *Stage) uint64 {
	shape := append(m.shape[:0], uint64(len(stage.Tasks))<<1)
	if stage.Overlap {
		shape[0]++
	}
	for i := range stage.Tasks {
		task := &stage.Tasks[i]
		shape = append(shape, uint64(task.Processor), uint64(task.Bytes), math.Float64bits(task.FLOPs),
			math.Float64bits(task.Efficiency), uint64(task.Fixed))
	}
	for i := range stage.Needs {
		need := &stage.Needs[i]
		shape = append(shape, uint64(need.Path.ID)<<32|uint64(uint32(need.Task)), uint64(need.More), uint64(need.Bytes), math.Float64bits(need.FLOPs))
	}
	m.shape = shape
	var hash uint64
	for _, word := range shape {
		hash = (hash<<5 | hash>>59) + word
	}
	const golden = 0x9E3779B97F4A7C15
	hash *= golden
	return (hash ^ hash>>32) * golden >> 32
}

func (m *memo) find(hash uint64) *Outcome {
	if len(m.slots) == 0 {
		return nil
	}
	for at := hash; ; at++ {
		known := m.slots[at&uint64(len(m.slots)-1)]
		if known == nil || known.hash == hash && slices.Equal(known.shape, m.shape) {
			return known
		}
	}
}

func (m *memo) add(added *Outcome) {
	m.outcomes = append(m.outcomes, added)
	unplaced := m.outcomes[len(m.outcomes)-1:]
	if 2*len(m.outcomes) > len(m.slots) {
		m.slots, unplaced = make([]*Outcome, max(64, 2*len(m.slots))), m.outcomes
	}
	mask := uint64(len(m.slots) - 1)
	for _, known := range unplaced {
		at := known.hash
		for m.slots[at&mask] != nil {
			at++
		}
		m.slots[at&mask] = known
	}
}
