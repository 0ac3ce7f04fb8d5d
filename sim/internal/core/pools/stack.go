package pools

import (
	"slices"

	"tiersim/tiers/units"
)

// A Stack does the counting of LRU pools of many sizes in one pass.
//
// Under LRU each size holds the newest part of one list (Mattson, Gecsei, Slutz
// and Traiger, 1970). The stack keeps that list with a marker at the end of each
// size (Kim, Hill and Wood, 1991), and so knows every object's stack distance to
// the nearest size. An access costs one step for each size that it misses.
type Stack struct {
	members []*Pool
	parts   []stackPart
	// found counts the lookups that are scored, and the others, by block and then by band.
	found, scored, unscored [][]int64
}

type stackPart struct {
	// links has an entry for each object, in a ring that the last entry closes.
	links []stackLink
	// members and oldest are by size: its own part, and the oldest object that it holds.
	members []*part
	oldest  []int32
}

type stackLink struct {
	older, newer int32
	// band is the smallest size that holds the object, or the number of sizes.
	band int32
}

// NewStack returns a stack that counts for some empty pools. They must differ
// only in their budgets, which must rise, and each must fit every object.
func NewStack(members []*Pool) *Stack {
	s, first := &Stack{members: members}, members[0]
	for i, own := range first.parts {
		ring := int32(len(own.State))
		shared := stackPart{links: make([]stackLink, ring+1), oldest: slices.Repeat([]int32{ring}, len(members))}
		for object := range ring + 1 {
			shared.links[object] = stackLink{object, object, int32(len(members))}
		}
		for _, member := range members {
			shared.members = append(shared.members, member.parts[i])
		}
		s.parts = append(s.parts, shared)
	}
	for range first.layers {
		s.scored, s.unscored = append(s.scored, make([]int64, len(members)+1)), append(s.unscored, make([]int64, len(members)+1))
	}
	s.found = s.unscored
	return s
}

func (s *Stack) score(on bool) {
	if s.found = s.unscored; on {
		s.found = s.scored
	}
	for _, member := range s.members {
		member.Score(on)
	}
}

// use takes the ids of a layer as one step, or if sequential each as a step of its own.
func (s *Stack) use(layer int, at *layerIndex, ids []int32, sequential bool) {
	stepLength := len(ids)
	if sequential {
		stepLength = 1
	}
	shared, found := &s.parts[at.part.first/len(at.part.Bytes)], s.found[layer]
	cost, deepest, left := at.cost, int32(0), stepLength
	for _, id := range ids {
		band := shared.raise(int32(at.base) + id)
		found[band]++
		for size, member := range shared.members[:band] {
			member.Used += cost
			s.members[size].held += at.bytes
		}
		deepest = max(deepest, band)
		if left--; left == 0 {
			for size := range deepest {
				shared.fit(size, s.members[size])
			}
			deepest, left = 0, stepLength
		}
	}
}

// raise makes an object the newest, and returns the band that it was in.
func (p *stackPart) raise(object int32) int32 {
	links, ring := p.links, int32(len(p.links)-1)
	was := links[object]
	if links[ring].older == object {
		return 0
	}
	if p.oldest[0] == ring {
		for size := range p.oldest {
			p.oldest[size] = object
		}
	}
	for size := int(was.band); size < len(p.oldest) && p.oldest[size] == object; size++ {
		p.oldest[size] = was.newer
	}
	links[was.older].newer, links[was.newer].older = was.newer, was.older
	newest := links[ring].older
	links[object] = stackLink{older: newest, newer: ring}
	links[newest].newer, links[ring].older = object, object
	return was.band
}

// fit moves the marker of a size up until it is within its budget.
func (p *stackPart) fit(size int32, pool *Pool) {
	own := p.members[size]
	for own.Used > own.Budget {
		victim := p.oldest[size]
		layer := uint32(victim) / own.PerLayer
		p.links[victim].band, p.oldest[size] = size+1, p.links[victim].newer
		own.Used -= own.Costs[layer]
		pool.held -= own.Bytes[layer]
		pool.counts.Evictions++
		own.hasEvicted = true
	}
	pool.peak, pool.hasFed = max(pool.peak, pool.held), true
}

// Hits returns a member's hits in a block: those that were scored, and the others.
func (s *Stack) Hits(member, layer int) (scored, unscored int64) {
	for band := range member + 1 {
		scored, unscored = scored+s.scored[layer][band], unscored+s.unscored[layer][band]
	}
	return scored, unscored
}

// Finish completes the members' counts from that of the pool which the stack followed.
func (s *Stack) Finish(followed Counts) {
	for i, member := range s.members {
		counts := &member.scored
		counts.Lookups, counts.FirstMisses = followed.Lookups, followed.FirstMisses
		counts.LookupBytes, counts.BytesIn = followed.LookupBytes, followed.LookupBytes
		for at, layer := range member.Layers {
			hits, _ := s.Hits(i, layer)
			counts.Hits += hits
			counts.BytesIn -= member.Bytes[at] * units.Bytes(hits)
		}
	}
}
