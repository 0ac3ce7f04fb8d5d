package planner

import (
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// A splitter finds how to share a step's misses with the host, by timing stages on a machine of its own.
type splitter struct {
	rehearsal             *executor.Executor
	rehearsed, tailUnused draft
}

// A split is how many of so many misses are fetched, in a pass of some size.
type split struct{ misses, fetched, tokens int }

// forHost marks the objects that the host computes if they miss.
func (p *Planner) forHost(s *site, st *store, step *step) []bool {
	hosted := slices.Grow(p.passing[:0], len(step.ids))[:len(step.ids)]
	p.passing = hosted
	for i := range hosted {
		hosted[i] = true
	}
	if p.Miss[s.Kind] != Split || step.isTail {
		return hosted
	}
	misses := st.chain.Peek(&p.request)
	if step.long {
		misses = slices.DeleteFunc(misses, func(miss pools.Miss) bool { return step.sizes[miss.At] != s.bytes })
	}
	fetch := func(count int) {
		for i, miss := range misses {
			hosted[miss.At] = i >= count
		}
	}
	// A long step of dense KV is all but the same as the last.
	if !step.long || p.Listed[s.Kind] || s.lastSplit.misses != len(misses) || s.lastSplit.tokens != p.size {
		s.lastSplit = split{len(misses), fastest(len(misses), func(count int) units.Nanoseconds {
			fetch(count)
			return p.rehearse(s, st, step, misses, hosted)
		}), p.size}
	}
	fetch(s.lastSplit.fetched)
	return hosted
}

// fastest returns the count, up to most, that takes least time. It searches a
// large range coarsely first. On a tie the higher count wins: fetching fills the pool.
func fastest(most int, timeOf func(count int) units.Nanoseconds) int {
	const tries = 12
	best, least := most, timeOf(most)
	for low, high := 0, most-1; low <= high; {
		stride := (high-low)/tries + 1
		for count := low; count <= high; count += stride {
			if took := timeOf(count); took < least || took == least && count > best {
				best, least = count, took
			}
		}
		if stride == 1 {
			break
		}
		low, high = max(0, best-stride+1), min(most-1, best+stride-1)
	}
	return best
}

// rehearse returns how long the drafted stage would take with a step, on idle hardware.
func (p *Planner) rehearse(s *site, st *store, step *step, misses []pools.Miss, hosted []bool) units.Nanoseconds {
	if p.rehearsal == nil {
		p.rehearsal = executor.New(p.Plan.Machine, false)
	}
	stage, flying := &p.rehearsed, s.flying
	stage.copyOf(&p.stage)
	stage.Needs = slices.DeleteFunc(stage.Needs, func(need executor.Need) bool { return need.Move != nil })
	p.tailUnused.begin("", 0, 0)
	s.flying = 0
	p.assign(stage, &p.tailUnused, s, st, step, misses, hosted)
	s.flying = flying
	stage.pace(p.costs)

	start := p.rehearsal.Now()
	p.rehearsal.Run(&stage.Stage)
	took := p.rehearsal.Now() - start
	for _, task := range stage.Tasks {
		if task.Processor == p.Plan.Host && !p.hostWorked {
			took += p.costs.Handoff(p.size)
		}
	}
	return took
}
