// Package scenario turns a scenario file and flags into the keys of each run.
//
// A scenario is a list of assignments, each a dotted path and a value. The
// file's come first, then its sweep's, then a variant's, and flags win over all.
package scenario

import (
	_ "embed"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/sim/internal/study/settings"
)

// A Scenario is a set of runs. The zero value has no keys.
type Scenario struct {
	// File is the path of the scenario's file, if it has one.
	File     string
	base     []Assignment
	sweep    []axis
	variants []variant
	flags    []axis
}

// An Assignment gives a value to the key at a path.
type Assignment struct {
	// Key is the canonical spelling of the path, with dots.
	Key   string
	Value *config.Node
}

var defaults = flatten("", config.FromValue(settings.Defaults(), config.Place{}))

// unlisted holds the defaults that Defaults leaves open, and those that the first release wrote into a resolved scenario.
var unlisted = map[string]string{
	"policy": settings.DefaultPolicy, "route": settings.None, "prefetch": settings.None, "miss": settings.DefaultMiss,
	"prefill.chunk": "512", "prefill.stream": "false", "read": string(settings.Direct),
}

// IsDefault reports whether the assignment gives a key its default, in the same spelling.
func (a Assignment) IsDefault() bool {
	text := a.Value.Text
	return text != "" && (unlisted[a.Key] == text ||
		slices.ContainsFunc(defaults, func(usual Assignment) bool { return usual.Key == a.Key && usual.Value.Text == text }))
}

// listKeys are the top-level keys whose value may be a list.
var listKeys = []string{"pools", "ops", "only_layers"}

// isStrayList reports whether the assignment lists values that can only be meant as a sweep.
func (a Assignment) isStrayList() bool {
	return a.Value.Kind == config.List && len(a.Value.Items) > 0 && !strings.Contains(a.Key, ".") &&
		!slices.Contains(listKeys, a.Key) && !slices.Contains(groups, a.Key) && !slices.Contains(settings.OutputKeys, a.Key)
}

type axis struct {
	key    string
	values []*config.Node
}

type variant struct {
	name      string
	overrides []Assignment
}

//go:embed default.yaml
var defaultFile []byte

// DefaultYAML returns the file of the built-in scenario.
func DefaultYAML() []byte { return defaultFile }

// Load reads a scenario file.
func Load(path string) (*Scenario, error) {
	root, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &Scenario{File: path}
	return s, s.read(root)
}

func (s *Scenario) read(root *config.Node) error {
	var sections struct {
		Sweep    *config.Node   `yaml:"sweep"`
		Variants []*config.Node `yaml:"variants"`
	}
	only := config.NewMapping(root.Place)
	for _, key := range []string{"sweep", "variants"} {
		if section := root.Get(key); section != nil {
			only, root = only.With(key, section), root.Without(key)
		}
	}
	if err := only.Decode(&sections); err != nil {
		return err
	}
	if err := checkKeys(root); err != nil {
		return err
	}
	s.base = flatten("", root)
	if sections.Sweep != nil {
		if err := s.readSweep("", sections.Sweep); err != nil {
			return err
		}
	}
	return s.SetVariants(sections.Variants)
}

// checkKeys refuses what no scenario has, and would take quadratic time to find unknown.
func checkKeys(mapping *config.Node) error {
	const mostKeys, deepest = 1000, 64
	assignments := flatten("", mapping)
	if len(assignments) > mostKeys {
		return mapping.Errorf("over %d keys: is it a scenario?", mostKeys)
	}
	for _, a := range assignments {
		if strings.Count(a.Key, ".") >= deepest {
			return a.Value.Errorf("the key %.40q... is nested more than %d deep: flatten it", a.Key, deepest)
		}
	}
	return nil
}

// groups are the keys whose mappings only gather other keys. They merge key by key, where any other mapping replaces.
var groups = []string{"prefill", "speculate", "parallel", "expert_parallel", "generator", "columns", "kv", "requests", "fleet", "slo"}

func flatten(prefix string, mapping *config.Node) []Assignment {
	var assignments []Assignment
	for i, key := range mapping.Keys {
		key, value := canonical(prefix+key), mapping.Items[i]
		if value.Kind == config.Mapping && slices.Contains(groups, key) {
			assignments = append(assignments, flatten(key+".", value)...)
		} else {
			assignments = append(assignments, Assignment{key, value})
		}
	}
	return assignments
}

func canonical(key string) string {
	key = config.Key(key)
	// The machine's engine is only the default of the scenario's.
	if rest, ok := strings.CutPrefix(key+".", "machine.engine."); ok {
		return strings.TrimSuffix("engine."+rest, ".")
	}
	return key
}

func (s *Scenario) readSweep(prefix string, sweep *config.Node) error {
	if sweep.Kind != config.Mapping {
		return sweep.Errorf("sweep: expected keys, each with a list of values, such as \"cache: [1GiB, 2GiB]\"")
	}
	if err := checkKeys(sweep); err != nil {
		return err
	}
	for i, key := range sweep.Keys {
		key, values := canonical(prefix+key), sweep.Items[i]
		switch {
		case slices.ContainsFunc(s.sweep, func(a axis) bool { return sameKey(a.key, key) }):
			return values.Errorf("sweep: %s is given twice: keep one", key)
		case values.Kind == config.Mapping:
			if err := s.readSweep(key+".", values); err != nil {
				return err
			}
			continue
		case slices.Contains(settings.OutputKeys, key):
			return values.Errorf("%s is the same for all runs: move it out of \"sweep:\"", key)
		case values.Kind == config.Scalar:
			values = &config.Node{Items: []*config.Node{values}}
		case len(values.Items) == 0:
			return values.Errorf("sweep: %s has no values: list some, or remove it", key)
		}
		s.sweep = append(s.sweep, axis{key, values.Items})
		if err := checkListed(axis{key, values.Items}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) readVariant(item *config.Node, named map[string]bool) error {
	name := item.Get("name")
	if name == nil || name.Text == "" {
		return item.Errorf("a variant needs a name, as in {name: plain, policy: lru}")
	}
	if named[name.Text] {
		return name.Errorf("two variants are named %q: give each its own name", name.Text)
	}
	named[name.Text] = true
	if err := checkKeys(item); err != nil {
		return err
	}
	overrides := flatten("", item.Without("name"))
	for _, override := range overrides {
		if slices.Contains(settings.OutputKeys, override.Key) {
			return override.Value.Errorf("%s is the same for all runs: move it out of the variant", override.Key)
		}
		if override.Key == "sweep" || override.Key == "variants" {
			return override.Value.Errorf("a variant gives each key one value, so it has no %q of its own: "+
				"move that to the top of the file, where a sweep applies to every variant, or write a variant for each value", override.Key)
		}
	}
	s.variants = append(s.variants, variant{name.Text, overrides})
	return nil
}

// WithDefault returns the scenario laid over the built-in one, if it has no
// file or variants and names neither a trace nor a model; and otherwise the scenario itself.
func (s *Scenario) WithDefault() (*Scenario, error) {
	if s.File != "" || len(s.variants) > 0 || s.isFlag("trace") || s.isFlag("workload") || s.isFlag("model") {
		return s, nil
	}
	root, err := config.Parse(defaultFile, config.Place{Source: "the built-in scenario"})
	if err != nil {
		return nil, err
	}
	laid := &Scenario{flags: s.flags}
	if err := laid.read(root); err != nil {
		return nil, err
	}
	// Its variants are named for their policies, so they would mislabel the user's own.
	if s.isFlag("policy") || s.isFlag("route") || s.isFlag("pools") || s.isFlag(systemKey) {
		laid.variants = nil
	}
	if s.isFlag("pools") {
		laid.base = slices.DeleteFunc(laid.base, func(a Assignment) bool { return a.Key == "cache" || a.Key == "cache_tier" })
	}
	return laid, nil
}

func (s *Scenario) isFlag(key string) bool {
	return slices.ContainsFunc(s.flags, func(flag axis) bool { return sameKey(flag.key, key) })
}
