package placement

import (
	"cmp"
	"fmt"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// Traffic is what placement needs to know of a request trace.
type Traffic struct {
	// BlockTokens is 0 for a trace without hashes, which has no use for a pool.
	BlockTokens    int
	DistinctBlocks int64
	LongestContext int
	// FillTiers gives each lower tier a pool of the room that it has left, unless pools of prefixes are listed.
	FillTiers bool
	// KVRoom is for the requests under way, on the first tier. Nil gives them what is left.
	KVRoom *units.Bytes
	// Timed is false if only prefixes are looked up, so that the KV of requests needs no place.
	Timed bool
}

// Serving says where the KV of a request trace is: that of the requests under way, and the cached prefixes.
type Serving struct {
	// Room is for the requests under way, on the first tier. The KV of one that needs more comes and goes by SpillUp and SpillDown.
	Room               units.Bytes
	SpillUp, SpillDown []executor.Hop
	// Pools go from the top down. If Shared, the first has whatever part of Room those requests leave.
	Pools  []*PrefixPool
	Shared bool
	// BlockBytes is the size of a slot.
	BlockBytes units.Bytes

	// windows has a layer for each length of window, with the sizes of all that have it.
	windows []model.Layer
}

// A PrefixPool is a cache of the blocks of prompts.
type PrefixPool struct {
	Name string
	// Listed is the pool's place in Request.Named, or Automatic.
	Listed, Tier int
	Slots        int64
	Exclusive    bool
	// Up leads to the first tier, and Down from the place above, which has room for Buffer bytes.
	Up, Down []executor.Hop
	Buffer   units.Bytes

	auto bool
}

// KVOf returns all that a request keeps at a length of context.
func (s *Serving) KVOf(context int) (total units.Bytes) {
	for i := range s.windows {
		layer := &s.windows[i]
		total = plus(total, layer.StateBytes+times(layer.KVBytes, int64(layer.Attended(context))))
	}
	return total
}

// BytesOf returns the size of some blocks. Any may be the end of a hit, so each has every layer's KV and state.
func (s *Serving) BytesOf(blocks, tokens int64) (total units.Bytes) {
	for i := range s.windows {
		total = plus(total, plus(times(s.windows[i].StateBytes, blocks), times(s.windows[i].KVBytes, tokens)))
	}
	return total
}

// KeepsAll reports whether a request under way keeps exactly what its blocks hold, and so can share them.
func (s *Serving) KeepsAll() bool {
	return !slices.ContainsFunc(s.windows, func(layer model.Layer) bool { return layer.Window > 0 || layer.StateBytes > 0 })
}

// startServing claims what comes before the experts: the pools of prefixes with a size, and the KV of the longest request.
func (p *placer) startServing() error {
	if p.Traffic == nil {
		return nil
	}
	s := &Serving{}
	for _, number := range p.Layers {
		layer := &p.Model.Layers[number]
		at := slices.IndexFunc(s.windows, func(like model.Layer) bool { return like.Window == layer.Window })
		if at < 0 {
			at, s.windows = len(s.windows), append(s.windows, model.Layer{Window: layer.Window})
		}
		s.windows[at].KVBytes += layer.KVBytes
		s.windows[at].StateBytes += layer.StateBytes
	}
	p.Serving, s.BlockBytes = s, s.BytesOf(1, int64(p.Traffic.BlockTokens))
	// The dense weights hold their place meanwhile, if they can have it at all.
	if dense := p.denseOnTop(); dense <= p.free(0) {
		p.take(0, denseClaim, dense)
		defer func() {
			p.Claims[0] = slices.DeleteFunc(p.Claims[0], func(c Claim) bool { return c.What == denseClaim })
		}()
	}
	if err := p.wantPrefixPools(); err != nil {
		return err
	}
	return p.reserveKV()
}

const (
	denseClaim = "dense weights and head"
	roomClaim  = "KV of requests"
)

func (p *placer) denseOnTop() units.Bytes {
	total := plus(p.Model.Head.Bytes, p.Objects[traces.Tile].total(p.Layers))
	if len(p.Claims) == 1 {
		total = plus(total, p.Model.Embedding)
	}
	return total
}

func (p *placer) wantPrefixPools() error {
	if p.Traffic.BlockTokens == 0 {
		return nil
	}
	named, err := p.namedPools(traces.Prefix, 0)
	for _, asked := range named {
		pool := &PrefixPool{Name: asked.Name, Listed: asked.Listed, Tier: asked.Tier, Exclusive: asked.Exclusive, auto: asked.size.Auto}
		p.Serving.Pools, err = append(p.Serving.Pools, pool), cmp.Or(err, p.sizePrefixPool(pool, asked.size))
	}
	return err
}

func (p *placer) sizePrefixPool(pool *PrefixPool, size Size) error {
	switch {
	case size.PerLayer:
		return fmt.Errorf("a block of a prefix spans all layers: remove \"/layer\" from the size of pool %s", pool.Name)
	case pool.auto:
		return nil
	case size.InBytes:
		pool.Slots = int64(size.Bytes / max(1, p.Serving.BlockBytes))
	default:
		pool.Slots = size.Slots.Of(p.Traffic.DistinctBlocks)
	}
	return p.claim(pool.Tier, "pool "+pool.Name, times(p.Serving.BlockBytes, pool.Slots),
		fmt.Sprintf("a block takes %s: make the pool smaller, or leave its size to auto", p.Serving.BlockBytes.Rounded()))
}

func (p *placer) reserveKV() error {
	s, longest := p.Serving, p.Serving.KVOf(p.Traffic.LongestContext)
	if given := p.Traffic.KVRoom; given != nil {
		s.Room = *given
	} else if slices.ContainsFunc(p.Claims[0], func(claim Claim) bool { return claim.What == denseClaim }) {
		s.Room = min(longest, p.free(0))
	}
	if err := p.claim(0, roomClaim, s.Room, "lower requests.kv_room"); err != nil || s.Room >= longest || !p.Traffic.Timed {
		return err
	}
	spilled := Claim{"KV spilled by the longest request", longest - s.Room}
	tier := 0
	for _, peers := range p.levelsBelow(0) {
		if tier = peers[0]; spilled.Bytes <= p.free(tier) {
			s.SpillUp, s.SpillDown = p.hopsBetween(tier, 0), p.hopsBetween(0, tier)
			p.take(tier, spilled.What, spilled.Bytes)
			return nil
		}
	}
	return fmt.Errorf("no tier has room for the KV of the longest request, of %d tokens: %s; make the pools smaller, or %s",
		p.Traffic.LongestContext, p.sum(tier, spilled), smallerModel)
}

// finishServing gives the room that the weights have left to the requests, and to the automatic pools of prefixes.
func (p *placer) finishServing() error {
	s := p.Serving
	if s == nil {
		return nil
	}
	if p.HostLayers > 0 && p.Traffic.Timed {
		return fmt.Errorf("the host would compute whole layers of %s, and requests are served only with all attention on %s: "+
			"remove --ngl, %s, or stream the weights with --engine ideal", p.Model.Name, p.Machine.Processors[0].Name, smallerModel)
	}
	if p.Traffic.KVRoom == nil {
		if left := p.free(0); left == units.Unlimited {
			s.Room = huge
		} else {
			s.Room += left
			p.take(0, roomClaim, left)
		}
		s.Shared = len(s.Pools) > 0 && s.Pools[0].Tier == 0 && s.Pools[0].auto
	}
	listed := p.Listed && len(s.Pools) > 0
	if !listed && p.Traffic.FillTiers && p.Traffic.BlockTokens > 0 {
		p.addPrefixPools()
	}
	for i, pool := range s.Pools {
		p.fillPrefixPool(pool, i == 0 && s.Shared)
	}
	s.Pools = slices.DeleteFunc(s.Pools, func(pool *PrefixPool) bool { return pool.Listed == Automatic && pool.Slots == 0 })
	above, buffer := 0, s.Room
	for _, pool := range s.Pools {
		pool.Up, pool.Down, pool.Buffer = p.hopsBetween(pool.Tier, 0), p.hopsBetween(above, pool.Tier), buffer
		if pool.Slots > 0 && pool.Tier > 0 {
			above, buffer = pool.Tier, times(s.BlockBytes, pool.Slots)
		}
		if pool.Name == MainPool {
			p.Main.Tier, p.Main.Slots, p.Main.Bytes = pool.Tier, pool.Slots, times(s.BlockBytes, pool.Slots)
			p.Main.Fraction = float64(pool.Slots) / float64(max(1, p.Traffic.DistinctBlocks))
		}
	}
	return nil
}

// addPrefixPools adds one to the first tier of each level below main, or with no main of prefixes below the top.
func (p *placer) addPrefixPools() {
	s, top := p.Serving, 0
	automatic := func(tier int) *PrefixPool {
		return &PrefixPool{Name: p.unusedName("prefixes@" + p.Machine.Tiers[tier].Name), Listed: Automatic, Tier: tier, auto: true}
	}
	if len(s.Pools) > 0 {
		top = s.Pools[0].Tier
	} else {
		s.Pools, s.Shared = append(s.Pools, automatic(0)), p.Traffic.KVRoom == nil
	}
	for _, peers := range p.levelsBelow(top) {
		s.Pools = append(s.Pools, automatic(peers[0]))
	}
}

// fillPrefixPool gives an automatic pool its room, though no more than all blocks need.
func (p *placer) fillPrefixPool(pool *PrefixPool, shared bool) {
	s, room := p.Serving, p.free(pool.Tier)
	if !pool.auto {
		return
	}
	if shared {
		room = s.Room
	}
	if pool.Slots = min(int64(room/max(1, s.BlockBytes)), p.Traffic.DistinctBlocks); pool.Listed == Automatic && pool.Slots == 0 && shared {
		s.Shared = false
	}
	if !shared {
		p.take(pool.Tier, "pool "+pool.Name, times(s.BlockBytes, pool.Slots))
	}
}
