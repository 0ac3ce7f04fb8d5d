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
		node := column.node()
		field := parquet.Group{validText(column.Name): node}.Fields()[0]
		root.Group[field.Name()] = node
		root.fields = append(root.fields, field)
	}
	return parquet.NewSchema(name, root)
}

func (c Column) node() parquet.Node {
	if c.Optional {
		return parquet.Optional(nodes[c.Type])
	}
	return nodes[c.Type]
}

// Most text repeats from row to row, and every reader knows this encoding.
var textNode = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)

var nodes = []parquet.Node{
	Int: parquet.Int(64), Float: parquet.Leaf(parquet.DoubleType), Bool: parquet.Leaf(parquet.BooleanType),
	String: textNode, Strings: parquet.List(textNode), Counts: parquet.Map(textNode, parquet.Int(64)),
}

// columnsOf is the inverse of schemaOf.
func columnsOf(schema *parquet.Schema) ([]Column, error) {
	var columns []Column
	for _, field := range schema.Fields() {
		column := Column{Name: field.Name(), Optional: field.Optional()}
		for column.Type <= Counts && !parquet.EqualNodes(field, column.node()) {
			column.Type++
		}
		if column.Type > Counts {
			return nil, fmt.Errorf("column %q has a type that tiersim does not write", column.Name)
		}
		columns = append(columns, column)
	}
	return columns, nil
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
