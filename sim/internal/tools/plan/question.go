package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tiersim/internal/config"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
)

// defaultContext is that of a question with no trace and no context.
const defaultContext = 4096

// A question is all that the searches of one answer share.
type question struct {
	// given starts every command that is advised, as the user wrote it.
	given []Setting
	// inputs are what every run starts from, and model is theirs.
	inputs   study.Inputs
	model    *model.Model
	registry *settings.Registry
	program  *program
	// gpus is the number that can share the model.
	gpus int
	// onlyRunnable leaves out the ideas and the upgrades.
	onlyRunnable bool
	// thorough and progress are as in Config.
	thorough bool
	progress func()
	// policies and prefetchers are those of the registry that need no parameter.
	policies    []*policy
	prefetchers []*prefetcher
	// recording is nil for a synthetic trace.
	recording *recording
	// context is the longest whose KV must fit.
	context int
	notes   []string

	series  *study.Series
	workers chan struct{}
	// outcomes holds that of each distinct run, and distinctExperts the result of countDistinctExperts for each locality.
	outcomes, distinctExperts *sync.Map
	// fault is the first error in preparing a run. It is kept here so that a probe need only tell whether a layout fits.
	fault *atomic.Pointer[error]
}

// askable lists the keys that describe a question. The others are part of an answer, or change what is measured.
var askable = []string{
	"model", "quant", "machine", "engine", "trace", "context", "columns", "axes", "sequence_tokens", "generator", "seed", "jobs",
	"kv.key_type", "kv.value_type", "page_tokens", "tile_bytes", "read_ahead", "request_bytes", "overlap", "run_memory",
	"prefill.chunk", "threads", "flash_attention",
}

func ask(ctx context.Context, given []Setting, how Config) (*question, error) {
	for _, setting := range given {
		if !IsUnder(setting, askable...) {
			return nil, fmt.Errorf("plan cannot be given %q, which is for \"tiersim run\": %w", setting.Key, suggest.Unknown("key", setting.Key, askable))
		}
	}
	for _, needed := range []string{"model", "machine"} {
		if !slices.ContainsFunc(given, func(s Setting) bool { return config.Key(s.Key) == needed }) {
			return nil, errors.New("plan needs --model and --machine: \"tiersim list\" has the presets, and \"tiersim probe\" describes this machine")
		}
	}
	registry := how.Registry
	in, err := Load(ctx, given, registry, how.Log)
	if err != nil {
		return nil, err
	}
	if len(in.Model.Operators) > 0 {
		return nil, fmt.Errorf("plan chooses an engine's flags for a language model, and %s is a list of operators: use \"tiersim run\"", in.Model.Name)
	}
	q := &question{
		given: without(given, "context", "jobs"), inputs: in, model: in.Model, context: in.Context, registry: registry,
		program: programOf(in.Engine), gpus: min(len(placement.GPUTiers(in.Machine)), settings.MostGPUs),
		policies: atDefaults(registry.Policies), prefetchers: atDefaults(registry.AllPrefetchers()),
		thorough: how.Thorough, progress: how.Progress, series: study.NewSeries(registry, in.TraceMemory),
		workers: make(chan struct{}, cmp.Or(in.Jobs, runtime.GOMAXPROCS(0))), outcomes: &sync.Map{}, distinctExperts: &sync.Map{}, fault: &atomic.Pointer[error]{},
	}
	if in.Trace != nil {
		return q, q.holdRecording(in.Trace)
	}
	q.context = cmp.Or(q.context, defaultContext)
	return q, nil
}

// Load returns the inputs of the run that some settings describe.
func Load(ctx context.Context, given []Setting, registry *settings.Registry, log io.Writer) (study.Inputs, error) {
	var keys scenario.Scenario
	for _, setting := range given {
		if err := keys.Set(setting.source(), setting.Key, setting.Value); err != nil {
			return study.Inputs{}, err
		}
	}
	return study.Load(ctx, &keys, registry, log)
}

// IsUnder reports whether a setting is of one of some keys, or of a key inside one.
func IsUnder(setting Setting, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(config.Key(setting.Key)+".", key+".") })
}

func without(all []Setting, keys ...string) []Setting {
	return slices.DeleteFunc(slices.Clone(all), func(setting Setting) bool { return IsUnder(setting, keys...) })
}

// describe words the model, the machine and the workload.
func (q *question) describe() (ofModel, ofMachine, ofWorkload string) {
	ofModel = fmt.Sprintf("%s: %s, %d layers", strings.TrimSpace(q.model.Name+" "+q.model.Quant), q.model.Bytes().Rounded(), len(q.model.Layers))
	if ofMachine = q.inputs.Machine.Name + " with the engine " + q.inputs.Engine.Name; q.inputs.Engine.IsIdeal() {
		ofMachine = q.inputs.Machine.Name + " with an ideal engine, so each speed is an upper bound; --engine names a real one"
	}
	ofWorkload = fmt.Sprintf("one sequence, at a context of %d tokens", q.context)
	switch {
	case q.recording != nil:
		ofWorkload = fmt.Sprintf("%s, at a context of up to %d tokens", q.recording.whole.Name, q.context)
	case q.model.Experts > 0:
		ofWorkload += "; synthetic routing"
	}
	return ofModel, ofMachine, ofWorkload
}
