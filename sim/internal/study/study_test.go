package study

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tiersim/internal/publicdata"
	"tiersim/policies"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
)

// prepare takes flags like "cache=1,2" for a small synthetic trace.
func prepare(t *testing.T, flags ...string) *Study {
	t.Helper()
	toy := []string{"model={name: toy, layers: 2, experts: 8, top_k: 2, expert_bytes: 1MB, dense_bytes: 1MB}", "hits_only=true", "tokens=40"}
	return prepareFlags(t, append(toy, flags...))
}

func prepareFlags(t *testing.T, flags []string) *Study {
	t.Helper()
	var s scenario.Scenario
	for _, flag := range flags {
		key, values, _ := strings.Cut(flag, "=")
		if err := s.Set("--"+key, key, scenario.SplitValues(values)...); err != nil {
			t.Fatal(err)
		}
	}
	study, err := Prepare(t.Context(), &s, &settings.Registry{Policies: policies.Builtin()}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return study
}

// execute returns a line for each run.
func execute(t *testing.T, s *Study) (lines []string) {
	t.Helper()
	err := s.Execute(t.Context(), nil, func(run *Run, measure Measure) (func() error, error) {
		outcome, err := measure(replay.Observers{})
		return func() error {
			line := fmt.Sprintf("%03d %s %s warm-up %d: %v", run.Index, run.ID, run.Point.Label(), run.WarmupTokens, run.Refusal)
			if outcome != nil {
				line += fmt.Sprint(outcome.Hits, outcome.Lookups)
			}
			lines = append(lines, line)
			return nil
		}, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func setBatch(t *testing.T, points int) {
	usual := batchPoints
	batchPoints = points
	t.Cleanup(func() { batchPoints = usual })
}

// The longest profile is in the last points. Cache auto is infeasible, and the second 4 repeats the first.
var mixed = []string{"policy=lru,fifo,static:profile=50%", "seed=1,2", "cache=2,4,auto,4,6,8"}

func TestBatchesAndShardsChangeNoRun(t *testing.T) {
	whole := prepare(t, mixed...)
	want := execute(t, whole)
	if len(want) != 30 || whole.Infeasible != 6 || !strings.Contains(want[0], "warm-up 20:") {
		t.Fatalf("%d are infeasible, of %q", whole.Infeasible, want)
	}
	for _, points := range []int{1, 7, 36} {
		setBatch(t, points)
		if got := execute(t, prepare(t, mixed...)); !slices.Equal(got, want) {
			t.Errorf("in batches of %d: got %q, want %q", points, got, want)
		}
		var got []string
		for number := 1; number <= 4; number++ {
			shard := prepare(t, append(mixed, fmt.Sprintf("shard=%d/4", number))...)
			lines := execute(t, shard)
			if got = append(got, lines...); len(lines) < 7 || len(lines) > 8 || shard.Fingerprint != whole.Fingerprint {
				t.Errorf("shard %d has %d of 30 runs, and the fingerprint %s", number, len(lines), shard.Fingerprint)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("in shards, and batches of %d: got %q, want %q", points, got, want)
		}
	}
}

func TestTheSummaryCoversLaterBatches(t *testing.T) {
	setBatch(t, 1)
	for values, want := range map[string]bool{"false,false": false, "false,true": true} {
		if s := prepare(t, "model=qwen3-4b", "machine=rtx4090-desktop", "operators="+values); s.OfOperators != want {
			t.Errorf("operators=%s: OfOperators is %v", values, s.OfOperators)
		}
	}
}

func TestAPublicTraceBringsItsModel(t *testing.T) {
	publicdata.Path(t, "waste/trace_olmoe_299.jsonl")
	publicdata.Path(t, "cacheable-by-design/qwen3-30b/code.npz")
	fingerprint := func(flags ...string) (string, bool) {
		s := prepareFlags(t, append(flags, "cache=25%", "limit=10"))
		return s.Fingerprint, strings.Contains(strings.Join(s.Notes, "\n"), "its model is taken to be")
	}
	for trace, preset := range map[string]string{"trace=data:olmoe": "model=olmoe-1b-7b", "trace=data:qwen3-30b-code": "model=qwen3-30b-a3b"} {
		assumed, noted := fingerprint(trace, "machine=rtx4090-desktop", "quant=q8_0")
		named, notedToo := fingerprint(trace, "machine=rtx4090-desktop", "quant=q8_0", preset)
		if assumed != named || !noted || notedToo {
			t.Errorf("%s: got %s (noted: %v), and with %s %s (noted: %v)", trace, assumed, noted, preset, named, notedToo)
		}
		if _, noted := fingerprint(trace, "hits_only=true"); noted {
			t.Errorf("%s: a run that needs no sizes was given a model", trace)
		}
	}
}

func TestMemoryGrowsByLittleForEachRun(t *testing.T) {
	setBatch(t, 10)
	held := func(runs int) int64 {
		var values []string
		for i := range runs / 100 {
			values = append(values, strconv.Itoa(i+1))
		}
		// Each run has a trace, a model and a machine of its own.
		s := prepare(t, "machine=rtx3070-desktop", "cache=4", "seed="+strings.Join(values, ","),
			"model.expert_bytes=1B,2B,3B,4B,5B,6B,7B,8B,9B,10B", "machine.tiers.ssd.queue_depth=1,2,3,4,5,6,7,8,9,10")
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		runtime.KeepAlive(s)
		return int64(stats.HeapAlloc)
	}
	if few, many := held(200), held(1200); (many-few)/1000 > 200 {
		t.Errorf("each run takes %d bytes", (many-few)/1000)
	}
}
