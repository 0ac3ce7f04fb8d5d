package pools

import (
	"slices"

	"tiersim/internal/occupancy"
	"tiersim/traces"
)

// A Chain is the pools that an object is looked for in, from the top down.
// Level n is its nth pool, and the level after the last is the object's home.
type Chain struct {
	pools []*Pool
	// exclusive is true if any pool is, and pinned if all hold only pins.
	sequential, exclusive, pinned bool

	misses []Miss
	// ids and owners are the step of a lower pool, and the miss behind each of its objects.
	ids, owners []int32

	// unsaved holds the objects that have changed since they were last at home.
	unsaved map[Key]change
	writes  []Write
	// If the objects are homeless, the pools from a level down are written whatever they are given.
	homeless    bool
	writtenFrom int
}

// A Request is one step.
type Request struct {
	Layer int
	// IDs are distinct, in the order of use.
	IDs []int32
	// Passing is how many of the last IDs the top pool must not admit.
	Passing int
	// SparedFrom, unless 0, is the first id of those that the layer may read next. They are evicted as late as the step's own.
	SparedFrom int32
	// Version is 0 unless the step comes again and again. It then changes whenever the IDs do,
	// Recall keeps the answer, and a Miss may stand for several objects.
	Version int64
	Recall  *Recall
	Pass    int64
	Phase   traces.Phase
	Rows    []*traces.Row
}

// A Miss is an object that the top level lacked.
type Miss = occupancy.Miss

// NewChain links one pool or more. If sequential, each object is a step of its own.
func NewChain(pools []*Pool, sequential bool) *Chain {
	c := &Chain{pools: pools, sequential: sequential, pinned: !slices.ContainsFunc(pools, func(pool *Pool) bool { return !pool.fixed || pool.plain })}
	for level := 1; level < len(pools); level++ {
		pools[level-1].handsDown = pools[level].Exclusive
		c.exclusive = c.exclusive || pools[level].Exclusive
	}
	return c
}

// From returns the part of the chain from a level down.
func (c *Chain) From(level int) *Chain {
	if level == 0 {
		return c
	}
	return NewChain(c.pools[level:], c.sequential)
}

// Lookup runs a step through the pools, and returns its misses in step order.
// They are valid until the chain is used again.
func (c *Chain) Lookup(request *Request) []Miss {
	if request.Version != 0 && c.pinned {
		return c.recall(request)
	}
	if c.sequential && c.exclusive {
		return c.interleave(request)
	}
	misses := c.pools[0].take(request, request.IDs, request.Passing, c.sequential)
	if len(c.pools) > 1 && len(misses) > 0 {
		c.descend(request, misses)
	}
	return misses
}

// interleave takes each object down all the pools before the next, since what one pool evicts changes another.
func (c *Chain) interleave(request *Request) []Miss {
	c.misses = c.misses[:0]
	for at := range request.IDs {
		if len(c.pools[0].use(request, request.IDs[at:at+1], passingAt(request.IDs, request.Passing, at))) > 0 {
			c.misses = append(c.misses, Miss{At: int32(at), Level: 1})
			c.descend(request, c.misses[len(c.misses)-1:])
		}
	}
	return c.misses
}

// descend gives each lower pool the misses of the one above.
func (c *Chain) descend(request *Request, misses []Miss) {
	for level := 1; level < len(c.pools); level++ {
		c.ids, c.owners = c.ids[:0], c.owners[:0]
		for i, miss := range misses {
			if int(miss.Level) == level {
				c.ids, c.owners = append(c.ids, request.IDs[miss.At]), append(c.owners, int32(i))
			}
		}
		pool, above := c.pools[level], c.pools[level-1]
		if len(c.ids) > 0 {
			for _, miss := range pool.take(request, c.ids, 0, c.sequential) {
				misses[c.owners[miss.At]].Level++
			}
		}
		if len(above.left) > 0 {
			for i := 0; above.whole != nil && i < len(above.left); i++ {
				pool.setSize(above.left[i], above.bytesOfKey(above.left[i]))
			}
			if pool.KeepsHits {
				above.left = slices.DeleteFunc(above.left, func(key Key) bool { return pool.Holds(int(key.Layer), key.ID) })
			}
			pool.add(above.left)
			for i := 0; c.homeless && i < len(above.left); i++ {
				c.copyTo(level, above.left[i])
			}
			above.left = above.left[:0]
		}
	}
}

// Find returns the first level that holds an object, and changes nothing.
func (c *Chain) Find(layer int, id int32) int {
	for level, pool := range c.pools {
		if pool.Holds(layer, id) {
			return level
		}
	}
	return len(c.pools)
}

// Peek is Lookup for a step that bypasses the pools: it changes nothing.
func (c *Chain) Peek(request *Request) []Miss {
	if last := request.Recall; request.Version != 0 && last.asked == c.question(request.Version, last.asked.passing) {
		return last.misses
	}
	c.misses = c.misses[:0]
	for at, id := range request.IDs {
		if level := c.Find(request.Layer, id); level > 0 {
			c.misses = append(c.misses, Miss{At: int32(at), Level: int32(level)})
		}
	}
	return c.misses
}

// Room returns how many more of a layer's objects the top pool can admit before it must evict.
func (c *Chain) Room(layer int) int {
	if c.pools[0].fixed {
		return 0
	}
	at := &c.pools[0].layers[layer]
	return int((at.part.Budget - at.part.Used) / at.cost)
}

// Admit puts an object that has arrived in the top pool.
func (c *Chain) Admit(key Key) {
	c.pools[0].add([]Key{key})
	if c.pools[0].handsDown {
		if !c.pools[1].KeepsHits {
			c.pools[1].drop(key)
		}
		c.descend(nil, nil)
	}
}

// Resize gives the top pool new budgets.
func (c *Chain) Resize(budgets []int64) {
	c.pools[0].resize(budgets)
	c.descend(nil, nil)
}
