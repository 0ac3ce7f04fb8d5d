package pools

import (
	"slices"

	"tiersim/internal/room"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// findShortcuts lets a part's policy take whole rows, if it can and every object fits.
func (p *Pool) findShortcuts(part *part) {
	part.each, part.all = nil, nil
	if !p.plain && p.Short == nil && !p.Exclusive && slices.Max(part.Costs) <= part.Budget {
		part.each, _ = part.policy.(room.Sequential)
		part.all, _ = part.policy.(room.Simultaneous)
	}
}

// isSimple reports whether an object that leaves a part needs nothing but counting.
func (p *Pool) isSimple(part *part) bool {
	return !p.handsDown && part.dirty == nil && part.reservedCost == 0
}

// useAll takes ids as one step.
func (p *Pool) useAll(request *Request, ids []int32, passing []bool) []Miss {
	at := &p.seats[request.Layer]
	if p.follower != nil {
		p.follower.use(request.Layer, at, ids, len(ids))
	}
	if at.part.all == nil || passing != nil || !p.isSimple(at.part) {
		return p.use(request, ids, passing)
	}
	r := p.open(at, ids)
	at.part.all.UseAll(r, int32(at.base), ids)
	return p.closeRow(at.part, len(ids))
}

// useEach takes each of ids as a step of its own.
func (p *Pool) useEach(request *Request, ids []int32, passing []bool) []Miss {
	at := &p.seats[request.Layer]
	if p.follower != nil {
		p.follower.use(request.Layer, at, ids, 1)
	}
	if at.part.each != nil && passing == nil && p.isSimple(at.part) {
		r := p.open(at, ids)
		at.part.each.UseEach(r, int32(at.base), ids)
		return p.closeRow(at.part, len(ids))
	}
	misses := at.part.Misses[:0]
	for i := range ids {
		if len(p.use(request, ids[i:i+1], passingAt(passing, i))) > 0 {
			misses = append(misses, Miss{At: int32(i), Level: 1})
		}
	}
	at.part.Misses = misses
	return misses
}

// LookupToken is Lookup for each of a token's rows, one for each layer of the chain's only
// pool. It sets missed to the misses in each, or returns false if the policy has no shortcut.
func (c *Chain) LookupToken(rows []traces.Row, missed []int) bool {
	p := c.pools[0]
	r := &p.parts[0].Room
	if part := p.parts[0]; len(p.parts) > 1 || p.follower != nil || c.sequential && part.each == nil || !c.sequential && part.all == nil {
		return false
	}
	each, all := p.parts[0].each, p.parts[0].all
	r.Held, r.Peak, r.Firsts, r.Evictions = p.held, p.peak, 0, 0
	var lookups, misses int
	var asked, taken units.Bytes
	for layer := range rows {
		ids, base := rows[layer].IDs, layer*p.PerLayer
		if len(ids) > len(r.Misses) {
			r.Misses = make([]Miss, len(ids))
		}
		if p.future != nil {
			p.future.pass(base, ids)
		}
		if r.Cost, r.Size, r.Missed = r.Costs[layer], r.Bytes[layer], 0; c.sequential {
			each.UseEach(r, int32(base), ids)
		} else {
			all.UseAll(r, int32(base), ids)
		}
		missed[layer], lookups, misses = r.Missed, lookups+len(ids), misses+r.Missed
		asked, taken = asked+r.Size*units.Bytes(len(ids)), taken+r.Size*units.Bytes(r.Missed)
	}
	p.close(p.parts[0], lookups, misses, asked, taken)
	return true
}

func passingAt(passing []bool, at int) []bool {
	if passing == nil {
		return nil
	}
	return passing[at : at+1]
}

// open readies a part's room for a row.
func (p *Pool) open(at *seat, ids []int32) *room.Room {
	r := &at.part.Room
	if len(r.Misses) < len(ids) {
		r.Misses = make([]Miss, len(ids))
	}
	r.Cost, r.Size, r.Held, r.Peak = r.Costs[at.layer], at.bytes, p.held, p.peak
	r.Missed, r.Firsts, r.Evictions = 0, 0, 0
	if p.future != nil {
		p.future.pass((at.part.first+at.layer)*p.PerLayer, ids)
	}
	return r
}

// closeRow is close for one row, whose misses it returns.
func (p *Pool) closeRow(part *part, lookups int) []Miss {
	p.close(part, lookups, part.Missed, units.Bytes(lookups)*part.Size, units.Bytes(part.Missed)*part.Size)
	return part.Misses[:part.Missed]
}

// close adds what a room counted to the pool's figures.
func (p *Pool) close(part *part, lookups, misses int, asked, taken units.Bytes) {
	r, tally := &part.Room, p.tally
	tally.Lookups += int64(lookups)
	tally.Hits += int64(lookups - misses)
	tally.LookupBytes += asked
	tally.FirstMisses += int64(r.Firsts)
	tally.Evictions += int64(r.Evictions)
	// A policy with a shortcut admits every miss, or else keeps nothing at all.
	if r.Used > 0 {
		tally.BytesIn += taken
		if !part.hasEvicted {
			part.hasEvicted, p.hasFed = r.Evictions > 0, p.hasFed || misses > 0
		}
	}
	p.held, p.peak = r.Held, r.Peak
}
