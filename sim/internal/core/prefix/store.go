// Package prefix caches the blocks of prompts, over any number of tiers.
//
// A block's name stands for its whole prefix, so names are sparse and without
// bound. A store's memory follows its capacity and the longest prompt.
package prefix

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A Level describes one pool of a store. A block takes one slot, even a partial one.
type Level struct {
	Slots int64
	// An Exclusive pool gives up the blocks that move up, and admits those that the
	// pool above evicts. Any other takes the blocks that the pools above miss.
	Exclusive bool
	// FIFO evicts the first admitted, rather than the least recently used.
	FIFO bool
}

// Config describes a store.
type Config struct {
	// Levels go from the top down.
	Levels      []Level
	BlockTokens int
	// Sequential looks each block up and admits it in turn, first to last.
	Sequential bool
	// Pins keeps a prompt's blocks in the top pool from Use to Release.
	Pins bool
}

// An Amount is some blocks, and the tokens in them.
type Amount struct{ Blocks, Tokens int64 }

// Add adds other to a.
func (a *Amount) Add(other Amount) { a.Blocks, a.Tokens = a.Blocks+other.Blocks, a.Tokens+other.Tokens }

// A Tally is what one pool did.
type Tally struct {
	// Lookups are the blocks that no pool above had.
	Lookups, Hits Amount
	// In is what the pool admitted and kept, and Written the part that came from above.
	In, Written Amount
	Evictions   int64
}

// Add adds other to t.
func (t *Tally) Add(other *Tally) {
	t.Lookups.Add(other.Lookups)
	t.Hits.Add(other.Hits)
	t.In.Add(other.In)
	t.Written.Add(other.Written)
	t.Evictions += other.Evictions
}

// A Block is one of a prompt's.
type Block struct {
	name   uint64
	Tokens int
	// Level is where it was found, or Missed.
	Level int
}

// Missed is the level of a block that is no hit.
const Missed = math.MaxInt

func (b *Block) amount() Amount { return Amount{1, int64(b.Tokens)} }

// A Store is the pools of one run.
type Store struct {
	Config
	pools []pool
	// pinned counts the users of the top pool's blocks that are in use. They are not in its list.
	pinned map[uint64]int
	steps  int64

	blocks           []Block
	tallies          []Tally
	falling, evicted []Block
}

type pool struct {
	// list has no limit of its own: a step is admitted whole, and then the pool is cut to size.
	list *simplelru.LRU[uint64, entry]
	peak int64
}

type entry struct {
	tokens  int32
	written bool
	// admitted and received number the steps in which it came in, and last came from the pool above.
	admitted, received int64
}

// New returns an empty store.
func New(config Config) *Store {
	config.Levels = append([]Level(nil), config.Levels...)
	s := &Store{Config: config, pinned: map[uint64]int{}, tallies: make([]Tally, len(config.Levels))}
	for range config.Levels {
		list, _ := simplelru.NewLRU[uint64, entry](math.MaxInt, nil) // It refuses only a size below 1.
		s.pools = append(s.pools, pool{list: list})
	}
	return s
}

// Use looks a prompt up, and then admits it. It returns its blocks and what each
// pool did, which are valid until the next call.
//
// The prompt hits its longest run of leading blocks that are cached. Its blocks
// are used last to first, so that leaves are evicted before their parents.
func (s *Store) Use(names []uint64, tokens int) ([]Block, []Tally) {
	clear(s.tallies)
	s.split(names, tokens)
	if s.Sequential {
		for i := range s.blocks {
			s.lookUp(s.blocks[i : i+1])
			s.admit(s.blocks[i : i+1])
		}
	} else {
		s.lookUp(s.blocks)
		s.admit(s.blocks)
	}
	return s.blocks, s.tallies
}

// tokensOf returns the length of the ith block of a prompt.
func tokensOf(i, promptTokens, blockTokens int) int {
	return max(0, min(blockTokens, promptTokens-i*blockTokens))
}

func (s *Store) split(names []uint64, tokens int) {
	s.blocks = s.blocks[:0]
	for i, name := range names {
		s.blocks = append(s.blocks, Block{name, tokensOf(i, tokens, s.BlockTokens), Missed})
	}
}

func (s *Store) find(name uint64) int {
	if _, pinned := s.pinned[name]; pinned {
		return 0
	}
	for level := range s.pools {
		if s.pools[level].list.Contains(name) {
			return level
		}
	}
	return Missed
}

func (s *Store) lookUp(step []Block) {
	for i := range step {
		block := &step[i]
		if i == 0 || step[i-1].Level != Missed {
			block.Level = s.find(block.name)
		}
		for level := 0; level < len(s.pools) && level <= block.Level; level++ {
			s.tallies[level].Lookups.Add(block.amount())
		}
		if block.Level != Missed {
			s.tallies[block.Level].Hits.Add(block.amount())
		}
	}
}

// admit takes a step, which may be empty, through every pool and cuts each to size.
func (s *Store) admit(step []Block) {
	s.steps++
	for level := range s.pools {
		switch {
		case level == 0 && s.Pins:
			s.pin(step)
		case level > 0 && s.Levels[level].Exclusive:
			s.exchange(level, step)
		default:
			s.refresh(level, step)
		}
		s.trim(level)
		s.falling, s.evicted = s.evicted, s.falling
	}
}

// refresh uses the blocks that the pools above missed.
func (s *Store) refresh(level int, step []Block) {
	list := s.pools[level].list
	for i := len(step) - 1; i >= 0; i-- {
		block, held := &step[i], false
		if block.Level < level {
			continue
		}
		if s.Levels[level].FIFO {
			held = list.Contains(block.name)
		} else {
			_, held = list.Get(block.name)
		}
		if !held {
			list.Add(block.name, s.enter(level, block, block.Level == Missed))
		}
	}
}

func (s *Store) exchange(level int, step []Block) {
	list := s.pools[level].list
	for i := range s.falling {
		// A block that went up only to fall back has kept its copy here.
		block := &s.falling[i]
		held, ok := list.Peek(block.name)
		if !ok {
			held = s.enter(level, block, true)
		}
		held.received = s.steps
		list.Add(block.name, held)
	}
	for i := range step {
		if held, ok := list.Peek(step[i].name); ok && held.received != s.steps {
			list.Remove(step[i].name)
		}
	}
}

func (s *Store) enter(level int, block *Block, written bool) entry {
	if s.tallies[level].In.Add(block.amount()); written {
		s.tallies[level].Written.Add(block.amount())
	}
	return entry{tokens: int32(block.Tokens), written: written, admitted: s.steps}
}

// trim evicts until a pool fits, and notes what left in evicted.
func (s *Store) trim(level int) {
	pool, tally, slots := &s.pools[level], &s.tallies[level], s.Levels[level].Slots
	held := int64(pool.list.Len())
	if level == 0 {
		held += int64(len(s.pinned))
	}
	pool.peak = max(pool.peak, min(held, slots))
	for s.evicted = s.evicted[:0]; held > slots && pool.list.Len() > 0; held-- {
		name, oldest, _ := pool.list.RemoveOldest()
		s.evicted = append(s.evicted, Block{name: name, Tokens: int(oldest.tokens)})
		if oldest.admitted != s.steps {
			tally.Evictions++
			continue
		}
		// It only passed through.
		undone := Amount{-1, -int64(oldest.tokens)}
		if tally.In.Add(undone); oldest.written {
			tally.Written.Add(undone)
		}
	}
}

func (s *Store) pin(step []Block) {
	for i := range step {
		block := &step[i]
		users, pinned := s.pinned[block.name]
		if !pinned && !s.pools[0].list.Remove(block.name) {
			s.enter(0, block, block.Level == Missed)
		}
		s.pinned[block.name] = users + 1
	}
}

// Release ends the use of a prompt, in a store that pins, and cuts the pools to
// size. It returns what each did, which is valid until the next call.
func (s *Store) Release(names []uint64, tokens int) []Tally {
	clear(s.tallies)
	for i := len(names) - 1; i >= 0 && s.Pins; i-- {
		if s.pinned[names[i]] > 1 {
			s.pinned[names[i]]--
			continue
		}
		delete(s.pinned, names[i])
		s.pools[0].list.Add(names[i], entry{tokens: int32(tokensOf(i, tokens, s.BlockTokens))})
	}
	s.admit(nil)
	return s.tallies
}

// PinnedWith returns how many blocks would be pinned if a prompt were used.
func (s *Store) PinnedWith(names []uint64) int64 {
	if !s.Pins {
		return 0
	}
	// The parents of a pinned block are pinned too.
	shared := 0
	for shared < len(names) && s.pinned[names[shared]] > 0 {
		shared++
	}
	return int64(len(s.pinned) + len(names) - shared)
}

// Peak returns the most blocks that a pool has held.
func (s *Store) Peak(level int) int64 { return s.pools[level].peak }
