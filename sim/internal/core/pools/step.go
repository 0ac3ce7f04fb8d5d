package pools

import (
	"tiersim/policies"
	"tiersim/tiers/units"
)

// use takes ids as one step, and returns those that missed.
// A miss among the last few that are passing is not admitted.
func (p *Pool) use(request *Request, ids []int32, passing int) []Miss {
	at := &p.layers[request.Layer]
	part := at.part
	p.tick()
	missed := p.classify(at, ids)

	taken, counts := p.bytesOfAll(at, p.step.Misses), p.counts
	if p.held += taken; p.Slots {
		part.Used += int64(len(missed))
	} else {
		part.Used += int64(taken)
	}
	counts.Lookups += int64(len(ids))
	counts.Hits += int64(len(ids) - len(missed))
	counts.LookupBytes += p.bytesOfAll(at, p.step.Objects)
	if p.future != nil {
		p.future.pass((part.first+at.layer)*p.PerLayer, ids)
	}

	step := &p.step
	step.Pass, step.Phase, step.Layer, step.Rows = request.Pass, request.Phase, at.layer, request.Rows
	before := p.held
	for _, object := range part.policy.Use(step) {
		if uint(object) >= uint(len(part.State)) || part.State[object] != p.clock {
			p.fail("declined object %d, which is not in the step", object)
			break
		}
		p.leave(part, object, !p.Exclusive)
	}
	if p.Exclusive || passing > 0 {
		p.letPass(part, missed, passing)
	}
	if taken -= before - p.held; taken > 0 {
		counts.BytesIn += taken
		p.hasFed = true
		p.changes++
		for id := request.SparedFrom; id > 0 && int(id) < p.PerLayer; id++ {
			p.stamp(part, at.base+policies.Object(id))
		}
		p.fit(part)
	}
	return missed
}

// bytesOfAll returns the size of some objects of one layer.
func (p *Pool) bytesOfAll(at *layerIndex, objects []policies.Object) (total units.Bytes) {
	if p.Sizes == nil {
		return at.bytes * units.Bytes(len(objects))
	}
	sizes := p.Sizes[at.part.first+at.layer]
	for _, object := range objects {
		total += sizes[object-at.base]
	}
	return total
}

// classify fills the policy's step and stamps its objects as resident.
// It is written so that it compiles without branches.
func (p *Pool) classify(at *layerIndex, ids []int32) []Miss {
	if len(ids) > len(p.missed) {
		p.missed = make([]Miss, len(ids))
		p.step.Objects, p.step.Misses = make([]policies.Object, len(ids)), make([]policies.Object, len(ids))
	}
	objects, misses, missed := p.step.Objects[:len(ids)], p.step.Misses[:len(ids)], p.missed[:len(ids)]
	state, base, clock := at.part.State, at.base, p.clock
	var count, firsts uint64
	for i, id := range ids {
		object := base + policies.Object(id)
		was := uint64(state[object])
		state[object] = clock
		objects[i], misses[count], missed[count] = object, object, Miss{At: int32(i), Level: 1}
		count += (was - uint64(resident)) >> 63
		firsts += (was - uint64(absent)) >> 63
	}
	p.counts.FirstMisses += int64(firsts)
	p.step.Objects, p.step.Misses = p.step.Objects[:len(ids)], p.step.Misses[:count]
	return p.missed[:count]
}

// letPass takes back out what the step must not leave in the pool. Telling the
// policy of the use first keeps its counts, and its place in the future, true.
func (p *Pool) letPass(part *part, missed []Miss, passing int) {
	remove := func(object policies.Object) {
		if part.State[object] >= resident {
			part.policy.Remove(object)
			p.leave(part, object, !p.Exclusive)
		}
	}
	if p.KeepsHits {
		passing = len(p.step.Objects)
	} else if p.Exclusive {
		for _, object := range p.step.Objects {
			remove(object)
		}
		return
	}
	for _, miss := range missed {
		if int(miss.At) >= len(p.step.Objects)-passing {
			remove(p.step.Objects[miss.At])
		}
	}
}

func spareNothing(policies.Object) bool { return false }

// fit evicts until a part is within its budget, the spared objects last.
func (p *Pool) fit(part *part) {
	if !p.evict(part, part.spared) && !p.evict(part, spareNothing) {
		p.fail("named no victim, though its pool is over budget")
	}
	p.peak = max(p.peak, p.held)
}

// evict reports whether it brought the part within its budget.
func (p *Pool) evict(part *part, spared func(policies.Object) bool) bool {
	for part.Used > part.Budget {
		victim, found := part.policy.Evict(spared)
		if !found {
			return false
		}
		if uint(victim) >= uint(len(part.State)) || part.State[victim] < resident {
			p.fail("named object %d as its victim, which is not in the pool", victim)
			return false
		}
		p.leave(part, victim, true)
		p.counts.Evictions++
		part.hasEvicted = true
	}
	return true
}

func (p *Pool) enter(part *part, object policies.Object, stamp uint32) {
	bytes := p.bytesOf(part, object)
	part.State[object] = stamp
	part.Used += p.costOf(bytes)
	p.held += bytes
	p.counts.BytesIn += bytes
	p.hasFed = true
	p.changes++
}

// leave notes that an object is gone; down tells whether an exclusive pool below may have it.
func (p *Pool) leave(part *part, object policies.Object, down bool) {
	bytes := p.bytesOf(part, object)
	part.State[object] = absent
	part.Used -= p.costOf(bytes)
	p.held -= bytes
	part.release(object, p.costOf(bytes))
	if part.dirty != nil && part.dirty[object] {
		part.dirty[object], p.lost = false, append(p.lost, p.keyOf(part, object))
	}
	if p.handsDown && down {
		p.left = append(p.left, p.keyOf(part, object))
	}
}

// add admits objects that have not been used, as one step.
func (p *Pool) add(keys []Key) {
	p.tick()
	for _, key := range keys {
		switch part, object := p.objectOf(key); {
		case part.State[object] >= resident:
		case part.policy.Add(object):
			p.enter(part, object, p.clock)
		case p.handsDown:
			p.left = append(p.left, key)
		}
	}
	// All parts fit before the peak is taken, or it would count one that is still over.
	peak := p.peak
	for _, key := range keys {
		p.fit(p.layers[key.Layer].part)
	}
	p.peak = max(peak, p.held)
}

// drop removes an object if it is there.
func (p *Pool) drop(key Key) {
	if part, object := p.objectOf(key); part.State[object] >= resident {
		part.policy.Remove(object)
		p.leave(part, object, false)
		p.changes++
	}
}

// resize gives the parts new budgets, and evicts down to them.
func (p *Pool) resize(budgets []int64) {
	p.tick()
	peak := p.peak
	budgets = p.allot(budgets)
	for i, part := range p.parts {
		if part.Budget != budgets[i] {
			part.Budget = budgets[i]
			p.changes++
			part.policy.Resize(part.Budget)
			p.findShortcuts(part)
			p.fit(part)
		}
	}
	p.peak = peak
}

// stamp spares an object until the next step, and reports whether the pool has it.
func (p *Pool) stamp(part *part, object policies.Object) bool {
	if part.State[object] >= resident {
		part.State[object] = p.clock
	}
	return part.State[object] >= resident
}
