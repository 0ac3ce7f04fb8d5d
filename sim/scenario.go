package sim

import "tiersim/sim/internal/study/scenario"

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
