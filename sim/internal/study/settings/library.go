package settings

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/hub"
	"tiersim/sim/internal/study/memo"
	"tiersim/sim/internal/study/systems"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/traces/synth"
	"tiersim/traces/traffic"
)

// A Library loads the presets and files that settings name, each once. The zero value is ready.
// Each of its methods takes a name, a path, or a mapping written in place.
type Library struct {
	// Context, if set, can interrupt a download.
	Context context.Context

	presets  memo.Map[string, *config.Node]
	files    memo.Map[string, *config.Node]
	models   memo.Map[modelKey, *model.Model]
	changed  memo.Map[changeKey, *model.Model]
	machines memo.Map[*config.Node, *tiers.Machine]
}

type modelKey struct {
	node  *config.Node
	quant string
	form  model.Form
}

// Forget drops the machines, and the models that are inline or changed, since a sweep may have one for each run. Files stay as they were read.
func (l *Library) Forget() {
	clear(l.machines)
	clear(l.changed)
	maps.DeleteFunc(l.models, func(key modelKey, _ *model.Model) bool {
		return key.node.Kind == config.Mapping || key.form != model.Form{}
	})
}

// Path returns the file that a value names, which is relative to where the value was written.
func Path(node *config.Node) string {
	path := node.Text
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if node.Place.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(node.Place.Dir, path)
}

// open returns the keys of a preset or a file.
func (l *Library) open(node *config.Node, what string, presets func() []string, preset func(string) ([]byte, bool)) (*config.Node, error) {
	switch node.Kind {
	case config.Mapping:
		return node, nil
	case config.List:
		return nil, node.Errorf("expected one %s; to try several, list them under \"sweep:\"", what)
	}
	// Every run asks again, and a machine's preset is slow to build.
	source := what + " " + strings.ToLower(node.Text)
	if known := l.presets[source]; known != nil {
		return known, nil
	}
	if text, found := preset(node.Text); found {
		return l.presets.Get(source, func() (*config.Node, error) { return config.Parse(text, config.Place{Source: source}) })
	}
	path := Path(node)
	return l.files.Get(path, func() (*config.Node, error) {
		keys, err := config.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) && filepath.Ext(path) != ".yaml" && presets != nil {
			return nil, node.Errorf("no file has that name; %w", suggest.Unknown(what, node.Text, presets()))
		}
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return nil, node.Errorf("cannot read the %s: %w", what, err)
		}
		if err == nil && keys.Get("name") == nil && presets != nil {
			keys = keys.With("name", config.NewScalar(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), keys.Place))
		}
		return keys, err
	})
}

// FileKeys returns the keys in a file that is no preset.
func (l *Library) FileKeys(node *config.Node) (*config.Node, error) {
	return l.open(node, "file", nil, noPreset)
}

func noPreset(string) ([]byte, bool) { return nil, false }

// MachineKeys returns the keys of a machine.
func (l *Library) MachineKeys(node *config.Node) (*config.Node, error) {
	return l.open(node, "machine", tiers.Presets, tiers.PresetYAML)
}

// SystemKeys returns the keys of a system.
func (l *Library) SystemKeys(node *config.Node) (*config.Node, error) {
	return l.open(node, "system", systems.Presets, systems.PresetYAML)
}

// WorkloadKeys returns the keys of a made-up request trace.
func (l *Library) WorkloadKeys(node *config.Node) (*config.Node, error) {
	return l.open(node, "workload", traffic.Presets, traffic.PresetYAML)
}

// ServingEngine is the key under which a machine may name another engine for request traces.
const ServingEngine = "serving_engine"

// Machine returns a valid machine.
func (l *Library) Machine(node *config.Node) (*tiers.Machine, error) {
	keys, err := l.MachineKeys(node)
	if err != nil {
		return nil, err
	}
	return l.machines.Get(keys, func() (*tiers.Machine, error) {
		machine := &tiers.Machine{Name: "custom"}
		if err := keys.Without("engine").Without(ServingEngine).Decode(machine); err != nil {
			return nil, err
		}
		return machine, keys.Locate(machine.Validate())
	})
}

// EngineKeys returns the keys of an engine; or if that is nil, of the one that
// the machine names; or else of the ideal one.
func (l *Library) EngineKeys(named, machine *config.Node) (*config.Node, error) {
	if named == nil && machine != nil {
		keys, err := l.MachineKeys(machine)
		if err != nil {
			return nil, err
		}
		named = keys.Get("engine")
	}
	if named == nil {
		named = config.NewScalar(engine.Ideal, config.Place{})
	}
	return l.open(named, "engine", engine.Presets, engine.PresetYAML)
}

// Engine returns the engine that EngineKeys describes.
func (l *Library) Engine(named, machine *config.Node) (*engine.Engine, error) {
	keys, err := l.EngineKeys(named, machine)
	if err != nil {
		return nil, err
	}
	return engine.Decode(keys)
}

// The prefixes of traces that are no file of the user's.
const (
	DataPrefix    = "data:"
	BuiltinPrefix = "builtin:"
)

// IsPreset reports whether a value of a key stands for something else than a file.
func IsPreset(key, value string) bool {
	var presets []string
	switch key {
	case "model":
		if hub.Names(value) {
			return true
		}
		presets = model.Presets()
	case "machine":
		presets = tiers.Presets()
	case "engine", ServingEngine:
		presets = engine.Presets()
	case "system":
		presets = systems.Presets()
	case "workload":
		presets = traffic.Presets()
	case "profile":
		_, isPortion, _ := ProfilePortion(value)
		return isPortion || IsPreset("trace", value)
	case "trace":
		return value == "-" || strings.HasPrefix(value, DataPrefix) || strings.HasPrefix(value, BuiltinPrefix)
	}
	return slices.ContainsFunc(presets, func(preset string) bool { return strings.EqualFold(preset, value) })
}

// Model returns a model in a quantisation, which may be empty.
func (l *Library) Model(node *config.Node, quant string) (*model.Model, error) {
	return l.modelInForm(node, quant, model.Form{})
}

func (l *Library) modelInForm(node *config.Node, quant string, form model.Form) (*model.Model, error) {
	return l.models.Get(modelKey{node, quant, form}, func() (*model.Model, error) {
		switch node.Kind {
		case config.List:
			return nil, node.Errorf("expected one model; to try several, list them under \"sweep:\"")
		case config.Mapping:
			return inlineModel(node, quant, form)
		}
		name := node.Text
		if !IsPreset("model", name) {
			name = Path(node)
		}
		loaded, err := hub.LoadInForm(cmp.Or(l.Context, context.Background()), name, quant, form)
		return loaded, node.Locate(err)
	})
}

func inlineModel(node *config.Node, quant string, form model.Form) (*model.Model, error) {
	for _, key := range []string{"model_type", "architectures", "text_config", "num_hidden_layers", "hidden_size"} {
		if value := node.Get(key); value != nil {
			return nil, value.Errorf("%s is a key of a config.json, which is read only as a file: give that file's path as the model, "+
				"or write the sizes that \"tiersim show config.json\" prints", key)
		}
	}
	spec := model.Spec{Name: "custom"}
	if err := node.Decode(&spec); err != nil {
		return nil, err
	}
	if quant != "" && !strings.EqualFold(quant, spec.Quant) {
		return nil, node.Errorf("the model is given by its sizes, so quant %q cannot change it: remove the quant", quant)
	}
	loaded, err := spec.Model()
	if err != nil {
		return nil, node.Locate(err)
	}
	return loaded.InForm(form)
}

// GeneratorKeys returns the keys of a synthetic trace's generator. A nil node has none.
func (l *Library) GeneratorKeys(node *config.Node) (*config.Node, error) {
	if node == nil {
		return config.NewMapping(config.Place{Source: "the default generator"}), nil
	}
	return l.open(node, "generator", nil, noPreset)
}

// Generator returns some settings of a synthetic trace as a node's keys change them, and the keys for placing their errors.
func (l *Library) Generator(node *config.Node, generator synth.Settings) (synth.Settings, *config.Node, error) {
	keys, err := l.GeneratorKeys(node)
	if err == nil {
		err = keys.Decode(&generator)
	}
	return generator, keys, err
}
