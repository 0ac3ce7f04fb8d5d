package pools

import (
	"slices"

	"tiersim/tiers/units"
)

// A Write is bytes that go down from one level to another, as they have no copy there.
type Write struct {
	Key      Key
	From, To int
	Bytes    units.Bytes
}

// A change is how much of an object its home lacks, and how much there is of it.
type change struct{ added, size units.Bytes }

// Forget removes an object that no longer exists from every pool. Nothing is written.
// A pool that started with it keeps its place, for the next object of that id.
func (c *Chain) Forget(key Key) {
	if _, changed := c.unsaved[key]; changed {
		c.markDirty(key, len(c.pools))
	}
	for _, pool := range c.pools {
		if part, object := pool.objectOf(key); part.isPin == nil || !part.isPin[object] {
			pool.drop(key)
		}
	}
}

// Grow notes that an object at the top has gained some bytes, and now has a
// size. Unless the top pool holds it, they are written to the first level that does.
func (c *Chain) Grow(key Key, added, size units.Bytes) {
	c.settle()
	if c.unsaved == nil {
		c.unsaved = map[Key]change{}
	}
	c.unsaved[key] = change{min(c.unsaved[key].added+added, size), size}
	switch level := c.Find(int(key.Layer), key.ID); {
	case level == 0:
		c.markDirty(key, 0)
	case level == len(c.pools) && added == size:
		c.sink(key, 0)
	default:
		c.write(Write{key, 0, level, added})
	}
}

// Writes returns what has had to go down since the last call. It is valid until the chain is used again.
func (c *Chain) Writes() []Write {
	c.settle()
	writes := c.writes
	c.writes = c.writes[:0]
	return writes
}

// settle finds a place for each object whose only current copy has left its pool.
func (c *Chain) settle() {
	for level, pool := range c.pools {
		for _, key := range pool.lost {
			if _, changed := c.unsaved[key]; !changed {
				continue
			}
			if kept := c.lowestHolding(key, level); kept >= 0 {
				c.markDirty(key, kept)
			} else {
				c.sink(key, level)
			}
		}
		pool.lost = pool.lost[:0]
	}
}

// lowestHolding returns the last level, up to a limit, that holds an object, or -1.
func (c *Chain) lowestHolding(key Key, limit int) int {
	for level, pool := range slices.Backward(c.pools[:limit+1]) {
		if pool.Holds(int(key.Layer), key.ID) {
			return level
		}
	}
	return -1
}

// sink writes an object to the first pool under a level that has it or takes it, or else to its home.
func (c *Chain) sink(key Key, from int) {
	changed := c.unsaved[key]
	for level := from + 1; level < len(c.pools); level++ {
		pool := c.pools[level]
		if pool.Holds(int(key.Layer), key.ID) && !pool.Exclusive {
			c.write(Write{key, from, level, changed.added})
			return
		}
		pool.add([]Key{key})
		c.descend(nil, nil)
		if pool.Holds(int(key.Layer), key.ID) {
			c.write(Write{key, from, level, changed.size})
			return
		}
	}
	c.write(Write{key, from, len(c.pools), changed.added})
}

func (c *Chain) write(write Write) {
	c.writes = append(c.writes, write)
	c.markDirty(write.Key, write.To)
	if write.To < len(c.pools) {
		c.pools[write.To].counts.BytesWritten += write.Bytes
	}
}

// markDirty notes the lowest level that has a current copy of an object.
func (c *Chain) markDirty(key Key, lowest int) {
	for level, pool := range c.pools {
		part, object := pool.objectOf(key)
		if part.dirty == nil {
			part.dirty = make([]bool, len(part.State))
		}
		part.dirty[object] = level == lowest
	}
	if lowest == len(c.pools) {
		delete(c.unsaved, key)
	}
}
