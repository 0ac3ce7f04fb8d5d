package plan

import (
	"slices"
	"sort"
	"strconv"

	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
)

// A cut gives the host its first blocks whole, and the experts of its first expertBlocks.
type cut struct{ blocks, expertBlocks int }

func (s *search) settingsOf(c cut) []Setting {
	var all []Setting
	if c.blocks > 0 {
		all = append(all, Setting{"ngl", strconv.Itoa(len(s.model.Layers) + 1 - c.blocks)})
	}
	if c.expertBlocks > c.blocks && s.model.Experts > 0 {
		all = append(all, Setting{"n_cpu_moe", strconv.Itoa(c.expertBlocks)})
	}
	return all
}

// roomy takes the limits off the tiers from one down.
func (s *search) roomy(from int) []Setting {
	var all []Setting
	for tier := from; tier < len(s.machine.Tiers); tier++ {
		all = append(all, Setting{tierKey(s.machine, tier) + ".capacity", "unlimited"})
	}
	return all
}

// least returns the smallest number below a limit whose cut leaves the first tier only what fits there whole; else the limit.
func (s *search) least(limit int, with []Setting, cutOf func(int) cut) int {
	return sort.Search(limit, func(n int) bool {
		t, err := s.probe(slices.Concat(s.roomy(1), with, s.settingsOf(cutOf(n)))...)
		return err == nil && !t.Plan.Refitted && !slices.ContainsFunc(t.Plan.Pools, func(pool *placement.Pool) bool { return pool.Tier == 0 })
	})
}

// fewestBlocks returns how many whole blocks the host must take once it has all the experts. The head is the last block.
func (s *search) fewestBlocks(with ...Setting) int {
	blocks := len(s.model.Layers)
	return s.least(blocks+1, with, func(n int) cut { return cut{n, blocks} })
}

// cuts returns the ways to share whole layers with a host that has a memory of its own. Between the ways that fill the
// first tier, and from there to the ways that leave it empty, time changes almost linearly, so these are the corners.
func (s *search) cuts(with ...Setting) []choice {
	blocks, hosted := len(s.model.Layers), s.fewestBlocks(with...)
	experts := s.least(blocks, with, func(n int) cut { return cut{hosted, n} })
	// A run that must warm a pool may outgrow a short context, and needs room for that.
	longest := s.spanOf(window{warmup: mostWarmup * s.unit(), final: true}, true)
	if t, err := s.probe(slices.Concat(with, s.settingsOf(cut{hosted, experts}))...); err == nil && s.varies(t.Plan) && longest.context > s.probed.context {
		s.probed = longest
		return s.cuts(with...)
	}
	whole := s.least(blocks+1, with, func(n int) cut { return cut{n, 0} })
	return []choice{
		{"experts first", slices.Concat(with, s.settingsOf(cut{hosted, experts}))},
		{"whole blocks", slices.Concat(with, s.settingsOf(cut{whole, 0}))},
		{"all experts", slices.Concat(with, s.settingsOf(cut{hosted, blocks}))},
		{"everything", s.settingsOf(cut{blocks + 1, 0})},
	}
}

// sharedCuts returns the ways to share whole layers on unified memory, where what the host is given can be paged.
func (s *search) sharedCuts() []choice {
	blocks := len(s.model.Layers)
	choices := []choice{{"all experts", s.settingsOf(cut{0, blocks})}, {"everything", s.settingsOf(cut{blocks + 1, 0})}}
	// What the first processor keeps is never read from a drive, but takes its room from the page cache.
	for quarters := 1; quarters <= 3; quarters++ {
		room := s.doubled.capacityOf(s.machine, 0) - s.machine.Tiers[0].Reserve
		kept := int(float64(room) / float64(s.model.Bytes()) * float64(blocks) * (0.2 + float64(quarters)/4))
		if kept = min(kept, blocks); s.model.Experts > 0 {
			choices = append(choices, choice{strconv.Itoa(quarters), s.settingsOf(cut{0, blocks - kept})})
		} else {
			choices = append(choices, choice{strconv.Itoa(quarters), s.settingsOf(cut{blocks - kept, 0})})
		}
	}
	return choices
}

// mapped returns the same ways with files mapped into memory, as llama.cpp has them, where any is read from a drive.
func (s *search) mapped(choices []choice) []choice {
	var all []choice
	for _, c := range choices {
		t, err := s.probe(c.settings...)
		if err == nil && readsDrive(t.Plan) {
			c.settings = append(slices.Clone(c.settings), Setting{"read", "mmap"})
			// Left to itself, main would take the room of the page cache.
			if main := t.Plan.MainStore(); main != nil && len(main.Pools) > 0 && isCPU(t.Plan, main.Processor) {
				c.settings = append(c.settings, Setting{"cache", "0"})
			}
		}
		all = append(all, c)
	}
	return all
}

// feasible keeps the choices that can be placed, or the first if none can.
func (s *search) feasible(choices []choice) []choice {
	kept := slices.DeleteFunc(slices.Clone(choices), func(c choice) bool {
		_, err := s.probe(c.settings...)
		return err != nil
	})
	if len(kept) == 0 {
		return choices[:1]
	}
	return kept
}

func readsDrive(plan *placement.Plan) bool {
	return slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool { return plan.Machine.Tiers[store.Home[0]].Kind == tiers.SSD })
}

func isCPU(plan *placement.Plan, processor int) bool {
	return processor == plan.Host || plan.Machine.Tiers[plan.Machine.MemoryOf(processor)].Kind == tiers.DRAM
}
