package pools

import (
	"slices"

	"tiersim/policies"
	"tiersim/tiers/units"
)

// use takes ids as one step, and returns those that missed.
// A miss at a position that passing marks is not admitted.
func (p *Pool) use(request *Request, ids []int32, passing []bool) []Miss {
	at := &p.seats[request.Layer]
	part := at.part
	p.tick()
	missed := p.classify(at, ids)

	taken := units.Bytes(len(missed)) * at.bytes
	tally := p.tally
	if p.Short != nil {
		taken -= p.shortfall(at, p.step.Misses)
		tally.LookupBytes -= p.shortfall(at, p.step.Objects)
	}
	if p.held += taken; p.Slots {
		part.Used += int64(len(missed))
	} else {
		part.Used += int64(taken)
	}
	tally.Lookups += int64(len(ids))
	tally.Hits += int64(len(ids) - len(missed))
	tally.LookupBytes += units.Bytes(len(ids)) * at.bytes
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
	if p.Exclusive || passing != nil {
		p.letPass(part, missed, passing)
	}
	if taken -= before - p.held; taken > 0 {
		tally.BytesIn += taken
		p.hasFed = true
		p.fit(part)
	}
	return missed
}

// shortfall returns how much less some objects of a layer take than as many whole ones.
func (p *Pool) shortfall(at *seat, objects []policies.Object) units.Bytes {
	short := p.Short[at.part.first+at.layer]
	if !slices.Contains(objects, at.base+policies.Object(short.ID)) {
		return 0
	}
	return at.bytes - short.Bytes
}

// classify fills the policy's step and stamps its objects as resident.
// It is written so that it compiles without branches.
func (p *Pool) classify(at *seat, ids []int32) []Miss {
	if len(ids) > cap(p.step.Objects) {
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
	p.tally.FirstMisses += int64(firsts)
	p.step.Objects, p.step.Misses = p.step.Objects[:len(ids)], p.step.Misses[:count]
	return p.missed[:count]
}

// letPass takes back out what the step must not leave in the pool. Telling the
// policy of the use first keeps its counts, and its place in the future, true.
func (p *Pool) letPass(part *part, missed []Miss, passing []bool) {
	remove := func(object policies.Object) {
		if part.State[object] >= resident {
			part.policy.Remove(object)
			p.leave(part, object, !p.Exclusive)
		}
	}
	if p.Exclusive {
		for _, object := range p.step.Objects {
			remove(object)
		}
		return
	}
	for _, miss := range missed {
		if passing[miss.At] {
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
		p.tally.Evictions++
		part.hasEvicted = true
	}
	return true
}

func (p *Pool) enter(part *part, object policies.Object, stamp uint32) {
	bytes := p.bytesOf(part, object)
	part.State[object] = stamp
	part.Used += p.costOf(bytes)
	p.held += bytes
	p.tally.BytesIn += bytes
	p.hasFed = true
}

// leave notes that an object is gone; down tells whether an exclusive pool below may have it.
func (p *Pool) leave(part *part, object policies.Object, down bool) {
	bytes := p.bytesOf(part, object)
	part.State[object] = absent
	part.Used -= p.costOf(bytes)
	p.held -= bytes
	if part.reservedCost > 0 {
		p.unreserve(part, object)
	}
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
		at := &p.seats[key.Layer]
		switch object := at.base + policies.Object(key.ID); {
		case at.part.State[object] >= resident:
		case at.part.policy.Add(object):
			p.enter(at.part, object, p.clock)
		case p.handsDown:
			p.left = append(p.left, key)
		}
	}
	// All parts fit before the peak is taken, or it would count one that is still over.
	peak := p.peak
	for _, key := range keys {
		p.fit(p.seats[key.Layer].part)
	}
	p.peak = max(peak, p.held)
}

// drop removes an object if it is there.
func (p *Pool) drop(key Key) {
	at := &p.seats[key.Layer]
	if object := at.base + policies.Object(key.ID); at.part.State[object] >= resident {
		at.part.policy.Remove(object)
		p.leave(at.part, object, false)
	}
}

// resize gives the parts new budgets, and evicts down to them.
func (p *Pool) resize(budgets []int64) {
	p.tick()
	peak := p.peak
	for i, part := range p.parts {
		if part.Budget != budgets[i] {
			part.Budget = budgets[i]
			part.policy.Resize(part.Budget)
			p.findShortcuts(part)
			p.fit(part)
		}
	}
	p.peak = peak
}

// spare keeps the running step's objects from the guesses that follow.
func (p *Pool) spare(running *Request) {
	p.tick()
	if p.busyPart, p.busyCost = nil, 0; running.Layer >= len(p.seats) || p.seats[running.Layer].part == nil {
		return
	}
	at := &p.seats[running.Layer]
	p.busyPart = at.part
	for _, id := range running.IDs {
		if object := at.base + policies.Object(id); at.part.State[object] >= resident {
			at.part.State[object] = p.clock
			p.busyCost += p.costOf(p.bytesOf(at.part, object))
		}
	}
}

// reserve makes room for a guess, unless that would evict what is spared or another guess.
func (p *Pool) reserve(key Key) bool {
	at := &p.seats[key.Layer]
	part, object := at.part, at.base+policies.Object(key.ID)
	if part.reserved == nil {
		part.reserved = make([]bool, len(part.State))
	}
	bytes := p.bytesOf(part, object)
	needed := part.reservedCost + p.costOf(bytes)
	if part == p.busyPart {
		needed += p.busyCost
	}
	if needed > part.Budget || !part.policy.Add(object) {
		return false
	}
	p.enter(part, object, p.clock)
	part.reserved[object] = true
	part.reservedCost += p.costOf(bytes)
	if !p.evict(part, part.spared) || part.State[object] < resident {
		p.drop(key)
		p.tally.BytesIn -= bytes
		p.left = slices.DeleteFunc(p.left, func(left Key) bool { return left == key })
		return false
	}
	p.peak = max(p.peak, p.held)
	return true
}

func (p *Pool) unreserve(part *part, object policies.Object) {
	if part.reserved[object] {
		part.reserved[object] = false
		part.reservedCost -= p.costOf(p.bytesOf(part, object))
	}
}
