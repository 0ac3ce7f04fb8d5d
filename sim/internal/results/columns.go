package results

import (
	"encoding"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"tiersim/internal/number"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/tiers/units"
)

// A parameter is a column of runs that only some studies have, so a RunRow has no field for it.
type parameter struct {
	table.Column
	// cell returns nil for a run that was not given it.
	cell func(*study.Run) any
}

// columnsOf returns the columns of a study's runs: the settings, the parameters, and the figures.
// There is a parameter for each numeric one of a policy, and for each key inside another that any run was given.
func columnsOf(s *study.Study) (columns []table.Column, parameters []parameter) {
	columns, figures := table.ColumnsOf(reflect.TypeFor[Settings]()), table.ColumnsOf(reflect.TypeFor[Figures]())
	if s.Served {
		columns = append(columns, table.ColumnsOf(reflect.TypeFor[RequestSettings]())...)
		figures = append(figures, table.ColumnsOf(reflect.TypeFor[RequestFigures]())...)
	}
	all := table.ColumnsOf(reflect.TypeFor[RunRow]())
	// The error is the last field of a row.
	figures = append(figures, all[len(all)-1])
	isFree := func(name string) bool {
		return !slices.ContainsFunc(slices.Concat(columns, figures), func(c table.Column) bool { return c.Name == name })
	}
	add := func(p parameter) {
		if isFree(p.Name) {
			columns, parameters = append(columns, p.Column), append(parameters, p)
		}
	}
	for _, name := range s.ParameterNames {
		add(parameter{table.Column{Name: name, Type: table.Float, Optional: true}, func(run *study.Run) any {
			if value, given := run.Parameters()[name]; given {
				return value
			}
			return nil
		}})
	}
	for _, key := range s.DeepKeys {
		if name := columnName(key); isFree(name) && !strings.HasPrefix(name, "pools_main_") {
			add(deepParameter(key, slices.Collect(maps.Keys(s.DeepValues[key]))))
		}
	}
	return append(columns, figures...), parameters
}

// columnName returns the name of the column for a dotted key, less any unit.
func columnName(key string) string { return strings.ReplaceAll(key, ".", "_") }

// A measure reads one kind of quantity, in the unit that its suffix names.
type measure struct {
	suffix string
	parse  func(text string) (float64, error)
}

var measures = []measure{
	{"", number.Float},
	{"_bytes_per_s", parseAs[units.Bandwidth](1)},
	{"_flops_per_s", parseAs[units.FLOPRate](1)},
	{"_s", parseAs[units.Nanoseconds](1e9)},
	{"_bytes", parseAs[units.Bytes](1)},
}

// parseAs returns a function that reads a quantity, and divides it by a unit.
func parseAs[Q ~int64 | ~float64, P interface {
	*Q
	encoding.TextUnmarshaler
}](unit float64) func(string) (float64, error) {
	return func(text string) (float64, error) {
		var value Q
		err := P(&value).UnmarshalText([]byte(text))
		return float64(value) / unit, err
	}
}

// Quantity reads a number, with or without a unit, as a column would hold it. It is NaN if there is none.
func Quantity(text string) float64 {
	for _, m := range measures {
		if value, err := m.parse(text); err == nil {
			return value
		}
	}
	return math.NaN()
}

// deepParameter is numeric if all the values that a key was given are of one measure, and otherwise text.
func deepParameter(key string, values []string) parameter {
	column := func(name string, of table.Type, cell func(text string) any) parameter {
		return parameter{table.Column{Name: name, Type: of, Optional: true}, func(run *study.Run) any {
			if text, given := deepValue(run, key); given {
				return cell(text)
			}
			return nil
		}}
	}
	isUnlimited := func(text string) bool { return strings.EqualFold(text, "unlimited") }
	values = slices.DeleteFunc(values, isUnlimited)
	for _, m := range measures {
		fails := func(text string) bool { _, err := m.parse(text); return err != nil }
		if len(values) == 0 || slices.ContainsFunc(values, fails) || strings.HasSuffix(key, ".name") {
			continue
		}
		// A key that ends in its unit, as flops does, does not repeat it.
		name := strings.TrimSuffix(strings.TrimSuffix(columnName(key), m.suffix), strings.TrimSuffix(m.suffix, "_per_s"))
		return column(name+m.suffix, table.Float, func(text string) any {
			if isUnlimited(text) {
				return math.Inf(1)
			}
			value, _ := m.parse(text)
			return value
		})
	}
	return column(columnName(key), table.String, func(text string) any { return text })
}

func deepValue(run *study.Run, key string) (text string, given bool) {
	for _, assignment := range run.Point.Deep {
		if assignment.Key == key {
			return assignment.Value.String(), true
		}
	}
	return "", false
}
