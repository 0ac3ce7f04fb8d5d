package planner

import (
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A site is one layer's objects of one kind.
type site struct {
	*placement.Objects
	layer  *layer
	number int
	// A whole object has these bytes. It costs flops for each token that uses it, and unpack once a pass.
	bytes         units.Bytes
	flops, unpack float64
	// stores has an entry for each GPU, or none if the layer has no such objects.
	stores []*store
	// inMain is the site's place in Planner.main, or -1.
	inMain int

	// flights holds, by id, the objects on their way up in the background; flying counts them.
	flights  []flight
	flying   int
	uploads  int
	guesses  []int32
	replicas []bool
	// same is nil unless the site's steps can be repeated.
	same *sameExperts
	// lastSplit is how the misses of the last long step were shared with the host.
	lastSplit split
}

func (p *Planner) addSites(l *layer) {
	for kind, objects := range p.Plan.Objects {
		l.sites[kind] = site{Objects: objects, layer: l, number: l.number, bytes: objects.Bytes[l.number], inMain: -1}
	}
	experts, pages, tiles := &l.sites[traces.Expert], &l.sites[traces.KV], &l.sites[traces.Tile]
	experts.flops, experts.unpack = l.Expert.FLOPs, p.unpacking(l.Expert)
	pages.flops = l.AttentionFLOPs * float64(p.PageTokens)
	if l.Dense.Bytes > 0 {
		share := float64(tiles.bytes) / float64(l.Dense.Bytes)
		tiles.flops, tiles.unpack = l.Dense.FLOPs*share, p.unpacking(l.Dense)*share
	}
}

// flopsOf returns the work of some tokens on an object, or on a part of one.
func (s *site) flopsOf(bytes units.Bytes, uses float64) float64 {
	flops := float64(s.flops*uses) + s.unpack
	if bytes != s.bytes {
		flops *= float64(bytes) / float64(s.bytes)
	}
	return flops
}

func (s *site) storeOf(id int32) *store { return s.stores[int(id)%len(s.stores)] }

func (s *site) key(id int32) pools.Key { return pools.Key{Layer: int32(s.number), ID: id} }

// atHand reports whether all the site's objects are, for good, in the memory of the processor that reads them.
func (p *Planner) atHand(s *site) bool {
	st := s.stores[0]
	return len(st.Pools) == 0 && (!p.streams || p.waysTo(st, p.worker(st.Processor))[0].path == nil)
}
