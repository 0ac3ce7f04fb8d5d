package results

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/traces"
)

// A Row is one run's row in the table of runs.
type Row struct {
	// Run is nil in a merge, which has no study.
	Run *study.Run
	*layout
	Cells []any
	// Warnings explain the codes in the column of that name.
	Warnings []traces.Warning
}

// A layout is what the rows of a study share.
type layout struct {
	Columns []table.Column
	places  map[string]int
}

func layoutOf(columns []table.Column) *layout {
	l := &layout{columns, map[string]int{}}
	for at, column := range columns {
		l.places[column.Name] = at
	}
	return l
}

func headerOf(columns []column) []table.Column {
	header := make([]table.Column, len(columns))
	for i, column := range columns {
		header[i] = column.Column
	}
	return header
}

// Label tells the run from the others of its study.
func (r *Row) Label() string {
	if r.Run == nil {
		return "run " + r.Text("run_id")
	}
	return r.Run.Point.Label()
}

// Cell returns the cell of a column, or nil if it is null or there is no such column.
func (r *Row) Cell(name string) any {
	if at, known := r.places[name]; known {
		return r.Cells[at]
	}
	return nil
}

// Number returns a numeric cell, or NaN.
func (r *Row) Number(name string) float64 { return table.Number(r.Cell(name)) }

// Text returns a text cell, or "".
func (r *Row) Text(name string) string {
	cell, _ := r.Cell(name).(string)
	return cell
}

// A Coordinate is a run's place on one axis of its study.
type Coordinate struct {
	// Key is "variant", or the key that was swept.
	Key, Text string
}

// Coordinates returns what tells the run from the others of its study.
func (r *Row) Coordinates() []Coordinate {
	var coordinates []Coordinate
	if variant := r.Run.Point.Variant; variant != "" {
		coordinates = append(coordinates, Coordinate{Key: "variant", Text: variant})
	}
	for _, swept := range r.Run.Point.Swept {
		at := Coordinate{Key: swept.Key, Text: swept.Value.String()}
		if at.Key == "pools.main.size" {
			at.Key = "cache"
		}
		name := columnName(at.Key)
		switch cell := r.Cell(name).(type) {
		case string:
			if name == "trace" {
				at.Text = shortPath(cell)
			} else if name != "pools" && cell != "custom" {
				at.Text = cell
			}
		case bool:
			at.Text = strconv.FormatBool(cell)
		}
		coordinates = append(coordinates, at)
	}
	return coordinates
}

// Fixed returns the value of a key that others of its study sweep and this run does not, or "".
func (r *Row) Fixed(key string) string {
	for _, given := range r.Run.Point.Deep {
		if given.Key == key {
			return given.Value.String()
		}
	}
	switch cell := r.Cell(columnName(key)).(type) {
	case string:
		if key == "trace" {
			return shortPath(cell)
		}
		return cell
	case int64, float64, bool:
		return fmt.Sprint(cell)
	}
	return ""
}

// shortPath keeps a file's name and its folder's, which between them usually tell traces apart.
func shortPath(path string) string {
	parts := strings.Split(filepath.ToSlash(path), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}
