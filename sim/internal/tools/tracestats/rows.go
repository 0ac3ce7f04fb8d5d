package tracestats

import (
	"math"

	"tiersim/sim/internal/results/table"
)

// A field is one cell of a row, with its column.
type field struct {
	column table.Column
	cell   any
}

// rows have the same columns in each.
type rows = [][]field

func count[N int | int32 | int64](name string, n N) field {
	return field{table.Column{Name: name, Type: table.Int}, int64(n)}
}

// figure is null for NaN.
func figure(name string, value float64) field {
	if math.IsNaN(value) {
		return field{table.Column{Name: name, Type: table.Float, Optional: true}, nil}
	}
	return field{table.Column{Name: name, Type: table.Float, Optional: true}, value}
}

// optionalCount is null for NaN.
func optionalCount(name string, value float64) field {
	f := figure(name, value)
	if f.column.Type = table.Int; f.cell != nil {
		f.cell = int64(value)
	}
	return f
}

func text(name, value string) field {
	return field{table.Column{Name: name, Type: table.String}, value}
}

func flag(name string, value bool) field {
	return field{table.Column{Name: name, Type: table.Bool}, value}
}

func split(row []field) (columns []table.Column, cells []any) {
	columns, cells = make([]table.Column, len(row)), make([]any, len(row))
	for i, f := range row {
		columns[i], cells[i] = f.column, f.cell
	}
	return columns, cells
}

// appendRows appends rows as objects of JSON, with commas between.
func appendRows(line []byte, rows rows) []byte {
	before := ""
	for _, row := range rows {
		columns, cells := split(row)
		line, before = table.AppendJSON(append(line, before...), columns, cells), ","
	}
	return line
}
