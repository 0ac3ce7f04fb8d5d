package planner

import (
	"cmp"
	"math"
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/model"
	"tiersim/tiers/units"
)

// An OperatorCounts is what the operators of one name did, in all layers.
type OperatorCounts struct {
	Name string
	Op   model.Op
	// Kernel is nil but in a model of operators. Each pass then spends Launch on it.
	Kernel *model.Kernel
	Launch units.Nanoseconds
	// On has an entry for each processor.
	On []OperatorWork

	efficiency float64
}

// Collective is the op of an operator that only sends tokens between GPUs.
const Collective model.Op = "collective"

// OperatorWork is one processor's part of an operator. It keeps whole numbers, whose sums are the same in any order.
type OperatorWork struct {
	Bytes, FLOPs float64
	// Alone on the machine, it would be held back for so many picoseconds by its memory, and for so many by arithmetic.
	Memory, Arithmetic float64
	// Longest is the part of those in which no other processor had more of the operator to do.
	Longest float64
	// Stall is the wait for the bytes that were Fetched or sent for it.
	Stall   units.Nanoseconds
	Fetched units.Bytes
}

func (w *OperatorWork) add(other *OperatorWork, times float64) {
	w.Bytes, w.FLOPs, w.Longest = w.Bytes+float64(other.Bytes*times), w.FLOPs+float64(other.FLOPs*times), w.Longest+float64(other.Longest*times)
	w.Memory, w.Arithmetic = w.Memory+float64(other.Memory*times), w.Arithmetic+float64(other.Arithmetic*times)
	w.Stall, w.Fetched = w.Stall+other.Stall, w.Fetched+other.Fetched
}

// A taskWork is that of one task, and the places of its operator and its processor in the counts.
type taskWork struct {
	OperatorWork
	row, processor int
	// limited is the FLOPs that the processor's own rate limits.
	limited float64
}

// rowOf returns the place of an operator in the counts, and adds it if it is the first of its name.
func (p *Planner) rowOf(o *operator) int {
	row, known := p.operatorRows[o.name]
	if !known {
		kernel, efficiency := o.reads[0].kernel, cmp.Or(p.Model.Efficiency[o.name], 1)
		if kernel != nil {
			efficiency = kernel.Efficiency
		}
		row, p.operatorRows[o.name] = len(p.scored.Operators), len(p.scored.Operators)
		p.scored.Operators = append(p.scored.Operators, OperatorCounts{
			Name: o.name, Op: cmp.Or(o.op, Collective), Kernel: kernel, On: make([]OperatorWork, len(p.memories)), efficiency: efficiency,
		})
	}
	return row
}

// timeAlone notes how long a task takes if it has its processor's memory to itself.
func (p *Planner) timeAlone(work *taskWork, terms engine.Terms) {
	streaming, computing := work.Bytes/p.bandwidths[work.processor], 0.0
	if rate := p.Plan.Machine.Processors[work.processor].FLOPs; rate > 0 {
		computing = work.limited / float64(rate)
	}
	switch {
	case computing > max(streaming, terms.Total()):
		work.Arithmetic = computing
	case streaming > terms.Total():
		work.Memory = streaming
	default:
		work.Memory, work.Arithmetic = terms.Memory, terms.Arithmetic
	}
	work.FLOPs, work.Memory, work.Arithmetic = math.Round(work.FLOPs), math.Round(work.Memory*engine.Picoseconds), math.Round(work.Arithmetic*engine.Picoseconds)
}

// collectOperators adds an outcome so many times. Its stall goes to the operator that waits for most bytes.
func (c *Counts) collectOperators(o *outcome, times int64) {
	for i := range o.work {
		work := &o.work[i]
		c.Operators[work.row].On[work.processor].add(&work.OperatorWork, float64(times))
	}
	if len(o.awaited) == 0 {
		return
	}
	for _, each := range o.awaited {
		c.Operators[each.row].On[each.processor].Fetched += each.bytes * units.Bytes(times)
	}
	most := slices.MaxFunc(o.awaited, func(a, b awaitedBytes) int { return cmp.Compare(a.bytes, b.bytes) })
	c.Operators[most.row].On[most.processor].Stall += o.stalled
}

// awaitedBytes are the bytes that an operator's read waits for.
type awaitedBytes struct {
	row, processor int
	bytes          units.Bytes
}

func (c *Counts) addOperators(other *Counts) {
	for i := range other.Operators {
		own, more := &c.Operators[i], &other.Operators[i]
		for processor := range own.On {
			own.On[processor].add(&more.On[processor], 1)
		}
	}
}
