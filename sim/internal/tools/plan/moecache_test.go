package plan

import (
	"io"
	"slices"
	"strings"
	"testing"

	"tiersim/sim"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
)

func searchFor(t *testing.T, model, machine string, more ...Setting) *search {
	t.Helper()
	given := append([]Setting{{"model", model}, {"machine", strings.Join(strings.Fields(machine), " ")}}, more...)
	q, err := ask(t.Context(), given, Config{Registry: (*settings.Registry)(sim.NewRegistry()), Log: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	s := q.newSearch(t.Context(), nil)
	if err := s.findFamilies(); err != nil {
		t.Fatal(err)
	}
	return s
}

// cachedWith places the layout that has llama.cpp's cache and a share for the host. It returns nil if there is none.
func cachedWith(s *search, share string) *trial {
	for _, f := range s.families {
		if f.fixed.moeCache.used {
			return s.probe(f.layout(picks{f.axes[0].name: share}))
		}
	}
	return nil
}

func TestCacheThatHoldsTheWorkingSet(t *testing.T) {
	// Beside the dense weights are 100 MB, or 95 MiB. One slot is padding, and eight hold the experts in use.
	answer := planWith(t, stuck(t, 400, 400), sparse, desktop("180MB", "1GB"), Setting{"trace", "builtin:stuck"})
	if len(answer.Options) != 2 {
		t.Fatalf("the options are %+v, want the cache, whole layers and no idea", answer.Options)
	}
	cached, whole := answer.Options[0], answer.Options[1]
	expectAdvice(t, cached, "-c 400 -ngl 5 -cmoe --moe-cache-mib 95 -lm none")
	expectNear(t, "the time of a token", 1000/cached.TokensPerSecond.Typical, 1.6, 1e-6)
	if command := strings.Join(cached.Args(), " "); !strings.Contains(command, "--cache 86MiB --policy llama-moe-cache --set prefill.admit=false") {
		t.Errorf("advised %s", command)
	}
	expectAdvice(t, whole, "-c 400 -ngl 5 --n-cpu-moe 3")
	// Nothing misses, so only the GPU's bandwidth matters.
	for _, u := range answer.Upgrades {
		expectNear(t, u.Name, u.RunnableGain, max(1, map[string]float64{"vram bandwidth": 2}[u.Name]), 1e-6)
	}
}

func TestUpgradeThatMakesRoomForTheCache(t *testing.T) {
	// With 90 MB, the host reads all experts in 8 ms and the GPU the rest in 0.8 ms. Twice that is the machine above.
	answer := planWith(t, stuck(t, 400, 400), sparse, desktop("90MB", "1GB"), Setting{"trace", "builtin:stuck"})
	expectAdvice(t, answer.Options[0], "-c 400 -ngl 5 --n-cpu-moe 4")
	expectNear(t, "the gain from VRAM", upgradeOf(t, answer, "vram capacity").RunnableGain, 8.8/1.6, 1e-6)
}

func TestHostGetsAShareOnlyIfItIsFaster(t *testing.T) {
	const model = "{layers: 2, experts: 64, top_k: 4, expert_bytes: 1MB, dense_bytes: 1MB}"
	for _, c := range []struct {
		from, to string
		shares   bool
	}{{"4GB/s", "2GB/s", true}, {"memory: dram", "memory: dram, bandwidth: 0.1GB/s", false}} {
		s := searchFor(t, model, strings.Replace(desktop("60MB", "1GB"), c.from, c.to, 1))
		s.onlyRunnable = true
		answer, err := s.answer(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		best := answer.Options[0]
		if !slices.Contains(best.Flags, "--moe-cache-mib") || slices.Contains(best.Flags, "--moe-cache-cpu-share") != c.shares {
			t.Errorf("with %s, advised %v", c.to, best.Flags)
		}
		expectNear(t, "the speed of its command", fastestOf(t, best.Settings...), best.TokensPerSecond.Typical, 0)
	}
}

func TestFlagsOfTheCache(t *testing.T) {
	const wide = "{layers: 7, experts: 8, top_k: 2, expert_bytes: 10MiB, dense_bytes: 10MiB}"
	for _, c := range []struct {
		name, machine, engine, share, flags string
		usable                              units.Bytes
	}{
		{"one slot is padding", desktop("170MiB", "1GB"), "ideal", "0", "--moe-cache-mib 100 -lm none", 90},
		{"a share takes two more", desktop("170MiB", "1GB"), "ideal", "0.5", "--moe-cache-mib 100 --moe-cache-cpu-share 0.5 -lm none", 70},
		{"the margin is left", desktop("170MiB", "1GB"), "{whole_layers: true, fit_margin: 25MiB}", "0", "--moe-cache-mib 75 -lm none", 65},
		{"just one token's experts", desktop("100MiB", "1GB"), "ideal", "0", "--moe-cache-mib 30 -lm none", 20},
		{"what is paged is not pinned", desktop("170MiB", "500MiB", drive), "ideal", "0", "--moe-cache-mib 100 --no-repack", 90},
		// The first card has 110 MiB left for its one block of eight, and the second 380 MiB for its seven, of which one is the head.
		{"the fuller card decides", cards("100GB/s", "180MiB", "500MiB"), "{whole_layers: true, fit_margin: 60MiB}", "0", "--moe-cache-mib 434 -lm none -ts 1,7", 414},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := searchFor(t, wide, c.machine, Setting{"engine", c.engine})
			cached := cachedWith(s, c.share)
			if cached == nil || !cached.fits() {
				t.Fatalf("got %+v", cached)
			}
			_, flags := s.flagsOf(cached)
			expectAdvice(t, Option{Flags: flags}, "-c 4096 -ngl 8 -cmoe "+c.flags)
			if got := cached.Plan.Main.Bytes; got != c.usable*units.MiB {
				t.Errorf("the pool has %s", got)
			}
		})
	}
}

func TestCacheFillsWhatAllExpertsOnTheHostLeave(t *testing.T) {
	// That includes the buffer through which a prompt brings them to the GPU, which a long context makes the largest.
	s := searchFor(t, "qwen3-30b-a3b", "rtx4060-desktop", Setting{"quant", "q4_k_m"}, Setting{"context", "32768"}, Setting{"flash_attention", "false"})
	vram := s.machine.Tiers[0]
	left := vram.Capacity - vram.Reserve - cachedWith(s, "0").layout.moeCache.size
	for _, claim := range s.probe(layout{hostExpertLayers: 48}).Plan.Claims[0] {
		left -= claim.Bytes
	}
	if left < units.GiB || left >= units.GiB+units.MiB {
		t.Errorf("%s is left", left)
	}
}

func TestWhoHasTheCache(t *testing.T) {
	const model = "{layers: 4, experts: 8, top_k: 2, expert_bytes: 1GB, dense_bytes: 1GB}"
	const unified = `{tiers: [{name: ram, kind: unified, capacity: 20GB, bandwidth: 100GB/s}` + drive + `],
		processors: [{name: gpu, memory: ram}, {name: cpu, memory: ram}]}`
	roomy := desktop("16GB", "64GB")
	for _, c := range []struct {
		engine, machine string
		has             bool
	}{
		{"llama.cpp-cuda", roomy, true}, {"llama.cpp-rocm", roomy, true}, {"llama.cpp-vulkan", roomy, true},
		{"llama.cpp-cuda-2024", roomy, false}, {"llama.cpp-cpu", roomy, false}, {"ik_llama.cpp", roomy, false}, {"vllm", roomy, false},
		{"llama.cpp-metal", unified, false},
		// Everything fits; a token's experts and the padding do not; not even the dense weights do.
		{"ideal", desktop("36GB", "64GB"), false}, {"ideal", desktop("6999MB", "64GB"), false}, {"ideal", desktop("3GB", "64GB"), false},
	} {
		s := searchFor(t, model, c.machine, Setting{"engine", c.engine}, Setting{"tile_bytes", "1GB"})
		if has := cachedWith(s, "0") != nil; has != c.has {
			t.Errorf("%s on %s: the cache is offered: %v", c.engine, s.machine.Tiers[0].Capacity, has)
		}
	}
}

func TestPromptFindsTheCacheEmpty(t *testing.T) {
	// All 320 MB of experts cross a link of 4 GB/s in 80 ms, and the GPU reads the model in 4 ms, some of it meanwhile.
	const engine = "{whole_layers: true, compute_buffers: true, stream_tokens: 32, fit_margin: 1MB}"
	answer := planWith(t, stuck(t, 400, 400), sparse, desktop("200MB", "1GB"),
		Setting{"trace", "builtin:stuck"}, Setting{"engine", engine}, Setting{"context", "8192"})
	best := answer.Options[0]
	expectAdvice(t, best, "-c 8192 -ngl 5 -cmoe --moe-cache-mib 113 -lm none -b 4096 -ub 4096")
	if seconds := 4096 / best.Prompt.TokensPerSecond; seconds < 0.080 || seconds > 0.0841 {
		t.Errorf("the prompt takes %g s", seconds)
	}
}
