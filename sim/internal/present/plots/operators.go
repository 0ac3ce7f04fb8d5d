package plots

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"

	"tiersim/sim/internal/present/chart"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/table"
)

const (
	operatorsTable   = "operators"
	roofline, shares = "roofline", "shares"
)

// mostRuns is how many runs each figure of operators shows. Only their rows are read, so a large sweep costs no more.
var mostRuns = map[string]int{roofline: 6, shares: 40}

func isOfOperators(r *row) bool { return r.cell("peak_activation_bytes") != nil }

// lacksPool is true of a model of operators that fits, to which the policy and the trace mean nothing.
func lacksPool(r *row) bool { return isOfOperators(r) && !(r.number("hit_rate") < 1) }

// deriveForOperators adds the axes of a roofline, and each row's shares of its run.
func (d *Data) deriveForOperators() {
	d.derive("intensity", true, func(r *row) any { return ratio(r.number("flops"), r.number("bytes")) })
	d.derive("reached_flops_per_s", true, func(r *row) any { return ratio(r.number("flops"), ownTime(r)) })
	for _, share := range [][2]string{{"time_fraction", "total_s"}, {"bytes_fraction", "bytes"}} {
		wholes := map[*row]float64{}
		for _, r := range d.rows {
			wholes[r.run] += r.number(share[1])
		}
		d.derive(share[0], true, func(r *row) any { return ratio(r.number(share[1]), wholes[r.run]) })
	}
	// One operator has a row for each processor, and those are no repeats.
	if distinct(keep(d.rows, func(r *row) bool { return r.text("processor") != "" }), "processor") > 1 {
		d.axes = slices.Insert(d.axes, len(d.axes)-1, "processor")
	}
}

// ownTime includes what is hidden behind another processor's part.
var ownTime = total([]string{"memory_s", "arithmetic_s", "overhead_s", "stall_s"})

func sumOf(rows []*row, value func(*row) float64) (sum float64) {
	for _, r := range rows {
		sum += value(r)
	}
	return sum
}

func numberIn(column string) func(*row) float64 {
	return func(r *row) float64 { return r.number(column) }
}

// runAxes are those that tell runs apart, but for the seed.
func (d *Data) runAxes() []string {
	return slices.DeleteFunc(slices.Clone(d.axes), func(axis string) bool {
		return axis == seed || d.name == operatorsTable && (axis == "operator" || axis == "processor")
	})
}

// operatorsOf returns the table of operators for some rows of the table of runs. A folder that lacks it gives no rows.
func (d *Data) operatorsOf(runs []*row) (*Data, error) {
	rowType := reflect.TypeFor[results.OperatorRow]()
	layout := table.NewLayout(rowType, table.ColumnsOf(rowType))
	operators, places := &Data{name: operatorsTable, numeric: map[string]bool{}}, map[string]int{}
	for i, column := range layout.Columns {
		operators.Columns, places[column.Name] = append(operators.Columns, column.Name), i
		operators.numeric[column.Name] = column.Type == table.Int || column.Type == table.Float
	}
	for index, dir := range d.dirs {
		wanted, begun := indexBy(keep(runs, func(r *row) bool { return r.folder == index }), []string{"run_id"}), map[string]bool{}
		for value, err := range table.Rows(filepath.Join(dir, operatorsTable+".parquet"), rowType) {
			if errors.Is(err, fs.ErrNotExist) {
				break
			} else if err != nil {
				return nil, err
			}
			r := &row{places: places, cells: layout.Cells(value.Addr().Interface()), folder: index}
			if id := r.key([]string{"run_id"}); wanted[id] != nil {
				operators.rows, begun[id] = append(operators.rows, r), true
			} else if len(begun) == len(wanted) {
				break
			}
		}
	}
	operators.join(d)
	return operators, nil
}

// ofOperators draws a roofline or the shares, from some rows of the table of runs or of operators. It returns nil if they have no data.
func (d *Data) ofOperators(s Spec, rows []*row) (c chart.Chart, err error) {
	if d.name == runsTable {
		rows = having(rows, "decode_s")
	}
	runs, omitted := groupBy(rows, d.runAxes()...), ""
	if most := mostRuns[s.Kind]; len(runs) > most && !s.ForTable {
		runs, omitted = runs[:most], fmt.Sprintf(" These are the first %d of %d runs: choose others with --where.", most, len(runs))
	}
	operators := d
	if rows = slices.Concat(runs...); d.name == runsTable && len(rows) > 0 {
		if operators, err = d.operatorsOf(rows); err != nil {
			return nil, err
		}
		rows, operators.renamer = operators.rows, d.renamer
		defer func() { d.renamer = operators.renamer }()
	}
	f := &figure{Data: operators, Spec: s, rows: rows, remark: omitted}
	if f.Y = []string{"total_s"}; s.Kind == roofline {
		return f.roofline(), nil
	}
	return f.shares(), nil
}

// asked is ofOperators for a user's spec.
func (d *Data) asked(s Spec) (chart.Chart, error) {
	switch {
	case d.name != runsTable && d.name != operatorsTable:
		return nil, fmt.Errorf("--kind %s is drawn from the table operators: remove --table", s.Kind)
	case len(s.Y)+len(s.Series)+len(s.Facet)+len(s.Log)+len(s.Baseline) > 0 || s.X+s.Heat != "":
		return nil, fmt.Errorf("--kind %s chooses its own axes: remove --x, --y, --heat, --series, --facet, --log and --baseline", s.Kind)
	case s.Kind == roofline && s.ForTable:
		return nil, errors.New("a roofline makes no table: ask for --table operators --y intensity, or --y reached_flops_per_s")
	}
	c, err := d.ofOperators(s, d.rows)
	if c == nil && err == nil {
		return nil, errors.New("there is nothing to draw: a run needs a machine and decode tokens to have rows in operators.parquet, and a roofline needs a model that has FLOPs")
	}
	return c, err
}
