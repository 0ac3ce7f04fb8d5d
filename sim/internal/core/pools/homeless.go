package pools

import (
	"slices"

	"tiersim/policies"
)

// StartHomeless readies a chain for objects that are made at the top and have no home. It empties the pools,
// which keep the places of their pins. From a level down, what a pool is given from above is a Write.
func (c *Chain) StartHomeless(writtenFrom int) {
	c.homeless, c.writtenFrom = true, writtenFrom
	for _, pool := range c.pools {
		for _, key := range pool.preloaded {
			pool.drop(key)
		}
		pool.preloaded, pool.peak = nil, 0
	}
}

// Publish writes an object that has just been made to the pools above a level that admitted it as it was looked up.
func (c *Chain) Publish(key Key, above int) {
	for level, pool := range c.pools[:above] {
		if !pool.Exclusive {
			c.copyTo(level, key)
		}
	}
}

func (c *Chain) copyTo(level int, key Key) {
	if pool := c.pools[level]; level >= c.writtenFrom && pool.Holds(int(key.Layer), key.ID) {
		c.writes = append(c.writes, Write{Key: key, From: level - 1, To: level, Bytes: pool.bytesOfKey(key)})
		pool.counts.BytesWritten += pool.bytesOfKey(key)
	}
}

// Remembers reports whether any pool holds an object, or has a policy that knows of it. If none does, its id is free for another.
func (c *Chain) Remembers(key Key) bool {
	return slices.ContainsFunc(c.pools, func(pool *Pool) bool {
		part, object := pool.objectOf(key)
		ghosts, keepsAny := part.policy.(policies.GhostKeeper)
		return part.State[object] >= resident || keepsAny && ghosts.HasGhost(object)
	})
}

// Refresh tells a policy that goes by recency that an object in the top pool has just been read. It is no lookup.
func (c *Chain) Refresh(key Key) {
	pool := c.pools[0]
	if part, object := pool.objectOf(key); pool.recency && part.State[object] >= resident {
		pool.step.Objects, pool.step.Misses = append(pool.step.Objects[:0], object), pool.step.Misses[:0]
		part.policy.Use(&pool.step)
	}
}

// Unsent returns what Writes would, and leaves it for that.
func (c *Chain) Unsent() []Write { return c.writes }

// CountWrites counts some that were made while the pools were not scoring.
func (c *Chain) CountWrites(writes []Write) {
	for _, write := range writes {
		c.pools[write.To].counts.BytesWritten += write.Bytes
	}
}
