package pools

import (
	"slices"

	"tiersim/policies"
)

// Spare keeps the running step's objects from the calls to Reserve that follow.
func (c *Chain) Spare(running *Request) {
	p := c.pools[0]
	p.tick()
	if p.busyPart, p.busyCost = nil, 0; running.Layer >= len(p.layers) || p.layers[running.Layer].part == nil {
		return
	}
	at := &p.layers[running.Layer]
	p.busyPart = at.part
	for _, id := range running.IDs {
		if p.stamp(at.part, at.base+policies.Object(id)) {
			p.busyCost += p.costAt(at, id)
		}
	}
}

// Hold keeps an object from being evicted until it is released, if the top pool has it.
func (c *Chain) Hold(key Key) bool {
	p := c.pools[0]
	held := p.Holds(int(key.Layer), key.ID)
	if held {
		p.hold(key)
	}
	return held
}

// Reserve gives a guess room in the top pool, and returns the level that it
// must come from. It refuses to evict the running step or another guess.
// guess holds the one object, which the top pool lacks.
// If it is only promised room, nothing is evicted until Admit.
func (c *Chain) Reserve(guess *Request, promised bool) (level int, reserved bool) {
	key := Key{int32(guess.Layer), guess.IDs[0]}
	c.misses = c.misses[:0]
	if reserved = c.pools[0].reserve(key, promised); reserved {
		c.misses = append(c.misses, Miss{Level: 1})
	}
	c.descend(guess, c.misses)
	if !reserved {
		return 0, false
	}
	return int(c.misses[0].Level), true
}

// Bypass returns the level that a guess must come from if it waits outside the pools. Its first use is then no first miss of the top one.
func (c *Chain) Bypass(key Key) (level int) {
	part, object := c.pools[0].objectOf(key)
	part.State[object] = max(part.State[object], absent)
	return c.Find(int(key.Layer), key.ID)
}

// Release lets an object that was reserved or held be evicted like any other.
func (c *Chain) Release(key Key) {
	p := c.pools[0]
	at := &p.layers[key.Layer]
	at.part.release(at.base+policies.Object(key.ID), p.costAt(at, key.ID))
}

// Cancel undoes Reserve for a guess that got no higher than a level.
func (c *Chain) Cancel(key Key, reached int) {
	for level, pool := range c.pools[:min(reached+1, len(c.pools))] {
		if level < reached && pool.Holds(int(key.Layer), key.ID) && !pool.Exclusive {
			pool.drop(key)
			pool.counts.BytesIn -= pool.bytesOfKey(key)
		} else if level == reached && pool.Exclusive {
			pool.add([]Key{key})
			c.descend(nil, nil)
		}
	}
}

// Discount turns a hit on a level into a miss: the object had its place there, but could not be used.
func (c *Chain) Discount(level int) { c.pools[level].counts.Hits-- }

// Credit turns a miss on a level into a hit: the object was waiting beside the pool.
func (c *Chain) Credit(level int) { c.pools[level].counts.Hits++ }

// reserve makes room for a guess, unless that would evict what is spared or another guess.
func (p *Pool) reserve(key Key, promised bool) bool {
	part, object := p.objectOf(key)
	bytes := p.bytesOf(part, object)
	needed := part.reservedCost + p.costOf(bytes)
	if part == p.busyPart {
		needed += p.busyCost
	}
	if promised && needed <= part.Budget {
		part.State[object] = absent
		p.hold(key)
		return true
	}
	if needed > part.Budget || !part.policy.Add(object) {
		return false
	}
	p.enter(part, object, p.clock)
	p.hold(key)
	if !p.evict(part, part.spared) || part.State[object] < resident {
		p.drop(key)
		p.counts.BytesIn -= bytes
		p.left = slices.DeleteFunc(p.left, func(left Key) bool { return left == key })
		return false
	}
	p.peak = max(p.peak, p.held)
	return true
}

func (p *Pool) hold(key Key) {
	if part, object := p.objectOf(key); !part.reserved[object] {
		part.reserved[object], part.reservedCost = true, part.reservedCost+p.costAt(&p.layers[key.Layer], key.ID)
	}
}

func (p *part) release(object policies.Object, cost int64) {
	if p.reserved[object] {
		p.reserved[object], p.reservedCost = false, p.reservedCost-cost
	}
}
