package planner

import (
	"tiersim/sim/internal/core/executor"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// spill has the paths by which the KV that a pass calls Spilled comes up, and its own tokens go down.
type spill struct{ spillUp, spillDown *executor.Path }

// readSpilledKV reads a layer's KV, of which the pass's share must come up from the tier that it spilled to.
func (p *Planner) readSpilledKV(l *layer) {
	if p.spillUp == nil {
		p.spillUp, p.spillDown = p.newPath(p.Plan.Serving.SpillUp), p.newPath(p.Plan.Serving.SpillDown)
	}
	w, processor := l.window, p.worker(l.processor)
	all, flops := l.KVBytes*units.Bytes(w.tokens), float64(l.AttentionFLOPs*w.pairs)
	own := l.KVBytes * units.Bytes(min(int64(p.size), w.tokens))
	// The newest tokens are the ones that found no room, and the pass's own are at hand.
	below := units.Bytes(p.pass.Spilled*float64(all) + 0.5)
	written := min(own, below)
	fetched := below - written
	if fetched > 0 {
		late := float64(flops * (float64(fetched) / float64(all)))
		task := p.stage.load(processor, traces.KV, fetched, 0)
		p.stage.await(&executor.Need{Task: task, Bytes: fetched, FLOPs: late, Path: p.spillUp, ID: -1}, true)
		p.stage.moved[traces.KV] += fetched
		flops -= late
	}
	if p.stage.work(processor, traces.KV, all-fetched, flops, 0); written > 0 {
		p.stage.await(&executor.Need{Task: executor.NoTask, Bytes: written, Path: p.spillDown, ID: -1}, true)
		p.counts.WrittenBytes += written
	}
}
