package table

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"tiersim/internal/atomicfile"
)

// These bound what is held in memory: a row group, compressed, and for each of a hundred columns a page that is not.
const rowGroupRows, pageBytes = 1 << 16, 1 << 15

const batchRows = 64

// A Writer streams rows to a table, which appears on Commit. It is for one goroutine at a time.
type Writer struct {
	path    string
	columns []Column
	file    *atomicfile.File
	parquet *parquet.GenericWriter[any]
	// batch holds rows until there are batchRows. parquet-go is slower with one row at a time.
	batch []parquet.Row
	// stopped is why no more can be written.
	stopped error
}

// Create starts the table called name at path.
func Create(path, name string, columns []Column) (*Writer, error) {
	if err := checkColumns(columns); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	name = validText(name)
	return &Writer{path: path, columns: slices.Clone(columns), file: file, parquet: parquet.NewGenericWriter[any](file,
		schemaOf(name, columns),
		parquet.Compression(&parquet.Zstd),
		parquet.DataPageVersion(1),
		parquet.PageBufferSize(pageBytes),
		parquet.MaxRowsPerRowGroup(rowGroupRows),
		parquet.KeyValueMetadata(nameKey, name),
		parquet.KeyValueMetadata(versionKey, strconv.Itoa(FormatVersion)),
	)}, nil
}

// Append adds a row, with a cell of the right type for each column. It keeps none of the cells.
func (w *Writer) Append(cells ...any) error {
	row, leaf := w.nextRow(), 0
	for i, column := range w.columns {
		row = appendCell(row, leaf, column, cells[i])
		leaf += column.leaves()
	}
	return w.add(row)
}

// AppendAll is Append for each struct of a slice. The layout must have the writer's columns.
// A table may have millions of rows, so plain numbers and text are read in place, and not made into cells.
func (w *Writer) AppendAll(layout *Layout, structs reflect.Value) error {
	texts := make([]parquet.Value, len(w.columns))
	for i := range structs.Len() {
		fields, row, leaf := structs.Index(i), w.nextRow(), 0
		for at := range w.columns {
			column, field := &w.columns[at], layout.field(fields, at)
			switch kind := field.Kind(); {
			case kind == reflect.Int64:
				row = append(row, parquet.Int64Value(field.Int()).Level(0, column.presentLevel(), leaf))
			case kind == reflect.Float64:
				row = append(row, parquet.DoubleValue(field.Float()).Level(0, column.presentLevel(), leaf))
			case kind == reflect.String && field.Len() > 0:
				if string(texts[at].ByteArray()) != field.String() {
					texts[at] = textValue(field.String()).Level(0, column.presentLevel(), leaf)
				}
				row = append(row, texts[at])
			default:
				row = appendCell(row, leaf, *column, layout.cell(fields, at))
			}
			leaf += column.leaves()
		}
		if err := w.add(row); err != nil {
			return err
		}
	}
	return nil
}

// nextRow returns an empty one. Growing within the capacity brings back the memory of an earlier row.
func (w *Writer) nextRow() parquet.Row {
	w.batch = slices.Grow(w.batch, 1)
	return w.batch[:len(w.batch)+1][len(w.batch)][:0]
}

func (w *Writer) add(row parquet.Row) error {
	if w.batch = append(w.batch, row); len(w.batch) == batchRows {
		w.flush()
	}
	return w.stopped
}

func (w *Writer) flush() {
	if w.stopped == nil {
		_, w.stopped = w.parquet.WriteRows(w.batch)
	}
	w.batch = w.batch[:0]
}

// Commit makes the table appear, unless a write failed.
func (w *Writer) Commit() error {
	defer w.Discard()
	if w.flush(); w.stopped != nil {
		return w.stopped
	}
	if err := w.parquet.Close(); err != nil {
		return err
	}
	return w.file.Commit()
}

// Discard drops the rows. After Commit it does nothing, so it can be deferred.
func (w *Writer) Discard() {
	w.file.Discard()
	w.stopped = fmt.Errorf("cannot write %s: the table is closed", w.path)
}

func appendCell(row parquet.Row, leaf int, column Column, cell any) parquet.Row {
	level := column.presentLevel()
	switch cell := cell.(type) {
	case int64:
		return append(row, parquet.Int64Value(cell).Level(0, level, leaf))
	case float64:
		return append(row, parquet.DoubleValue(cell).Level(0, level, leaf))
	case bool:
		return append(row, parquet.BooleanValue(cell).Level(0, level, leaf))
	case string:
		return append(row, textValue(cell).Level(0, level, leaf))
	case []string:
		return appendEntries(row, leaf, level, cell, textValue)
	case []Count:
		row = appendEntries(row, leaf, level, cell, func(c Count) parquet.Value { return textValue(c.Name) })
		return appendEntries(row, leaf+1, level, cell, func(c Count) parquet.Value { return parquet.Int64Value(c.Value) })
	}
	for i := range column.leaves() {
		row = append(row, parquet.NullValue().Level(0, 0, leaf+i))
	}
	return row
}

func appendEntries[T any](row parquet.Row, leaf, level int, entries []T, value func(T) parquet.Value) parquet.Row {
	if len(entries) == 0 {
		return append(row, parquet.NullValue().Level(0, level, leaf))
	}
	for i, entry := range entries {
		row = append(row, value(entry).Level(min(i, 1), level+1, leaf))
	}
	return row
}

func textValue(text string) parquet.Value { return parquet.ByteArrayValue([]byte(validText(text))) }
