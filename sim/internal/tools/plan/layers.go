package plan

import (
	"slices"
	"sort"
	"strconv"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
)

// onHost returns a layout in which the host computes its first blocks whole, and the experts of its first expertBlocks.
func (s *search) onHost(l layout, blocks, expertBlocks int) layout {
	if l.hostLayers = blocks; expertBlocks > blocks && s.model.Experts > 0 {
		l.hostExpertLayers = expertBlocks
	}
	return l
}

// least returns the smallest number whose layout fits the GPUs with no pool there. It returns limit if none below that does.
func (s *search) least(limit int, layoutOf func(int) layout) int {
	return sort.Search(limit, func(n int) bool { return s.leavesMargin(layoutOf(n)) })
}

// fewestBlocks returns how many whole blocks the host must take once it has all the experts. The head is the last block.
func (s *search) fewestBlocks(l layout) int {
	blocks := len(s.model.Layers)
	return s.least(blocks+1, func(n int) layout { return s.onHost(l, n, blocks) })
}

// A split is one division of whole layers between the first processor and the host.
type split struct {
	name string
	layout
}

// splits returns those worth trying with a host that has a memory of its own. Time changes almost linearly between the
// splits that fill the first tier, and from those to the ones that leave it empty, so only the extremes can be best.
func (s *search) splits(l layout) []split {
	blocks, hosted := len(s.model.Layers), s.fewestBlocks(l)
	experts := s.least(blocks, func(n int) layout { return s.onHost(l, hosted, n) })
	// A run that must warm a pool may outgrow a short context, and needs memory for that KV.
	longest := s.spanOf(window{warmup: mostWarmup * s.unit(), scored: finalUnits * s.unit(), final: true}, true)
	if t := s.probe(s.onHost(l, hosted, experts)); t.fits() && s.varies(t.Plan) && longest.context > s.probed.context {
		s.probed = longest
		return s.splits(l)
	}
	whole := s.least(blocks+1, func(n int) layout { return s.onHost(l, n, 0) })
	return []split{
		{"experts first", s.onHost(l, hosted, experts)},
		{"whole blocks", s.onHost(l, whole, 0)},
		{"all experts", s.onHost(l, hosted, blocks)},
		{"everything", layout{hostLayers: blocks + 1}},
	}
}

// unifiedSplits returns those worth trying on unified memory, where what the host is given can be paged.
func (s *search) unifiedSplits() []split {
	blocks := len(s.model.Layers)
	all := []split{{"all experts", s.onHost(layout{}, 0, blocks)}, {"everything", layout{hostLayers: blocks + 1}}}
	// What the first processor keeps is never read from a drive, but leaves less memory for the page cache.
	usable := s.machine.Tiers[0].Capacity - s.machine.Tiers[0].Reserve
	for quarters := 1; quarters <= 3; quarters++ {
		kept := min(blocks, int(float64(usable)/float64(s.model.Bytes())*float64(blocks)*(0.2+float64(quarters)/4)))
		l := layout{hostLayers: blocks - kept}
		if s.model.Experts > 0 {
			l = layout{hostExpertLayers: blocks - kept}
		}
		all = append(all, split{strconv.Itoa(quarters), l})
	}
	// A Mac's GPU may be full when its memory is not.
	if s.machine.Processors[0].Capacity > 0 {
		all = append(all, s.splits(layout{})[:2]...)
	}
	return slices.DeleteFunc(all, func(c split) bool { return c.hostLayers <= blocks && s.program.margin > 0 && !s.fitsAsAsked(c.layout) })
}

// onGPUs returns a layout that divides the model among the first GPUs. It leaves to the engine what that would choose anyway.
func (s *search) onGPUs(gpus int, how placement.Split) (l layout) {
	if gpus < s.gpus {
		l.denseGPUs = gpus
	}
	if gpus > 1 && string(how) != s.inputs.Engine.Split {
		l.split = how
	}
	return l
}

// fewerGPUs returns the split of layers over the fewest GPUs that hold the model, unless that takes them all.
func (s *search) fewerGPUs() []split {
	for gpus := 1; gpus < s.gpus; gpus++ {
		if l := s.onGPUs(gpus, placement.ByLayer); s.leavesMargin(l) {
			return []split{{"fewer GPUs", l}}
		}
	}
	return nil
}

// blocksOnGPUs returns how many of the blocks below one each GPU has, under a split of layers.
func blocksOnGPUs(plan *placement.Plan, end int) []int {
	counts := make([]int, len(plan.GPUs.Tiers))
	for block := plan.HostLayers; block < end; block++ {
		counts[plan.GPUs.Of(block)]++
	}
	return counts
}

// wholeLayers returns the program's family, which maps files into memory. If that reads a drive, the same with direct reads follows.
func (s *search) wholeLayers(name string, splits []split) []*family {
	var direct, mapped, runnable []split
	for _, c := range splits {
		t := s.probe(c.layout)
		if !t.fits() {
			continue
		}
		unmapped := c
		if readsDrive(t.Plan) {
			c.read, unmapped.read = settings.Mmap, settings.Direct
			t = s.probe(c.layout)
		}
		if direct, mapped = append(direct, unmapped), append(mapped, c); t.fits() && s.canRun(t) {
			runnable = append(runnable, c)
		}
	}
	// Only a family's best is kept, and one that the program cannot run would hide those that it can.
	if len(runnable) > 0 {
		mapped = runnable
	}
	familyOf := func(name string, splits []split) *family {
		a := axis{name: layersAxis, ofPlacement: true}
		for _, c := range splits {
			a.choices = append(a.choices, choice{c.name, func(l *layout) { *l = c.layout }})
		}
		return &family{name: name, axes: []axis{a}}
	}
	switch {
	case len(mapped) == 0:
		// Its refusal will tell the user why the model does not fit.
		return []*family{familyOf(name, splits[:1])}
	case mapped[0].read == settings.Mmap:
		return []*family{familyOf(name, mapped), familyOf(name+", direct reads", direct)}
	}
	return []*family{familyOf(name, mapped)}
}

func readsDrive(plan *placement.Plan) bool {
	return slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool { return plan.Machine.Tiers[store.Home[0]].Kind == tiers.SSD })
}

func isCPU(plan *placement.Plan, processor int) bool {
	return processor == plan.Host || plan.Machine.Tiers[plan.Machine.MemoryOf(processor)].Kind == tiers.DRAM
}
