package study

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// ExpectedError returns the engine's median relative error in a regime, if runs like this one were measured.
func (s *Spec) ExpectedError(regime engine.Regime) (share float64, known bool) {
	share, _ = s.Engine.Error(regime)
	return share, s.unmeasured(regime) == ""
}

// unmeasured says why no measurement vouches for the speed of a run in a regime, or is empty if some do.
func (s *Spec) unmeasured(regime engine.Regime) string {
	const lacks = "no measurement stands behind the engine %s where %s, so the error of its speed is unknown"
	if _, validated := s.Engine.Error(regime); !validated {
		return fmt.Sprintf(lacks, s.Engine.Name, "a run is "+regime)
	}
	if !s.Engine.Covers(s.Plan.Machine) {
		return fmt.Sprintf("the engine %s was measured on no memory within a factor of 2 of this machine's bandwidth, "+
			"so the error of its speed is unknown, and may be large", s.Engine.Name)
	}
	for _, c := range s.Cases() {
		if !slices.Contains(s.Engine.Calibration.Cases, c) {
			return fmt.Sprintf(lacks, s.Engine.Name, c.Meaning())
		}
	}
	return ""
}

// Cases lists what sets the run apart from others of its regime.
func (s *Spec) Cases() (cases []engine.Case) {
	const largestUsualBatch = 8
	add := func(c engine.Case, applies bool) {
		if applies {
			cases = append(cases, c)
		}
	}
	plan, actions := s.Plan, s.MissActions()
	leftToHost := func(kind traces.Kind) bool {
		return actions[kind] != settings.Fetch && slices.ContainsFunc(plan.Pools, func(pool *placement.Pool) bool { return pool.Kind == kind })
	}
	add(engine.HostLayers, plan.HostLayers > 0)
	add(engine.HostMisses, leftToHost(traces.Expert) || leftToHost(traces.Tile))
	add(engine.HostAttention, leftToHost(traces.KV) || s.IsKVApart())
	add(engine.LargeBatch, s.Batch > largestUsualBatch)
	add(engine.Speculation, s.Speculate.Tokens > 0)
	add(engine.SeveralGPUs, s.ExpertParallel.GPUs > 1)
	return cases
}

// IsKVApart reports whether some layer's KV is attended to by another processor than the layer's own.
func (s *Spec) IsKVApart() bool {
	return slices.ContainsFunc(s.Plan.Stores, func(store *placement.Store) bool {
		return store.Kind == traces.KV && len(store.Layers) > 0 && store.Processor != s.Plan.ProcessorOf(store.Layers[len(store.Layers)-1])
	})
}
