package fleet

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tiersim/sim"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/plan"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A pass reads 1 GB at 10 GB/s, so it takes 100 ms, and KV adds a trifle. A block of 512 tokens has 2.048 MB.
const (
	toyModel   = "{layers: 1, dense_bytes: 1GB, kv_bytes: 4000B}"
	toyMachine = `{tiers: [{name: vram, kind: vram, capacity: 1010MB, bandwidth: 10GB/s}, {name: dram, kind: dram, capacity: 1GB, bandwidth: 100GB/s},
		{name: ssd, kind: ssd, capacity: 10GB, bandwidth: 10GB/s}], processors: [{name: gpu, memory: vram}]}`
	blockBytes = 512 * 4000
)

var registry = (*settings.Registry)(sim.NewRegistry())

// A toy is a trace of evenly spaced requests. Unless prompts is 0, they go round so many prompts of one block each.
type toy struct{ requests, apartMs, prompts, output int }

// steady has 25 requests a second, of one pass each. A replica serves 10.
var steady = toy{requests: 300, apartMs: 40, output: 1}

func (y toy) write(t *testing.T) string {
	t.Helper()
	var lines strings.Builder
	for i := range y.requests {
		rest := `"input_length": 1`
		if y.prompts > 0 {
			rest = fmt.Sprintf(`"input_length": 512, "hash_ids": [%d]`, i%y.prompts)
		}
		fmt.Fprintf(&lines, `{"timestamp": %d, "output_length": %d, %s}`+"\n", i*y.apartMs, y.output, rest)
	}
	path := filepath.Join(t.TempDir(), "toy.jsonl")
	if err := os.WriteFile(path, []byte(lines.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// settingsFor describes replicas that serve one request at a time, and keep no prefix on the GPU. Each of more is key=value.
func settingsFor(trace string, more ...string) (all []plan.Setting) {
	for _, pair := range append([]string{
		"model=" + toyModel, "machine=" + toyMachine, "trace=" + trace, "batch=1", "requests.kv_room=10MB", "requests.time_unit=1ms", "jobs=1",
	}, more...) {
		key, value, _ := strings.Cut(pair, "=")
		all = append(all, plan.Setting{Key: key, Value: value})
	}
	return all
}

func size(t *testing.T, trace string, goal Goal, more ...string) *Answer {
	t.Helper()
	answer, err := Size(t.Context(), settingsFor(trace, more...), goal, registry, io.Discard, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func (a *Answer) warns(code string) bool {
	return slices.ContainsFunc(a.Warnings, func(w traces.Warning) bool { return w.Code == code })
}

func TestReplicasAndRate(t *testing.T) {
	trace := steady.write(t)
	for _, c := range []struct {
		name     string
		rate     float64
		more     []string
		replicas int
		meets    bool
	}{
		{"the trace's own rate", 0, nil, 3, true},
		{"a higher rate", 47, nil, 5, true},
		{"a lower rate", 4, nil, 1, true},
		{"after a warm-up", 47, []string{"warmup=50"}, 5, true},
		{"too many, as given", 0, []string{"fleet.replicas=4"}, 4, true},
		{"too few, as given", 0, []string{"fleet.replicas=2"}, 2, false},
	} {
		a := size(t, trace, Goal{rate: c.rate}, append(c.more, "slo.ttft=101ms")...)
		if a.Infeasible != nil || a.highest == nil {
			t.Fatalf("%s: no answer: %v %v", c.name, a.Infeasible, a.Warnings)
		}
		if a.chosen.replicas != c.replicas || a.chosen.meets != c.meets || c.rate > 0 && math.Abs(a.chosen.rate()/c.rate-1) > 1e-3 {
			t.Errorf("%s: got %s, and meets is %v", c.name, a.chosen.name(), a.chosen.meets)
		}
		if got, most := a.highest.rate(), 10*float64(c.replicas); got > 1.001*most || got < most/1.021 {
			t.Errorf("%s: the highest rate is %g, want up to 2%% under %g", c.name, got, most)
		}
	}
}

func TestBisectionAgreesWithScan(t *testing.T) {
	trace := toy{requests: 200, apartMs: 70, output: 5}.write(t)
	a := size(t, trace, Goal{}, "slo.ttft=1s", "batch=2")
	for replicas := 1; replicas <= a.chosen.replicas; replicas++ {
		in, err := plan.Load(t.Context(), settingsFor(trace, "slo.ttft=1s", "batch=2", fmt.Sprint("fleet.replicas=", replicas)), registry, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		run, err := study.NewRun(t.Context(), in, registry)
		if err != nil {
			t.Fatal(err)
		}
		outcome, err := run.Execute(t.Context(), replay.Observers{})
		if err != nil {
			t.Fatal(err)
		}
		if meets := outcome.Service.Met >= 180; meets != (replicas == a.chosen.replicas) {
			t.Errorf("the answer is %d replicas, but with %d, %d of 200 requests meet the target", a.chosen.replicas, replicas, outcome.Service.Met)
		}
	}
}

// LRU hits a cycle of 50 blocks only if it holds them all, which takes 102.4 MB. The next round size is 120 MB.
func TestSmallestTiers(t *testing.T) {
	const dram, ssd = 1, 2
	trace := toy{requests: 200, apartMs: 200, prompts: 50, output: 1}.write(t)
	a := size(t, trace, Goal{}, "slo.ttft=110ms")
	if got := a.chosen.roomOn(dram); got < 120*units.MB || got > 122*units.MB || a.chosen.roomOn(ssd) != 0 || !a.warns("small-working-set") {
		t.Errorf("with DRAM to spare, got\n%s%v", a.Text(), a.Warnings)
	}
	// Of four rounds, the last three hit.
	if got := (&search{Answer: a, ctx: t.Context()}).countReuse(a.chosen.deployment); got != 0.75 {
		t.Errorf("with no clock, %g of the tokens are hit", got)
	}
	a = size(t, trace, Goal{}, "slo.ttft=110ms", "machine.tiers.dram.capacity=60MB")
	if a.chosen.roomOn(dram) != 0 || a.chosen.roomOn(ssd) != 120*units.MB {
		t.Errorf("with too little DRAM, got\n%s", a.Text())
	}
	// Each block is written once in 40 s.
	if got, want := a.chosen.writtenPerDay(ssd), units.Bytes(50*blockBytes*day/40); got != want {
		t.Errorf("the drive takes %d bytes a day, want %d", got, want)
	}
}

// The guess only says where to start. Three replicas are the fewest that serve 25 requests a second.
func TestAWrongGuessChangesNoAnswer(t *testing.T) {
	a := size(t, steady.write(t), Goal{}, "slo.ttft=101ms")
	l := ladder{func(step int) deployment { return deployment{replicas: step + 1, factor: 1} }, meets}
	for guess := range 13 {
		var runs int
		s := &search{Answer: a, ctx: t.Context(), progress: func(string) { runs++ }}
		if step, err := s.narrowFrom(l, guess, 12, -1); err != nil || step != 2 || guess == 2 && runs != 2 {
			t.Errorf("from step %d: got step %d in %d runs, and %v", guess, step, runs, err)
		}
	}
}

// Two replicas in turn each see 25 of the 50 prompts.
func TestWritesOfOwnAndSharedDrives(t *testing.T) {
	const ssd = 2
	trace := toy{requests: 200, apartMs: 200, prompts: 50, output: 1}.write(t)
	for shared, blocks := range map[bool]int64{false: 25, true: 50} {
		a := size(t, trace, Goal{}, "slo.ttft=110ms", "fleet.replicas=2", "fleet.router=round-robin", fmt.Sprint("machine.tiers.ssd.shared=", shared))
		if got, want := a.given.writtenPerDay(ssd), units.Bytes(blocks*blockBytes*day/40); got != want {
			t.Errorf("shared is %v: a drive takes %d bytes a day, want %d", shared, got, want)
		}
	}
}

// 50 blocks in 40 s are 2.56 MB a second. DRAM holds those that wait. Pools that are listed keep their sizes.
func TestADriveTooSlowToKeepUp(t *testing.T) {
	trace := toy{requests: 200, apartMs: 200, prompts: 50, output: 1}.write(t)
	a := size(t, trace, Goal{}, "slo.ttft=110ms", "machine.tiers.ssd.write_bandwidth=2MB/s", "pools=[{name: main}, {name: ram, tier: dram, size: 500MB}, {name: disk, tier: ssd, size: 1GB}]")
	if !a.warns("write-backlog") || a.chosen != a.given {
		t.Errorf("got\n%s%v", a.Text(), a.Warnings)
	}
}

func TestTargetsThatAnIdleReplicaMisses(t *testing.T) {
	trace := toy{requests: 50, apartMs: 100, output: 2}.write(t)
	for _, c := range [][]string{
		{"--ttft would have to be 100 ms, which is 40.0 ms over its 60ms; ", "slo.ttft=60ms", "slo.tpot=1s"},
		{"for 90%, --tpot would have to be 100 ms, which is 20.0 ms over its 80ms; ", "slo.ttft=1s", "slo.tpot=80ms"},
		{"--ttft would have to be 100 ms", "slo.ttft=60ms", "fleet.replicas=2"},
	} {
		if a := size(t, trace, Goal{}, c[1:]...); a.Infeasible == nil || !strings.Contains(a.Infeasible.Error(), c[0]) {
			t.Errorf("%v: got %v, want %q", c[1:], a.Infeasible, c[0])
		}
	}
}

// A request takes two passes, so 25 a second keep 5 replicas busy. Fewer still make each token in time, behind a growing queue.
func TestATokenTargetAloneNeedsAStableQueue(t *testing.T) {
	a := size(t, toy{requests: 300, apartMs: 40, output: 2}.write(t), Goal{}, "slo.tpot=110ms")
	if a.chosen.replicas != 5 || a.fewer.attainment() != 1 || !a.warns("no-ttft") {
		t.Errorf("got\n%s%v", a.Text(), a.Warnings)
	}
}

// One replica ends 300 requests within 30 s, so it would meet the target at any rate.
func TestATraceTooShortForItsTarget(t *testing.T) {
	trace := steady.write(t)
	if a := size(t, trace, Goal{rate: 1000}, "slo.ttft=60s"); a.Infeasible == nil || a.chosen != nil {
		t.Errorf("got\n%s", a.Text())
	}
	if a := size(t, trace, Goal{}, "slo.ttft=60s"); a.chosen.replicas != 3 || a.highest.rate() > 1.12*30 || !a.warns("short-trace") {
		t.Errorf("got\n%s%v", a.Text(), a.Warnings)
	}
}

// Four replicas meet the goal. Given as the harder of two fleets, they contradict the answer of three.
func TestAnOutcomeOutOfOrderIsReported(t *testing.T) {
	a := size(t, steady.write(t), Goal{}, "slo.ttft=101ms")
	if a.warns("not-monotonic") {
		t.Fatal(a.Warnings)
	}
	s := &search{Answer: a, ctx: t.Context(), progress: func(string) {}}
	if err := s.checkOrder(a.chosen, nil, &deployment{replicas: 4, factor: 1}); err != nil || !a.warns("not-monotonic") {
		t.Errorf("got %v and %v", err, a.Warnings)
	}
}

func TestJobsDoNotChangeTheAnswer(t *testing.T) {
	trace := toy{requests: 150, apartMs: 40, prompts: 20, output: 1}.write(t)
	if one, many := size(t, trace, Goal{}, "slo.ttft=150ms"), size(t, trace, Goal{}, "slo.ttft=150ms", "jobs=3"); one.Text() != many.Text() || !slices.Equal(one.Warnings, many.Warnings) {
		t.Errorf("one job gives\n%s\nand three give\n%s", one.Text(), many.Text())
	}
}

func TestNeededIsExact(t *testing.T) {
	for text, want := range map[string]int64{"90%": 90, "0.07": 7, "99.5%": 100, "100%": 100, "0.1%": 1} {
		var goal Goal
		if err := goal.SetAttainment(text); err != nil || goal.needed(100) != want {
			t.Errorf("%s of 100: got %d and %v, want %d", text, goal.needed(100), err, want)
		}
	}
}
