package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"tiersim/internal/config"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/datasets"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/traces/synth"
	"tiersim/traces/traffic"
)

// Inputs are all that one run is made from: its settings, and the values that their names stand for.
// A tool varies a run by copying its inputs and changing fields. The copies share what the pointers
// refer to, so that is replaced and never changed in place.
type Inputs struct {
	settings.Settings
	// Model is nil to make one from the trace, and Machine is nil in a run with no clock that needs none.
	Model   *model.Model
	Machine *tiers.Machine
	Engine  *engine.Engine
	// Trace is nil for a synthetic one, which Generator describes: the settings that suit Model, under the scenario's keys.
	Trace     *workload.Trace
	Generator synth.Settings
	// LimitsBatch is false if a request trace may put as many requests in a batch as fit, whatever Batch is.
	LimitsBatch bool

	// generatorKeys gives the generator's errors their place.
	generatorKeys *config.Node
	// ambiguous explains a number that may have been misread, if there is one.
	ambiguous string
	// modelAssumed is true if no key named the model, and it is that of a public trace.
	modelAssumed bool
}

// Load returns the inputs of a scenario that has one run. Downloads are reported to log.
func Load(ctx context.Context, s *scenario.Scenario, registry *settings.Registry, log io.Writer) (in Inputs, err error) {
	if err := registry.Check(); err != nil {
		return in, err
	}
	r := newResolver(registry, log)
	r.library.Context = ctx
	err = s.Points(&r.library, registry, func(point *scenario.Point) (err error) {
		if in.Engine != nil {
			return fmt.Errorf("%s has several runs, where one is needed: remove its sweep and its variants", cmp.Or(s.File, "the scenario"))
		}
		in, err = r.load(ctx, point.Keys)
		return err
	})
	return in, err
}

// load checks the keys of a run, and reads the presets and files that they name.
func (r *resolver) load(ctx context.Context, keys *config.Node) (in Inputs, err error) {
	given, err := settings.Decode(keys, r.registry)
	if err != nil {
		return in, err
	}
	assumed := r.assumeModel(given)
	in = Inputs{Settings: *given, LimitsBatch: keys.Get("batch") != nil, modelAssumed: assumed}
	if given.Machine != nil {
		if in.Machine, err = r.library.Machine(given.Machine); err != nil {
			return in, err
		}
	} else if !given.HitsOnly {
		return in, fmt.Errorf("timing needs --machine: a file, or one of %s; or add --hits-only", strings.Join(tiers.Presets(), ", "))
	}
	if given.Model != nil {
		if in.Model, err = r.library.ModelOf(given, given.Quant); err != nil {
			return in, err
		}
	} else if given.Ops != nil || given.AsOperators || given.Prune != (model.Prune{}) {
		return in, errors.New("ops, operators and prune need --model: give one, or remove them")
	} else if given.Quant != "" {
		return in, errors.New("--quant needs --model: give one, or remove it")
	}
	if given.Trace != nil || given.Workload != nil {
		if in.Trace, err = r.loadTrace(ctx, given, in.Model); err != nil {
			return in, err
		}
	} else if given.Limit > 0 {
		in.Tokens = min(in.Tokens, max(1, given.Limit/given.Batch))
	}
	in.ambiguous = r.ambiguousNumber(keys, given)
	if given.Order == settings.FileOrder && (in.Trace == nil || in.Trace.Requests != nil) {
		return in, errors.New("order is for a --trace that logs what tokens read, and would be ignored here: remove it")
	}
	if err := r.loadEngine(&in); err != nil {
		return in, err
	}
	suited, _ := workload.RoutingOf(in.Model)
	in.Generator, in.generatorKeys, err = r.library.Generator(given.Generator, suited)
	return in, err
}

// assumeModel gives the model of a public trace to a run that names none, but needs sizes. It reports whether it did.
func (r *resolver) assumeModel(given *settings.Settings) bool {
	if given.Model != nil || given.Trace == nil || !strings.HasPrefix(given.Trace.Text, settings.DataPrefix) || given.Machine == nil && given.Quant == "" {
		return false
	}
	// An unknown name is reported when the trace is opened.
	if dataset, _ := datasets.Find(given.Trace.Text); dataset.Model != "" {
		// The library loads a model once for each node.
		given.Model, _ = r.assumed.Get(dataset.Model, func() (*config.Node, error) { return config.NewScalar(dataset.Model, given.Trace.Place), nil })
	}
	return given.Model != nil
}

func (r *resolver) loadTrace(ctx context.Context, given *settings.Settings, m *model.Model) (*workload.Trace, error) {
	usual := settings.Defaults()
	trace, err := r.openTrace(ctx, given, m)
	if given.Generator != nil && err == nil && trace.Requests == nil || given.Tokens != usual.Tokens || given.Prompt != usual.Prompt {
		return nil, errors.New("tokens, prompt and generator shape a synthetic trace, and would be ignored with --trace or --workload: remove them; --limit shortens a real one")
	}
	if err != nil || given.Limit == 0 || trace.Requests != nil {
		return trace, err
	}
	return r.traces.Limited(trace, given.Limit)
}

// openTrace returns the recorded trace or the workload that the settings name.
func (r *resolver) openTrace(ctx context.Context, given *settings.Settings, m *model.Model) (*workload.Trace, error) {
	if given.Workload == nil {
		return r.traces.Recorded(ctx, given.Trace, given, m)
	}
	if given.Requests.BlockTokens != 0 || given.Requests.TimeUnit != 0 {
		return nil, errors.New("requests.block_tokens and requests.time_unit say how a file is read: with --workload, set workload.block_tokens or workload.rate")
	}
	keys, err := r.library.WorkloadKeys(given.Workload)
	if err != nil {
		return nil, err
	}
	described, err := traffic.Decode(keys)
	if err != nil {
		return nil, err
	}
	return r.traces.Generated(ctx, described, given.Seed)
}
