package planner

import (
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// background is the state of what travels up behind demand: guesses and uploads.
type background struct {
	// flying counts the moves that have not arrived.
	flying      int
	noteArrival func(*executor.Move)
	// leaving set out with the running stage, and waitingUploads after it, since it brings their objects to the host.
	leaving, waitingUploads []*executor.Move
	// arrivals are those that the engine has yet to pay for.
	arrivals    fetches
	hasArrivals bool
	// spareFlights is memory for flights. It is soon used again, and so stays in the processor's cache.
	spareFlights []*flight
	guessMemory
}

// A flight is an object on its way up.
type flight struct {
	move *executor.Move
	from *location
	// It adds moved to the bytes sent towards a processor, and fetched to those that arrive at main's tier.
	moved, fetched units.Bytes
	// less is how much smaller than the whole object its variant is.
	less units.Bytes
	// A guess was found on one level, and is bound for another. An upload has neither.
	level, to int
	upload    bool
	// admits is true if the top pool takes it in only when it arrives.
	admits bool
	// If it was gathered with others, next is the id of the one after it in their move. It is -1 for the last.
	gathered bool
	next     int32
}

// guessOnItsWay returns the flight of a guess that has not arrived, or nil.
func (s *objectSet) guessOnItsWay(id int32) *flight {
	if s.flying == s.uploads {
		return nil
	}
	if sent := s.flights[id]; sent != nil && !sent.upload {
		return sent
	}
	return nil
}

func (s *objectSet) inFlight(id int32) bool { return s.flying > 0 && s.flights[id] != nil }

// newFlight returns a blank one, which travels alone.
func (p *Planner) newFlight() *flight {
	last := len(p.spareFlights) - 1
	if last < 0 {
		return &flight{next: -1}
	}
	blank := p.spareFlights[last]
	p.spareFlights, *blank = p.spareFlights[:last], flight{}
	blank.next = -1
	return blank
}

func (p *Planner) takeOff(s *objectSet, id int32, launched *flight) {
	if s.flights == nil {
		s.flights = make([]*flight, s.PerLayer)
	}
	s.flights[id], launched.move.Owner = launched, s
	s.flying++
	p.flying++
	p.counts.FetchedBytes += launched.fetched
	p.counts.MovedBytes[s.Kind] += launched.moved
}

func (p *Planner) land(s *objectSet, id int32) {
	p.spareFlights, s.flights[id] = append(p.spareFlights, s.flights[id]), nil
	s.flying--
	p.flying--
}

// arrive notes the end of a move.
func (p *Planner) arrive(move *executor.Move) {
	s, id := move.Owner.(*objectSet), move.Label.ID
	p.arrivals.add(s.flights[id].from.crossings, 1, move.Bytes())
	if p.hasArrivals = true; s.flights[id].upload {
		s.uploads--
	}
	for id >= 0 {
		next := s.flights[id].next
		if s.flights[id].admits {
			s.storeOf(id).chain.AskLess(s.key(id), s.flights[id].less)
			s.storeOf(id).chain.Admit(s.key(id))
		}
		p.land(s, id)
		id = next
	}
}

// followBackground takes back the hits on guesses that have not arrived, and starts the uploads of a read's misses.
func (p *Planner) followBackground(r *read) {
	p.locate(r)
	for i := range r.runs {
		if run := &r.runs[i]; run.late {
			r.chain.Discount(r.set.flights[r.step.ids[run.at]].to)
		}
	}
	// A step that fetches has put the link to use already, and has renewed the pool.
	if r.hosted > 0 && r.set.inMain >= 0 && !slices.ContainsFunc(r.misses, func(miss pools.Miss) bool { return int(miss.At) < len(r.step.ids)-r.hosted }) {
		p.upload(r)
	}
}

// upload starts copying up the misses that the host computes, as far as the layer's allowance goes.
func (p *Planner) upload(r *read) {
	s := r.set
	st := r.store
	if st.upload.path == nil {
		hops := p.Plan.HopsBetween(p.memories[p.Plan.Host], st.TierAt(0), st.shares)
		st.upload.crossings, st.upload.path = p.crossingsOf(hops, st.Pools[:1]), p.newPath(hops)
	}
	for i := 0; i < len(r.runs) && s.uploads < p.Uploads; i++ {
		run := &r.runs[i]
		id, bytes := r.step.ids[run.at], r.bytesOf(run.each)
		if !run.hosted || s.inFlight(id) {
			continue
		}
		move := p.Executor.NewMove(st.upload.path, bytes, 1, executor.Label{What: "upload", Layer: s.number, ID: id})
		sent := p.newFlight()
		sent.move, sent.from, sent.moved, sent.fetched, sent.upload, sent.admits = move, &st.upload, bytes, bytes, true, true
		p.takeOff(s, id, sent)
		if s.uploads++; run.taken.path == nil {
			p.leaving = append(p.leaving, move)
		} else {
			p.waitingUploads = append(p.waitingUploads, move)
		}
	}
}

// releaseUploads sends off the uploads whose objects the last stage brought to the host.
func (p *Planner) releaseUploads() {
	p.Executor.Run(&executor.Stage{Background: p.waitingUploads})
	p.waitingUploads = p.waitingUploads[:0]
}
