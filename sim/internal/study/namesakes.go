package study

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/tails"
	"tiersim/sim/internal/study/settings"
)

// namesakes are the different machines, engines, models or systems of a study that have one name, in the order in which they came.
type namesakes struct {
	// contents has the keys of each as it was given, before any was changed by a dotted key, which has a column of its own.
	contents []string
	// files has the path of each, or "".
	files []string
}

// A sharedName is the name of what a key such as "machine" gave to some runs.
type sharedName struct{ key, name string }

// A namesake is one among its namesakes, which are nil outside a study.
type namesake struct {
	among *namesakes
	index int
}

// label returns the name itself, unless another in the study has it too. The file then follows, or else a number.
func (n namesake) label(name string) string {
	if n.among == nil || len(n.among.files) == 1 {
		return name
	}
	if file := n.among.files[n.index]; file != "" {
		return fmt.Sprintf("%s (%s)", name, tails.Of(n.among.files)[file])
	}
	return fmt.Sprintf("%s (%d)", name, n.index+1)
}

// MachineName tells the run's machine from the others of its study.
func (run *Run) MachineName() string { return run.namesakes.machine.label(run.Plan.Machine.Name) }

// EngineName tells the run's engine from the others of its study.
func (run *Run) EngineName() string { return run.namesakes.engine.label(run.Engine.Name) }

// ModelName tells the run's model from the others of its study.
func (run *Run) ModelName() string { return run.namesakes.model.label(run.Binding.Model.Name) }

// SystemName tells the run's system from the others of its study. It is empty if there is none.
func (run *Run) SystemName() string { return run.namesakes.system.label(run.System) }

// noteNames gives a run's machine, engine, model and system their places among those of the same name.
func (r *resolver) noteNames(run *Run) error {
	engine := run.Point.AsGiven("engine")
	if given := run.Point.AsGiven("machine"); given != nil {
		keys, err := r.library.MachineKeys(given)
		if err != nil {
			return err
		}
		run.namesakes.machine = r.noteName(sharedName{"machine", run.Plan.Machine.Name}, given, r.spell(keys))
		if run.Settings.Engine == nil && run.trace.Requests != nil {
			engine = keys.Get(settings.ServingEngine)
		}
		engine = cmp.Or(engine, keys.Get("engine"))
	}
	keys, err := r.library.EngineKeys(engine, nil)
	if err != nil {
		return err
	}
	run.namesakes.engine = r.noteName(sharedName{"engine", run.Engine.Name}, engine, r.spell(keys))
	if given := run.Point.AsGiven("system"); given != nil {
		if keys, err = r.library.SystemKeys(given); err != nil {
			return err
		}
		run.namesakes.system = r.noteName(sharedName{"system", run.System}, given, r.spell(keys))
	}
	if given := cmp.Or(run.Point.AsGiven("model"), run.Settings.Model); given != nil {
		// A model's sizes change with the quant, so its source stands for its content.
		source := cmp.Or(fileOf("model", given), strings.ToLower(r.spell(given)))
		run.namesakes.model = r.noteName(sharedName{"model", run.Binding.Model.Name}, given, source)
	}
	return nil
}

func (r *resolver) noteName(shared sharedName, given *config.Node, content string) namesake {
	all, _ := r.namesakes.Get(shared, func() (*namesakes, error) { return &namesakes{}, nil })
	if !slices.Contains(all.contents, content) {
		all.contents, all.files = append(all.contents, content), append(all.files, fileOf(shared.key, given))
	}
	return namesake{all, slices.Index(all.contents, content)}
}

// spell returns keys as text, which it works out once for all the runs that share them.
func (r *resolver) spell(keys *config.Node) string {
	text, _ := r.spelt.Get(keys, func() (string, error) { return keys.String(), nil })
	return text
}

// fileOf returns the absolute path that a key's value names, or "" for a default, a preset or keys written in place.
func fileOf(key string, given *config.Node) string {
	if given == nil || given.Kind != config.Scalar || settings.IsPreset(key, given.Text) {
		return ""
	}
	file, _ := filepath.Abs(settings.Path(given))
	return file
}
