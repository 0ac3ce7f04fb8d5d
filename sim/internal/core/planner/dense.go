package planner

import (
	"tiersim/tiers/units"
	"tiersim/traces"
)

// readDense adds a layer's dense weights to the stage. It returns their step, unless they needed none.
func (p *Planner) readDense(l *layer) *step {
	s := &l.sites[traces.Tile]
	if len(s.stores) == 0 {
		return nil
	}
	st := s.stores[0]
	var step *step
	if p.Listed[traces.Tile] || !p.atHand(s) {
		p.gatherRows(s)
		step = p.tileStep(&p.tiles, s, p.rows)
		p.judgeGuesses(s, step)
		p.lookUp(s, st, step)
	} else {
		if s.inMain >= 0 {
			p.countHits(s, st, s.Counts[l.number], l.Dense.Bytes)
		}
		p.stage.work(p.worker(st.Processor), traces.Tile, l.Dense.Bytes, float64(l.Dense.FLOPs*float64(p.size))+p.unpacking(l.Dense), 0)
	}
	if p.DenseShare > 0 && len(p.stage.Tasks) > 0 {
		p.shareDense()
	}
	return step
}

// tileStep fills a step with the tiles that some rows list, or with all of them.
func (p *Planner) tileStep(into *step, s *site, rows []*traces.Row) *step {
	into.reset()
	if listed := p.merger.mergeRows(rows, s.PerLayer); listed != nil {
		for at, id := range listed.ids {
			into.add(id, listed.usesOf(int32(at)), s.BytesOf(s.number, id))
		}
		return into
	}
	for id := range int32(s.Counts[s.number]) {
		into.add(id, p.size, s.BytesOf(s.number, id))
	}
	return into
}

// shareDense gives the host its share of the one task in the stage, which is the dense weights.
func (p *Planner) shareDense() {
	stage, share := &p.stage, p.DenseShare
	whole := stage.Tasks[0]
	bytes, flops := units.Bytes(float64(whole.Bytes)*share), float64(whole.FLOPs*share)
	stage.begin(stage.Label.What, stage.Label.Layer, stage.tokens)
	stage.work(whole.Processor, traces.Tile, whole.Bytes-bytes, whole.FLOPs-flops, 0)
	stage.work(p.Plan.Host, traces.Tile, bytes, flops, 0)
}
