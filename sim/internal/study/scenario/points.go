package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/sim/internal/study/settings"
)

// mostRuns is the largest number of runs in a scenario.
const mostRuns = 1_000_000

// A Point is one run of a scenario.
type Point struct {
	Variant string
	Keys    *config.Node
	// Swept holds the point's value on each axis that has several.
	Swept []Assignment
	// Deep holds the assignments to keys inside others, such as a tier's bandwidth. It leaves out
	// those that only spell out a default, so that the resolved scenario has the same.
	Deep []Assignment
	// Given lists the keys that have another value than their default.
	Given []string

	builder     *builder
	assignments []Assignment
	// ofSystem holds the assignments that the system added.
	ofSystem []Assignment
}

// Without returns the point as it would be if a key had not been given.
func (p *Point) Without(key string) (*Point, error) {
	fresh := &builder{library: p.builder.library, registry: p.builder.registry, used: map[string]bool{}}
	rest := slices.DeleteFunc(slices.Clone(p.assignments), func(a Assignment) bool { return target(a.Key) == key })
	return fresh.point(rest, p.Variant, nil, nil)
}

// AsGiven returns the value of a key such as "machine" before any dotted key changed it, or nil.
func (p *Point) AsGiven(key string) (given *config.Node) {
	for _, a := range slices.Concat(p.ofSystem, p.assignments) {
		if a.Key == key {
			given = a.Value
		}
	}
	return given
}

// Label tells a point from the others of its scenario. It is empty if there are none.
func (p *Point) Label() string {
	var parts []string
	if p.Variant != "" {
		parts = append(parts, p.Variant)
	}
	for _, swept := range p.Swept {
		parts = append(parts, swept.Key+"="+swept.Value.String())
	}
	return strings.Join(parts, " ")
}

// Points calls visit for each run: variants vary slowest, and the last flag fastest.
func (s *Scenario) Points(library *settings.Library, registry *settings.Registry, visit func(*Point) error) error {
	variants := s.variants
	if len(variants) == 0 {
		variants = []variant{{}}
	}
	total := 0
	for _, v := range variants {
		count := 1
		for _, a := range s.axesOf(v) {
			count = min(count*len(a.values), mostRuns+1)
		}
		if total += count; total > mostRuns {
			return fmt.Errorf("%s: the sweep has more than 1,000,000 runs: split it, or drop some values", cmp.Or(s.File, "the flags"))
		}
	}
	builder := &builder{library: library, registry: registry, used: map[string]bool{}}
	for _, v := range variants {
		axes := s.axesOf(v)
		for at := make([]int, len(axes)); at != nil; at = nextCombination(at, axes) {
			point, err := builder.point(s.base, v.name, axes, at)
			if err == nil {
				err = visit(point)
			}
			if err != nil {
				return err
			}
		}
	}
	return builder.checkUsed()
}

// axesOf returns what is laid over the file's keys for a variant, less whatever something later overrides.
func (s *Scenario) axesOf(v variant) []axis {
	all := slices.Clone(s.sweep)
	for _, override := range v.overrides {
		all = append(all, axis{override.Key, []*config.Node{override.Value}})
	}
	all = append(all, s.flags...)
	var axes []axis
	for i, a := range all {
		if !slices.ContainsFunc(all[i+1:], func(later axis) bool { return sameKey(later.key, a.key) }) {
			axes = append(axes, a)
		}
	}
	return axes
}

func nextCombination(at []int, axes []axis) []int {
	for i := len(at) - 1; i >= 0; i-- {
		if at[i]++; at[i] < len(axes[i].values) {
			return at
		}
		at[i] = 0
	}
	return nil
}

func (b *builder) point(base []Assignment, variant string, axes []axis, at []int) (*Point, error) {
	assignments := slices.DeleteFunc(slices.Clone(base), func(a Assignment) bool {
		return slices.ContainsFunc(axes, func(over axis) bool { return sameKey(over.key, a.Key) })
	})
	var swept []Assignment
	plain := len(assignments)
	if i := slices.IndexFunc(assignments, Assignment.isStrayList); i >= 0 {
		return nil, assignments[i].Value.Errorf("%s takes one value: for a run with each, write \"sweep: {%[1]s: %s}\"", assignments[i].Key, assignments[i].Value)
	}
	for i, a := range axes {
		assignments = append(assignments, Assignment{a.key, a.values[at[i]]})
		if len(a.values) > 1 {
			swept = append(swept, assignments[len(assignments)-1])
		}
	}
	assignments, ofSystem, err := b.withSystem(assignments, plain)
	if err != nil {
		return nil, err
	}
	// A machine must be chosen before one of its tiers can be changed.
	slices.SortStableFunc(assignments, func(a, b Assignment) int {
		return cmp.Compare(strings.Count(target(a.Key), "."), strings.Count(target(b.Key), "."))
	})
	point := &Point{Variant: variant, builder: b, ofSystem: ofSystem, Keys: config.NewMapping(config.Place{Source: "the scenario"})}
	for _, assignment := range assignments {
		applies, err := b.assign(point, assignment)
		if applies && !slices.Contains(ofSystem, assignment) {
			point.note(assignment)
		}
		switch {
		case err != nil:
			return nil, err
		case !applies:
			swept = slices.DeleteFunc(swept, func(a Assignment) bool { return a.Key == assignment.Key })
		case slices.Contains(ofSystem, assignment):
		case strings.Contains(assignment.Key, ".") && (!assignment.IsDefault() || slices.Contains(swept, assignment)):
			point.Deep = append(point.Deep, assignment)
		}
	}
	point.Swept = swept
	return point, nil
}

// note keeps an assignment, or each of those in a group.
func (p *Point) note(a Assignment) {
	for _, one := range flatten("", config.NewMapping(a.Value.Place).With(a.Key, a.Value)) {
		if p.assignments = append(p.assignments, one); !one.IsDefault() {
			p.Given = append(p.Given, target(one.Key))
		}
	}
}
