package serving

import (
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/prefix"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// OnHit says what a request does about a prefix that is cached below the first tier.
type OnHit string

// The answers to a hit. Faster loads the leading blocks that save the most time.
const (
	Load      OnHit = "load"
	Recompute OnHit = "recompute"
	Faster    OnHit = "faster"
)

// A mover loads cached prefixes and writes new ones down, a block to a transfer.
type mover struct {
	*Config
	memory *placement.Serving
	levels []level
	// The prefills so far did so much Work in so much time.
	work float64
	took units.Nanoseconds
}

type level struct {
	*placement.PrefixPool
	// up and down are nil where nothing has to move.
	up, down *executor.Path
	// perBlock is the time that each of many blocks takes to load on an idle machine.
	perBlock float64
	writing  executor.Convoy
}

// A write is the blocks that one pool is sent from above.
type write struct {
	level int
	prefix.Amount
}

func newMover(config *Config) mover {
	m := mover{Config: config, memory: config.Plan.Serving}
	pathOf := func(hops []executor.Hop) *executor.Path {
		if len(hops) == 0 {
			return nil
		}
		return &executor.Path{Hops: hops}
	}
	for _, pool := range m.memory.Pools {
		l := level{PrefixPool: pool, up: pathOf(pool.Up), down: pathOf(pool.Down)}
		if l.up != nil && m.OnHit == Faster {
			l.perBlock = timeBlocks(config.Plan.Machine, l.up, m.memory.BlockBytes)
		}
		m.levels = append(m.levels, l)
	}
	return m
}

func timeBlocks(machine *tiers.Machine, path *executor.Path, bytes units.Bytes) float64 {
	const blocks = 64
	idle := executor.New(machine, false)
	var convoy executor.Convoy
	for range blocks {
		idle.Send(&convoy, path, bytes, executor.Label{})
	}
	for !convoy.Arrived() && idle.Now() < tiers.Never {
		idle.Wait(tiers.Never)
	}
	return float64(idle.Now()) / blocks
}

func (m *mover) notePrefill(from, to int, took units.Nanoseconds) {
	m.work, m.took = m.work+m.Work(to)-m.Work(from), m.took+took
}

// load starts to bring up the blocks that a request will reuse, and returns the tokens in them.
func (m *mover) load(convoy *executor.Convoy, blocks []prefix.Block) (tokens int) {
	for _, block := range blocks[:m.worthLoading(blocks)] {
		if tokens += block.Tokens; m.levels[block.Level].up != nil {
			m.Executor.Send(convoy, m.levels[block.Level].up, m.memory.BytesOf(1, int64(block.Tokens)), executor.Label{What: "prefix load", Layer: -1, ID: -1})
		}
	}
	return tokens
}

// worthLoading returns how many leading blocks to reuse. Those at hand always are.
func (m *mover) worthLoading(blocks []prefix.Block) int {
	var loading, bestGain float64
	best, tokens := 0, 0
	for i, block := range blocks {
		if block.Level == prefix.Missed || m.OnHit == Recompute && m.levels[block.Level].up != nil {
			break
		}
		tokens += block.Tokens
		loading += m.levels[block.Level].perBlock * float64(m.memory.BytesOf(1, int64(block.Tokens))) / float64(max(1, m.memory.BlockBytes))
		// Computing is priced as the prefills so far went, which holds for any engine and placement.
		if loading == 0 || m.work == 0 {
			best = i + 1
		}
		if gain := m.Work(tokens)*float64(m.took)/m.work - loading; gain > bestGain {
			best, bestGain = i+1, gain
		}
	}
	return best
}

func writesOf(tallies []prefix.Tally) (writes []write) {
	for level := range tallies {
		if tallies[level].Written.Blocks > 0 {
			writes = append(writes, write{level, tallies[level].Written})
		}
	}
	return writes
}

// write sends blocks down, behind demand.
func (m *mover) write(writes []write) {
	for _, w := range writes {
		l, left := &m.levels[w.level], m.memory.BytesOf(w.Blocks, w.Tokens)
		for l.writing.Background = true; left > 0 && l.down != nil; left -= m.memory.BlockBytes {
			m.Executor.Send(&l.writing, l.down, min(left, m.memory.BlockBytes), executor.Label{What: "prefix write", Layer: -1, ID: -1})
		}
	}
}

// keepsUp is false while more waits to be written to a pool than the place it comes from can hold.
func (m *mover) keepsUp() bool {
	for i := range m.levels {
		if m.levels[i].writing.Bytes > m.levels[i].Buffer {
			return false
		}
	}
	return true
}

func (m *mover) written() bool {
	for i := range m.levels {
		if !m.levels[i].writing.Arrived() {
			return false
		}
	}
	return true
}
