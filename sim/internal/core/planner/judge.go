package planner

import "tiersim/sim/internal/core/pools"

// GuessCounts tells what became of one prefetcher's guesses.
type GuessCounts struct{ Issued, Useful, Late, Wasted int64 }

// judgeGuesses sets the guesses that a read covers against its step, and withdraws the wrong ones that it can.
// A guess counts as issued here, so that the figures add up in every pass.
func (p *Planner) judgeGuesses(r *read) {
	s := r.set
	if len(p.needed) < s.PerLayer {
		p.needed = make([]bool, s.PerLayer)
	}
	for _, id := range r.step.ids {
		p.needed[id] = true
	}
	kept := s.guesses[:0]
	for _, g := range s.guesses {
		if !r.selector.covers(g.id) {
			kept = append(kept, g)
		} else if r.store.chains[g.by.level].Release(s.key(g.id)); g.issued {
			p.judge(r, g)
		}
	}
	s.guesses = kept
	for _, id := range r.step.ids {
		p.needed[id] = false
	}
}

func (p *Planner) judge(r *read, g guess) {
	s, c, buffered := r.set, &p.counts.Guesses[g.by.index], g.by.Buffer > 0
	sent := s.guessOnItsWay(g.id)
	flying := sent != nil && sent.to == g.by.level
	switch c.Issued++; {
	case p.needed[g.id] && flying:
		// One that has not set out is then a miss like any other, and need not be fetched.
		if c.Late++; g.by.mayBeLeft(s) {
			sent.admits = true
			p.withdraw(s, r.store, g)
		}
	case p.needed[g.id] && buffered:
		c.Useful++
		r.delivered = append(r.delivered, g)
	case p.needed[g.id] && r.chain.Find(s.number, g.id) <= g.by.level:
		c.Useful++
	default:
		if c.Wasted++; flying {
			p.withdraw(s, r.store, g)
		}
	}
	if buffered {
		g.by.buffered, s.buffers[g.id] = g.by.buffered-1, nil
	}
}

// withdraw takes back a guess on its way, if it still waits in a queue and travels alone.
func (p *Planner) withdraw(s *objectSet, st *store, g guess) {
	sent := s.flights[g.id]
	if sent.gathered {
		return
	}
	tier, delivered, withdrawn := p.Executor.Withdraw(sent.move)
	if !withdrawn {
		return
	}
	p.counts.FetchedBytes -= max(0, sent.fetched-delivered)
	p.counts.MovedBytes[s.Kind] -= max(0, sent.moved-delivered)
	reached := sent.to + 1
	for reached < sent.level && st.TierAt(reached) < tier {
		reached++
	}
	if g.by.Buffer == 0 {
		st.chains[sent.to].Cancel(s.key(g.id), reached-sent.to)
	}
	p.land(s, g.id)
}

// takeFromBuffers corrects a read's misses for the guesses that were waiting in a buffer. If the pools
// have looked the step up, they count those as hits, and admit them as they would a miss that was fetched.
func (p *Planner) takeFromBuffers(r *read, misses []pools.Miss, lookedUp bool) []pools.Miss {
	if len(r.delivered) == 0 {
		return misses
	}
	s := r.set
	for _, g := range r.delivered {
		s.buffers[g.id] = g.by
	}
	r.ownMisses = r.ownMisses[:0]
	for at, level := range eachMiss(misses) {
		if by := s.buffers[r.step.ids[at]]; by != nil && by.level < level {
			if level = by.level; lookedUp {
				r.chain.Credit(level)
			}
		}
		if level > 0 {
			r.ownMisses = append(r.ownMisses, pools.Miss{At: at, Level: int32(level)})
		}
	}
	for _, g := range r.delivered {
		if s.buffers[g.id] = nil; lookedUp && r.hosted > 0 && g.by.level == 0 {
			r.chain.Admit(s.key(g.id))
		}
	}
	return r.ownMisses
}

// withLate returns a read's misses together with the guesses that the top pool has room for, but that have not arrived.
func (p *Planner) withLate(r *read, misses []pools.Miss) []pools.Miss {
	if r.set.flying == 0 {
		return misses
	}
	p.lacked = p.lacked[:0]
	next := int32(0)
	addLate := func(end int32) {
		for ; next < end; next++ {
			if r.set.guessOnItsWay(r.step.ids[next]) != nil {
				p.lacked = append(p.lacked, pools.Miss{At: next})
			}
		}
	}
	for _, miss := range misses {
		addLate(miss.At)
		p.lacked, next = append(p.lacked, miss), miss.At+miss.More+1
	}
	addLate(int32(len(r.step.ids)))
	return p.lacked
}

// eachMiss yields the position and the level of each object behind some misses.
func eachMiss(misses []pools.Miss) func(yield func(at int32, level int) bool) {
	return func(yield func(int32, int) bool) {
		for _, miss := range misses {
			for at := miss.At; at <= miss.At+miss.More; at++ {
				if !yield(at, int(miss.Level)) {
					return
				}
			}
		}
	}
}
