package planner

import (
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// An objectSet is one layer's objects of one kind.
type objectSet struct {
	*placement.Objects
	// The layer is block number of the model, and inTrace in the trace.
	number, inTrace int
	// stores has an entry for each GPU that holds a part of the set, or none if the set is empty.
	stores []*store
	// replicas, if not nil, marks by id the objects that every GPU has for good.
	replicas []bool
	// inMain is the set's place in Planner.main, or -1.
	inMain int

	// listed is true if the trace says which objects a token reads, and comparesHits if it also says which hit.
	listed, comparesHits bool
	miss                 MissAction
	// admitsPrefill is false if a prefill leaves the pools as they are.
	admitsPrefill bool

	// weights counts those of an object that a miss policy may have guessed in a smaller variant.
	weights float64
	// guessing shows the set to a prefetcher. guessedAfter is true once a stage has been given that job.
	guessing     guessing
	guessedAfter bool
	posts        []post
	// guesses holds those that have not been judged. buffers tells, by id, whose buffer has a place for one.
	guesses []guess
	buffers []*guesser
	// flights holds, by id, the objects on their way up in the background. Of those flying, some are uploads.
	flights         []*flight
	flying, uploads int
}

// read returns a read of the set from one of its stores, if it has any.
func (s *objectSet) read(spec readSpec, store int) *read {
	if len(s.stores) == 0 {
		return &read{readSpec: spec}
	}
	spec.store, spec.processor = s.stores[store], s.stores[store].Processor
	return &read{readSpec: spec, set: s, chain: spec.store.chain}
}

func (s *objectSet) storeOf(id int32) *store {
	if len(s.stores) == 1 {
		return s.stores[0]
	}
	return s.stores[int(id)%len(s.stores)]
}

func (s *objectSet) key(id int32) pools.Key { return pools.Key{Layer: int32(s.number), ID: id} }

// shareOf returns the share of the set that a pass reads, if one of its steps has so many objects.
func (s *objectSet) shareOf(objects int) float64 {
	if !s.listed {
		return 1
	}
	return min(1, float64(objects)/float64(s.PerLayer))
}

func (s *objectSet) isReplica(id int32) bool { return s.replicas != nil && s.replicas[id] }

// holds reports whether an object is on a level, or above it.
func (s *objectSet) holds(id int32, level int) bool {
	st := s.storeOf(id)
	return st.chain == nil || s.isReplica(id) || st.chain.Find(s.number, id) <= level
}

// lacks reports whether a guess for a level would have to bring an object.
func (s *objectSet) lacks(id int32, level int) bool {
	return !s.inFlight(id) && (s.buffers == nil || s.buffers[id] == nil) && !s.holds(id, level)
}

// A store is a placement.Store at work.
type store struct {
	*placement.Store
	// chain is nil if the objects are at home with their processor. chains has its part from each level down.
	chain  *pools.Chain
	chains []*pools.Chain
	// mainTier is -1 unless the store makes lookups in main.
	mainTier int
	// locations holds, by tier and then by level as TierAt counts them, how an object gets from the level to the tier.
	// They are made on first use.
	locations [][]location
	// shares, unless nil, is what each GPU holds of what the store has on the first tier. paths is then as Planner.paths.
	shares []float64
	paths  []*executor.Path
	// top is the tier that is credited with what the store serves from the first.
	top int
	// upload leads from the host's memory to the top pool. It is made on first use.
	upload location
}

// dividedBy returns the store as it is for a layer that the GPUs hold in some shares, the first of them on a tier.
func (st *store) dividedBy(shares []float64, top int) *store {
	if slices.Equal(shares, st.shares) {
		return st
	}
	own, tiers := *st, len(st.locations)
	own.top = top
	own.shares, own.locations, own.paths = shares, make([][]location, tiers), make([]*executor.Path, tiers*tiers)
	return &own
}

// A location is a level of a store, as seen from the tier that wants an object.
type location struct {
	id int
	// level counts the pools above it, and tier is its own.
	level, tier int
	// path is nil if the object is at hand. fetches is true if it arrives at main's tier on the way.
	path    *executor.Path
	fetches bool
	// crossings are the hops of path that the engine pays for.
	crossings []crossing
	// An object smaller than gatherBelow takes the way of gathered instead, together with others.
	gatherBelow units.Bytes
	gathered    *location
}

func (p *Planner) newStore(planned *placement.Store) *store {
	st := &store{Store: planned, mainTier: -1, locations: make([][]location, len(p.Plan.Machine.Tiers))}
	if planned.MainLevel != placement.NotMain {
		st.mainTier = planned.TierAt(planned.MainLevel)
	}
	if len(planned.Pools) == 0 {
		return st
	}
	var chain []*pools.Pool
	for _, pool := range planned.Pools {
		chain = append(chain, p.Pools[pool])
	}
	st.chain = pools.NewChain(chain, p.Sequential)
	for level := range chain {
		st.chains = append(st.chains, st.chain.From(level))
	}
	if p.Plan.Elastic != nil && planned.Pools[0] == p.Plan.Elastic.Pool {
		p.sequences.elastic = st.chain
	}
	return st
}

// locationsFor returns each level of a store as a processor sees it.
func (p *Planner) locationsFor(st *store, processor int) []location {
	if st.Divided && processor != p.Plan.Host {
		return p.locationsFrom(st, 0)
	}
	return p.locationsFrom(st, p.memories[processor])
}

func (p *Planner) locationsFrom(st *store, tier int) []location {
	if st.locations[tier] == nil {
		p.addLocations(st, tier)
	}
	return st.locations[tier]
}

func (p *Planner) addLocations(st *store, tier int) {
	for level := range len(st.Pools) + len(st.Home) {
		hops := p.Plan.Hops(st.Store, level, tier, st.shares)
		fetches := slices.ContainsFunc(hops, func(hop executor.Hop) bool { return hop.To == st.mainTier && hop.From != hop.To })
		above := st.Pools[:min(level, len(st.Pools))]
		crossings, path := p.crossingsOf(hops, above), p.newPath(hops)
		p.numbered++
		added := location{id: p.numbered, level: len(above), tier: st.TierAt(level), path: path, fetches: fetches, crossings: crossings}
		p.addGathering(&added, p.Gather[st.Kind])
		st.locations[tier] = append(st.locations[tier], added)
	}
}

func (p *Planner) newPath(hops []executor.Hop) *executor.Path {
	if len(hops) == 0 {
		return nil
	}
	p.numbered++
	return &executor.Path{ID: p.numbered, Hops: hops}
}

// pathBetween returns the plain path from one tier to another.
func (p *Planner) pathBetween(from, to int) *executor.Path {
	return p.pathAmong(p.paths, nil, from, to)
}

// pathFor is pathBetween for the objects of a store.
func (p *Planner) pathFor(st *store, from, to int) *executor.Path {
	if st.Divided {
		return p.pathAmong(st.paths, st.shares, from, to)
	}
	return p.pathBetween(from, to)
}

func (p *Planner) pathAmong(known []*executor.Path, shares []float64, from, to int) *executor.Path {
	path := &known[from*len(p.Plan.Machine.Tiers)+to]
	if *path == nil {
		*path = p.newPath(p.Plan.HopsBetween(from, to, shares))
	}
	return *path
}

// place turns a level of the chain into one as TierAt counts them: a home may be striped over several tiers.
func (st *store) place(level int, layer int, id int32) int {
	if level < len(st.Pools) {
		return level
	}
	return level + st.Stripe(layer, id)
}
