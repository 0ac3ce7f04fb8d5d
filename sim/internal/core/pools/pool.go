// Package pools keeps caches within their budgets and does all their counting.
// The policies that they consult only decide.
package pools

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"tiersim/internal/occupancy"
	"tiersim/policies"
	"tiersim/tiers/units"
)

// A Key names an object by its layer's block number and its id there.
type Key struct{ Layer, ID int32 }

// A Config is what a pool may hold, and how much of it.
type Config struct {
	// Layers lists block numbers in rising order, and Bytes the size of an object in each.
	Layers   []int
	Bytes    []units.Bytes
	PerLayer int
	// Sizes, if not nil, holds each layer's sizes by id. None is more than the layer's Bytes.
	Sizes [][]units.Bytes
	// Budgets has one entry for a shared pool, or else one for each layer.
	Budgets []int64
	// Slots is true if the budgets count objects, not bytes.
	Slots bool
	// Exclusive pools hold what the pool above has evicted, not what passes through. They give up what moves up, unless KeepsHits is true.
	Exclusive, KeepsHits bool
}

// A Recipe says how to make a pool's policies.
type Recipe struct {
	Definition policies.Definition[policies.Policy]
	Args       policies.Args
	Seed       uint64
	// Ranking lists objects, most used first, for a policy with a profile.
	Ranking []Key
	// Allotment, if not nil, divides the pool among its layers: each object in turn gives its layer room for one more.
	Allotment []Key
	// Future is recorded by a first replay, and read by a second.
	Future *Future
	// Follower, if not nil, is given the same steps.
	Follower *Stack
	// HitRate, unless nil, takes the place of the policy, which must keep nothing.
	HitRate *float64
	// Plain turns the shortcuts off, to test them.
	Plain bool
}

// Counts is what a pool counted.
type Counts struct {
	Lookups, Hits, FirstMisses, Evictions int64
	// BytesWritten are those that came from above with no copy below.
	LookupBytes, BytesIn, BytesWritten units.Bytes
}

// Add adds what another pool counted.
func (c *Counts) Add(other Counts) {
	c.Lookups, c.Hits, c.FirstMisses, c.Evictions = c.Lookups+other.Lookups, c.Hits+other.Hits, c.FirstMisses+other.FirstMisses, c.Evictions+other.Evictions
	c.LookupBytes, c.BytesIn, c.BytesWritten = c.LookupBytes+other.LookupBytes, c.BytesIn+other.BytesIn, c.BytesWritten+other.BytesWritten
}

// A Pool is a cache of one kind of object: one budget, or one for each layer.
type Pool struct {
	Config
	policyName string
	// fixed is true if the policy admits only its pins, and no Future must hear of every lookup. changes then grows whenever the content does.
	fixed   bool
	changes int64
	// recency is true if it goes by when objects were last used.
	recency bool
	parts   []*part
	// layers holds, by block number, where a layer's objects live.
	layers    []layerIndex
	future    *Future
	follower  *Stack
	chance    *chance
	preloaded []Key
	allotment []Key
	// whole is nil until an object comes in a smaller variant. It then has the sizes that Sizes started with.
	whole [][]units.Bytes

	// clock stamps the objects of each step; those stamped from sparedFrom on are spared.
	clock, sparedFrom uint32
	step              policies.Step
	missed            []Miss
	plain             bool
	// left collects what the pool gave up, if an exclusive pool below wants it.
	left      []Key
	handsDown bool
	// lost collects the objects that left while the pool had their only current copy.
	lost []Key
	// The objects of the running step, which no guess may evict, cost busyCost in busyPart.
	busyPart *part
	busyCost int64

	counts            *Counts
	scored, unscored  Counts
	held, peak        units.Bytes
	hasScored, hasFed bool
	fault             error
}

// A part is one budget and its policy.
type part struct {
	// The State of a resident object may be the stamp of the last step that used it.
	occupancy.Part
	policy policies.Policy
	// each and all are the policy's shortcuts, if it has them and they apply.
	each occupancy.Sequential
	all  occupancy.Simultaneous
	// first is the place of the part's first layer among the pool's.
	first  int
	spared func(policies.Object) bool
	// reserved marks what is held against eviction, such as the guesses that no router has judged yet.
	reserved     []bool
	reservedCost int64
	// dirty, if not nil, marks the objects that have no current copy below.
	dirty []bool
	// isPin, if not nil, marks the objects that were preloaded.
	isPin []bool

	hasEvicted bool
	// usedWhenFilling is what the part held when scoring began, if it had evicted nothing by then.
	usedWhenFilling int64
}

type layerIndex struct {
	part *part
	// layer is the place among the part's layers, and base the number of its first object.
	layer int
	base  policies.Object
	// An object has these bytes, and takes cost of the budget.
	bytes units.Bytes
	cost  int64
}

const absent, resident = occupancy.Absent, occupancy.Resident

// New returns a pool holding what its policy preloads.
func New(config Config, recipe Recipe) (*Pool, error) {
	p := &Pool{
		Config: config, policyName: recipe.Definition.Name, future: recipe.Future, follower: recipe.Follower, plain: recipe.Plain,
		fixed: recipe.Definition.Fixed && recipe.Future == nil, recency: recipe.Definition.Recency, clock: resident, allotment: recipe.Allotment,
	}
	p.Budgets = p.allot(config.Budgets)
	if p.counts = &p.unscored; recipe.HitRate != nil {
		p.chance = &chance{missRate: 1 - *recipe.HitRate, random: rand.New(rand.NewPCG(recipe.Seed, chanceStream)), lastUse: make([]int64, len(config.Layers)*config.PerLayer)}
	}
	p.layers = make([]layerIndex, config.Layers[len(config.Layers)-1]+1)
	layersEach := len(config.Layers) / len(p.Budgets)
	for i, budget := range p.Budgets {
		p.addPart(i*layersEach, layersEach, budget)
	}
	rankings := map[*part][]policies.Object{}
	for _, key := range recipe.Ranking {
		if int(key.Layer) < len(p.layers) && p.layers[key.Layer].part != nil {
			at := &p.layers[key.Layer]
			rankings[at.part] = append(rankings[at.part], at.base+policies.Object(key.ID))
		}
	}
	for _, part := range p.parts {
		setup := policies.Setup{
			Layers: config.Layers[part.first : part.first+layersEach], PerLayer: config.PerLayer,
			Budget: part.Budget, Seed: recipe.Seed + uint64(part.first), Args: recipe.Args, Ranking: rankings[part],
			Cost: func(object policies.Object) int64 { return int64(p.bytesOf(part, object)) },
		}
		if p.Slots {
			setup.Cost = func(policies.Object) int64 { return 1 }
		}
		if future := recipe.Future; future != nil {
			upcoming := future.upcoming[part.first*p.PerLayer:]
			setup.NextUse = func(object policies.Object) int64 { return int64(upcoming[object]) }
		}
		policy, err := recipe.Definition.New(setup)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("policy %s: %w", p.policyName, err), p.Close())
		}
		part.policy = policy
		p.findShortcuts(part)
		p.preload(part)
	}
	if p.fault != nil {
		return nil, p.Close()
	}
	return p, nil
}

func (p *Pool) addPart(first, layers int, budget int64) {
	added := &part{first: first, reserved: make([]bool, layers*p.PerLayer), Part: occupancy.Part{
		State: make([]uint32, layers*p.PerLayer), Budget: budget, Bytes: p.Bytes[first : first+layers], PerLayer: uint32(p.PerLayer),
	}}
	added.spared = func(object policies.Object) bool {
		return added.State[object] >= p.sparedFrom || added.reservedCost > 0 && added.reserved[object]
	}
	p.parts = append(p.parts, added)
	for layer := range layers {
		bytes := p.Bytes[first+layer]
		added.Costs = append(added.Costs, p.costOf(bytes))
		p.layers[p.Layers[first+layer]] = layerIndex{added, layer, policies.Object(layer * p.PerLayer), bytes, p.costOf(bytes)}
	}
}

func (p *Pool) preload(part *part) {
	preloader, ok := part.policy.(policies.Preloader)
	if !ok {
		return
	}
	part.isPin = make([]bool, len(part.State))
	for _, object := range preloader.Preload() {
		if uint(object) >= uint(len(part.State)) || part.State[object] >= resident {
			p.fail("preloaded object %d, which is unknown or was listed before", object)
			return
		}
		p.enter(part, object, resident)
		p.preloaded, part.isPin[object] = append(p.preloaded, p.keyOf(part, object)), true
	}
	if part.Used > part.Budget {
		p.fail("preloaded %d, over its budget of %d", part.Used, part.Budget)
	}
	p.peak, p.hasFed = p.held, false
}

func (p *Pool) bytesOf(part *part, object policies.Object) units.Bytes {
	layer := part.first + int(uint32(object)/uint32(p.PerLayer))
	if p.Sizes != nil {
		return p.Sizes[layer][int(object)%p.PerLayer]
	}
	return p.Bytes[layer]
}

// costAt returns what an object of a layer takes of the budget.
func (p *Pool) costAt(at *layerIndex, id int32) int64 {
	if p.Sizes == nil || p.Slots {
		return at.cost
	}
	return int64(p.Sizes[at.part.first+at.layer][id])
}

func (p *Pool) bytesOfKey(key Key) units.Bytes { return p.bytesOf(p.objectOf(key)) }

func (p *Pool) objectOf(key Key) (*part, policies.Object) {
	at := &p.layers[key.Layer]
	return at.part, at.base + policies.Object(key.ID)
}

func (p *Pool) keyOf(part *part, object policies.Object) Key {
	return Key{int32(p.Layers[part.first+int(object)/p.PerLayer]), int32(int(object) % p.PerLayer)}
}

func (p *Pool) costOf(bytes units.Bytes) int64 {
	if p.Slots {
		return 1
	}
	return int64(bytes)
}

// tick starts a step, and spares nothing from before it.
func (p *Pool) tick() {
	if p.clock == math.MaxUint32 {
		for _, part := range p.parts {
			for object, state := range part.State {
				part.State[object] = min(state, resident)
			}
		}
		p.clock = resident
	}
	p.clock++
	p.sparedFrom = p.clock
}

// Holds reports whether an object is in the pool.
func (p *Pool) Holds(layer int, id int32) bool {
	at := &p.layers[layer]
	return at.part.State[at.base+policies.Object(id)] >= resident
}

// BeginSequence tells the policies that want to know.
func (p *Pool) BeginSequence(seq int) {
	for _, part := range p.parts {
		if watcher, wants := part.policy.(policies.SequenceWatcher); wants {
			watcher.BeginSequence(seq)
		}
	}
}

// Admits reports whether the pool takes its misses in.
func (p *Pool) Admits() bool { return (!p.fixed || p.chance != nil) && slices.Max(p.Budgets) > 0 }

// Score turns counting on or off. It starts off.
func (p *Pool) Score(on bool) {
	if p.follower != nil {
		p.follower.score(on)
	}
	p.counts = &p.unscored
	if !on {
		return
	}
	p.counts = &p.scored
	if !p.hasScored {
		p.hasScored = true
		for _, part := range p.parts {
			if part.usedWhenFilling = part.Used; part.hasEvicted {
				part.usedWhenFilling = math.MaxInt64
			}
		}
	}
}

// Counts returns what was counted while scoring was on.
func (p *Pool) Counts() Counts { return p.scored }

// Preloaded lists what the pool started with, in its policies' order.
func (p *Pool) Preloaded() []Key { return p.preloaded }

// Peak returns the most that the pool has held between steps.
func (p *Pool) Peak() units.Bytes { return p.peak }

// WasFilling reports whether the pool was still filling when scoring began.
func (p *Pool) WasFilling() bool {
	return p.hasScored && slices.ContainsFunc(p.parts, func(part *part) bool { return part.Used > part.usedWhenFilling })
}

// NeverEvicted reports whether the pool took objects in, yet never had to give one up.
func (p *Pool) NeverEvicted() bool {
	return p.hasFed && !slices.ContainsFunc(p.parts, func(part *part) bool { return part.hasEvicted })
}

// Failed reports whether the policy has broken its contract. Close says how.
func (p *Pool) Failed() bool { return p.fault != nil }

func (p *Pool) fail(format string, args ...any) {
	if p.fault == nil {
		p.fault = fmt.Errorf("policy %s %s", p.policyName, fmt.Sprintf(format, args...))
	}
}

// Close ends the policies, and returns the first thing that went wrong with one.
func (p *Pool) Close() error {
	var first error
	for _, part := range p.parts {
		if closer, ok := part.policy.(io.Closer); ok {
			if err := closer.Close(); first == nil {
				first = err
			}
		}
	}
	if first != nil {
		return first
	}
	return p.fault
}
