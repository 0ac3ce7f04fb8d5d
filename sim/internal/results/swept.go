package results

import (
	"maps"
	"math"
	"slices"
	"strings"

	"tiersim/internal/number"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
)

func sizeText(size *settings.Size) string {
	if size == nil {
		size = &settings.Size{Auto: true}
	}
	return size.String()
}

// columnsOf returns the columns of a study's runs: the settings, one for each
// numeric parameter and each key inside another that any run was given, and the figures.
func columnsOf(s *study.Study) []column {
	columns, figures := slices.Clone(settingColumns), figureColumns
	if s.Served {
		columns, figures = append(columns, requestSettingColumns...), slices.Concat(figures, requestFigureColumns)
	}
	taken := map[string]bool{errorColumn.Name: true}
	for _, c := range slices.Concat(columns, figures) {
		taken[c.Name] = true
	}
	add := func(c column) {
		if !taken[c.Name] {
			taken[c.Name], columns = true, append(columns, c)
		}
	}
	for _, name := range s.ParameterNames {
		add(optional(name, table.Float, func(r finished) any { value, has := r.Parameters()[name]; return when(has, value) }))
	}
	for _, key := range s.DeepKeys {
		if name := columnName(key); !taken[name] && !strings.HasPrefix(name, "pools_main_") {
			add(deepColumn(key, slices.Collect(maps.Keys(s.DeepValues[key]))))
		}
	}
	for _, c := range figures {
		columns = append(columns, ifFeasible(c))
	}
	return append(columns, errorColumn)
}

var errorColumn = optional("error", table.String, func(r finished) any {
	if r.Refusal == nil {
		return nil
	}
	return r.Refusal.Error()
})

// ifFeasible makes a figure null for an infeasible run, or empty if it is a list or a map.
func ifFeasible(c column) column {
	var empty any
	switch c.Type {
	case table.Strings:
		empty = []string{}
	case table.Counts:
		empty = []table.Count{}
	default:
		c.Optional = true
	}
	return column{c.Column, func(r finished) any {
		if r.Refusal != nil {
			return empty
		}
		return c.cell(r)
	}}
}

// columnName returns the name of the column for a dotted key, less any unit.
func columnName(key string) string { return strings.ReplaceAll(key, ".", "_") }

// A measure reads one kind of quantity, in the unit that its suffix names.
type measure struct {
	suffix string
	parse  func(text []byte) (float64, error)
}

var measures = []measure{
	{"", func(text []byte) (float64, error) { return number.Float(string(text)) }},
	{"_bytes_per_s", func(text []byte) (float64, error) {
		var value units.Bandwidth
		err := value.UnmarshalText(text)
		return float64(value), err
	}},
	{"_flops_per_s", func(text []byte) (float64, error) {
		var value units.FLOPRate
		err := value.UnmarshalText(text)
		return float64(value), err
	}},
	{"_s", func(text []byte) (float64, error) {
		var value units.Nanoseconds
		err := value.UnmarshalText(text)
		return value.Seconds(), err
	}},
	{"_bytes", func(text []byte) (float64, error) {
		var value units.Bytes
		err := value.UnmarshalText(text)
		return float64(value), err
	}},
}

// deepColumn is numeric if all the values that a key was given are of one measure, and otherwise text.
func deepColumn(key string, values []string) column {
	given := func(run *study.Run) (string, bool) {
		for _, assignment := range run.Point.Deep {
			if assignment.Key == key {
				return assignment.Value.String(), true
			}
		}
		return "", false
	}
	isUnlimited := func(text string) bool { return strings.EqualFold(text, "unlimited") }
	values = slices.DeleteFunc(values, isUnlimited)
	for _, m := range measures {
		fails := func(text string) bool { _, err := m.parse([]byte(text)); return err != nil }
		if len(values) == 0 || slices.ContainsFunc(values, fails) || strings.HasSuffix(key, ".name") {
			continue
		}
		// A key that ends in its unit, as flops does, does not repeat it.
		name := strings.TrimSuffix(strings.TrimSuffix(columnName(key), m.suffix), strings.TrimSuffix(m.suffix, "_per_s"))
		return optional(name+m.suffix, table.Float, func(r finished) any {
			text, isGiven := given(r.Run)
			if isUnlimited(text) {
				return math.Inf(1)
			}
			value, _ := m.parse([]byte(text))
			return when(isGiven, value)
		})
	}
	return optional(columnName(key), table.String, func(r finished) any { text, isGiven := given(r.Run); return when(isGiven, text) })
}
