package sim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/sim/internal/tools/tracestats"
	"tiersim/traces"
)

type expert struct {
	layer int
	id    int32
}

// A naivePool follows the rules for pools word for word, in slices.
type naivePool struct {
	policy              string
	size                int
	perLayer, exclusive bool
	// cost holds, by layer, what an expert takes of size.
	cost []int
	// held is oldest first: by admission for fifo, and otherwise by use.
	held []expert
	uses map[expert]int
}

// take runs a step, given what the pool above evicted in it.
func (p *naivePool) take(step, handedDown []expert) (misses, evicted []expert) {
	misses = slices.DeleteFunc(slices.Clone(step), func(e expert) bool { return slices.Contains(p.held, e) })
	if p.exclusive {
		p.held = slices.DeleteFunc(p.held, func(e expert) bool { return slices.Contains(step, e) })
		step = handedDown
	}
	for _, e := range step {
		p.uses[e]++
		if p.policy != "fifo" || !slices.Contains(p.held, e) {
			p.held = append(slices.DeleteFunc(p.held, func(other expert) bool { return other == e }), e)
		}
	}
	for _, e := range step {
		for {
			rivals := slices.DeleteFunc(slices.Clone(p.held), func(other expert) bool { return p.perLayer && other.layer != e.layer })
			used := 0
			for _, rival := range rivals {
				used += p.cost[rival.layer]
			}
			if used <= p.size {
				break
			}
			victim := slices.MinFunc(rivals, func(a, b expert) int { return p.worth(a, step) - p.worth(b, step) })
			p.held, evicted = slices.DeleteFunc(p.held, func(other expert) bool { return other == victim }), append(evicted, victim)
		}
	}
	return misses, evicted
}

// worth is lowest for the victim. The oldest of equals goes first.
func (p *naivePool) worth(e expert, step []expert) (worth int) {
	if slices.Contains(step, e) {
		worth = 1 << 20
	}
	if p.policy == "lfu" {
		worth += p.uses[e]
	}
	return worth
}

// eachStep visits the steps of tokens that are decoded one at a time, after prompts that are read in one pass.
func eachStep(tokens []traces.Token, sequential bool, visit func(step []expert, phase traces.Phase)) {
	for len(tokens) > 0 {
		count := 1
		for tokens[0].Phase == traces.Prefill && tokens[count].Phase == traces.Prefill {
			count++
		}
		for layer := range tokens[0].Rows {
			var step []expert
			for _, token := range tokens[:count] {
				for _, id := range token.Rows[layer].IDs {
					step = append(slices.DeleteFunc(step, func(e expert) bool { return e.id == id }), expert{layer, id})
				}
			}
			size := len(step)
			if sequential {
				size = 1
			}
			for part := range slices.Chunk(step, size) {
				visit(part, tokens[0].Phase)
			}
		}
		tokens = tokens[count:]
	}
}

func drawNaivePool(w *world, name, tier string, mayBeExclusive bool) (pool *naivePool, spelt string) {
	pool = &naivePool{
		policy: pick(w, "lru", "fifo", "lfu"), size: w.between(0, 16), perLayer: pick(w, true, false),
		cost: slices.Repeat([]int{1}, w.layers), uses: map[expert]int{},
	}
	// What lfu counts in a pool that keeps nothing it is asked for is not defined.
	pool.exclusive = mayBeExclusive && pool.policy != "lfu" && pick(w, true, true, false)
	unit := pick(w, "", "MB")
	if unit != "" {
		pool.cost, pool.size = w.megabytes, 2*pool.size
	}
	if pool.perLayer {
		pool.size, unit = pool.size/4, unit+"/layer"
	}
	return pool, fmt.Sprintf("{name: %s, tier: %s, size: %d%s, policy: %s, exclusive: %t}", name, tier, pool.size, unit, pool.policy, pool.exclusive)
}

func TestPoolsMatchNaiveOnes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, false)
		lookup := pick(w, "set", "sequential")
		var chain []*naivePool
		var spelt []string
		tiers := []string{"vram", "dram", "cxl"}[:w.between(1, 3)]
		for level, tier := range tiers {
			pool, text := drawNaivePool(w, []string{"main", "second", "third"}[level], tier, level > 0)
			chain, spelt = append(chain, pool), append(spelt, text)
		}
		want := map[string]int64{}
		eachStep(w.tokens, lookup == "sequential", func(step []expert, phase traces.Phase) {
			var evicted []expert
			for level, pool := range chain {
				asked := len(step)
				if step, evicted = pool.take(step, evicted); phase == traces.Decode {
					want[tiers[level]] += int64(asked - len(step))
				}
			}
		})
		served := replayTokens(t, w.tokens, keys{"model": w.keys()["model"], "hits_only": "true", "lookup": lookup, "pools": flowList(spelt)})[0].Columns["served"]
		for _, tier := range tiers {
			if served.(map[string]int64)[tier] != want[tier] {
				t.Fatalf("served %v, want %v, with %s lookup in %v", served, want, lookup, spelt)
			}
		}
	})
}

func TestSequentialLRUIsGolangLRU(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, true)
		slots := w.between(1, 30)
		reference, err := simplelru.NewLRU[expert, bool](slots, nil)
		if err != nil {
			t.Fatal(err)
		}
		var want int64
		eachStep(w.tokens, true, func(step []expert, _ traces.Phase) {
			if reference.Contains(step[0]) {
				want++
			}
			reference.Add(step[0], true)
		})
		if got := allHits(replayTokens(t, w.tokens, w.keys().with(keys{"lookup": "sequential", "cache": strconv.Itoa(slots)}))[0]); got != want {
			t.Fatalf("%d hits in %d slots, want %d", got, slots, want)
		}
	})
}

// trace stats gets its curve from reuse distances, with no pool at all.
func TestRunsLieOnTheLRUCurveOfTraceStats(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, true)
		tokens := slices.DeleteFunc(w.tokens, func(token traces.Token) bool { return token.Phase == traces.Prefill })
		source, err := traces.FromTokens("test", tokens)
		if err != nil {
			t.Fatal(err)
		}
		stats, err := tracestats.Measure(context.Background(), source)
		if err != nil {
			t.Fatal(err)
		}
		var text bytes.Buffer
		var curve struct{ Distances []record }
		if err := errors.Join(stats.WriteJSON(&text), json.Unmarshal(text.Bytes(), &curve)); err != nil {
			t.Fatal(err)
		}
		point := pick(w, curve.Distances...)
		result := replayTokens(t, tokens, keys{"hits_only": "true", "cache": fmt.Sprint(point["distance"], "/layer")})[0]
		if !(math.Abs(result.HitRate-point.number("lru_hit_rate")) < 1e-12) {
			t.Fatalf("a run hits %v, off the curve at %v", result.HitRate, point)
		}
	})
}
