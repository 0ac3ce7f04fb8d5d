package table

import (
	"fmt"
	"reflect"

	"github.com/parquet-go/parquet-go"
)

// orderedGroup keeps its fields in our order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// GoType replaces the struct that parquet-go would derive, which needs names that are Go identifiers.
func (g orderedGroup) GoType() reflect.Type { return reflect.TypeFor[map[string]any]() }

func schemaOf(name string, columns []Column) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range columns {
		node := nodeOf(column.Type)
		if column.Optional {
			node = parquet.Optional(node)
		}
		field := parquet.Group{validText(column.Name): node}.Fields()[0]
		root.Group[field.Name()] = node
		root.fields = append(root.fields, field)
	}
	return parquet.NewSchema(name, root)
}

func nodeOf(t Type) parquet.Node {
	// Most text repeats from row to row, and every reader knows this encoding.
	text := parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	switch t {
	case Int:
		return parquet.Int(64)
	case Float:
		return parquet.Leaf(parquet.DoubleType)
	case Bool:
		return parquet.Leaf(parquet.BooleanType)
	case String:
		return text
	case Strings:
		return parquet.List(text)
	default:
		return parquet.Map(text, parquet.Int(64))
	}
}

// columnsOf is the inverse of schemaOf.
func columnsOf(schema *parquet.Schema) ([]Column, error) {
	var columns []Column
	for _, field := range schema.Fields() {
		column := Column{Name: field.Name(), Optional: field.Optional()}
		for column.Type <= Counts && !sameShape(field, nodeOf(column.Type)) {
			column.Type++
		}
		if column.Type > Counts || field.Repeated() {
			return nil, fmt.Errorf("column %q has a type that tiersim does not write", column.Name)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func sameShape(got, want parquet.Node) bool {
	if got.Leaf() || want.Leaf() {
		return got.Leaf() == want.Leaf() && got.Type().String() == want.Type().String()
	}
	gotFields, wantFields := got.Fields(), want.Fields()
	if len(gotFields) != len(wantFields) {
		return false
	}
	for i, g := range gotFields {
		w := wantFields[i]
		if g.Name() != w.Name() || g.Optional() != w.Optional() || g.Repeated() != w.Repeated() || !sameShape(g, w) {
			return false
		}
	}
	return true
}

// presentLevel is the definition level of a cell that is not NULL. An entry of a list or map has one more.
func (c Column) presentLevel() int {
	if c.Optional {
		return 1
	}
	return 0
}

// leaves is the number of Parquet's own columns that hold this one.
func (c Column) leaves() int {
	if c.Type == Counts {
		return 2
	}
	return 1
}
