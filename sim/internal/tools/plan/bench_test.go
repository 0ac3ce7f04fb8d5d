package plan_test

import (
	"io"
	"testing"

	"tiersim/sim"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/plan"
)

func BenchmarkPlan(b *testing.B) {
	for _, question := range [][2]string{
		{"qwen3-235b-a22b", "rtx3070-desktop"}, {"deepseek-v3", "rtx4090-desktop"}, {"qwen3-30b-a3b", "rtx4060-desktop"}, {"llama-3.1-70b", "rtx4090-desktop"},
	} {
		b.Run(question[0], func(b *testing.B) {
			given := []plan.Setting{{Key: "model", Value: question[0]}, {Key: "quant", Value: "q4_k_m"}, {Key: "machine", Value: question[1]}}
			for b.Loop() {
				if _, err := plan.Plan(b.Context(), given, plan.Config{Registry: (*settings.Registry)(sim.NewRegistry()), Log: io.Discard}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
