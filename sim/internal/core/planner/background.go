package planner

import (
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// background is the state of what travels to main behind demand: guesses and uploads.
type background struct {
	// flying counts the moves that have not arrived.
	flying      int
	noteArrival func(*executor.Move)
	// waitingUploads set out after the running stage, which brings their objects to the host.
	waitingUploads []*executor.Move
	guesser
}

// A flight is an object on its way up.
type flight struct {
	move *executor.Move
	// fetched is what it adds to the bytes that arrive at main's tier.
	bytes, fetched units.Bytes
	// level is where a guess was found. An upload has none.
	level  int32
	upload bool
}

// guessOnItsWay returns the move of a guess that has not arrived, or nil.
func (s *site) guessOnItsWay(id int32) *executor.Move {
	if s.flying == 0 || s.flights[id].upload {
		return nil
	}
	return s.flights[id].move
}

func (s *site) inFlight(id int32) bool { return s.flying > 0 && s.flights[id].move != nil }

func (p *Planner) launch(s *site, id int32, launched flight) {
	if s.flights == nil {
		s.flights = make([]flight, s.PerLayer)
	}
	s.flights[id] = launched
	s.flying++
	p.flying++
	p.counts.FetchedBytes += launched.fetched
	p.counts.MovedBytes[s.Kind] += launched.bytes
}

func (p *Planner) land(s *site, id int32) {
	s.flights[id] = flight{}
	s.flying--
	p.flying--
}

func (p *Planner) noteArrivals() {
	if p.flying > 0 {
		p.Executor.Arrived(p.noteArrival)
	}
}

// arrive notes the end of a move. A guess has had its room since it was issued; an upload takes it now.
func (p *Planner) arrive(move *executor.Move) {
	s, id := &p.byNumber[move.Label.Layer].sites[p.Plan.Main.Kind], move.Label.ID
	if s.flights[id].upload {
		s.uploads--
		s.storeOf(id).chain.Admit(s.key(id))
	}
	p.land(s, id)
}

// upload starts copying up the misses that the host computes, as far as the layer's allowance goes.
func (p *Planner) upload(s *site, st *store, step *step, misses []pools.Miss) {
	path := p.pathBetween(st, p.Plan.Machine.MemoryOf(p.Plan.Host), st.TierAt(0))
	for _, miss := range misses {
		id, bytes := step.ids[miss.At], step.bytesAt(miss.At, s.bytes)
		if s.uploads == p.Uploads {
			return
		}
		if miss.Level == 0 || s.inFlight(id) {
			continue
		}
		move := p.Executor.NewMove(path, bytes, 1, executor.Label{What: "upload", Layer: s.number, ID: id})
		p.launch(s, id, flight{move: move, bytes: bytes, fetched: bytes, upload: true})
		s.uploads++
		if p.waysTo(st, p.Plan.Host)[st.place(miss.Level, s.number, id)].path == nil {
			p.stage.Background = append(p.stage.Background, move)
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
