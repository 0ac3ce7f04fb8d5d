// Package table stores results as tidy Parquet tables, and prints their rows as JSON.
//
// A file is compressed with zstd and keeps its columns in the order given. Its
// metadata holds the table's name and the format version. The same rows give
// the same bytes.
package table

import (
	"fmt"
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

var cellTypes = [...]string{"int64", "float64", "bool", "string", "[]string", "[]table.Count"}

// A Column describes one cell of every row.
type Column struct {
	Name string
	Type Type
	// Optional lets a cell be nil, which is NULL. A nil slice is an empty
	// list or map, and so is nil in such a column that is not optional.
	Optional bool
}

// A Count is one entry of a Counts cell.
type Count struct {
	Name  string
	Value int64
}

func (c Column) repeated() bool { return c.Type == Strings || c.Type == Counts }

func checkColumns(columns []Column) error {
	if len(columns) == 0 {
		return fmt.Errorf("a table needs at least one column")
	}
	seen := map[string]bool{}
	for i, column := range columns {
		name := validText(column.Name)
		switch {
		case name == "":
			return fmt.Errorf("column %d has no name", i+1)
		case seen[name]:
			return fmt.Errorf("two columns are named %q", name)
		}
		seen[name] = true
		if err := column.checkType(); err != nil {
			return err
		}
	}
	return nil
}

func (c Column) checkType() error {
	if c.Type < Int || c.Type > Counts {
		return fmt.Errorf("column %q has the unknown type %d", c.Name, c.Type)
	}
	return nil
}

func checkRow(columns []Column, cells []any) error {
	if len(cells) != len(columns) {
		return fmt.Errorf("%d cells for %d columns", len(cells), len(columns))
	}
	for i, column := range columns {
		if err := column.checkCell(cells[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c Column) checkCell(cell any) error {
	if err := c.checkType(); err != nil {
		return err
	}
	fits := false
	switch cell := cell.(type) {
	case nil:
		fits = c.Optional || c.repeated()
	case int64:
		fits = c.Type == Int
	case float64:
		fits = c.Type == Float
	case bool:
		fits = c.Type == Bool
	case string:
		fits = c.Type == String
	case []string:
		fits = c.Type == Strings
	case []Count:
		fits = c.Type == Counts
		// DuckDB cannot read a map that repeats a key.
		for i, count := range cell {
			for _, earlier := range cell[:i] {
				if validText(earlier.Name) == validText(count.Name) {
					return fmt.Errorf("column %q counts %q twice", c.Name, count.Name)
				}
			}
		}
	}
	if !fits {
		return fmt.Errorf("column %q takes %s, not %T", c.Name, cellTypes[c.Type], cell)
	}
	return nil
}

// validText mends text such as a Latin-1 file name, for which readers would refuse the whole table.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
