package calibrate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/measured"
	"tiersim/traces"
)

// A trial is a row and the run that predicts it.
//
// Simulating is too slow for an optimiser's thousands of calls. But the work of a
// run does not depend on the engine, so one simulation counts it, and estimate prices it.
type trial struct {
	*measured.Row
	registry *settings.Registry
	// long is true once the run is known to wait for misses.
	long bool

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
	return e.Costs(t.spec.Plan.Machine, t.spec.Plan.Host, t.spec.Binding.Model).Seconds(&t.work) / t.tokens
}

// simulate returns the seconds for each token, and makes estimate exact for this engine.
func (t *trial) simulate(ctx context.Context, e *engine.Engine) (float64, error) {
	r, err := t.run(ctx, e)
	if err == nil && r.outcome.Times.Stall > 0 && !t.long && t.Keys["trace"] == "" {
		t.long = true
		r, err = t.run(ctx, e)
	}
	if err != nil {
		return 0, err
	}
	if r.outcome.DecodeTokens == 0 || r.outcome.Times.Total() == 0 {
		return 0, fmt.Errorf("%s: its run decodes nothing, or takes no time: check its trace and its machine", t.Place)
	}
	t.spec, t.regime, t.work, t.tokens = r.spec, r.outcome.Regime, r.work, float64(r.outcome.DecodeTokens)
	seconds := r.outcome.Times.Total().Seconds() / t.tokens
	t.rest = seconds - t.priced(e)
	return seconds, nil
}

// keys returns the scenario. A synthetic trace is centred on the middle of the tokens that were measured.
func (t *trial) keys() map[string]string {
	keys, context := maps.Clone(t.Keys), t.Context
	if keys["trace"] == "" {
		tokens := fewTokens
		if t.long {
			tokens = manyTokens
		} else if t.Tokens > 0 {
			tokens = min(tokens, t.Tokens)
		}
		keys["tokens"] = strconv.Itoa(tokens)
		context += max(0, t.Tokens-tokens) / 2
	}
	keys["context"], keys["batch"] = strconv.Itoa(context), strconv.Itoa(t.Batch)
	if t.NCPUMoE > 0 {
		keys["n_cpu_moe"] = strconv.Itoa(t.NCPUMoE)
	}
	return keys
}

func (t *trial) run(ctx context.Context, e *engine.Engine) (*recorder, error) {
	var s scenario.Scenario
	keys := t.keys()
	// Placement needs only this of the engine.
	keys["engine"] = fmt.Sprintf("{whole_layers: %t}", e.WholeLayers)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := s.Set(key, key, keys[key]); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Place, err)
		}
	}
	prepared, err := study.Prepare(ctx, &s, t.registry, io.Discard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Place, err)
	}
	if len(prepared.Runs) != 1 {
		return nil, fmt.Errorf("%s: it stands for %d runs: give each key one value", t.Place, len(prepared.Runs))
	}
	r, counting := &recorder{spec: prepared.Runs[0].Spec}, *e
	counting.Tally, r.spec.Engine = &r.pass, &counting
	if err := prepared.Execute(ctx, func(*study.Run) study.Recorder { return r }); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Place, err)
	}
	return r, nil
}

// A recorder adds up the work of the decode passes that are scored.
type recorder struct {
	spec       *study.Spec
	pass, work engine.Work
	outcome    *study.Outcome
}

func (r *recorder) Observers() replay.Observers {
	return replay.Observers{Pass: func(record replay.PassRecord) error {
		if record.Phase == traces.Decode {
			r.work.Add(&r.pass)
		}
		return nil
	}}
}

func (r *recorder) Finish(outcome *study.Outcome) error {
	r.outcome = outcome
	return nil
}

func (r *recorder) Close() {}
