package placement

import (
	"errors"
	"slices"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// settle gives a kind its room: first to sizes that were asked for, then to the host's layers, then to the rest.
func (p *placer) settle(t *tenant) error {
	for pool := range t.pools(false) {
		p.promised[pool.Tier] -= pool.Capacity
		if err := p.claim(pool.Tier, "pool "+pool.Name, pool.Capacity, "make the pool smaller, or leave its size to auto"); err != nil {
			return err
		}
	}
	if len(t.hosted) > 0 {
		if err := p.settleHosted(t); err != nil {
			return err
		}
	}
	if atHome, err := p.settleAtHome(t); atHome || err != nil {
		return err
	}
	g := t.groups[0]
	for pool, size := range t.pools(true) {
		pool.resize(size, p.unpromised(pool.Tier))
		p.take(pool.Tier, "pool "+pool.Name, pool.Capacity)
	}
	if err := p.findHome(g, t.named[len(t.named)-1].tier); err != nil {
		return err
	}
	if at := slices.IndexFunc(t.named, func(pool wanted) bool { return pool.Name == MainPool }); at >= 0 {
		p.describeMain(slices.DeleteFunc(slices.Concat(g.tops, g.lower), func(pool *Pool) bool { return pool.Listed != t.named[at].listed }))
	}
	return nil
}

// settleHosted keeps the host's layers in its memory, or else gives them a pool of the room that is left there.
func (p *placer) settleHosted(t *tenant) error {
	memory, name := p.Machine.MemoryOf(p.Host), "cpu-"+automaticNames[t.Kind]
	if t.Kind == traces.Expert {
		name = "cpu-moe"
	}
	store := &Store{Kind: t.Kind, Layers: t.hosted, Share: whole, Processor: p.Host, MainLevel: NotMain}
	g := &group{Objects: t.Objects, what: "the host's " + t.what, layers: t.hosted, stores: []*Store{store}, top: memory, prefix: name + "@"}
	t.groups = append(t.groups, g)
	if needed := t.total(t.hosted); needed <= p.unpromised(memory) || len(p.levelsBelow(memory)) == 0 {
		store.Home = []int{memory}
		return p.claim(memory, g.what, needed, t.cure)
	}
	if err := p.findHome(g, memory); err != nil {
		return err
	}
	pool := g.newPool(p.unusedName(name), memory, whole)
	if p.pageCacheTier(g) != memory {
		pool.resize(Size{Auto: true}, p.unpromised(memory))
		p.take(memory, "pool "+pool.Name, pool.Capacity)
		g.insert(pool)
	}
	return nil
}

// settleAtHome puts a kind on the tier of its top pool for good, if no pool is asked for and it fits.
func (p *placer) settleAtHome(t *tenant) (bool, error) {
	g, replicas := t.groups[0], 0
	if t.Kind == traces.Expert {
		replicas = p.Replicas
	}
	needs := make([]units.Bytes, len(g.tops))
	fits := p.mayStayAtHome(t)
	for i, top := range g.tops {
		if needs[i] = t.total(t.rest); top.Share != whole {
			needs[i] = 0
			for _, bytes := range top.Bytes {
				// At worst, none of the replicas is among a GPU's own experts.
				needs[i] = plus(needs[i], times(bytes, int64(min(top.Share.among(t.PerLayer)+replicas, t.PerLayer))))
			}
		}
		if fits && needs[i] > p.room(top.Tier) && (replicas > 0 || len(p.levelsBelow(top.Tier)) == 0) {
			return false, p.claim(top.Tier, g.what, needs[i], t.cure)
		}
		fits = fits && needs[i] <= p.room(top.Tier)
	}
	if !fits && replicas > 0 {
		return false, errors.New("replicas are of experts that stay on their GPUs, so they cannot go with a pool: remove one or the other")
	}
	if !fits {
		return false, nil
	}
	for i, top := range g.tops {
		p.take(top.Tier, g.what, needs[i])
		top.resize(Size{Auto: true}, units.Unlimited)
		top.CapacitySlots = top.objects()
		g.stores[i].Home = []int{top.Tier}
	}
	if t.Kind == p.MainKind {
		p.describeMain(g.tops)
		p.Main.AtHome = true
	}
	g.tops = nil
	return true, nil
}

func (p *placer) describeMain(copies []*Pool) {
	p.Main.Tier = copies[0].Tier
	var everything units.Bytes
	var objects int64
	for _, pool := range copies {
		p.Main.Bytes, p.Main.Slots = plus(p.Main.Bytes, pool.Capacity), p.Main.Slots+pool.CapacitySlots
		everything, objects = everything+pool.sizeOf(pool.Layers), objects+pool.objects()
	}
	if p.Main.Fraction = float64(p.Main.Bytes) / float64(everything); copies[0].Slots {
		p.Main.Fraction = float64(p.Main.Slots) / float64(objects)
	}
}
