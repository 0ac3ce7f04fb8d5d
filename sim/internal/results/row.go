package results

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
)

// A Row is a run's row of the table of runs, with what it takes to show it.
type Row struct {
	*RunRow
	// Tables has the run's rows. Only those of runs and warnings are sure to be there, unless Watchers.AllTables is set.
	Tables *Tables
	// Run is nil in a merge, which has no study.
	Run    *study.Run
	layout *table.Layout
}

// Columns returns those of the study's table of runs.
func (r *Row) Columns() []table.Column { return r.layout.Columns }

// Cells returns a cell for each of Columns.
func (r *Row) Cells() []any { return r.layout.Cells(r.RunRow) }

// AppendJSON appends the row as an object, with no newline.
func (r *Row) AppendJSON(line []byte) []byte {
	return table.AppendJSON(line, r.Columns(), r.Cells())
}

// Label tells the run from the others of its study.
func (r *Row) Label() string {
	if r.Run == nil {
		return "run " + r.RunID
	}
	return r.Run.Point.Label()
}

// setting returns the cell that holds a scenario's key, with a trace's path cut short. It is nil if it is null or there is no such column.
func (r *Row) setting(key string) any {
	if key == "trace" {
		return ShortPath(r.Trace)
	}
	name := columnName(key)
	if at := slices.IndexFunc(r.Columns(), func(c table.Column) bool { return c.Name == name }); at >= 0 {
		return r.layout.Cell(r.RunRow, at)
	}
	return nil
}

// OrNaN returns the number in a field that may be null, or NaN.
func OrNaN[N int64 | float64](field *N) float64 {
	if field == nil {
		return math.NaN()
	}
	return float64(*field)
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
		switch cell := r.setting(at.Key).(type) {
		case string:
			// Keys written in place say more than a number, but those of a machine would not fit a line.
			unnamed := cell == "custom" || at.Key != "machine" && strings.HasPrefix(cell, "custom (")
			if at.Key != "pools" && !unnamed {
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
	if text, given := deepValue(r.Run, key); given {
		return text
	}
	switch cell := r.setting(key).(type) {
	case string, int64, float64, bool:
		return fmt.Sprint(cell)
	}
	return ""
}

// ShortPath keeps a file's name and its folder's, which between them usually tell traces apart.
func ShortPath(path string) string {
	parts := strings.Split(filepath.ToSlash(path), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}
