package placement

import (
	"cmp"
	"slices"

	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// newPool returns a pool for the group's objects that has no size yet.
func (g *group) newPool(name string, tier int, share Share) *Pool {
	pool := &Pool{Name: name, Listed: Automatic, Tier: tier, Kind: g.Kind, Share: share, of: g.Objects}
	pool.Shape = pools.Shape{Layers: g.layers, PerLayer: g.PerLayer}
	for _, layer := range g.layers {
		pool.Bytes = append(pool.Bytes, g.Bytes[layer])
		if last := int32(g.Counts[layer] - 1); g.Kind == traces.Tile {
			pool.Short = append(pool.Short, pools.Short{ID: last, Bytes: g.BytesOf(layer, last)})
		}
	}
	return pool
}

// each returns how many objects of a layer the pool may hold.
func (pool *Pool) each(layer int) int64 { return int64(pool.Share.among(pool.of.Counts[layer])) }

// countOf returns how many objects of some layers the pool may hold.
func (pool *Pool) countOf(layers []int) int64 {
	var count int64
	for _, layer := range layers {
		count += pool.each(layer)
	}
	return count
}

func (pool *Pool) objects() int64 { return pool.countOf(pool.Layers) }

// sizeOf returns the size of all the objects of some layers that the pool may hold.
func (pool *Pool) sizeOf(layers []int) units.Bytes {
	if pool.Kind == traces.Tile {
		return pool.of.total(layers)
	}
	var total units.Bytes
	for _, layer := range layers {
		total = plus(total, times(pool.of.Bytes[layer], pool.each(layer)))
	}
	return total
}

// resize sets the pool's budgets. room is what an automatic size may take.
func (pool *Pool) resize(size Size, room units.Bytes) {
	parts := [][]int{pool.Layers}
	if size.PerLayer {
		parts = slices.Collect(slices.Chunk(pool.Layers, 1))
	}
	pool.Slots = !size.Auto && !size.InBytes
	pool.Budgets, pool.Capacity, pool.CapacitySlots = nil, 0, 0
	for _, layers := range parts {
		objects, all := pool.countOf(layers), pool.sizeOf(layers)
		bytes, slots := size.Bytes, size.Slots.Of(objects)
		if size.Auto {
			bytes = min(room/units.Bytes(len(parts)), all)
		}
		if pool.Slots {
			slots = min(slots, int64(huge)/int64(len(parts)))
			bytes = pool.largest(layers, slots)
			pool.Budgets = append(pool.Budgets, slots)
		} else {
			mean := max(1, all/units.Bytes(max(1, objects)))
			slots = int64(bytes / mean)
			pool.Budgets = append(pool.Budgets, int64(bytes))
		}
		pool.Capacity, pool.CapacitySlots = plus(pool.Capacity, bytes), min(pool.CapacitySlots+slots, int64(huge))
	}
}

// largest returns the most that some slots can hold of some layers' objects.
// Slots beyond the objects are as large as the largest.
func (pool *Pool) largest(layers []int, slots int64) units.Bytes {
	sizes := pool.of.Bytes
	layers = slices.SortedFunc(slices.Values(layers), func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	var total units.Bytes
	for _, layer := range layers {
		filled := min(slots, pool.each(layer))
		total, slots = plus(total, times(sizes[layer], filled)), slots-filled
	}
	return plus(total, times(sizes[layers[0]], slots))
}
