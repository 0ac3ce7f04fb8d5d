package table

import (
	"iter"
	"reflect"
	"slices"
	"strings"
)

// A field of a struct is a column if it has the tag `column:"NAME"`. A pointer makes the column optional, and nil is NULL.
// So does `column:"NAME,optional"`, and then "" is NULL. A map[string]any with the tag `column:"*"` holds the
// cells of the columns that have no field.
const tagKey, otherColumns = "column", "*"

var cellTypes = []reflect.Type{
	Int: reflect.TypeFor[int64](), Float: reflect.TypeFor[float64](), Bool: reflect.TypeFor[bool](),
	String: reflect.TypeFor[string](), Strings: reflect.TypeFor[[]string](), Counts: reflect.TypeFor[[]Count](),
}

// fieldsOf yields the column of each tagged field, with its index. The fields of an embedded struct count as its owner's.
func fieldsOf(row reflect.Type) iter.Seq2[Column, []int] {
	return func(yield func(Column, []int) bool) {
		for _, field := range reflect.VisibleFields(row) {
			name, optional := strings.CutSuffix(field.Tag.Get(tagKey), ",optional")
			if field.Type.Kind() == reflect.Pointer {
				field.Type, optional = field.Type.Elem(), true
			}
			if name != "" && !yield(Column{name, Type(slices.Index(cellTypes, field.Type)), optional}, field.Index) {
				return
			}
		}
	}
}

// ColumnsOf returns the columns that the tags of a struct name, in the order of its fields.
func ColumnsOf(row reflect.Type) (columns []Column) {
	for column := range fieldsOf(row) {
		if column.Name != otherColumns {
			columns = append(columns, column)
		}
	}
	return columns
}

// A Layout says which field of a struct holds each column of a table. The table need not have a column for every field.
type Layout struct {
	Columns []Column
	// fields is by column, and has nil where the struct has no field of that name and type.
	fields [][]int
	// others is the index of the map for such columns, or nil.
	others []int
}

// NewLayout matches columns to the fields of a struct.
func NewLayout(row reflect.Type, columns []Column) *Layout {
	l := &Layout{Columns: columns, fields: make([][]int, len(columns))}
	for field, index := range fieldsOf(row) {
		if field.Name == otherColumns {
			l.others = index
		} else if at := slices.IndexFunc(columns, func(c Column) bool { return c.Name == field.Name && c.Type == field.Type }); at >= 0 {
			l.fields[at] = index
		}
	}
	return l
}

// Cells returns a cell for each column. Here and below, row points to a struct of the layout's type.
func (l *Layout) Cells(row any) []any {
	cells := make([]any, len(l.Columns))
	for at := range cells {
		cells[at] = l.Cell(row, at)
	}
	return cells
}

// Cell returns the cell of the column at an index.
func (l *Layout) Cell(row any, at int) any { return l.cell(reflect.ValueOf(row).Elem(), at) }

// field returns the value of a column's field. It is not valid if there is none, or it is a nil pointer.
func (l *Layout) field(fields reflect.Value, at int) reflect.Value {
	if l.fields[at] == nil {
		return reflect.Value{}
	}
	return reflect.Indirect(fields.FieldByIndex(l.fields[at]))
}

func (l *Layout) cell(fields reflect.Value, at int) any {
	cell := cellOfField(l.field(fields, at), l.Columns[at])
	if cell == nil && l.others != nil {
		return fields.FieldByIndex(l.others).Interface().(map[string]any)[l.Columns[at].Name]
	}
	return cell
}

func cellOfField(field reflect.Value, column Column) any {
	switch {
	case !field.IsValid(), column.Type == String && column.Optional && field.Len() == 0:
		return nil
	case column.repeated() && field.IsNil():
		return reflect.MakeSlice(field.Type(), 0, 0).Interface()
	}
	return field.Interface()
}

// Fill sets a zero row from a cell for each column. A cell that is NULL or an empty list leaves its field zero.
func (l *Layout) Fill(row any, cells []any) {
	fields, others := reflect.ValueOf(row).Elem(), map[string]any{}
	for at, cell := range cells {
		switch value := reflect.ValueOf(cell); {
		case cell == nil, l.Columns[at].repeated() && value.Len() == 0:
		case l.fields[at] == nil:
			others[l.Columns[at].Name] = cell
		default:
			field := fields.FieldByIndex(l.fields[at])
			if field.Kind() == reflect.Pointer {
				field.Set(reflect.New(value.Type()))
			}
			reflect.Indirect(field).Set(value)
		}
	}
	if len(others) > 0 && l.others != nil {
		fields.FieldByIndex(l.others).Set(reflect.ValueOf(others))
	}
}
