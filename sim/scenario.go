package sim

import (
	"cmp"

	"tiersim/internal/config"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers"
)

// A Scenario describes a set of runs, by the keys of a scenario file.
//
// The zero value is the built-in scenario. Like the command, it leaves that
// behind once it is given a trace or a model.
type Scenario struct {
	keys scenario.Scenario
}

// Load reads a scenario file.
func Load(path string) (*Scenario, error) {
	keys, err := scenario.Load(path)
	if err != nil {
		return nil, err
	}
	return &Scenario{*keys}, nil
}

// Set gives a key one value, or several to sweep, as the flag --set does. A key
// inside another has a dotted path, such as "machine.tiers.ssd.bandwidth".
// A value is spelt as in a file. Run reports a key or a value that is wrong.
func (s *Scenario) Set(key string, values ...string) error {
	return s.keys.Set("--set "+key, key, values...)
}

// SetMachine gives the key "machine" one value, or several to sweep. They are copied, and checked as
// a file would be. Keys inside "machine" still apply on top. The engine is ideal unless its key is set.
func (s *Scenario) SetMachine(machines ...tiers.Machine) error {
	var values []*config.Node
	for _, machine := range machines {
		keys := config.FromValue(machine, config.Place{Source: "machine " + cmp.Or(machine.Name, "custom")})
		if _, err := new(settings.Library).Machine(keys); err != nil {
			return err
		}
		values = append(values, keys)
	}
	return s.keys.SetValues("SetMachine", "machine", values)
}

// SetModel is SetMachine for the key "model". The keys inside that are those of [model.Spec].
// A model's sizes are those of one quantisation, so the key "quant" cannot change them.
func (s *Scenario) SetModel(models ...model.Model) error {
	var values []*config.Node
	for _, m := range models {
		keys := config.FromValue(m.Spec(), config.Place{Source: "model " + cmp.Or(m.Name, "custom")})
		if _, err := new(settings.Library).Model(keys, ""); err != nil {
			return err
		}
		values = append(values, keys)
	}
	return s.keys.SetValues("SetModel", "model", values)
}
