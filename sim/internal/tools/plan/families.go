package plan

import (
	"slices"
	"strconv"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// A family is one way to place a model, with some choices left open.
type family struct {
	name  string
	fixed []Setting
	axes  []axis
}

// An axis is one open choice. The first is tried first, so it is the likeliest to win.
type axis struct {
	name    string
	choices []choice
	// An axis ofPlacement is searched in every family and on every machine. A leaderOnly one is searched in the best family alone.
	ofPlacement, leaderOnly bool
}

const layersAxis, prefetchAxis = "layers", "prefetch"

type choice struct {
	name     string
	settings []Setting
}

func (f *family) settings(p picks) []Setting {
	all := slices.Clone(f.fixed)
	for _, a := range f.axes {
		at := slices.IndexFunc(a.choices, func(c choice) bool { return c.name == p[a.name] })
		for _, setting := range a.choices[max(0, at)].settings {
			all = append(slices.DeleteFunc(all, func(earlier Setting) bool { return earlier.Key == setting.Key }), setting)
		}
	}
	return all
}

func (f *family) hasAxis(name string) bool {
	return slices.ContainsFunc(f.axes, func(a axis) bool { return a.name == name })
}

// allFamilies lists the families that are worth trying, with llama.cpp's first so that they win ties.
func (s *search) allFamilies() []*family {
	roomy, _ := s.probe(s.roomy(0)...)
	if roomy == nil {
		return nil
	}
	host := roomy.Plan.Host
	separate := host != placement.NoHost && s.machine.MemoryOf(host) > 0
	// Asking for a policy keeps an engine from placing whole layers, so the pools show what does not fit.
	pooled, err := s.probe(Setting{"policy", settings.DefaultPolicy})
	fitsWhole := err == nil && len(pooled.Plan.Pools) == 0
	var all []*family
	switch {
	case separate:
		all = s.wholeLayers("whole layers", s.cuts())
		if !fitsWhole && s.fewestBlocks() > 0 && len(roomy.Plan.Objects[traces.KV].Layers) > 0 {
			memory := s.machine.Tiers[s.machine.MemoryOf(host)].Name
			all = append(all, s.wholeLayers("KV on the host", s.cuts(Setting{"cache_holds", "kv"}, Setting{"cache_tier", memory})[:1])...)
		}
	case host != placement.NoHost && !fitsWhole:
		all = s.wholeLayers("whole layers", s.sharedCuts())
	default:
		all = s.wholeLayers("whole layers", []choice{{}})
	}
	if err != nil || fitsWhole {
		return append(all, s.severalGPUs(host, nil)...)
	}
	spills := func(kind traces.Kind) bool {
		return slices.ContainsFunc(pooled.Plan.Pools, func(pool *placement.Pool) bool { return pool.Kind == kind && pool.Tier == 0 })
	}
	crowded := spills(traces.Tile) || spills(traces.KV)
	if crowded {
		all = append(all, s.denseFamilies(spills(traces.Tile), separate)...)
	} else if separate {
		all = append(all, s.gpuPools("", host, pooled.Plan)...)
	}
	if s.model.Experts > 0 && !separate && !crowded {
		all = append(all, &family{name: "expert pool", axes: slices.Concat(s.policyAxes(true, shareOn(pooled.Plan, 0)), s.prefetchAxes())})
	} else if separate && isBelowHost(pooled.Plan) {
		all = append(all, s.hostPool(host, pooled.Plan, crowded))
	}
	return append(all, s.severalGPUs(host, pooled.Plan)...)
}

// wholeLayers returns llama.cpp's family, and the same with direct reads if it reads from a drive.
func (s *search) wholeLayers(name string, choices []choice) []*family {
	choices = s.feasible(choices)
	mapped := s.mapped(choices)
	all := []*family{{name: name, axes: []axis{{name: layersAxis, choices: mapped, ofPlacement: true}}}}
	if len(mapped[0].settings) > len(choices[0].settings) {
		all = append(all, &family{name: name + ", direct reads", axes: []axis{{name: layersAxis, choices: choices, ofPlacement: true}}})
	}
	return all
}

// isBelowHost reports whether the experts' home is slower than the host's memory.
func isBelowHost(plan *placement.Plan) bool {
	return plan.Host != placement.NoHost && slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
		return store.Kind == traces.Expert && store.Home[0] > plan.Machine.MemoryOf(plan.Host)
	})
}

// denseFamilies returns the ways to deal with dense weights, or else KV, that do not fit on the first tier.
func (s *search) denseFamilies(ofTiles, separate bool) []*family {
	name, kind := "KV pool", traces.KV
	var rest []axis
	if ofTiles {
		name, kind = "tile pool", traces.Tile
	}
	if ofTiles && separate {
		rest = []axis{{name: "kv", choices: choicesOf("kv.miss", "host", "split", "fetch"), ofPlacement: true}}
	}
	if s.lists(kind) {
		rest = append(rest, s.policyAxes(true, 0)...)
	}
	fixed := []Setting{{"cache_holds", kind.String()}}
	if separate {
		fixed = append(fixed, s.settingsOf(cut{0, len(s.model.Layers)})...)
	}
	stream := axis{name: prefetchAxis, choices: []choice{{}, {"stream", []Setting{{"prefetch", "stream"}}}}, ofPlacement: true}
	// A stream is replayed object by object, which is too slow for the long run that a pool of experts needs.
	if t, err := s.probe(fixed...); err == nil && shareToFill(t) > 0 {
		stream.choices = stream.choices[:1]
	}
	all := []*family{{name + ", misses fetched", fixed, append([]axis{stream}, rest...)}}
	if separate {
		all = append(all,
			&family{name + ", misses on the host", append(slices.Clone(fixed), Setting{"miss", "host"}), rest},
			&family{name + ", misses split", append(slices.Clone(fixed), Setting{"miss", "split"}), rest})
	}
	return all
}

// gpuPools returns the families with a pool of experts on the first tier.
func (s *search) gpuPools(prefix string, host int, pooled *placement.Plan, fixed ...Setting) []*family {
	var lower, underPins []axis
	share := shareOn(pooled, 0)
	if memory := s.machine.MemoryOf(host); isBelowHost(pooled) {
		lower = []axis{s.lowerPoolAxis(s.machine.Tiers[memory].Name, shareOn(pooled, memory))}
		underPins = []axis{s.lowerPoolAxis(s.machine.Tiers[memory].Name, share+shareOn(pooled, memory))}
	}
	with := func(more ...Setting) []Setting { return slices.Concat(fixed, more) }
	dynamic := s.policyAxes(false, share)
	uploads := axis{name: "uploads", choices: choicesOf("miss", "host:uploads=2", "host:uploads=1", "host:uploads=8")}
	return []*family{
		{prefix + "GPU pins, misses on the host", with(Setting{"policy", "static:profile=" + warmupMark}, Setting{"miss", "host"}), underPins},
		{prefix + "GPU pool, misses fetched", with(), slices.Concat(s.policyAxes(true, share), lower, s.prefetchAxes())},
		{prefix + "GPU pool, misses on the host", with(), slices.Concat(dynamic, []axis{uploads}, lower)},
		{prefix + "GPU pool, misses split", with(Setting{"miss", "split"}), slices.Concat(dynamic, lower)},
	}
}

// hostPool returns the family in which the host computes all experts, from a pool in its memory.
func (s *search) hostPool(host int, pooled *placement.Plan, denseSpills bool) *family {
	f := &family{name: "RAM pool", fixed: []Setting{{"cache_tier", s.machine.Tiers[s.machine.MemoryOf(host)].Name}}}
	if denseSpills {
		rest := append([]choice{{"blocks", s.settingsOf(cut{s.fewestBlocks(), 0})}}, choicesOf("kv.miss", "host", "split")...)
		f.axes = []axis{{name: "dense", choices: rest}}
	}
	f.axes = slices.Concat(f.axes, s.policyAxes(true, shareOn(pooled, s.machine.MemoryOf(host))), s.prefetchAxes())
	return f
}

// severalGPUs returns the families that spread the experts. pooled is nil if one GPU needs no pool.
func (s *search) severalGPUs(host int, pooled *placement.Plan) []*family {
	gpus := 0
	for _, tier := range s.machine.Peers(0) {
		for processor := range s.machine.Processors {
			if s.machine.MemoryOf(processor) == tier {
				gpus++
				break
			}
		}
	}
	if gpus = min(gpus, s.model.Experts); gpus < 2 {
		return nil
	}
	spread := Setting{"expert_parallel.gpus", strconv.Itoa(gpus)}
	if t, err := s.probe(spread); err == nil && len(t.Plan.Pools) > 0 && pooled != nil && host != placement.NoHost {
		return s.gpuPools("several GPUs, ", host, t.Plan, spread)
	}
	counts := []string{spread.Value}
	for fewer := gpus / 2; fewer >= 2; fewer /= 2 {
		counts = append(counts, strconv.Itoa(fewer))
	}
	return []*family{{name: "several GPUs", axes: []axis{{name: "gpus", choices: choicesOf(spread.Key, counts...), ofPlacement: true}}}}
}

func choicesOf(key string, values ...string) []choice {
	var all []choice
	for _, value := range values {
		all = append(all, choice{value, []Setting{{key, value}}})
	}
	return all
}
