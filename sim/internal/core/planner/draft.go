package planner

import (
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/executor"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A draft is a stage that is being put together.
type draft struct {
	executor.Stage
	tokens int
	// loads holds all that each task reads, at hand or not.
	loads []engine.Load
	// moved holds, by kind, the bytes that its needs set in motion.
	moved [3]units.Bytes
}

func (d *draft) begin(what string, layer, tokens int) {
	d.Label, d.tokens = executor.Label{What: what, Layer: layer, ID: -1}, tokens
	d.Tasks, d.loads, d.Needs, d.Background = d.Tasks[:0], d.loads[:0], d.Needs[:0], d.Background[:0]
}

// copyOf makes d the same as other, in memory of its own.
func (d *draft) copyOf(other *draft) {
	d.begin(other.Label.What, other.Label.Layer, other.tokens)
	d.Overlap = other.Overlap
	d.Tasks, d.loads, d.Needs = append(d.Tasks, other.Tasks...), append(d.loads, other.loads...), append(d.Needs, other.Needs...)
}

// load adds some objects to what a processor reads, and returns the place of its task.
func (d *draft) load(processor int, kind traces.Kind, bytes units.Bytes, objects int) int {
	at := 0
	for at < len(d.Tasks) && d.Tasks[at].Processor != processor {
		at++
	}
	if at == len(d.Tasks) {
		d.Tasks = append(d.Tasks, tiers.Task{Processor: processor})
		d.loads = append(d.loads, engine.Load{Layer: d.Label.Layer, Tokens: d.tokens})
	}
	switch load := &d.loads[at]; kind {
	case traces.Expert:
		load.Experts, load.ExpertCount = load.Experts+bytes, load.ExpertCount+objects
	case traces.KV:
		load.KV += bytes
	default:
		load.Dense += bytes
	}
	return at
}

// work adds objects that are at hand.
func (d *draft) work(processor int, kind traces.Kind, bytes units.Bytes, flops float64, objects int) {
	if bytes > 0 || flops > 0 {
		at := d.load(processor, kind, bytes, objects)
		d.Tasks[at].Bytes += bytes
		d.Tasks[at].FLOPs += flops
	}
}

// await adds a need. Unless itemised, one like the last only makes that run longer.
func (d *draft) await(need *executor.Need, itemised bool) {
	if len(d.Needs) > 0 && !itemised && need.Move == nil {
		last := &d.Needs[len(d.Needs)-1]
		if last.Path == need.Path && last.Task == need.Task && last.Bytes == need.Bytes && last.FLOPs == need.FLOPs && last.Move == nil {
			last.More++
			return
		}
	}
	d.Needs = append(d.Needs, *need)
}

// pace has the engine price each task.
func (d *draft) pace(costs *engine.Costs) {
	for i := range d.Tasks {
		costs.Pace(&d.Tasks[i], &d.loads[i])
	}
}

// paceLike lets each task go on at the pace that its processor had in the stage before.
func (d *draft) paceLike(before *draft, costs *engine.Costs) {
	d.Label = before.Label
	for i := range d.Tasks {
		task := &d.Tasks[i]
		if at := slices.IndexFunc(before.Tasks, func(other tiers.Task) bool { return other.Processor == task.Processor }); at >= 0 {
			task.Efficiency = before.Tasks[at].Efficiency
		} else {
			d.loads[i].Layer, d.loads[i].Tokens = before.Label.Layer, before.tokens
			costs.Pace(task, &d.loads[i])
		}
	}
}
