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

	"go.yaml.in/yaml/v3"

	"tiersim/internal/config"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/traces/synth"
)

// defaultContext is that of a question with no trace and no context.
const defaultContext = 4096

// A question is all that the searches of one answer share.
type question struct {
	// given is what every run is told, as the user wrote it. loaded says the same with nothing left to read from a large file.
	given, loaded []Setting
	keys          *settings.Settings
	registry      settings.Registry
	model         *model.Model
	machine       *tiers.Machine
	engine        *engine.Engine
	generator     synth.Settings
	// recording is nil for a synthetic trace.
	recording *recording
	// context is the longest that there must be room for.
	context int
	notes   []string

	workers chan struct{}
	// runs holds the outcome of each distinct run, and sightings the curve of each locality.
	runs, sightings sync.Map
}

// askable lists the keys that describe a question. The others are part of an answer, or change what is measured.
var askable = []string{
	"model", "quant", "machine", "engine", "trace", "context", "columns", "axes", "sequence_tokens", "generator", "seed", "jobs",
	"kv.key_type", "kv.value_type", "page_tokens", "tile_bytes", "read_ahead", "request_bytes", "overlap",
}

func ask(ctx context.Context, given []Setting, registry *settings.Registry, log io.Writer) (*question, error) {
	for _, setting := range given {
		if !isUnder(setting, askable...) {
			return nil, fmt.Errorf("plan cannot be given %q, which is for \"tiersim run\": %w", setting.Key, suggest.Unknown("key", setting.Key, askable))
		}
	}
	q := &question{registry: *registry, given: without(given, "context", "jobs")}
	if err := q.load(given); err != nil {
		return nil, err
	}
	q.workers = make(chan struct{}, cmp.Or(q.keys.Jobs, runtime.GOMAXPROCS(0)))
	q.loaded, q.context = q.given, q.keys.Context
	if !settings.IsPreset("model", q.keys.Model.Text) {
		sizes, err := oneLine(q.model.Spec())
		if err != nil {
			return nil, err
		}
		q.loaded = append(without(q.loaded, "model", "quant"), Setting{"model", sizes})
	}
	if q.keys.Trace != nil {
		return q, q.openRecording(ctx, log)
	}
	q.context = cmp.Or(q.context, defaultContext)
	return q, nil
}

// load reads what the settings name, so that a fault in them is not taken for a placement that does not fit.
func (q *question) load(given []Setting) error {
	s, err := scenarioOf(given)
	if err != nil {
		return err
	}
	var library settings.Library
	return s.Points(&library, &q.registry, func(point *scenario.Point) (err error) {
		if q.keys, err = settings.Decode(point.Keys); err != nil {
			return err
		}
		if q.keys.Model == nil || q.keys.Machine == nil {
			return errors.New("plan needs --model and --machine: \"tiersim list\" has the presets, and \"tiersim probe\" describes this machine")
		}
		if q.model, err = library.Model(q.keys.Model, q.keys.Quant); err != nil {
			return err
		}
		if q.machine, err = library.Machine(q.keys.Machine); err != nil {
			return err
		}
		if q.engine, err = library.Engine(q.keys.Engine, q.keys.Machine); err != nil {
			return err
		}
		q.generator, _, err = library.Generator(q.keys.Generator)
		return err
	})
}

func scenarioOf(all []Setting) (*scenario.Scenario, error) {
	s := &scenario.Scenario{}
	for _, setting := range all {
		if err := s.Set(setting.source(), setting.Key, setting.Value); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// isUnder reports whether a setting is of one of some keys, or of a key inside one.
func isUnder(setting Setting, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(config.Key(setting.Key)+".", key+".") })
}

func without(all []Setting, keys ...string) []Setting {
	return slices.DeleteFunc(slices.Clone(all), func(setting Setting) bool { return isUnder(setting, keys...) })
}

// oneLine writes a value as a flag would give it.
func oneLine(value any) (string, error) {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return "", err
	}
	node.Style = yaml.FlowStyle
	text, err := yaml.Marshal(&node)
	return strings.TrimSpace(string(text)), err
}

// describe words the model, the machine and the workload.
func (q *question) describe() (ofModel, ofMachine, ofWorkload string) {
	ofModel = fmt.Sprintf("%s: %s, %d layers", strings.TrimSpace(q.model.Name+" "+q.model.Quant), q.model.Bytes().Rounded(), len(q.model.Layers))
	if ofMachine = q.machine.Name + " with the engine " + q.engine.Name; q.engine.IsIdeal() {
		ofMachine = q.machine.Name + " with an ideal engine, so each speed is an upper bound; --engine names a real one"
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

// withSmallerQuant adds to an error the widest quant in which the model would fit, if there is one.
func (q *question) withSmallerQuant(ctx context.Context, misfit error) error {
	for _, quant := range model.Quants() {
		given := append(slices.Clone(q.given), Setting{"quant", quant})
		other := &question{registry: q.registry, recording: q.recording, context: q.context, workers: q.workers}
		if err := other.load(given); err != nil || other.model.Bytes() >= q.model.Bytes() {
			continue
		}
		other.loaded = append(without(q.loaded, "model", "quant"), slices.DeleteFunc(given, func(s Setting) bool { return !isUnder(s, "model", "quant") })...)
		if s := other.newSearch(ctx, nil); s.lay() == nil && s.misfit == nil {
			return fmt.Errorf("%w; it fits with --quant %s", misfit, quant)
		}
	}
	return misfit
}
