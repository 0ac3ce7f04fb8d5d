package sim_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/sim"
	"tiersim/traces"
)

// drawContest returns a scenario in which dense weights, KV and experts, of 20 to 100 MB each, compete for tiers
// that are about as large. It sweeps the capacity of one tier upwards.
func drawContest(w *world) keys {
	const tier = "{name: %[1]s, kind: %[1]s, capacity: %dMB, bandwidth: %dGB/s, latency: %dus, queue_depth: 4}"
	names := []string{"vram", "dram", "ssd"}
	tiers := []string{
		fmt.Sprintf(tier, "vram", w.between(10, 120), 400, 0), fmt.Sprintf(tier, "dram", w.between(10, 150), 50, 0),
		fmt.Sprintf(tier, "ssd", pick(w, 100, 1000, 1000), 3, 20),
	}
	links := []string{"{from: dram, to: vram, bandwidth: 25GB/s, latency: 2us}"}
	processors := []string{"{name: gpu, memory: vram}", "{name: cpu, memory: dram}"}
	given := pick(w, keys{}, keys{}, keys{"cache": "8MB"}, keys{"policy": "static"}, keys{"n_cpu_moe": "2"}, keys{"ngl": "3"},
		keys{"engine": "{whole_layers: true}"}, keys{"expert_parallel.gpus": "2"},
		keys{"pools": "[{name: main, policy: static}, {name: lower, tier: dram, policy: static}]"})
	switch {
	case given["expert_parallel.gpus"] != "":
		tiers = slices.Insert(tiers, 1, "{name: vram2, kind: vram, beside: vram, capacity: 20MB, bandwidth: 400GB/s}")
		processors = append(processors, "{name: gpu2, memory: vram2}")
	case given["pools"] == "" && w.between(0, 4) == 0:
		names, tiers, links = []string{"unified", "ssd"}, []string{fmt.Sprintf(tier, "unified", w.between(10, 200), 100, 0), tiers[2]}, nil
		processors = []string{"{name: gpu, memory: unified}", "{name: cpu, memory: unified}"}
	case w.between(0, 4) == 0:
		links = append(links, "{from: ssd, to: vram, bandwidth: 3GB/s}")
	}
	var capacities []string
	for megabytes := w.between(10, 60); len(capacities) < 5; megabytes += w.between(1, 50) {
		capacities = append(capacities, fmt.Sprintf("%dMB", megabytes))
	}
	return given.with(keys{
		"model": fmt.Sprintf("{name: contest, layers: %d, experts: %d, top_k: %d, expert_bytes: 2MB, dense_bytes: %dMB, kv_bytes: 10kB, activation_bytes: 1kB}",
			w.layers, w.experts, w.topK, w.between(5, 20)),
		"machine": fmt.Sprintf("{name: contest, tiers: %s, links: %s, processors: %s}", flowList(tiers), flowList(links), flowList(processors)),
		"machine.tiers." + pick(w, names...) + ".capacity": strings.Join(capacities, "\n"),
		"context": strconv.Itoa(w.between(500, 2000)), "page_tokens": "50", "tile_bytes": "500kB", "warmup": "2",
		"read": pick(w, "direct", "direct", "mmap", "buffered"),
	})
}

// runContest returns no results if even the largest capacity is too small.
func runContest(t *rapid.T, w *world, given keys) []sim.Result {
	results, err := tryTokens(context.Background(), sim.NewRegistry(), w.tokens, given)
	if err != nil && !strings.Contains(err.Error(), "is feasible: no tier has room") {
		t.Fatalf("%v\nwith %q", err, given)
	}
	return results
}

// replayTwice appends a copy of the trace, and returns the number of decode tokens before it.
func replayTwice(w *world) (decoded int) {
	sequences := w.tokens[len(w.tokens)-1].Seq + 1
	for _, token := range slices.Clone(w.tokens) {
		if token.Phase == traces.Decode {
			decoded++
		}
		token.Seq += sequences
		w.tokens = append(w.tokens, token)
	}
	return decoded
}

func TestMoreCapacityIsNeverInfeasibleOrMuchSlower(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, true)
		given, best, least := drawContest(w), 0.0, 0.95
		if given["machine.tiers.ssd.capacity"] != "" {
			// A full SSD forces homes higher up. That spares a short run its first misses, so those are left out,
			// and which kind should have such a home rests on hit rates that placement can only estimate.
			given["warmup"], least = strconv.Itoa(replayTwice(w)), 0.75
		}
		for i, result := range runContest(t, w, given) {
			speed := 0.0
			if result.Error == "" {
				speed = record(result.Columns).number("tokens_per_s")
			}
			if speed < least*best {
				t.Fatalf("run %d makes %v tokens/s after %v: %s\nwith %q", i+1, speed, best, result.Error, given)
			}
			best = max(best, speed)
		}
	})
}

// Pins are there from the start, so a pinned pool's peak is what it holds. Sizes are whole objects, of 2 MB at most.
func TestAutomaticPinsFillTheirPoolsAndAreNotRepeated(t *testing.T) {
	const object = 2e6
	root, folders := t.TempDir(), 0
	seeded.Check(t, func(t *rapid.T) {
		w := drawWorld(t, true)
		folders++
		out := fmt.Sprintf("%s/%d", root, folders)
		given := drawContest(w).with(keys{"out": out, "hits_only": "true"})
		if runContest(t, w, given) == nil {
			return
		}
		var megabytes int
		if _, err := fmt.Sscanf(given["model"][strings.Index(given["model"], "dense_bytes"):], "dense_bytes: %dMB", &megabytes); err != nil {
			t.Fatal(err)
		}
		sizes := map[any]float64{"tile": float64(w.layers*megabytes) * 1e6, "expert": float64(w.layers*w.experts) * object}
		for _, pools := range readTable(t, out, "pools") {
			pinned := map[any]float64{}
			for _, pool := range pools {
				size, known := sizes[pool["holds"]]
				if !known || !strings.HasPrefix(pool["policy"].(string), "static") {
					continue
				}
				if pool.number("capacity_bytes") > pool.number("peak_bytes")+2*object {
					t.Fatalf("a pool is never filled: %v\nwith %q", pool, given)
				}
				// An elastic pool gives some pins up as KV grows, by a page for each layer at most.
				if pinned[pool["holds"]] += pool.number("peak_bytes"); pinned[pool["holds"]] > size+2*object {
					t.Fatalf("more is pinned than there is: %v\nwith %q", pools, given)
				}
			}
		}
	})
}
