package planner

import (
	"slices"

	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// Under pins, a long context's whole pages are found in the same places token
// after token, until another page fills. A steady layer remembers what they
// counted and how their stage went, and looks up only the pages that are filling.
type steady struct {
	// visits counts the passes since Planner.epoch was last different. The first may still admit pins.
	epoch  int64
	visits int

	repeat
	stage   draft
	counts  Counts
	pools   []*pools.Pool
	tallies []pools.Tally
}

// findSteady returns nil unless all that a layer's attention reads is dense, and at home or pinned.
func (p *Planner) findSteady(l *layer) *steady {
	found, pages := &steady{}, &l.sites[traces.KV]
	if p.Executor == nil || l.Window > 0 || p.Listed[traces.KV] || p.Listed[traces.Tile] || len(pages.stores) == 0 || len(pages.stores[0].Pools) == 0 {
		return nil
	}
	for _, st := range slices.Concat(pages.stores, l.sites[traces.Tile].stores) {
		for _, planned := range st.Pools {
			if found.pools = append(found.pools, p.Pools[planned]); !p.Pools[planned].IsFixed() {
				return nil
			}
		}
	}
	found.tallies = make([]pools.Tally, len(found.pools))
	return found
}

// runSteady is runAttention for a steady layer. It reports false, having done nothing, if the step is short.
func (p *Planner) runSteady(l *layer) bool {
	s, known := &l.sites[traces.KV], l.steady
	pages := p.pageStep(&p.pages, s, nil)
	if !pages.long {
		return false
	}
	p.noteArrivals()
	if pages.part(s.bytes); known.epoch != p.epoch {
		known.epoch, known.visits = p.epoch, 0
	}
	if known.visits++; known.visits <= 2 || !p.again(&known.repeat) {
		p.runWholePages(l, &pages.whole)
	} else {
		p.recount(l)
	}
	p.stage.begin("attention", l.number, p.size)
	p.lookUp(s, s.stores[0], &pages.filling)
	p.stage.work(p.worker(s.stores[0].Processor), traces.KV, pages.freshBytes, pages.freshFLOPs, 0)
	p.writeKV(&p.stage, s, s.stores[0], pages.born)
	p.stage.paceLike(&known.stage, p.costs)
	p.run(&p.stage)
	return true
}

// runWholePages runs the stage of a layer's dense weights and whole pages, and notes all that it counted.
func (p *Planner) runWholePages(l *layer, whole *step) {
	s, known := &l.sites[traces.KV], l.steady
	for i, pool := range known.pools {
		known.tallies[i] = pool.Running()
	}
	known.counts.Served = slices.Grow(known.counts.Served[:0], len(p.counts.Served))[:len(p.counts.Served)]
	known.counts.reset()
	p.counts, known.counts = known.counts, p.counts

	p.stage.begin("attention", l.number, p.size)
	p.readDense(l)
	p.readState(l)
	p.lookUp(s, s.stores[0], whole)
	p.runStage()

	p.counts, known.counts = known.counts, p.counts
	p.counts.Add(&known.counts)
	p.remember(&known.repeat)
	known.stage.copyOf(&p.stage)
	for i, pool := range known.pools {
		known.tallies[i] = pool.Running().Minus(known.tallies[i])
	}
}

func (p *Planner) recount(l *layer) {
	known := l.steady
	p.counts.Add(&known.counts)
	if p.scored {
		l.counts.Lookups += known.counts.Lookups
		l.counts.Hits += known.counts.Hits
	}
	for i, pool := range known.pools {
		pool.Recount(known.tallies[i])
	}
}

// part divides the step into its whole pages and the others, once.
func (pages *pageStep) part(whole units.Bytes) {
	if pages.parted {
		return
	}
	pages.whole.reset()
	pages.filling.reset()
	pages.parted, pages.whole.long, pages.filling.isTail = true, true, true
	for at, id := range pages.ids {
		into := &pages.filling
		if pages.sizes[at] == whole {
			into = &pages.whole
		}
		into.add(id, int(pages.uses[at]), pages.sizes[at])
	}
}
