package placement

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

// levelsBelow returns the tiers under one, fastest first, with those side by side together.
func (p *placer) levelsBelow(tier int) [][]int {
	var levels [][]int
	for peers := p.Machine.Peers(tier); peers[len(peers)-1]+1 < len(p.Claims); levels = append(levels, peers) {
		peers = p.Machine.Peers(peers[len(peers)-1] + 1)
	}
	return levels
}

// findHome puts a group on the fastest level under a tier that has room for all of it.
func (p *placer) findHome(g *group, under int) error {
	err := fmt.Errorf("a pool on %s needs a tier below it, as a home for the %s: add one to the machine, or leave --cache to auto",
		p.Machine.Tiers[under].Name, g.what)
	for _, peers := range p.levelsBelow(under) {
		shares := make([]units.Bytes, len(peers))
		for _, store := range g.stores {
			store.Home, store.stripes = peers, stripes(p.Machine, peers)
			g.addShares(shares, store)
		}
		err = nil
		for i, tier := range peers {
			if shares[i] > p.unpromised(tier) {
				err = fmt.Errorf("no tier has room for the %s: %s; %s", g.what,
					p.sum(tier, Claim{"other pools", p.promised[tier]}, Claim{g.what, shares[i]}), g.cure)
			}
		}
		if err == nil {
			for i, tier := range peers {
				p.take(tier, g.what, shares[i])
			}
			g.home = peers
			return nil
		}
	}
	return err
}

// addShares adds what each tier of a store's home holds.
func (g *group) addShares(shares []units.Bytes, store *Store) {
	if len(shares) == 1 && store.Share == whole {
		shares[0] = g.total(store.Layers)
		return
	}
	for _, layer := range store.Layers {
		each := store.Share.among(g.Counts[layer])
		for i := range min(each, len(store.stripes)) {
			place := store.stripes[(layer+i)%len(store.stripes)]
			count := Share{i, len(store.stripes)}.among(each)
			shares[place] = plus(shares[place], times(g.Bytes[layer], int64(count)))
		}
	}
}

// stripes returns a pattern that deals objects to tiers in proportion to their bandwidths, as evenly as it can.
func stripes(machine *tiers.Machine, peers []int) []int {
	if len(peers) == 1 {
		return []int{0}
	}
	const turnsEach = 16
	pattern, dealt := make([]int, turnsEach*len(peers)), make([]float64, len(peers))
	for turn := range pattern {
		// The next object goes where its read would end soonest.
		soonest := math.Inf(1)
		for i, tier := range peers {
			if end := (dealt[i] + 1) / min(float64(machine.Tiers[tier].Bandwidth), math.MaxFloat32); end < soonest {
				pattern[turn], soonest = i, end
			}
		}
		dealt[pattern[turn]]++
	}
	return pattern
}

// fillBetween gives a pool of the room left to each tier that objects cross on their way up, unless it has one.
func (p *placer) fillBetween(g *group) {
	if len(g.home) == 0 {
		return
	}
	at := g.home[0]
	stops := []int{g.top}
	for _, pool := range g.lower {
		stops = append(stops, pool.Tier)
	}
	for _, stop := range slices.Backward(stops) {
		for _, tier := range p.Machine.Route(at, stop)[1:] {
			if tier != stop {
				p.addRoomPool(g, g.newPool(p.unusedName(g.prefix+p.Machine.Tiers[tier].Name), tier, whole))
			}
		}
		at = stop
	}
}

// addRoomPool adds a pool of the room left on its tier, unless the page cache is to have that.
func (p *placer) addRoomPool(g *group, pool *Pool) {
	pool.resize(Size{Auto: true}, p.room(pool.Tier))
	if pool.Tier == p.pageCacheTier(g) || pool.Capacity < slices.Min(pool.Bytes) {
		return
	}
	p.take(pool.Tier, "pool "+pool.Name, pool.Capacity)
	g.insert(pool)
}

// insert puts a pool below all others of its tier.
func (g *group) insert(pool *Pool) {
	g.lower = append(g.lower, pool)
	slices.SortStableFunc(g.lower, func(a, b *Pool) int { return cmp.Compare(a.Tier, b.Tier) })
}

// pageCacheTier returns the RAM that a group's reads from an SSD go through, or -1 if they go through none.
func (p *placer) pageCacheTier(g *group) int {
	all := p.Machine.Tiers
	if !p.Drive.PageCache || len(g.home) == 0 || all[g.home[0]].Kind != tiers.SSD {
		return -1
	}
	for tier := range g.home[0] {
		if all[tier].Kind == tiers.DRAM || all[tier].Kind == tiers.Unified {
			return tier
		}
	}
	return -1
}

// addPageCache gives the RAM that is left to a pool for each kind that is read through it, in proportion to their sizes.
func (p *placer) addPageCache(groups []*group) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return p.pageCacheTier(g) < 0 })
	var unshared units.Bytes
	for _, g := range groups {
		unshared += g.total(g.layers)
	}
	for len(groups) > 0 {
		first, kind := groups[0], &group{Objects: groups[0].Objects}
		var users []*group
		for ; len(groups) > 0 && groups[0].Kind == kind.Kind; groups = groups[1:] {
			users, kind.layers = append(users, groups[0]), append(kind.layers, groups[0].layers...)
		}
		slices.Sort(kind.layers)
		name := "page-cache"
		if kind.Kind != p.MainKind {
			name += "-" + automaticNames[kind.Kind]
		}
		pool := kind.newPool(p.unusedName(name), p.pageCacheTier(first), whole)
		pool.PageCache = true
		room, size := p.room(pool.Tier), kind.total(kind.layers)
		if size < unshared && room != units.Unlimited {
			room = units.Bytes(float64(room) * float64(size) / float64(unshared))
		}
		unshared -= size
		pool.resize(Size{Auto: true}, room)
		p.take(pool.Tier, "page cache", pool.Capacity)
		for _, g := range users {
			g.insert(pool)
		}
	}
}
