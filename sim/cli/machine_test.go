package cli

import (
	"testing"

	"tiersim/internal/config"
	"tiersim/internal/parts"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

func TestEveryMachinePresetLoadsWithItsEngine(t *testing.T) {
	var library settings.Library
	for _, name := range tiers.Presets() {
		node := config.NewScalar(name, config.Place{})
		if _, err := library.Machine(node); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		engine, err := library.Engine(nil, node)
		if bound := name == "rtx3070-desktop" || name == "h100x8-node"; err != nil || engine.IsIdeal() != bound {
			t.Errorf("%s: %+v, %v", name, engine, err)
		}
	}
}

// Names are matched loosely, so one could hide another.
func TestEveryGPUIsFoundByItsOwnName(t *testing.T) {
	for _, gpu := range parts.GPUs {
		build := parts.Build{GPU: gpu.Name, RAM: 8 * units.GiB}
		if !build.Unified() {
			build.RAMType = "ddr4-3200"
		}
		if sheet, err := build.Sheet(); err != nil || sheet.Name != gpu.Name {
			t.Errorf("%s: %+v, %v", gpu.Name, sheet, err)
		}
	}
}
