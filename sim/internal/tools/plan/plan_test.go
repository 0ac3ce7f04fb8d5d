package plan

import (
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tiersim/policies"
	"tiersim/sim"
	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// A token of sparse reads 80 MB of dense weights and 80 MB of experts. A layer's experts take 80 MB.
const (
	sparse = "{layers: 4, experts: 8, top_k: 2, expert_bytes: 10MB, dense_bytes: 20MB}"
	dense  = "{layers: 4, dense_bytes: 100MB, head_bytes: 50MB}"
)

func desktop(vram, dram string, more ...string) string {
	return fmt.Sprintf(`{tiers: [{name: vram, kind: vram, capacity: %s, bandwidth: 100GB/s},
		{name: dram, kind: dram, capacity: %s, bandwidth: 10GB/s, queue_depth: 2} %s],
		links: [{from: dram, to: vram, bandwidth: 4GB/s}], processors: [{name: gpu, memory: vram}, {name: cpu, memory: dram}]}`,
		vram, dram, strings.Join(more, ""))
}

const drive = ", {name: ssd, kind: ssd, capacity: 1TB, bandwidth: 1GB/s, latency: 100us, queue_depth: 4}"

func plan(t *testing.T, model, machine string, more ...Setting) *Answer {
	t.Helper()
	return planWith(t, sim.NewRegistry(), model, machine, more...)
}

// planUncached is plan for a llama.cpp that has no cache of experts, so that its speeds can be worked out by hand.
func planUncached(t *testing.T, model, machine string, more ...Setting) *Answer {
	t.Helper()
	registry := sim.NewRegistry()
	registry.Policies = slices.DeleteFunc(registry.Policies, func(d policies.Definition[policies.Policy]) bool { return d.Name == moeCachePolicy })
	return planWith(t, registry, model, machine, more...)
}

func planWith(t *testing.T, registry *sim.Registry, model, machine string, more ...Setting) *Answer {
	t.Helper()
	given := append([]Setting{{"model", model}, {"machine", strings.Join(strings.Fields(machine), " ")}}, more...)
	answer, err := Plan(t.Context(), given, Config{Registry: (*settings.Registry)(registry), Log: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func expectNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func optionWith(t *testing.T, answer *Answer, flags string) Option {
	t.Helper()
	var seen []string
	for _, option := range answer.Options {
		if seen = append(seen, strings.Join(option.Flags, " ")); seen[len(seen)-1] == flags {
			return option
		}
	}
	t.Fatalf("no option has the flags %q: they are %q", flags, seen)
	return Option{}
}

// fastest returns the option that decodes fastest, which may be an idea.
func fastest(answer *Answer) Option {
	return slices.MinFunc(answer.Options, func(a, b Option) int { return fasterFirst(a.TokensPerSecond.Typical, b.TokensPerSecond.Typical) })
}

func upgradeOf(t *testing.T, answer *Answer, name string) Upgrade {
	t.Helper()
	at := slices.IndexFunc(answer.Upgrades, func(u Upgrade) bool { return u.Name == name })
	if at < 0 {
		t.Fatalf("no upgrade of %s in %v", name, answer.Upgrades)
	}
	return answer.Upgrades[at]
}

func TestWholeLayersByHand(t *testing.T) {
	const unified = `{tiers: [{name: ram, kind: unified, capacity: 1GB, bandwidth: 100GB/s}],
		processors: [{name: gpu, memory: ram}, {name: cpu, memory: ram}]}`
	const noGPU = "{tiers: [{name: dram, kind: dram, capacity: 1GB, bandwidth: 10GB/s}], processors: [{name: cpu, memory: dram}]}"
	// 1,000 tokens of KV take 20 MB in each layer.
	const withKV = "{layers: 4, experts: 8, top_k: 2, expert_bytes: 10MB, dense_bytes: 20MB, kv_bytes: 20kB}"
	for _, c := range []struct {
		name, model, machine, flags string
		milliseconds                float64
		// gains are those of llama.cpp's best, by upgrade. Any other is 1.
		gains map[string]float64
	}{
		{"fits whole", sparse, desktop("400MB", "1GB"), "-c 1000 -ngl 5", 1.6, map[string]float64{"vram bandwidth": 2}},
		{"one byte short", sparse, desktop("399999999B", "1GB"), "-c 1000 -ngl 5 --n-cpu-moe 1", 1.4 + 2,
			map[string]float64{"vram capacity": 3.4 / 1.6, "dram bandwidth": 3.4 / 2.4, "vram bandwidth": 3.4 / 2.7}},
		{"half the experts", sparse, desktop("250MB", "1GB"), "-c 1000 -ngl 5 --n-cpu-moe 2", 1.2 + 4,
			map[string]float64{"vram capacity": 5.2 / 1.6, "dram bandwidth": 5.2 / 3.2, "vram bandwidth": 5.2 / 4.6}},
		{"fits only when shared", sparse, desktop("250MB", "160MB"), "-c 1000 -ngl 5 --n-cpu-moe 2", 1.2 + 4, nil},
		{"dense weights spill too", sparse, desktop("50MB", "1GB"), "-c 1000 -ngl 3 --n-cpu-moe 4", 0.4 + 4 + 8,
			map[string]float64{"vram capacity": 12.4 / 8.8, "dram bandwidth": 12.4 / 6.4, "vram bandwidth": 12.4 / 12.2}},
		// The scored tokens are the last 768, whose mean context is 616.5.
		{"KV takes a layer's room", withKV, desktop("250MB", "1GB"), "-c 1000 -ngl 5 --n-cpu-moe 3", 1 + 0.8*0.6165 + 6, nil},
		{"dense model", dense, desktop("260MB", "1GB"), "-c 1000 -ngl 3", 2.5 + 20,
			map[string]float64{"vram capacity": 22.5 / 4.5, "dram bandwidth": 22.5 / 12.5, "vram bandwidth": 22.5 / 21.25}},
		{"unified memory", sparse, unified, "-c 1000 -ngl 5", 1.6, map[string]float64{"ram bandwidth": 2}},
		{"no GPU", dense, noGPU, "-c 1000 -ngl 0", 45, map[string]float64{"dram bandwidth": 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer := planUncached(t, c.model, c.machine, Setting{"context", "1000"})
			speed := optionWith(t, answer, c.flags).TokensPerSecond
			for _, got := range []float64{speed.Typical, speed.Low, speed.High} {
				expectNear(t, "the time of a token", 1000/got, c.milliseconds, 1e-4)
			}
			for _, u := range answer.Upgrades {
				if c.gains != nil {
					expectNear(t, u.Name, u.RunnableGain, max(1, c.gains[u.Name]), 1e-4)
				}
			}
		})
	}
}

func TestWeightsPagedFromADrive(t *testing.T) {
	// The page cache keeps the host's last layer and about half of its other, so about 100 MB are read, in 100 ms.
	// The GPU takes 2.5 ms. The host takes 20 ms, and none of it while a fault waits. A tile of 4 MiB more may not fit.
	fast := strings.Replace(drive, "100us", "0us", 1)
	answer := plan(t, dense, desktop("260MB", "150MB", fast), Setting{"context", "1000"})
	option := optionWith(t, answer, "-c 1000 -ngl 3 --no-repack")
	if milliseconds := 1000 / option.TokensPerSecond.Typical; milliseconds < 122.5 || milliseconds > 126.7 {
		t.Errorf("a token takes %g ms", milliseconds)
	}
	// With 300 MB nothing is read from the drive.
	expectNear(t, "the gain from RAM", upgradeOf(t, answer, "dram capacity").RunnableGain, 1000/option.TokensPerSecond.Typical/22.5, 1e-4)
}

func TestKVOnTheHostIsFlagged(t *testing.T) {
	// Each layer has 20 MB of KV. Without it, two layers fit on the GPU in place of one.
	const model = "{layers: 4, dense_bytes: 100MB, head_bytes: 50MB, kv_bytes: 20kB}"
	answer := plan(t, model, strings.Replace(desktop("260MB", "1GB"), "4GB/s", "0.1GB/s", 1), Setting{"context", "1000"})
	option := optionWith(t, answer, "-c 1000 -ngl 3 --no-kv-offload")
	if len(option.Warnings) != 1 || option.Warnings[0].Code != "serial-attention" {
		t.Errorf("the warnings are %v", option.Warnings)
	}
	// The last four tokens read 998.5 tokens' KV in each layer.
	plain := optionWith(t, answer, "-c 1000 -ngl 2")
	expectNear(t, "the time of a token", 1000/plain.TokensPerSecond.Typical, (150+19.97)/100+3*(100+19.97)/10, 1e-4)
}

func TestModelThatFitsNowhere(t *testing.T) {
	// Two layers' experts, 160 MB, are left to the host.
	answer := plan(t, sparse, desktop("250MB", "100MB"))
	if len(answer.Options) > 0 || answer.Infeasible == nil || !strings.Contains(answer.Infeasible.Error(), "60 MB over its 100MB") {
		t.Fatalf("got %v and the error %v", answer.Options, answer.Infeasible)
	}
	for i, want := range []struct {
		name  string
		speed float64
	}{{"vram capacity", 1000 / 1.6}, {"dram capacity", 1000 / 5.2}, {"vram bandwidth", 0}} {
		if u := answer.Upgrades[i]; u.Name != want.name || math.Abs(u.TokensPerSecond-want.speed) > 0.01 {
			t.Errorf("upgrade %d is %+v, want %+v", i, u, want)
		}
	}
}

// stuck returns a registry whose trace "stuck" has each layer of sparse choose experts 0 and 1, and from a token on 2 and 3.
func stuck(t *testing.T, tokens, change int) *sim.Registry {
	all := make([]traces.Token, tokens)
	for i := range all {
		all[i].Position, all[i].Phase = i, traces.Decode
		for layer := range 4 {
			first := int32(2 * min(1, i/change))
			all[i].Rows = append(all[i].Rows, traces.Row{Layer: layer, IDs: []int32{first, first + 1}})
		}
	}
	source, err := traces.FromTokens("stuck", all)
	if err != nil {
		t.Fatal(err)
	}
	registry := sim.NewRegistry()
	registry.Traces["stuck"] = source
	return registry
}

func TestPoolThatHoldsTheWorkingSet(t *testing.T) {
	// The pool has room for just the eight experts in use. Each layer takes 0.2 ms, and then 0.2 ms with both on
	// the GPU. One on the host would take 1 ms.
	answer := planWith(t, stuck(t, 400, 400), sparse, desktop("160MB", "1GB"), Setting{"trace", "builtin:stuck"})
	best := fastest(answer)
	expectNear(t, "the best speed", best.TokensPerSecond.Typical, 1000/1.6, 1e-6)
	if first := answer.Options[0]; first.Idea || !best.Idea {
		t.Errorf("the first option is %+v, and the fastest %+v: want what llama.cpp can run before an idea", first, best)
	}
	if best.Flags != nil || best.TokensPerSecond.Low != 0 {
		t.Errorf("got %+v, want neither flags nor a range", best)
	}
	expectNear(t, "llama.cpp's speed", optionWith(t, answer, "-c 400 -ngl 5 --n-cpu-moe 3").TokensPerSecond.Typical, 1000/7.0, 1e-6)
	expectNear(t, "the gain from more VRAM", upgradeOf(t, answer, "vram capacity").Gain.Typical, 1, 1e-6)
}

func TestPinsCannotSeeScoredTokens(t *testing.T) {
	// The experts change just as scoring starts. Pins that knew would give 625 tokens/s; honest ones never hit.
	answer := planWith(t, stuck(t, 1000, 256), sparse, desktop("160MB", "1GB"), Setting{"trace", "builtin:stuck"})
	for _, option := range answer.Options {
		if command := strings.Join(option.Args(), " "); strings.Contains(command, "static") || !strings.Contains(command, "--warmup 256") {
			t.Errorf("advised %s", command)
		}
	}
	if speed := fastest(answer).TokensPerSecond.Typical; speed >= 625 || speed < 500 {
		t.Errorf("the best gives %g tokens/s, want a little under 625", speed)
	}
}

func TestLargePoolIsWarmed(t *testing.T) {
	// With equal popularity and no reuse, a pool of 90% of 512 experts needs about 512 ln 10 = 1,179 tokens to fill,
	// and then misses 10% of the time. A layer takes 0.1 ms, and a miss 1.1 ms more.
	const model = "{layers: 8, experts: 512, top_k: 1, expert_bytes: 1MB, dense_bytes: 0B}"
	machine := "{tiers: [{name: dram, kind: dram, capacity: 3686MB, bandwidth: 10GB/s}" + drive + "], processors: [{name: cpu, memory: dram}]}"
	uniform := "{popularity: [0.0625, 0.125, 0.25, 0.5, 0.75], reuse: {token: 0, phrase: 0, passage: 0, topic: 0}, by_depth: [0]}"
	answer := plan(t, model, machine, Setting{"generator", uniform})
	for _, option := range answer.Options {
		if len(option.Warnings) > 0 {
			t.Errorf("%s: %v", option.Family, option.Warnings)
		}
		if option.Flags == nil {
			expectNear(t, option.Family, 1000/option.TokensPerSecond.Typical, 8*(0.1+0.1*1.1), 0.08)
		}
	}
}

func TestLongWarmupMakesASearchSlow(t *testing.T) {
	// As above, 75% of 512 experts are seen after 512 ln 4 = 710 tokens, which choose 181,000 experts in all.
	const model = "{layers: 256, experts: 512, top_k: 1, expert_bytes: 1MB, dense_bytes: 0B}"
	machine := "{tiers: [{name: dram, kind: dram, capacity: 98304MB, bandwidth: 10GB/s}" + drive + "], processors: [{name: cpu, memory: dram}]}"
	uniform := "{popularity: [0.0625, 0.125, 0.25, 0.5, 0.75], reuse: {token: 0, phrase: 0, passage: 0, topic: 0}, by_depth: [0]}"
	s := searchFor(t, model, machine, Setting{"generator", uniform})
	var err error
	if s.window, err = s.windowAt(0); err != nil || s.window.warmup < 690 || s.window.warmup > 1.25*720 || !s.isSlow() {
		t.Errorf("got %+v and %v", s.window, err)
	}
	if s.thorough = true; s.isSlow() {
		t.Error("a thorough search would try less")
	}
}

func TestSlowSearchFindsTheProgramsNewBest(t *testing.T) {
	// The cache of experts trails whole layers while the model is paged, and leads by far once RAM holds it.
	before := plan(t, "kimi-k2", "h100-server")
	if !slices.ContainsFunc(before.Notes, func(note string) bool { return strings.Contains(note, "--thorough") }) {
		t.Errorf("the notes are %q", before.Notes)
	}
	upgrade := upgradeOf(t, before, "dram capacity")
	s := searchFor(t, "kimi-k2", "h100-server", upgrade.Settings...)
	s.onlyRunnable = true
	after, err := s.answer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	expectNear(t, "the gain from RAM", upgrade.RunnableGain, after.Options[0].TokensPerSecond.Typical/before.Options[0].TokensPerSecond.Typical, 0.1)
}

func TestShortTraceIsFlagged(t *testing.T) {
	machine := "{tiers: [{name: dram, kind: dram, capacity: 380MB, bandwidth: 10GB/s}" + drive + "], processors: [{name: cpu, memory: dram}]}"
	answer := planWith(t, stuck(t, 20, 15), sparse, machine, Setting{"trace", "builtin:stuck"})
	if !slices.ContainsFunc(answer.Warnings, func(w traces.Warning) bool { return w.Code == "cold-start" }) {
		t.Errorf("the warnings are %v", answer.Warnings)
	}
}

func TestAnswerDoesNotDependOnJobs(t *testing.T) {
	var printed [2]strings.Builder
	for i, jobs := range []string{"1", "7"} {
		if err := plan(t, sparse, desktop("130MB", "1GB"), Setting{"jobs", jobs}).PrintJSON(&printed[i]); err != nil {
			t.Fatal(err)
		}
	}
	if printed[0].String() != printed[1].String() {
		t.Errorf("with one job:\n%s\nwith seven:\n%s", &printed[0], &printed[1])
	}
}

func TestComparisonGivesTheSameOptions(t *testing.T) {
	// Only the ideas hold so many experts between their two pools that they need a long warm-up.
	const model = "{layers: 4, experts: 256, top_k: 1, expert_bytes: 1MB, dense_bytes: 1MB}"
	machine := strings.Join(strings.Fields(desktop("300MB", "300MB", drive)), " ")
	alone := plan(t, model, machine)
	how := Config{Registry: (*settings.Registry)(sim.NewRegistry()), Log: io.Discard}
	compared, err := Compare(t.Context(), []Setting{{"model", model}, {"machine", machine}}, []string{machine}, how)
	if err != nil {
		t.Fatal(err)
	}
	want := slices.DeleteFunc(alone.Options, func(o Option) bool { return o.Idea })
	if got := compared.Answers[0].Options; !reflect.DeepEqual(got, want) {
		t.Errorf("compared, the options are\n%+v\nand alone\n%+v", got, want)
	}
}

func TestQuickSearchIsNearAThoroughOne(t *testing.T) {
	// A token has enough experts for the short runs to be shorter than in a thorough search.
	const model = "{layers: 48, experts: 64, top_k: 8, expert_bytes: 1MB, dense_bytes: 1MB}"
	given := []Setting{{"model", model}, {"machine", strings.Join(strings.Fields(desktop("250MB", "4GB")), " ")}}
	var answers [2]*Answer
	var runs atomic.Int64
	for i := range answers {
		var err error
		how := Config{Registry: (*settings.Registry)(sim.NewRegistry()), Log: io.Discard, Thorough: i == 1, Progress: func() { runs.Add(1) }}
		how.Registry.Prefetchers = nil
		if answers[i], err = Plan(t.Context(), given, how); err != nil {
			t.Fatal(err)
		}
	}
	quick, thorough := answers[0], answers[1]
	if runs.Load() == 0 {
		t.Error("no run was reported")
	}
	expectNear(t, "the program's best", quick.Options[0].TokensPerSecond.Typical, thorough.Options[0].TokensPerSecond.Typical, 0.03)
	expectNear(t, "the best", fastest(quick).TokensPerSecond.Typical, fastest(thorough).TokensPerSecond.Typical, 0.05)
	for _, u := range quick.Upgrades {
		expectNear(t, u.Name, u.RunnableGain, upgradeOf(t, thorough, u.Name).RunnableGain, 0.05)
	}
}

func TestRegistryWithOnlyLRU(t *testing.T) {
	registry := stuck(t, 400, 400)
	registry.Policies = slices.DeleteFunc(registry.Policies, func(d policies.Definition[policies.Policy]) bool { return d.Name != "lru" })
	registry.Prefetchers = nil
	// As above, the pool holds just the experts in use, so a token reads 160 MB at 100 GB/s.
	best := fastest(planWith(t, registry, sparse, desktop("160MB", "1GB"), Setting{"trace", "builtin:stuck"}))
	expectNear(t, "the best speed", best.TokensPerSecond.Typical, 1000/1.6, 1e-6)
	if command := strings.Join(best.Args(), " "); !strings.Contains(command, "--policy lru") {
		t.Errorf("advised %s", command)
	}
}
