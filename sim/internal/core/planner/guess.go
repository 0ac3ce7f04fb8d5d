package planner

import (
	"fmt"
	"slices"

	"tiersim/policies"
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/traces"
)

// A guesser is a Guesser at work.
type guesser struct {
	*Guesser
	// index is its place in Config.Guessers, and level that of its pool in the stores of its sets.
	index, level int
	sets         []*objectSet
	crosses      bool
	// buffered counts the places of its buffer that are taken.
	buffered int
}

// A post is a set's place among those of a guesser.
type post struct {
	*guesser
	layer int
}

// A guess is an object that a guesser named, and that its layer's router has yet to judge.
type guess struct {
	by *guesser
	id int32
	// issued is false if the pool had the object, and only holds on to it.
	issued bool
}

// guessMemory is what prefetching works in.
type guessMemory struct {
	guessers []*guesser
	// guessed is a prefetcher's answer, and unheld has the places in it of what the pool lacked.
	guessed   []int32
	unheld    []int
	rowsAhead []*traces.Row
	guess     pools.Request
	watched   policies.Routing
	// previewed, summary and observed put a set that tokens read together to a prefetcher as the choice of one token.
	previewed step
	summary   traces.Row
	observed  [1][]int32
	// needed marks, by id, the objects of a step while its guesses are judged.
	needed []bool
	// gathering is the id of the last guess that later ones of its layer may travel with, or -1.
	gathering int32
}

// postGuessers gives a set, whose stores are known, to each guesser that fills one of their pools.
func (p *Planner) postGuessers(s *objectSet) {
	for _, g := range p.guessers {
		if level := slices.IndexFunc(s.stores[0].Pools, func(pool *placement.Pool) bool { return slices.Contains(g.Pools, pool) }); level >= 0 {
			s.posts, g.level, g.sets = append(s.posts, post{g, len(g.sets)}), level, append(g.sets, s)
		}
	}
}

func (p *Planner) startGuessers() {
	for index := range p.Guessers {
		g := &guesser{Guesser: &p.Guessers[index], index: index}
		crosser, may := g.Prefetcher.(policies.PassCrosser)
		g.crosses, p.guessers = may && crosser.CrossesPasses(), append(p.guessers, g)
	}
}

// CrossesPasses reports whether a prefetcher guesses for the next pass, and so needs its tokens.
func (p *Planner) CrossesPasses() bool {
	return slices.ContainsFunc(p.guessers, func(g *guesser) bool { return g.crosses })
}

// Resident is Setup.Resident for one of Config.Guessers.
func (p *Planner) Resident(guesser, layer int, id int32) bool {
	g := p.guessers[guesser]
	s := g.sets[layer]
	return uint(id) < uint(s.Counts[s.number]) && !s.lacks(id, g.level)
}

// target returns the place of the set that is guessed for after this one in the running pass, or -1. It is past the last in the next pass.
func (p *Planner) target(at post) int {
	s, next := at.sets[at.layer], at.layer+at.Ahead
	// What every pass reads whole is known for the next one too.
	if !s.guessing.guessesIn(p.pass.Phase) || p.bypasses(s) || next >= len(at.sets) && s.listed && !at.crosses {
		return -1
	}
	return next
}

// payForGuesses spends the time of the predictors that follow a set's lookups.
func (p *Planner) payForGuesses(s *objectSet) {
	for _, at := range s.posts {
		if at.Cost > 0 && p.target(at) >= 0 {
			p.Executor.Spend("predictor", at.Cost)
		}
	}
}

// guessAfter tells the prefetchers what was read of a set, and issues their guesses for later layers.
func (p *Planner) guessAfter(s *objectSet) {
	for _, at := range s.posts {
		if watcher, wants := at.Prefetcher.(policies.RoutingWatcher); wants {
			watcher.Watch(p.routingOf(s, at.layer))
		}
		if !s.guessing.guessesIn(p.pass.Phase) || p.bypasses(s) {
			continue
		}
		chosen, all := s.guessing.used(p, s)
		at.Observe(at.layer, chosen)
		if next := p.target(at); next >= 0 {
			p.guess.Layer, p.guess.IDs = s.number, all
			p.guessFor(post{at.guesser, next % len(at.sets)}, s, next >= len(at.sets))
		}
	}
}

func (p *Planner) routingOf(s *objectSet, layer int) *policies.Routing {
	w := &p.watched
	*w = policies.Routing{Layer: layer, Phase: p.pass.Phase, Rows: p.rows.peek(w.Rows[:0], s), Sequences: w.Sequences[:0]}
	for _, token := range p.pass.Tokens {
		w.Sequences = append(w.Sequences, token.Seq)
	}
	return w
}

// guessFor asks for the guesses of one layer. p.guess is the running step, which they may not evict. Nor may they evict each other.
func (p *Planner) guessFor(at post, running *objectSet, nextPass bool) {
	s := at.sets[at.layer]
	for _, st := range s.stores {
		st.chains[at.level].Spare(&p.guess)
	}
	rows := s.guessing.ahead(p, s, nextPass)
	p.guessed = at.Guess(at.layer, rows, p.guessed[:0])
	p.unheld = p.unheld[:0]
	for i, id := range p.guessed {
		if uint(id) >= uint(s.PerLayer) {
			p.fail(fmt.Errorf("layer %d: the prefetcher guessed %s %d, but a layer has %d", s.inTrace, s.Kind, id, s.PerLayer))
			return
		}
		if s.storeOf(id).chains[at.level].Hold(s.key(id)) {
			s.guesses = append(s.guesses, guess{by: at.guesser, id: id})
		} else {
			p.unheld = append(p.unheld, i)
		}
	}
	p.gathering, p.guess.Layer, p.guess.Pass, p.guess.Rows = -1, s.number, p.request.Pass, rows
	for _, i := range p.unheld {
		if id := p.guessed[i]; int(id) < s.Counts[s.number] && s.lacks(id, at.level) {
			p.guess.IDs = p.guessed[i : i+1]
			if bits, skips := p.sizeGuess(at, s, running, i); !skips {
				p.issue(at.guesser, s, id, bits)
			}
		}
	}
}

// issue finds a guess a place, and sends for it.
func (p *Planner) issue(g *guesser, s *objectSet, id int32, bits float64) {
	st, bytes := s.storeOf(id), s.guessing.bytesOf(p, s, id)
	locations := p.locationsFrom(st, st.TierAt(g.level))
	// What a lower pool holds on the same tier is at hand already.
	if bytes == 0 || locations[st.place(st.chain.Find(s.number, id), s.number, id)].path == nil {
		return
	}
	less := p.savedBy(bits, s.weights, bytes)
	st.chains[g.level].AskLess(s.key(id), less)
	bytes -= less
	below, placed := p.findPlace(g, s, id)
	if !placed {
		return
	}
	sent := p.newFlight()
	sent.level, sent.to, sent.less, sent.admits = g.level+below, g.level, less, g.Buffer == 0 && g.mayBeLeft(s)
	if sent.from = &locations[st.place(sent.level, s.number, id)]; sent.from.fetches {
		sent.fetched = bytes
	}
	// One that stops short of its processor counts as moved when it is needed.
	if p.locationsFor(st, st.Processor)[g.level].path == nil {
		sent.moved = bytes
	}
	if sent.gathered = sent.from.gathers(s); sent.gathered {
		sent.from = sent.from.gathered
	}
	if !sent.gathered || !p.joinGuess(s, id, sent, bytes) {
		sent.move = p.Executor.NewMove(sent.from.path, bytes, g.Chunks, executor.Label{What: "guess", Layer: s.number, ID: id})
		sent.move.Wanted, sent.move.Yields = s.shareOf(len(p.guessed)), g.mayBeLeft(s) && (s.miss != Decided || p.PolicyUsesHost)
		p.leaving = append(p.leaving, sent.move)
	}
	p.takeOff(s, id, sent)
	s.guesses = append(s.guesses, guess{g, id, true})
}

// mayBeLeft reports whether a guess that is late need not be waited for. It may then never set out, so it evicts nothing until it arrives.
func (g *guesser) mayBeLeft(s *objectSet) bool { return g.level == 0 && s.miss != Fetch }

// findPlace takes one in the buffer or in the pool, and returns how many levels further down the object is.
func (p *Planner) findPlace(g *guesser, s *objectSet, id int32) (below int, placed bool) {
	chain := s.storeOf(id).chains[g.level]
	if g.Buffer == 0 {
		return chain.Reserve(&p.guess, g.mayBeLeft(s))
	}
	if g.buffered == g.Buffer {
		return 0, false
	}
	if s.buffers == nil {
		s.buffers = make([]*guesser, s.PerLayer)
	}
	g.buffered, s.buffers[id] = g.buffered+1, g
	return chain.Bypass(s.key(id)), true
}
