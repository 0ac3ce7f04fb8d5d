package placement

import (
	"slices"
	"sort"

	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// NeverSpills is the spill context of a kind that fits on the first tier at any length.
const NeverSpills = -1

// kvOf returns the KV that some layers keep for one sequence.
func kvOf(m *model.Model, layers []int, context int) units.Bytes {
	var total units.Bytes
	for _, number := range layers {
		layer := &m.Layers[number]
		total = plus(total, times(layer.KVBytes, int64(layer.Attended(context))))
	}
	return total
}

// findSpills works out the context from which each kind no longer fits whole on the first tier, beside those before it.
func (p *placer) findSpills() {
	dense := plus(p.Model.Head.Bytes, p.Objects[traces.Tile].total(p.Layers))
	for _, layer := range p.Layers {
		dense = plus(dense, p.stateOf(layer))
	}
	room := p.room(0)
	spill := func(kind traces.Kind, fixed units.Bytes, sequences int) {
		const longest = 1<<31 - 1
		p.SpillContexts[kind] = NeverSpills
		if len(p.Objects[kind].Layers) == 0 || room == units.Unlimited {
			return
		}
		overflows := func(context int) bool {
			return plus(fixed, times(kvOf(p.Model, p.Layers, context), int64(sequences))) > room
		}
		if context := sort.Search(longest, overflows); context < longest {
			p.SpillContexts[kind] = context
		}
	}
	spill(traces.Tile, dense, 0)
	spill(traces.KV, dense, p.Sequences)
	spill(traces.Expert, plus(dense, p.Objects[traces.Expert].total(p.Layers)), p.Sequences)
}

// Elastic is an automatic pool of experts that has the room which KV does not need yet.
// Its Pool is as large as it gets.
type Elastic struct {
	Pool *Pool

	model *model.Model
	// kvLayers keep their KV on the pool's tier, in kvRoom at most, and no context is shorter than first.
	kvLayers     []int
	kvRoom, room units.Bytes
	first        int
	size         Size
}

// Budgets returns the pool's budgets while the sequences in memory have these contexts.
func (e *Elastic) Budgets(contexts []int) []int64 {
	resized := *e.Pool
	resized.resize(e.size, e.roomAt(contexts))
	return resized.Budgets
}

func (e *Elastic) roomAt(contexts []int) units.Bytes {
	var kv units.Bytes
	for _, context := range contexts {
		kv = plus(kv, kvOf(e.model, e.kvLayers, max(context, e.first)))
	}
	return e.room + max(0, e.kvRoom-kv)
}

func (p *placer) findElastic(tenants []*tenant) {
	onTop := func(kind traces.Kind) *tenant {
		at := slices.IndexFunc(tenants, func(t *tenant) bool { return t.Kind == kind && t.named[0].tier == 0 && t.named[0].Size.Auto })
		if at < 0 {
			return nil
		}
		return tenants[at]
	}
	kv, experts := onTop(traces.KV), onTop(traces.Expert)
	if kv == nil || experts == nil || len(experts.groups[0].tops) == 0 {
		return
	}
	pool := experts.groups[0].tops[0]
	e := &Elastic{
		Pool: pool, model: p.Model, kvLayers: kv.rest, kvRoom: kv.total(kv.rest),
		room: pool.Capacity, first: p.FirstContext, size: experts.named[0].Size,
	}
	if tops := kv.groups[0].tops; len(tops) > 0 {
		e.kvRoom = tops[0].Capacity
	}
	pool.resize(e.size, e.roomAt(make([]int, p.Sequences)))
	if pool.Capacity > e.room {
		p.Elastic = e
	}
}
