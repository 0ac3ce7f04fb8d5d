package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"tiersim/internal/config"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/measured"
)

// A trial is a row and the run that predicts it.
//
// Simulating is too slow for an optimiser's thousands of calls. But the work of a
// run does not depend on the engine, so one simulation counts it, and estimate prices it.
type trial struct {
	*measured.Row
	registry *settings.Registry
	inputs   study.Inputs

	// The rest is from the latest simulation.
	spec   *study.Spec
	regime engine.Regime
	work   engine.Work
	tokens float64
	// rest is the part of a token's time that the prices miss: stalls, overlap and FLOP limits.
	rest float64
}

// A few tokens give the speed, unless a pool has to warm up.
const fewTokens, manyTokens = 32, 500

// estimate returns the seconds for each token.
func (t *trial) estimate(e *engine.Engine) float64 {
	priced := t.priced(e)
	// Overlap makes rest negative, but two processors cannot hide all of each other's work.
	return max(priced+t.rest, priced/10)
}

func (t *trial) priced(e *engine.Engine) float64 {
	return e.Costs(t.spec.Plan.Machine, t.spec.Plan.Host).PriceAll(&t.work).Total() / t.tokens
}

// inputsOf loads the model, the machine and any trace that a row names.
func inputsOf(ctx context.Context, row *measured.Row, registry *settings.Registry) (study.Inputs, error) {
	var keys scenario.Scenario
	// The fit supplies the engine, so one that the machine names need not exist.
	err := keys.Set("engine", "engine", engine.Ideal)
	for _, key := range slices.Sorted(maps.Keys(row.Keys)) {
		err = cmp.Or(err, keys.Set(key, key, row.Keys[key]))
	}
	if row.Hardware != nil {
		err = cmp.Or(err, keys.SetValues("machine", "machine", []*config.Node{config.FromValue(row.Hardware, config.Place{Source: "machine"})}))
	}
	if err != nil {
		return study.Inputs{}, err
	}
	return study.Load(ctx, &keys, registry, io.Discard)
}

func newTrial(ctx context.Context, row *measured.Row, registry *settings.Registry) (*trial, error) {
	inputs, err := inputsOf(ctx, row, registry)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", row.Place, err)
	}
	t := &trial{Row: row, registry: registry, inputs: inputs}
	t.inputs.Context, t.inputs.NCPUMoE = row.Context, row.NCPUMoE
	t.inputs.Batch, t.inputs.LimitsBatch = row.Batch, true
	if inputs.Trace == nil {
		t.setTokens(min(fewTokens, cmp.Or(row.Tokens, fewTokens)))
	}
	return t, nil
}

// setTokens gives the synthetic trace a length, and centres it on the middle of the tokens that were measured.
func (t *trial) setTokens(tokens int) {
	t.inputs.Tokens, t.inputs.Context = tokens, t.Context+max(0, t.Tokens-tokens)/2
}

// simulate returns the seconds for each token, and makes estimate exact for this engine.
func (t *trial) simulate(ctx context.Context, e *engine.Engine) (float64, error) {
	outcome, err := t.run(ctx, e)
	if err == nil && outcome.Times.Stall > 0 && t.inputs.Trace == nil && t.inputs.Tokens < manyTokens {
		t.setTokens(manyTokens)
		outcome, err = t.run(ctx, e)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", t.Place, err)
	}
	if outcome.DecodeTokens == 0 || outcome.Times.Total() == 0 {
		return 0, fmt.Errorf("%s: its run decodes nothing, or takes no time: check its trace and its machine", t.Place)
	}
	t.regime, t.tokens = outcome.Regime, float64(outcome.DecodeTokens)
	seconds := outcome.Times.Total().Seconds() / t.tokens
	t.work = outcome.Work
	t.rest = seconds - t.priced(e)
	return seconds, nil
}

// run makes the row's run with an engine, and keeps its spec and the work of its scored decode passes.
func (t *trial) run(ctx context.Context, e *engine.Engine) (*study.Outcome, error) {
	inputs := t.inputs
	inputs.Engine = e
	run, err := study.NewRun(ctx, inputs, t.registry)
	if err != nil {
		return nil, err
	}
	t.spec = run.Spec
	return run.Execute(ctx, replay.Observers{})
}
