// Package table stores results as tidy Parquet tables, and prints their rows as JSON.
//
// A row is a cell for each column. A Layout takes the cells from the tagged fields of a struct, and puts them back.
//
// A file is compressed with zstd and keeps its columns in the order given. Its
// metadata holds the table's name and the format version. The same rows give
// the same bytes.
package table

import (
	"fmt"
	"math"
	"strings"
)

// FormatVersion rises when a reader of the earlier tables would misread the new ones.
const FormatVersion = 1

// Keys of a file's metadata.
const (
	nameKey    = "tiersim.table"
	versionKey = "tiersim.format_version"
)

// Type is what a column holds.
type Type int

// The types of column, each with the Go type of its cells.
const (
	Int     Type = iota // int64
	Float               // float64
	Bool                // bool
	String              // string
	Strings             // []string, stored as a LIST
	Counts              // []Count, stored as a MAP
)

// A Column describes one cell of every row.
type Column struct {
	Name string
	Type Type
	// Optional lets a cell be nil, which is NULL. A nil slice is an empty list or map.
	Optional bool
}

// A Count is one entry of a Counts cell. Their names must differ, since DuckDB cannot read a map that repeats a key.
type Count struct {
	Name  string
	Value int64
}

func (c Column) repeated() bool { return c.Type == Strings || c.Type == Counts }

func checkColumns(columns []Column) error {
	seen := map[string]bool{}
	for _, column := range columns {
		name := validText(column.Name)
		if seen[name] {
			return fmt.Errorf("two columns are named %q", name)
		}
		seen[name] = true
	}
	return nil
}

// Number returns a cell of either numeric type, or NaN for any other and for a null.
func Number(cell any) float64 {
	switch cell := cell.(type) {
	case float64:
		return cell
	case int64:
		return float64(cell)
	}
	return math.NaN()
}

// validText mends text such as a Latin-1 file name, for which readers would refuse the whole table.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
