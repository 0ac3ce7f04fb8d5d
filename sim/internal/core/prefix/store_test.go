package prefix

import (
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
)

const blockTokens = 4

// anyPrompts draws paths in a small tree. A name spells its path, a digit to a block.
func anyPrompts(t *rapid.T) [][]uint64 {
	prompt := rapid.Map(rapid.SliceOfN(rapid.Uint64Range(1, 3), 1, 6), func(path []uint64) []uint64 {
		for i := 1; i < len(path); i++ {
			path[i] += 10 * path[i-1]
		}
		return path
	})
	return rapid.SliceOfN(prompt, 1, 40).Draw(t, "prompts")
}

// naive keeps each pool as a list, oldest first, and counts by comparing it before and after.
type naive struct {
	levels []Level
	pools  [][]uint64
	counts []Tally
}

func without(list, others []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(list), func(name uint64) bool { return slices.Contains(others, name) })
}

func (n *naive) step(names []uint64) {
	one, found := Amount{1, blockTokens}, map[uint64]int{}
	for i, name := range names {
		level := slices.IndexFunc(n.pools, func(pool []uint64) bool { return slices.Contains(pool, name) })
		if level >= 0 && len(found) == i {
			found[name] = level
			n.counts[level].Hits.Add(one)
		} else {
			level = len(n.pools) - 1
		}
		for asked := range level + 1 {
			n.counts[asked].Lookups.Add(one)
		}
	}
	backwards := slices.Clone(names)
	slices.Reverse(backwards)
	var evicted []uint64
	for i, level := range n.levels {
		before, exclusive := n.pools[i], level.Exclusive && i > 0
		asked := slices.DeleteFunc(slices.Clone(backwards), func(name uint64) bool {
			at, hit := found[name]
			return hit && at < i
		})
		after := append(without(before, asked), asked...)
		if exclusive {
			after = append(without(without(before, names), evicted), evicted...)
		} else if level.FIFO {
			after = slices.Concat(before, without(asked, before))
		}
		cut := max(0, len(after)-int(level.Slots))
		evicted, n.pools[i] = after[:cut], after[cut:]
		n.counts[i].Evictions += int64(len(evicted) - len(without(evicted, before)))
		for _, name := range without(n.pools[i], before) {
			n.counts[i].In.Add(one)
			if _, hit := found[name]; exclusive || !hit {
				n.counts[i].Written.Add(one)
			}
		}
	}
}

func replay(config Config, prompts [][]uint64) (tallies []Tally, hits int64) {
	config.BlockTokens, tallies = blockTokens, make([]Tally, len(config.Levels))
	store := New(config)
	for _, names := range prompts {
		_, did := store.Use(names, blockTokens*len(names))
		for level := range did {
			tallies[level].Add(&did[level])
			hits += did[level].Hits.Blocks
		}
		store.Release(names, blockTokens*len(names))
	}
	return tallies, hits
}

func TestAgainstLists(t *testing.T) {
	level := rapid.Custom(func(t *rapid.T) Level {
		return Level{rapid.Int64Range(0, 12).Draw(t, "slots"), rapid.Bool().Draw(t, "exclusive"), rapid.Bool().Draw(t, "fifo")}
	})
	seeded.Check(t, func(t *rapid.T) {
		config := Config{Levels: rapid.SliceOfN(level, 1, 4).Draw(t, "levels"), Sequential: rapid.Bool().Draw(t, "sequential")}
		prompts := anyPrompts(t)
		want := naive{config.Levels, make([][]uint64, len(config.Levels)), make([]Tally, len(config.Levels))}
		for _, names := range prompts {
			length := len(names)
			if config.Sequential {
				length = 1
			}
			for step := range slices.Chunk(names, length) {
				want.step(step)
			}
		}
		if got, _ := replay(config, prompts); !reflect.DeepEqual(got, want.counts) {
			t.Fatalf("got  %+v\nwant %+v", got, want.counts)
		}
	})
}

func TestTiersActAsOnePool(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		prompts, top, lower := anyPrompts(t), rapid.Int64Range(0, 9).Draw(t, "top"), rapid.Int64Range(0, 9).Draw(t, "lower")
		hits := func(pins bool, levels ...Level) int64 {
			_, hits := replay(Config{Levels: levels, Pins: pins}, prompts)
			return hits
		}
		for name, pair := range map[string][2]int64{
			"an empty top pool hides nothing":  {hits(false, Level{}, Level{Slots: lower}), hits(false, Level{Slots: lower})},
			"exclusive pools hit as their sum": {hits(false, Level{Slots: top}, Level{Slots: lower, Exclusive: true}), hits(false, Level{Slots: top + lower})},
			"a pin that ends at once is none":  {hits(true, Level{Slots: top}, Level{Slots: lower, Exclusive: true}), hits(false, Level{Slots: top + lower})},
		} {
			if pair[0] != pair[1] {
				t.Fatalf("%s: got %d, want %d", name, pair[0], pair[1])
			}
		}
	})
}

func TestPinnedBlocksStay(t *testing.T) {
	store := New(Config{Levels: []Level{{Slots: 3}}, BlockTokens: blockTokens, Pins: true})
	store.Use([]uint64{1, 11}, 6)
	if got := store.PinnedWith([]uint64{1, 12}); got != 3 {
		t.Errorf("%d blocks would be pinned, want 3", got)
	}
	for _, other := range []uint64{2, 3, 4} {
		store.Use([]uint64{other}, 4)
		store.Release([]uint64{other}, 4)
	}
	if _, did := store.Use([]uint64{1, 11}, 6); did[0].Hits != (Amount{2, 6}) || store.Peak(0) != 3 {
		t.Errorf("got %+v and a peak of %d", did, store.Peak(0))
	}
}

func TestCeilingIsAnUnlimitedPool(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		prompts := anyPrompts(t)
		warmup := rapid.IntRange(0, len(prompts)).Draw(t, "warmup")
		got, err := findCeiling(func(visit func([]uint64, int, bool)) error {
			for i, names := range prompts {
				visit(names, blockTokens*len(names), i >= warmup)
			}
			return nil
		}, rapid.Uint64Range(1, 5).Draw(t, "readings"), blockTokens)
		unlimited := Config{Levels: []Level{{Slots: 1000}}}
		tallies, all := replay(unlimited, prompts)
		_, early := replay(unlimited, prompts[:warmup])
		if want := (Ceiling{Amount{all - early, blockTokens * (all - early)}, tallies[0].In.Blocks}); got != want || err != nil {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
	})
}

func TestMemoryFollowsCapacity(t *testing.T) {
	store := New(Config{Levels: []Level{{Slots: 100}, {Slots: 1000, Exclusive: true}}, BlockTokens: blockTokens})
	heldAfter := func(first, end uint64) int64 {
		for name := first; name < end; name++ {
			store.Use([]uint64{name}, blockTokens)
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	// Eight bytes for each block seen would be 1.5 MB.
	if early, late := heldAfter(0, 10_000), heldAfter(10_000, 200_000); late-early > 300_000 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	runtime.KeepAlive(store)
}
