package pools

import "tiersim/tiers/units"

// A Stack does the counting of LRU pools of many sizes in one pass.
//
// Under LRU each size holds the newest part of one list (Mattson, Gecsei, Slutz
// and Traiger, 1970). The stack keeps that list with a marker at the end of each
// size (Kim, Hill and Wood, 1991), and so knows every object's stack distance to
// the nearest size. An access costs one step for each size that it misses.
type Stack struct {
	members []*Pool
	parts   []stackPart
	// totals is by size. The members' own figures are brought up to date only when they are read.
	totals []stackTotal
	// found counts the lookups that are scored, and the others, by block and then by band.
	found, scored, unscored [][]int64
}

// A stackTotal is what one size holds in all parts.
type stackTotal struct{ held, peak units.Bytes }

type stackPart struct {
	// links has an entry for each object, in a ring that the last entry closes.
	links []stackLink
	sizes []stackSize
	// layers has, for each of the part's, what an object takes.
	layers []stackLayer
}

type stackLayer struct {
	cost  int64
	bytes units.Bytes
}

// A stackSize is one member's share of a part.
type stackSize struct {
	// room is what is left of its budget, and oldest the last object that it holds.
	room   int64
	oldest int32
	// evictions counts those that its pool has not been told of.
	evictions int64
	total     *stackTotal
}

type stackLink struct {
	older, newer int32
	// band is the smallest size that holds the object, or the number of sizes.
	band  int32
	layer int32
}

// NewStack returns a stack that counts for some empty pools. They must differ
// only in their budgets, which must rise, and each must fit every object.
func NewStack(members []*Pool) *Stack {
	s, first := &Stack{members: members, totals: make([]stackTotal, len(members))}, members[0]
	for i, own := range first.parts {
		ring := int32(len(own.State))
		shared := stackPart{links: make([]stackLink, ring+1)}
		for object := range ring + 1 {
			shared.links[object] = stackLink{object, object, int32(len(members)), object / int32(first.PerLayer)}
		}
		for size, member := range members {
			shared.sizes = append(shared.sizes, stackSize{room: member.parts[i].Budget, oldest: ring, total: &s.totals[size]})
		}
		for layer, cost := range own.Costs {
			shared.layers = append(shared.layers, stackLayer{cost, own.Bytes[layer]})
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
	s.update()
	for _, member := range s.members {
		member.Score(on)
	}
}

// update tells the members what has happened to them.
func (s *Stack) update() {
	for size, member := range s.members {
		member.held, member.peak, member.hasFed = s.totals[size].held, s.totals[size].peak, s.totals[size].peak > 0
		for i, own := range member.parts {
			share := &s.parts[i].sizes[size]
			own.Used, own.hasEvicted = own.Budget-share.room, own.hasEvicted || share.evictions > 0
			member.counts.Evictions, share.evictions = member.counts.Evictions+share.evictions, 0
		}
	}
}

// use takes the ids of a layer as one step, or if sequential each as a step of its own.
func (s *Stack) use(layer int, at *layerIndex, ids []int32, sequential bool) {
	shared, found := &s.parts[at.part.first/len(at.part.Bytes)], s.found[layer]
	each, deepest := shared.layers[at.layer], int32(0)
	for _, id := range ids {
		band := shared.raise(int32(at.base) + id)
		if found[band]++; band == 0 {
			continue
		}
		if sequential {
			shared.fit(shared.sizes[:band], each)
			continue
		}
		for i := range shared.sizes[:band] {
			shared.sizes[i].take(each)
		}
		deepest = max(deepest, band)
	}
	shared.fit(shared.sizes[:deepest], stackLayer{})
}

func (s *stackSize) take(each stackLayer) {
	s.room, s.total.held = s.room-each.cost, s.total.held+each.bytes
}

// raise makes an object the newest, and returns the band that it was in.
func (p *stackPart) raise(object int32) int32 {
	links, ring := p.links, int32(len(p.links)-1)
	link, newest := &links[object], links[ring].older
	if newest == object {
		return 0
	}
	older, newer, band := link.older, link.newer, link.band
	if newest == ring {
		for size := range p.sizes {
			p.sizes[size].oldest = object
		}
	}
	for size := int(band); size < len(p.sizes) && p.sizes[size].oldest == object; size++ {
		p.sizes[size].oldest = newer
	}
	links[older].newer, links[newer].older = newer, older
	link.older, link.newer, link.band = newest, ring, 0
	links[newest].newer, links[ring].older = object, object
	return band
}

// fit adds an object's cost and bytes, which may be zero, to the first sizes. It moves the marker of each up until it is within its budget.
func (p *stackPart) fit(sizes []stackSize, added stackLayer) {
	links, layers := p.links, p.layers
	for band := range sizes {
		size := &sizes[band]
		room, held := size.room-added.cost, size.total.held+added.bytes
		for room < 0 {
			victim := &links[size.oldest]
			freed := layers[victim.layer]
			victim.band, size.oldest = int32(band+1), victim.newer
			room, held = room+freed.cost, held-freed.bytes
			size.evictions++
		}
		size.room, size.total.held, size.total.peak = room, held, max(size.total.peak, held)
	}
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
	s.update()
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
