package planner

import (
	"fmt"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A guesser holds the memory that prefetching works in.
type guesser struct {
	guessed          []int32
	guessRows        []*traces.Row
	guessing, inStep pools.Request
	// observed and summary put a step of tiles or pages to a prefetcher as the choice of one token.
	observed   [1][]int32
	summary    traces.Row
	tilesAhead step
	pagesAhead pageStep
	// needed marks, by id, the objects of a step while its guesses are judged.
	needed []bool
}

// guessAfter tells the prefetcher a site's step, and issues its guesses for a later layer.
func (p *Planner) guessAfter(s *site, step *step) {
	if s.inMain < 0 || step == nil || p.bypasses(s) {
		return
	}
	if p.observed[0] = step.ids; s.Kind == traces.Expert {
		p.Prefetcher.Observe(s.inMain, p.chosen)
	} else {
		p.Prefetcher.Observe(s.inMain, p.observed[:])
	}
	// Only what every pass reads whole can be guessed for the next one.
	next := s.inMain + p.Ahead
	if next >= len(p.main) && (s.Kind == traces.Expert || p.Listed[s.Kind]) {
		return
	}
	target := p.main[next%len(p.main)]
	p.guessed = p.Prefetcher.Guess(target.inMain, p.rowsAhead(target), p.guessed[:0])
	p.inStep = pools.Request{Layer: s.number, IDs: step.ids}
	for _, st := range target.stores {
		st.chain.Spare(&p.inStep)
	}
	for i, id := range p.guessed {
		if uint(id) >= uint(target.PerLayer) {
			p.fault = fmt.Errorf("layer %d: the prefetcher guessed %s %d, but a layer has %d", target.layer.inTrace, target.Kind, id, target.PerLayer)
			return
		}
		if bytes := p.bytesThere(target, id); bytes > 0 {
			p.guessing = pools.Request{Layer: target.number, IDs: p.guessed[i : i+1], Pass: p.passes, Rows: p.guessRows}
			p.issue(target, id, bytes)
		}
	}
}

// rowsAhead returns the rows of a later site. For tiles and pages it is one row, in the ids of the pool.
func (p *Planner) rowsAhead(s *site) []*traces.Row {
	p.guessRows = p.guessRows[:0]
	for i, token := range p.pass.Tokens {
		row, _ := rowOf(token, p.cursors[i], s)
		p.guessRows = append(p.guessRows, row)
	}
	if s.Kind == traces.Expert {
		return p.guessRows
	}
	p.summary = traces.Row{Layer: s.layer.inTrace, Kind: s.Kind, Predicted: p.summary.Predicted[:0]}
	rows := p.guessRows
	for _, span := range p.pass.Spans {
		own := rows[:min(span.Tokens, len(rows))]
		rows = rows[len(own):]
		for _, row := range own {
			for _, id := range row.Predicted {
				if s.Kind == traces.KV {
					id = s.PageID(s.number, span.Lane, int(id))
				}
				p.summary.Predicted = append(p.summary.Predicted, id)
			}
		}
	}
	if s.Kind == traces.Tile {
		p.summary.IDs = p.tileStep(&p.tilesAhead, s, p.guessRows).ids
	} else {
		p.summary.IDs = p.pageStep(&p.pagesAhead, s, p.guessRows).ids
	}
	p.guessRows = append(p.guessRows[:0], &p.summary)
	return p.guessRows
}

// bytesThere returns the size of a guessed object, which is 0 if it does not exist.
func (p *Planner) bytesThere(s *site, id int32) units.Bytes {
	if int(id) >= s.Counts[s.number] {
		return 0
	}
	if s.Kind != traces.KV {
		return s.BytesOf(s.number, id)
	}
	size, ring, lane := p.PageTokens, s.Counts[s.number]/s.Lanes, &p.lanes[int(id)%s.Lanes]
	start := s.layer.window.startOf(lane.end)
	page := start/size + (int(id)/s.Lanes-start/size%ring+ring)%ring
	return s.layer.KVBytes * units.Bytes(max(0, min((page+1)*size, lane.old)-max(page*size, start)))
}

func (p *Planner) issue(s *site, id int32, bytes units.Bytes) {
	st := s.storeOf(id)
	if s.inFlight(id) || st.holdsInMain(s.number, id) {
		return
	}
	// What a lower pool holds on the same tier is at hand already.
	ways := p.waysUp(st)
	if ways[st.place(int32(st.chain.Find(s.number, id)), s.number, id)].path == nil {
		return
	}
	level, reserved := st.chain.Reserve(&p.guessing)
	if !reserved {
		return
	}
	way := ways[st.place(int32(level), s.number, id)]
	launched := flight{bytes: bytes, level: int32(level)}
	if launched.move = p.Executor.NewMove(way.path, bytes, p.Chunks, executor.Label{What: "guess", Layer: s.number, ID: id}); way.fetches {
		launched.fetched = bytes
	}
	p.launch(s, id, launched)
	p.stage.Background = append(p.stage.Background, launched.move)
	s.guesses = append(s.guesses, id)
}

// judgeGuesses sets a site's guesses against its step, and withdraws the wrong ones that it can.
// A guess counts as issued here, so that the figures add up in every pass.
func (p *Planner) judgeGuesses(s *site, step *step) {
	if len(s.guesses) == 0 {
		return
	}
	if p.needed == nil {
		p.needed = make([]bool, s.PerLayer)
	}
	for _, id := range step.ids {
		p.needed[id] = true
	}
	p.counts.Issued += int64(len(s.guesses))
	for _, id := range s.guesses {
		st, move := s.storeOf(id), s.guessOnItsWay(id)
		st.chain.Release(s.key(id))
		switch {
		case p.needed[id] && move != nil:
			p.counts.Late++
		case p.needed[id] && st.holdsInMain(s.number, id):
			p.counts.Useful++
		default:
			p.counts.Wasted++
			if move != nil {
				p.withdraw(s, st, id)
			}
		}
	}
	for _, id := range step.ids {
		p.needed[id] = false
	}
	s.guesses = s.guesses[:0]
}

func (p *Planner) withdraw(s *site, st *store, id int32) {
	guess := &s.flights[id]
	tier, delivered, withdrawn := p.Executor.Withdraw(guess.move)
	if !withdrawn {
		return
	}
	p.counts.FetchedBytes -= max(0, guess.fetched-delivered)
	p.counts.MovedBytes[s.Kind] -= guess.bytes - delivered
	reached := 1
	for reached < int(guess.level) && st.TierAt(reached) < tier {
		reached++
	}
	st.chain.Cancel(s.key(id), reached)
	p.land(s, id)
}

// addLate returns the misses together with the hits on guesses that have not arrived, in step order.
func (p *Planner) addLate(s *site, st *store, step *step, misses []pools.Miss) []pools.Miss {
	located := p.withHits(step, misses)
	misses = located[:0]
	for _, entry := range located {
		if id := step.ids[entry.At]; entry.Level == 0 && s.guessOnItsWay(id) != nil {
			entry.Level = s.flights[id].level
			st.chain.CountLate()
		}
		if entry.Level > 0 {
			misses = append(misses, entry)
		}
	}
	return misses
}
