// Package prefix caches the blocks of prompts in ordinary pools, under any policy.
//
// A block's name stands for its whole prefix, so names are sparse and without bound, while pools
// want dense ids. The store lends each name an id, and applies the one rule that is particular
// to prefixes: a block is of no use without those before it.
package prefix

import (
	"math"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
)

// Config describes a store.
type Config struct {
	// Pools go from the top down. They have one layer, whose ids are those of Sizes, and budgets in slots.
	Pools []*pools.Pool
	// Sizes is shared with the pools. The store sets an id's entry to the BytesOf its tokens.
	Sizes       []units.Bytes
	BytesOf     func(tokens int) units.Bytes
	BlockTokens int
	// Sequential looks each block up and admits it in turn, first to last.
	Sequential bool
	// Blocks are made in the memory of the first few pools, which need no write.
	Unwritten int
}

// An Amount is some blocks, and the tokens in them.
type Amount struct{ Blocks, Tokens int64 }

// Add adds other to a.
func (a *Amount) Add(other Amount) { a.Blocks, a.Tokens = a.Blocks+other.Blocks, a.Tokens+other.Tokens }

// A Block is one of a prompt's.
type Block struct {
	ID     int32
	Tokens int
	// Level is the pool in which it hit, or the number of pools.
	Level int
}

// A Store is the prefix cache of one run.
type Store struct {
	Config
	// Found adds up the scored blocks by their Level.
	Found []Amount

	chain *pools.Chain
	// ids keeps the names in the order of their last use.
	ids *simplelru.LRU[uint64, int32]
	// holders counts, for each block that is held in the top pool, the requests that read it there.
	holders map[int32]int

	scoring bool
	request pools.Request
	blocks  []Block
}

// IDsFor returns how many ids a store needs if its policies forget: enough for all that its pools
// hold and remember, for the longest prompt, and to find a free one quickly.
func IDsFor(slots, longestPrompt int64) int64 { return 3*slots + 2*longestPrompt }

// New returns a store of one pool or more. It empties them, since a block exists only once a request has computed it.
func New(config Config) *Store {
	s := &Store{Config: config, Found: make([]Amount, len(config.Pools)+1), holders: map[int32]int{}}
	s.chain = pools.NewChain(config.Pools, config.Sequential)
	s.chain.StartHomeless(config.Unwritten)
	s.ids, _ = simplelru.NewLRU[uint64, int32](math.MaxInt, nil) // It refuses only a size below 1.
	return s
}

// Score turns counting on or off. It starts off.
func (s *Store) Score(on bool) {
	s.scoring = on
	for _, pool := range s.Pools {
		pool.Score(on)
	}
}

// Use looks a prompt up, and admits it. It returns its blocks, which are valid until the next call.
//
// The prompt hits its longest run of leading blocks that are cached. Its blocks
// are used last to first, so that leaves are evicted before their parents.
func (s *Store) Use(names []uint64, tokens int) []Block {
	s.blocks, s.request.IDs = s.blocks[:0], s.request.IDs[:0]
	for i, name := range names {
		block := Block{Tokens: tokensOf(i, tokens, s.BlockTokens)}
		block.ID = s.idOf(name, block.Tokens)
		s.blocks, s.request.IDs = append(s.blocks, block), append(s.request.IDs, block.ID)
	}
	if !s.Sequential {
		slices.Reverse(s.request.IDs)
	}
	for _, miss := range s.chain.Lookup(&s.request) {
		at := int(miss.At)
		if !s.Sequential {
			at = len(names) - 1 - at
		}
		s.blocks[at].Level = int(miss.Level)
	}
	s.request.Pass++

	missed, broken := len(s.Pools), false
	for i := range s.blocks {
		block := &s.blocks[i]
		if broken = block.Level == missed || broken && !s.Sequential; broken {
			s.chain.Publish(pools.Key{ID: block.ID}, block.Level)
			if block.Level < missed {
				s.chain.Discount(block.Level)
			}
			block.Level = missed
		}
		if s.scoring {
			s.Found[block.Level].Add(Amount{1, int64(block.Tokens)})
		}
	}
	return s.blocks
}

// tokensOf returns the length of the ith block of a prompt.
func tokensOf(i, promptTokens, blockTokens int) int {
	return max(0, min(blockTokens, promptTokens-i*blockTokens))
}

// idOf returns a name's id. A new name gets an unused one, or else the one that has been idle longest.
func (s *Store) idOf(name uint64, tokens int) int32 {
	id, known := s.ids.Get(name)
	if known {
		return id
	}
	for id = int32(s.ids.Len()); s.ids.Len() == len(s.Sizes); {
		var oldest uint64
		if oldest, id, _ = s.ids.RemoveOldest(); s.holders[id] > 0 || s.chain.Remembers(pools.Key{ID: id}) {
			s.ids.Add(oldest, id)
		}
	}
	s.ids.Add(name, id)
	s.Sizes[id] = s.BytesOf(tokens)
	return id
}

// Writes returns what has gone down to a pool since the last call. It is valid until the store is used again.
func (s *Store) Writes() []pools.Write { return s.chain.Writes() }

// Resize gives the top pool a new number of slots.
func (s *Store) Resize(slots int64) { s.chain.Resize([]int64{slots}) }

// Hold keeps those of a prompt's blocks that the top pool has from being evicted, and returns their ids for Release.
func (s *Store) Hold(blocks []Block) (held []int32) {
	for _, block := range blocks {
		if s.chain.Hold(pools.Key{ID: block.ID}) {
			held = append(held, block.ID)
			s.holders[block.ID]++
		}
	}
	return held
}

// Release ends a Hold, last block first.
func (s *Store) Release(held []int32) {
	for _, id := range slices.Backward(held) {
		if s.holders[id]--; s.holders[id] == 0 {
			delete(s.holders, id)
			s.chain.Release(pools.Key{ID: id})
			s.chain.Refresh(pools.Key{ID: id})
		}
	}
}

// Held returns how many blocks are held: in all, and of a prompt's.
func (s *Store) Held(names []uint64) (all, own int64) {
	for _, name := range names {
		if id, known := s.ids.Peek(name); known && s.holders[id] > 0 {
			own++
		}
	}
	return int64(len(s.holders)), own
}
