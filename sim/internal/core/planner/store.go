package planner

import (
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
)

// A store is a placement.Store at work.
type store struct {
	*placement.Store
	chain *pools.Chain
	// ways holds, by processor and then by level as TierAt counts them, how an object gets from one to the other.
	ways [][]way
	// mainTier is that of main's level, or -1.
	mainTier int
	// upward holds the ways to the top pool, and paths those between two tiers. Both are made on first use.
	upward []way
	paths  map[[2]int]*executor.Path
}

type way struct {
	// path is nil if the object is at hand.
	path *executor.Path
	from int
	// fetches is true if the object arrives at main's tier on the way.
	fetches bool
}

func (p *Planner) addStore(planned *placement.Store) {
	var chain []*pools.Pool
	for _, pool := range planned.Pools {
		chain = append(chain, p.Pools[pool])
	}
	s := &store{
		Store: planned, chain: pools.NewChain(chain, p.Sequential),
		ways: make([][]way, len(p.Plan.Machine.Processors)), mainTier: -1, paths: map[[2]int]*executor.Path{},
	}
	if planned.MainLevel != placement.NotMain {
		s.mainTier = planned.TierAt(planned.MainLevel)
	}
	for _, number := range planned.Layers {
		served := &p.byNumber[number].sites[planned.Kind]
		if served.stores = append(served.stores, s); planned.MainLevel != placement.NotMain && served.inMain < 0 {
			served.inMain, p.main = len(p.main), append(p.main, served)
		}
	}
	if p.Plan.Elastic != nil && slices.Contains(planned.Pools, p.Plan.Elastic.Pool) {
		p.elastic = s
	}
}

// waysTo returns the way from each level of a store to a processor.
func (p *Planner) waysTo(s *store, processor int) []way {
	if s.ways[processor] == nil {
		s.ways[processor] = p.waysToTier(s, p.Plan.Machine.MemoryOf(processor))
	}
	return s.ways[processor]
}

func (p *Planner) waysToTier(s *store, tier int) []way {
	ways := make([]way, len(s.Pools)+len(s.Home))
	for level := range ways {
		hops := p.Plan.Hops(s.Store, level, tier)
		ways[level] = way{path: p.newPath(hops), from: s.TierAt(level), fetches: slices.ContainsFunc(hops, func(hop executor.Hop) bool {
			return hop.To == s.mainTier && hop.From != hop.To
		})}
	}
	return ways
}

func (p *Planner) newPath(hops []executor.Hop) *executor.Path {
	if len(hops) == 0 {
		return nil
	}
	p.paths++
	return &executor.Path{ID: p.paths, Hops: hops}
}

// waysUp returns the way from each level of a store to its top pool.
func (p *Planner) waysUp(s *store) []way {
	if s.upward == nil {
		s.upward = p.waysToTier(s, s.TierAt(0))
	}
	return s.upward
}

// pathBetween returns the plain path from one tier to another.
func (p *Planner) pathBetween(s *store, from, to int) *executor.Path {
	ends := [2]int{from, to}
	if path, known := s.paths[ends]; known {
		return path
	}
	var hops []executor.Hop
	for _, next := range p.Plan.Machine.Route(from, to)[1:] {
		hops, from = append(hops, executor.Hop{From: from, To: next}), next
	}
	s.paths[ends] = p.newPath(hops)
	return s.paths[ends]
}

// place turns a level of the chain into one as TierAt counts them.
func (s *store) place(level int32, layer int, id int32) int {
	if int(level) < len(s.Pools) {
		return int(level)
	}
	return int(level) + s.Stripe(layer, id)
}

func (s *store) holdsInMain(layer int, id int32) bool { return s.chain.Find(layer, id) <= s.MainLevel }
