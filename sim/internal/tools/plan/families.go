package plan

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// A family is a layout with some choices left open, such as the policy of its pool.
type family struct {
	name  string
	fixed layout
	axes  []axis
}

// An axis is one open choice. The first is tried first, so it is the likeliest to win.
type axis struct {
	name    string
	choices []choice
	// An axis ofPlacement is searched in every family and on every machine. A leaderOnly one is searched in the best family alone.
	ofPlacement, leaderOnly bool
}

const layersAxis, lowerAxis, prefetchAxis = "layers", "lower pool", "prefetch"

// A choice is one change to a layout.
type choice struct {
	name  string
	apply func(*layout)
}

var unchanged = choice{apply: func(*layout) {}}

// choicesOf returns a choice for each of some values of a layout's field.
func choicesOf[T any](field func(*layout) *T, values ...T) (all []choice) {
	for _, value := range values {
		all = append(all, choice{fmt.Sprint(value), func(l *layout) { *field(l) = value }})
	}
	return all
}

func kvMiss(l *layout) *settings.MissAction { return &l.kvMiss }

func (l layout) withMiss(action settings.MissAction) layout {
	l.miss = action
	return l
}

func (f *family) layout(p picks) layout {
	l := f.fixed
	for _, a := range f.axes {
		at := slices.IndexFunc(a.choices, func(c choice) bool { return c.name == p[a.name] })
		a.choices[max(0, at)].apply(&l)
	}
	return l
}

func (f *family) hasAxis(name string) bool {
	return slices.ContainsFunc(f.axes, func(a axis) bool { return a.name == name })
}

// allFamilies lists the families that are worth trying, with the program's first so that they win ties.
// unlimited is the placement on a machine whose tiers can hold anything.
func (s *search) allFamilies(unlimited *placement.Plan) []*family {
	host := unlimited.Host
	separate := host != placement.NoHost && s.machine.MemoryOf(host) > 0
	// Asking for a policy keeps an engine from placing whole layers, so the pools show what does not fit.
	// The registry has the default one, or nothing could have been placed.
	pooled := s.probe(layout{policy: named(s.policies, settings.DefaultPolicy)[0]})
	fitsWhole := pooled.fits() && len(pooled.Plan.Pools) == 0
	all := s.programFamilies(unlimited, pooled.fits() && !fitsWhole)
	if !pooled.fits() || fitsWhole {
		return append(all, s.severalGPUs(host, nil)...)
	}
	spills := func(kind traces.Kind) bool {
		return slices.ContainsFunc(pooled.Plan.Pools, func(pool *placement.Pool) bool { return pool.Kind == kind && pool.Tier == 0 })
	}
	denseSpills := spills(traces.Tile) || spills(traces.KV)
	if denseSpills {
		all = append(all, s.denseFamilies(spills(traces.Tile), separate)...)
	} else if separate {
		all = append(all, s.gpuPools("", host, pooled.Plan, layout{})...)
	}
	if s.model.Experts > 0 && !separate && !denseSpills {
		all = append(all, &family{name: "expert pool", axes: slices.Concat(s.policyAxes(true, s.likeliest(shareOn(pooled.Plan, 0), false)), s.guessAxes())})
	} else if separate && isBelowHost(pooled.Plan) {
		all = append(all, s.hostPool(host, pooled.Plan, denseSpills))
	}
	return append(all, s.severalGPUs(host, pooled.Plan)...)
}

// programFamilies returns those that the program may be able to run. pools tells whether there are others to fall back on.
func (s *search) programFamilies(unlimited *placement.Plan, pools bool) (all []*family) {
	const name = "whole layers"
	host, fitsWhole := unlimited.Host, s.leavesMargin(layout{})
	var splits []split
	if s.program.server != nil {
		splits = s.serverSplits()
	}
	switch offloads := s.program.offloads && host != placement.NoHost; {
	case len(splits) > 0:
		all = s.wholeLayers(name, splits)
	case offloads && s.machine.MemoryOf(host) > 0:
		all = s.wholeLayers(name, append(s.splits(layout{}), s.fewerGPUs()...))
		if !fitsWhole && s.fewestBlocks(layout{}) > 0 && len(unlimited.Objects[traces.KV].Layers) > 0 {
			apart := layout{holds: settings.KVPages, tier: s.memoryOf(host)}
			all = append(all, s.wholeLayers("KV on the host", s.splits(apart)[:1])...)
		}
		if !fitsWhole {
			all = append(all, s.moeCacheFamilies()...)
		}
	case offloads && !fitsWhole:
		all = s.wholeLayers(name, s.unifiedSplits())
	case s.program.offloads || !pools:
		all = s.wholeLayers(name, append([]split{{}}, s.fewerGPUs()...))
	}
	if limit := s.leastWiredLimit(); !fitsWhole && limit > 0 {
		all = append(all, s.wholeLayers("wired limit raised", []split{{layout: layout{wiredLimit: limit}}})...)
	}
	return all
}

// memoryOf returns the name of the tier that a processor reads.
func (s *search) memoryOf(processor int) string {
	return s.machine.Tiers[s.machine.MemoryOf(processor)].Name
}

// isBelowHost reports whether the experts' home is slower than the host's memory.
func isBelowHost(plan *placement.Plan) bool {
	return plan.Host != placement.NoHost && slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
		return store.Kind == traces.Expert && store.Home[0] > plan.Machine.MemoryOf(plan.Host)
	})
}

// denseFamilies returns the families for dense weights, or else KV, that do not fit on the first tier.
func (s *search) denseFamilies(ofTiles, separate bool) []*family {
	name, fixed := "KV pool", layout{holds: settings.KVPages}
	var rest []axis
	if ofTiles {
		name, fixed.holds = "tile pool", settings.Tiles
	}
	if ofTiles && separate {
		rest = []axis{{name: "kv", choices: choicesOf(kvMiss, settings.OnHost, settings.Split, settings.Fetch), ofPlacement: true}}
	}
	if s.lists(fixed.holds.Kind()) {
		rest = append(rest, s.policyAxes(true, s.likeliest(0, false))...)
	}
	if separate {
		fixed = s.onHost(fixed, 0, len(s.model.Layers))
	}
	stream := s.prefetchAxis("stream")
	stream.ofPlacement = true
	// A stream is replayed object by object, which is too slow for the long run that a pool of experts needs.
	if t := s.probe(fixed); t.fits() && shareToFill(t) > 0 {
		stream.choices = stream.choices[:1]
	}
	all := []*family{{name + ", misses fetched", fixed, append([]axis{stream}, rest...)}}
	if separate {
		all = append(all,
			&family{name + ", misses on the host", fixed.withMiss(settings.OnHost), rest},
			&family{name + ", misses split", fixed.withMiss(settings.Split), rest})
	}
	return all
}

// gpuPools returns the families with a pool of experts on the first tier.
func (s *search) gpuPools(prefix string, host int, pooled *placement.Plan, fixed layout) (all []*family) {
	var lower, underPins []axis
	share := shareOn(pooled, 0)
	if below := shareOn(pooled, s.machine.MemoryOf(host)); isBelowHost(pooled) {
		lower = []axis{s.lowerPoolAxis(s.memoryOf(host), below)}
		underPins = []axis{s.lowerPoolAxis(s.memoryOf(host), share+below)}
	}
	for _, static := range named(s.policies, "static") {
		pins := fixed.withMiss(settings.OnHost)
		pins.policy = static
		all = append(all, &family{prefix + "GPU pins, misses on the host", pins, underPins})
	}
	likeliest := s.likeliest(share, true)
	dynamic := s.policyAxes(false, likeliest)
	uploads := axis{name: "uploads", choices: choicesOf(func(l *layout) *int { return &l.uploads }, 2, 1, 8)}
	return append(all,
		&family{prefix + "GPU pool, misses fetched", fixed, slices.Concat(s.policyAxes(true, likeliest), lower, s.guessAxes())},
		&family{prefix + "GPU pool, misses on the host", fixed.withMiss(settings.OnHost), slices.Concat(dynamic, []axis{uploads}, lower)},
		&family{prefix + "GPU pool, misses split", fixed.withMiss(settings.Split), slices.Concat(dynamic, lower)})
}

// hostPool returns the family in which the host computes all experts, from a pool in its memory.
func (s *search) hostPool(host int, pooled *placement.Plan, denseSpills bool) *family {
	f := &family{name: "RAM pool", fixed: layout{tier: s.memoryOf(host)}}
	if denseSpills {
		fewest := s.fewestBlocks(layout{})
		blocks := choice{"blocks", func(l *layout) { l.hostLayers = fewest }}
		f.axes = []axis{{name: "dense", choices: append([]choice{blocks}, choicesOf(kvMiss, settings.OnHost, settings.Split)...)}}
	}
	f.axes = slices.Concat(f.axes, s.policyAxes(true, s.likeliest(shareOn(pooled, s.machine.MemoryOf(host)), false)), s.guessAxes())
	return f
}

// severalGPUs returns the families that spread the experts. pooled is nil if one GPU needs no pool.
func (s *search) severalGPUs(host int, pooled *placement.Plan) []*family {
	gpus := min(s.gpus, s.model.Experts)
	if gpus < 2 {
		return nil
	}
	spread := layout{gpus: gpus}
	// A server splits the tensors of all else over the same GPUs.
	if s.program.server != nil && s.dividesHeads(gpus) {
		spread.split = placement.ByTensor
	}
	if t := s.probe(spread); t.fits() && len(t.Plan.Pools) > 0 && pooled != nil && host != placement.NoHost {
		return s.gpuPools("several GPUs, ", host, t.Plan, spread)
	}
	var counts []int
	for count := gpus; count >= 2; count /= 2 {
		if spread.split == "" || s.dividesHeads(count) {
			counts = append(counts, count)
		}
	}
	choices := choicesOf(func(l *layout) *int { return &l.gpus }, counts...)
	return []*family{{name: "several GPUs", fixed: layout{split: spread.split}, axes: []axis{{name: "gpus", choices: choices, ofPlacement: true}}}}
}
