package study

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/policies"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

var registry = &settings.Registry{
	Policies: policies.Builtin(), Routers: policies.BuiltinRouters(), Prefetchers: policies.BuiltinPrefetchers(), MissPolicies: policies.BuiltinMissPolicies(),
}

const payingEngine = "{link_misses: {efficiency: 0.8, overhead: 7us, step_overhead: 3us, serial_share: 0.3}, pageable_bandwidth: 4GB/s, " +
	"drive_misses: {efficiency: 0.7, upkeep: 9GB/s, serial_share: 0.6}}"

// drawScenario returns the keys of a small run in which any of the three kinds may spill.
func drawScenario(t *rapid.T) [][2]string {
	oneOf := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
	upTo := func(name string, low, high int) int { return rapid.IntRange(low, high).Draw(t, name) }
	var names []string
	for _, policy := range registry.Policies {
		if policy.Needs == 0 {
			names = append(names, policy.Name)
		}
	}
	keys := [][2]string{
		{"model", fmt.Sprintf("{layers: 3, experts: 8, top_k: 2, expert_bytes: 1MB, dense_bytes: [5MB, 7MB, 5MB], kv_bytes: 100kB, activation_bytes: 10kB, "+
			"attention_flops: 1e5, bits_per_weight: 8, window: [0, %d, 0], projection_bytes: %dMB}", upTo("window", 0, 20), upTo("projections", 0, 3))},
		{"machine", fmt.Sprintf("{tiers: [{name: vram, kind: vram, capacity: %dMB, bandwidth: 100GB/s}, "+
			"{name: vram2, kind: vram, beside: vram, capacity: 20MB, bandwidth: 70GB/s}, "+
			"{name: dram, kind: dram, capacity: %dMB, bandwidth: 20GB/s, queue_depth: %d}, "+
			"{name: ssd, kind: ssd, capacity: 1TB, bandwidth: 2GB/s, latency: 100us, queue_depth: 3}], "+
			"links: [{from: dram, to: vram, bandwidth: 9GB/s, latency: 5us}, {from: dram, to: vram2, bandwidth: 5GB/s}], "+
			"processors: [{name: gpu, memory: vram, flops: 1TFLOP/s}, {name: gpu2, memory: vram2}, {name: cpu, memory: dram, flops: 50GFLOP/s}]}",
			upTo("vram", 1, 70), upTo("dram", 1, 90), upTo("depth", 1, 3))},
		{"engine", oneOf("engine", "{}", "{stream_tokens: 3}", "{split: layer, pipeline_tokens: 8}", "{split: tensor, link_efficiency: 0.5, stream_tokens: 3}", payingEngine)},
		{"tokens", "14"}, {"tile_bytes", "2MB"}, {"prefill.chunk", "4"},
		{"prompt", oneOf("prompt", "0", "9")}, {"context", oneOf("context", "0", "37", "90")}, {"page_tokens", oneOf("page", "4", "1", "16")},
		{"batch", oneOf("batch", "1", "3")}, {"overlap", oneOf("overlap", "true", "false")}, {"lookup", oneOf("lookup", "set", "sequential")},
		{"speculate.tokens", oneOf("drafts", "0", "0", "2")}, {"read", oneOf("read", "direct", "direct", "buffered", "mmap")},
		{"gather", oneOf("gather", "auto", "true", "false")},
		{"cache_holds", oneOf("holds", "kv", "tile", "expert")},
		{"generator", oneOf("generator", "{}", "{kv: {dense_layers: 1}, tiles: {}}")},
	}
	if keys[len(keys)-1][1] != "{}" {
		// Larger summaries may fit on no tier.
		keys = slices.Insert(keys, 0, [2]string{"kv.summary_keys", "0.01"}, [2]string{"tile_predictor", "0.01"})
	}
	switch oneOf("main", "policy", "prefetch", "miss", "exclusive", "lower", "host", "auto", "each pool", "late") {
	case "each pool":
		return append(keys, [2]string{"prefetch", oneOf("top", "none", "oracle:buffer=3", "previous:next_pass=true")}, [2]string{"miss", oneOf("miss", "fetch", "host", "split")},
			[2]string{"pools", "[{name: main}, {name: low, tier: dram, prefetch: '" + oneOf("low", "oracle:ahead=2", "frequent:buffer=2", "oracle:recall=1:chunks=2") + "'}]"})
	case "late":
		return append(keys, [2]string{"prefetch", oneOf("prefetch", "oracle:errors=near:buffer=40", "oracle:chunks=2:cost=9us", "oracle:next_pass=true")},
			[2]string{"miss", oneOf("miss", "fetch", "host", "split", "host:uploads=2")}, [2]string{"allot", oneOf("allot", "none", "even", "usage")})
	case "policy":
		return append(keys, [2]string{"policy", oneOf("policy", names...)})
	case "prefetch":
		if keys[len(keys)-1][1] == "{}" && keys[len(keys)-2][1] != "expert" && upTo("stream", 0, 1) == 1 {
			return append(keys, [2]string{"prefetch", "stream"})
		}
		return append(keys, [2]string{"prefetch", oneOf("prefetch", "previous", "oracle:chunks=2", "oracle:ahead=2")})
	case "miss":
		return append(keys, [2]string{"miss", oneOf("miss", "host", "split", "split:share=0.4", "host:uploads=2")})
	case "exclusive":
		return append(keys, [2]string{"pools", "[{name: main, tier: vram}, {name: low, tier: dram, exclusive: true}]"})
	case "lower":
		return append(keys, [2]string{"prefetch", oneOf("prefetch", "previous", "oracle:chunks=2")},
			[2]string{"pools", "[{name: top, tier: vram}, {name: main, tier: dram, exclusive: " + oneOf("exclusive", "false", "true") + "}]"})
	case "host":
		return append(keys, [2]string{"ngl", oneOf("ngl", "0", "2", "3")}, [2]string{"prefill.stream", oneOf("stream", "true", "false")})
	}
	return keys
}

func run(t rapid.TB, keys [][2]string, plain bool) (spec *Spec, outcome *Outcome) {
	runs, outcomes := sweep(t, keys, plain)
	return runs[0].Spec, outcomes[0]
}

// sweep takes a value with line breaks as an axis.
func sweep(t rapid.TB, keys [][2]string, plain bool) ([]*Run, []*Outcome) {
	var s scenario.Scenario
	for _, key := range keys {
		if err := s.Set("test", key[0], strings.Split(key[1], "\n")...); err != nil {
			t.Fatal(err)
		}
	}
	prepared, err := Prepare(context.Background(), &s, registry, io.Discard)
	if strings.Contains(fmt.Sprint(err), "no room for prefetch buffer") {
		t.Skip(err)
	}
	if err != nil {
		t.Fatalf("%v\nwith %q", err, keys)
	}
	outcomes := make([]*Outcome, len(prepared.Runs))
	for _, run := range prepared.Runs {
		run.Plain = plain
	}
	if err := prepared.Execute(context.Background(), nil, func(run *Run, measure Measure) (_ func() error, err error) {
		outcomes[slices.Index(prepared.Runs, run)], err = measure(replay.Observers{})
		return func() error { return nil }, err
	}); err != nil {
		t.Fatalf("%v\nwith %q", err, keys)
	}
	return prepared.Runs, outcomes
}

func TestSteadyPagesChangeNothing(t *testing.T) {
	for _, miss := range []string{"fetch", "host", "split"} {
		for _, holds := range []string{"kv", "expert"} {
			for _, vram := range []string{"12MB", "40MB"} {
				keys := [][2]string{
					{"model", "{layers: 2, experts: 4, top_k: 1, expert_bytes: 1MB, dense_bytes: 7MB, kv_bytes: 20kB, attention_flops: 1e6, state_bytes: 1kB}"},
					{"machine", "rtx3070-desktop"}, {"engine", "llama.cpp-cuda"}, {"engine.whole_layers", "false"}, {"engine.compute_buffers", "false"},
					{"machine.tiers.vram.reserve", "0B"}, {"machine.tiers.vram.capacity", vram},
					{"machine.tiers.dram.reserve", "0B"}, {"machine.tiers.dram.capacity", "30MB"},
					{"batch", "2"}, {"context", "762"}, {"tokens", "20"}, {"page_tokens", "6"}, {"kv.miss", miss}, {"cache_holds", holds},
				}
				sameWithoutShortcuts(t, keys)
			}
		}
	}
}

// drawExperts returns the keys of a run in which only experts move.
func drawExperts(t *rapid.T) [][2]string {
	oneOf := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
	return [][2]string{
		{"model", "{layers: 4, experts: 12, top_k: 3, expert_bytes: [1MB, 2MB, 1MB, 1MB], dense_bytes: [5MB, 7MB, 5MB, 5MB], kv_bytes: 1kB}"},
		{"tokens", "40"}, {"prefill.chunk", "4"}, {"prompt", oneOf("prompt", "0", "9")}, {"warmup", oneOf("warmup", "0", "2", "20")},
		{"batch", oneOf("batch", "1", "1", "2")}, {"lookup", oneOf("lookup", "set", "sequential")}, {"seed", oneOf("seed", "1", "2", "3")},
	}
}

func TestRepeatedStepsChangeNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		oneOf := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
		keys := append(drawExperts(t), [][2]string{
			{"machine", "rtx3070-desktop"}, {"machine.tiers.dram.reserve", "0B"}, {"machine.tiers.dram.capacity", oneOf("dram", "1GiB", "25MB")},
			{"hits_only", oneOf("hits only", "false", "true")}, {"engine", oneOf("engine", "ideal", "llama.cpp-cuda")}, {"n_cpu_moe", oneOf("hosted", "0", "0", "2")},
			{"cache", oneOf("cache", "1", "7", "20", "1MB", "15MB", "2/layer", "5MB/layer")},
			{"policy", oneOf("policy", "lru", "fifo", "none", "sieve", "arc", "s3fifo", "belady", "belady:bypass=true", "lfu")},
		}...)
		sameWithoutShortcuts(t, keys)
	})
}

func TestCurveEqualsItsRuns(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		keys := append(drawExperts(t), [2]string{"hits_only", "true"})
		unit := rapid.SampledFrom([]string{"", "MB", "/layer", "MB/layer"}).Draw(t, "unit")
		var sizes []string
		for _, size := range rapid.SliceOfNDistinct(rapid.IntRange(2, 60), 4, 6, rapid.ID).Draw(t, "sizes") {
			sizes = append(sizes, fmt.Sprint(size, unit))
		}
		runs, together := sweep(t, append(keys, [2]string{"cache", strings.Join(sizes, "\n")}), false)
		if runs[0].OnCurve() != (runs[0].Prompt == 0 || runs[0].WarmupTokens == 0) {
			t.Fatalf("on a curve: %v", runs[0].OnCurve())
		}
		for i, size := range sizes {
			if _, alone := run(t, append(keys, [2]string{"cache", size}), true); !reflect.DeepEqual(together[i], alone) {
				t.Fatalf("at %s, in one pass %+v\nalone %+v", size, together[i], alone)
			}
		}
	})
}

func TestShortcutsChangeNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		keys := drawScenario(t)
		spec, quick := run(t, keys, false)
		if _, plain := run(t, keys, true); !reflect.DeepEqual(quick, plain) {
			t.Fatalf("%q\nwith shortcuts %+v\nwithout %+v", keys, *quick.Outcome, *plain.Outcome)
		}
		for _, guesses := range quick.Guesses {
			if guesses.Issued != guesses.Useful+guesses.Late+guesses.Wasted {
				t.Errorf("the guesses do not add up: %+v", quick.Counts)
			}
		}
		for i, pool := range spec.Plan.Pools {
			if counted := quick.Pools[i]; counted.Peak > pool.Capacity || counted.Hits > counted.Lookups || counted.Hits < 0 {
				t.Errorf("pool %s of %v: %+v", pool.Name, pool.Capacity, counted)
			}
		}
		// A token is made once, and written down each of two hops at most once more than it is fetched.
		made := quick.DecodeTokens * int64(1+spec.Speculate.Tokens) * 3 * 100e3
		if before := int64(spec.Plan.Objects[traces.KV].Size()); int64(quick.WrittenBytes-2*quick.MovedBytes[traces.KV]) > 2*(made+before) {
			t.Errorf("%v of KV were written, of %d made and %d at most before", quick.WrittenBytes, made, before)
		}
	})
}

// sameWithoutShortcuts fails unless a run comes out the same when every stage is simulated event by event.
func sameWithoutShortcuts(t rapid.TB, keys [][2]string) {
	_, quick := run(t, keys, false)
	if _, plain := run(t, keys, true); !reflect.DeepEqual(quick, plain) {
		t.Fatalf("%q\nwith shortcuts %+v\nwithout %+v", keys, *quick.Outcome, *plain.Outcome)
	}
}

func TestShortcutsChangeNoFeature(t *testing.T) {
	type chooser func(name string, values ...string) string
	const sized = "{layers: 3, experts: 12, top_k: 3, expert_bytes: 1MB, dense_bytes: [5MB, 7MB, 5MB], kv_bytes: 1kB, " +
		"attention_flops: 1e4, bits_per_weight: 8, activation_bytes: 4kB, projection_bytes: [0B, 3MB, 1MB]}"
	for name, draw := range map[string]func(chooser) [][2]string{
		"routing": func(oneOf chooser) [][2]string {
			return [][2]string{
				{"machine", "rtx3070-desktop"}, {"cache", oneOf("cache", "5", "20", "4/layer")}, {"hits_only", oneOf("hits only", "false", "true")},
				{"route", oneOf("route", "tolerance", "max-rank", "cumulative", "cache-prior", "drop")}, {"tokens", "30"},
			}
		},
		"miss policies": func(oneOf chooser) [][2]string {
			return [][2]string{
				{"machine", "rtx3070-desktop"}, {"machine.tiers.dram.reserve", "0B"}, {"machine.tiers.dram.capacity", oneOf("dram", "1GiB", "25MB")},
				{"cache", oneOf("cache", "0", "5", "9MB", "[1MB, 4MB, 2500kB]/layer")}, {"policy", oneOf("policy", "lru", "arc", "s3fifo", "lfru", "pinned-lru")},
				{"miss", oneOf("miss", "low-precision:below=1", "low-precision:below=1.2:skip=0.8", "defer:experts=1", "defer:uploads=1")},
				{"prefetch", oneOf("prefetch", "none", "none", "oracle", "oracle:buffer=2")}, {"route", oneOf("route", "none", "none", "tolerance")}, {"tokens", "30"},
			}
		},
		// Hits and misses then share a queue, in the order of the step.
		"a pool with no processor": func(oneOf chooser) [][2]string {
			return [][2]string{
				{"machine", "{tiers: [{name: vram, kind: vram, capacity: 1GiB, bandwidth: 400GB/s}, {name: dram, kind: dram, capacity: 30MB, bandwidth: 40GB/s, queue_depth: 1}, " +
					"{name: ssd, kind: ssd, capacity: 1TB, bandwidth: 7GB/s, latency: 80us, queue_depth: 2}], " +
					"links: [{from: dram, to: vram, bandwidth: 12GB/s, latency: 5us}], processors: [{name: gpu, memory: vram, flops: 20TFLOP/s}]}"},
				{"cache_tier", "dram"}, {"cache", oneOf("cache", "10", "20")}, {"read", oneOf("read", "buffered", "direct", "mmap")},
				{"prefetch", oneOf("prefetch", "none", "oracle")}, {"tokens", "30"},
			}
		},
		"several GPUs": func(oneOf chooser) [][2]string {
			return [][2]string{
				{"machine", "h100x8-node"}, {"expert_parallel.gpus", oneOf("gpus", "2", "3")}, {"expert_parallel.replicas", oneOf("replicas", "0", "2")},
				{"cache", oneOf("cache", "25%", "auto")}, {"prefetch", oneOf("prefetch", "none", "oracle")}, {"tokens", "30"},
				{"miss", oneOf("miss", "fetch", "fetch", "low-precision:below=1:skip=0.8", "defer")},
			}
		},
		"dense_share": func(oneOf chooser) [][2]string {
			key, value, _ := strings.Cut(oneOf("with", "ngl=4", "ngl=2", "pools=[{name: main, holds: tile, size: 50%}]"), "=")
			return [][2]string{{"machine", "m2-max"}, {"dense_share", oneOf("share", "0.2", "0.5", "1")}, {key, value}, {"prompt", "9"}, {"tokens", "20"}}
		},
		"requests": func(oneOf chooser) [][2]string {
			key, value, _ := strings.Cut(oneOf("memory", "cache=3", "cache=auto", "requests.kv_room=10MB", "cache_holds=expert", "ngl=2",
				"pools=[{name: main, policy: arc, size: 4}, {name: kv, tier: vram, holds: kv, size: 8MB}]"), "=")
			return [][2]string{
				{"machine", "rtx3070-desktop"}, {"trace", "../../testdata/golden/requests.jsonl"}, {"requests.replicas", "8"}, {key, value},
				{"speculate.tokens", oneOf("drafts", "0", "2")}, {"kv.miss", oneOf("miss", "fetch", "host", "split")},
				{"requests.stand_in_tokens", "4"}, {"requests.rate", oneOf("rate", "1", "1000")}, {"requests.on_hit", oneOf("hit", "load", "faster")},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			seeded.Check(t, func(t *rapid.T) {
				oneOf := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
				sameWithoutShortcuts(t, append(draw(oneOf), [][2]string{
					{"model", sized}, {"engine", oneOf("engine", "ideal", "llama.cpp-cuda")}, {"batch", oneOf("batch", "1", "3")},
				}...))
			})
		})
	}
}

func init() { seeded.Fewer() }
