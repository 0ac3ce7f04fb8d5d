package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// A tenant is one kind of object while it is being placed.
type tenant struct {
	*Objects
	// hosted are the layers that are left to the host, apart from the named pools; those serve the rest.
	hosted, rest []int
	// named lists the pools from the top down. If the settings name none, it has an automatic one.
	named []wanted
	// groups has that of rest first.
	groups []*group
}

// A group is the objects that share their lower pools and their home.
type group struct {
	*Objects
	what   string
	layers []int
	// stores has one entry for each GPU, and tops the pool that it has to itself.
	stores []*Store
	tops   []*Pool
	lower  []*Pool
	// home is empty if the objects are at home on top, the tier of their processor.
	home []int
	top  int
	// prefix starts the names of the automatic pools in between.
	prefix string
}

// A wanted pool is one that the settings name, on its tier.
type wanted struct {
	NamedPool
	listed, tier int
}

// automaticNames are those of the top pools that nobody named.
var automaticNames = [...]string{traces.Expert: "experts", traces.KV: "kv", traces.Tile: "tiles"}

// newTenant lays out a kind's pools. It returns nil if there are no such objects.
func (p *placer) newTenant(o *Objects) (*tenant, error) {
	t, boundary := &tenant{Objects: o}, p.HostLayers
	if o.Kind == traces.Expert {
		boundary = p.HostExpertLayers
	}
	t.hosted, t.rest = cut(o.Layers, boundary)
	allOnHost := len(t.rest) == 0 && len(t.hosted) > 0
	if err := p.wantPools(t, allOnHost); err != nil {
		return nil, err
	}
	if len(o.Layers) == 0 {
		if p.mayStayAtHome(t) {
			return nil, nil
		}
		what := map[traces.Kind]string{traces.Expert: "routed experts", traces.KV: "KV", traces.Tile: "dense weights"}
		return nil, fmt.Errorf("%s has no %s in the layers replayed, so pool %s would hold nothing: remove it", p.Model.Name, what[o.Kind], t.named[0].Name)
	}
	if len(t.hosted) > 0 && (allOnHost || p.processorOn(t.named[0].tier, false) == p.Host) {
		t.hosted, t.rest = nil, o.Layers
	}
	return t, p.layOut(t, allOnHost)
}

// mayStayAtHome reports whether no pool is asked for, so that a kind which fits needs none.
func (p *placer) mayStayAtHome(t *tenant) bool {
	return t.named[0].listed == Automatic || !p.Listed && t.named[0].Size.Auto
}

func (p *placer) wantPools(t *tenant, allOnHost bool) error {
	top := 0
	if allOnHost {
		top = p.Machine.MemoryOf(p.Host)
	}
	for i, pool := range p.Named {
		if pool.Kind != t.Kind {
			continue
		}
		next := wanted{pool, i, top}
		if pool.Tier != "" {
			var err error
			if next.tier, err = p.Machine.TierIndex(pool.Tier); err != nil {
				return fmt.Errorf("pool %s: %w", pool.Name, err)
			}
		}
		if next.tier < top {
			return fmt.Errorf("pool %s on %s would get nothing, as --n-cpu-moe or --ngl leaves all its layers to the host: change that, or move the pool",
				pool.Name, pool.Tier)
		}
		if next.tier > 0 && p.Machine.Peers(next.tier)[0] == 0 {
			return fmt.Errorf("pool %s is on %s, beside the first tier: to use several GPUs, set expert_parallel.gpus", pool.Name, pool.Tier)
		}
		t.named = append(t.named, next)
	}
	if len(t.named) == 0 {
		t.named = []wanted{{NamedPool{Name: p.unusedName(automaticNames[t.Kind]), Size: Size{Auto: true}}, Automatic, top}}
	}
	slices.SortStableFunc(t.named, func(a, b wanted) int { return cmp.Compare(a.tier, b.tier) })
	if t.named[0].Exclusive {
		return fmt.Errorf("pool %s is exclusive, but no pool above it evicts into it: remove \"exclusive\"", t.named[0].Name)
	}
	return nil
}

func (p *placer) unusedName(name string) string {
	for slices.ContainsFunc(p.Named, func(listed NamedPool) bool { return listed.Name == name }) {
		name += "-auto"
	}
	return name
}

// processorOn returns who computes the objects whose top pool is on a tier.
func (p *placer) processorOn(tier int, allOnHost bool) int {
	if p.Host != NoHost && p.Machine.MemoryOf(p.Host) == tier && (tier > 0 || allOnHost) {
		return p.Host
	}
	return max(0, p.firstProcessorOn(tier))
}

func (p *placer) firstProcessorOn(tier int) int {
	for processor := range p.Machine.Processors {
		if p.Machine.MemoryOf(processor) == tier {
			return processor
		}
	}
	return -1
}

// topTiers returns the tier of the top pool, or for experts that are spread, one for each GPU.
func (p *placer) topTiers(t *tenant) ([]int, error) {
	machine, gpus := p.Machine, p.GPUs
	// Where main holds prefixes, it is the experts' own pool that is spread.
	isSpread := t.Kind == p.MainKind || t.Kind == traces.Expert && p.MainKind == traces.Prefix
	if gpus == 1 || !isSpread {
		return []int{t.named[0].tier}, nil
	}
	tops := slices.DeleteFunc(machine.Peers(0), func(tier int) bool { return p.firstProcessorOn(tier) < 0 })
	switch {
	case t.Kind != traces.Expert:
		return nil, errors.New("expert_parallel spreads main over the GPUs, but main holds no experts: remove it")
	case len(tops) < gpus:
		return nil, fmt.Errorf("expert_parallel.gpus is %d, but %s has %d: give each further GPU a tier with \"beside: %s\" and a processor",
			gpus, machine.Name, len(tops), machine.Tiers[0].Name)
	case t.named[0].tier != 0 || t.named[0].Name != MainPool && t.Kind == p.MainKind:
		return nil, errors.New("expert_parallel spreads main over the GPUs, so main must be the top pool, on the first tier")
	case gpus > p.Model.Experts:
		return nil, fmt.Errorf("expert_parallel.gpus is %d, more than the %d experts of a layer: lower it", gpus, p.Model.Experts)
	}
	return tops[:gpus], nil
}

// layOut makes the group of the named pools, and notes the room that those with a size will claim.
func (p *placer) layOut(t *tenant, allOnHost bool) error {
	tops, err := p.topTiers(t)
	if err != nil {
		return err
	}
	g := &group{Objects: t.Objects, what: t.what, layers: t.rest, top: tops[0]}
	mainLevel := 0
	if t.Kind != p.MainKind {
		g.prefix, mainLevel = automaticNames[t.Kind]+"@", NotMain
	}
	for i, tier := range tops {
		name := t.named[0].Name
		if i > 0 {
			name += "@" + p.Machine.Tiers[tier].Name
		}
		top := g.newPool(name, tier, Share{i, len(tops)})
		top.Listed = t.named[0].listed
		g.tops = append(g.tops, top)
		g.stores = append(g.stores, &Store{
			Kind: t.Kind, Layers: t.rest, Share: top.Share, Processor: p.processorOn(tier, allOnHost), MainLevel: mainLevel,
		})
	}
	for _, pool := range t.named[1:] {
		lower := g.newPool(pool.Name, pool.tier, whole)
		lower.Listed, lower.Exclusive = pool.listed, pool.Exclusive
		g.lower = append(g.lower, lower)
	}
	t.groups = []*group{g}
	for pool, size := range t.pools(false) {
		pool.resize(size, 0)
		p.promised[pool.Tier] += pool.Capacity
	}
	return nil
}

// pools yields the named pools whose size is automatic, or the others.
func (t *tenant) pools(automatic bool) func(yield func(*Pool, Size) bool) {
	g := t.groups[0]
	return func(yield func(*Pool, Size) bool) {
		for i, pool := range slices.Concat(g.tops, g.lower) {
			if size := t.named[max(0, i+1-len(g.tops))].Size; size.Auto == automatic && !yield(pool, size) {
				return
			}
		}
	}
}

// unpromised returns the room on a tier that an automatic pool or a home may take.
func (p *placer) unpromised(tier int) units.Bytes {
	if room := p.room(tier); room == units.Unlimited {
		return room
	}
	return max(0, p.room(tier)-p.promised[tier])
}

// finish adds a group's stores and pools to the plan.
func (p *placer) finish(g *group) {
	for i, store := range g.stores {
		if store.Pools = g.lower; len(g.tops) > 0 {
			store.Pools = append([]*Pool{g.tops[i]}, g.lower...)
		}
		if level := slices.IndexFunc(store.Pools, func(pool *Pool) bool { return pool.Name == MainPool }); level > 0 {
			store.MainLevel = level
		}
	}
	p.Stores = append(p.Stores, g.stores...)
	for _, pool := range slices.Concat(g.tops, g.lower) {
		// A page cache that groups share must come after the pools above it in each.
		p.Pools = append(slices.DeleteFunc(p.Pools, func(earlier *Pool) bool { return earlier == pool }), pool)
	}
}
