package jsonfile

import (
	"cmp"
	"errors"
	"fmt"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// ReadSelections adds the rows of a document with selections[token][layer][k], or of that array alone.
func ReadSelections(in *input.File, t *table.Table) (err error) {
	order, _ := trace.ParseAxes(t.Out.Options.Axes) // The options were checked.
	if order != trace.TokenMajor && order != trace.LayerMajor {
		return fmt.Errorf("axes %v: JSON is read as %v or %v", order, trace.TokenMajor, trace.LayerMajor)
	}
	s := &selections{table: t, json: tabular.NewJSON(in.Text()), byLayer: order == trace.LayerMajor}
	t.WholeRows = true
	t.Out.Note("JSON document with selections")
	read := s.readDocument
	for range s.json.Documents() {
		if err = read(); err != nil {
			break
		}
		read = func() error {
			return errors.New("a second document follows the first: save one to a file, and give their folder")
		}
	}
	return t.ErrorAt(s.json.Line, cmp.Or(s.json.Err(), err))
}

type selections struct {
	table *table.Table
	json  *tabular.JSON
	// byLayer is set if the array is [layer][token][k].
	byLayer bool
	cell    []byte
	values  [][]byte
	record  table.Record
}

func (s *selections) readDocument() (err error) {
	if s.json.Peek() == '[' {
		return s.readArray()
	}
	var declared trace.Header
	for key := range s.json.Object() {
		if tabular.Simplify(string(key)) == "selections" {
			err = s.readArray()
		} else {
			err = declared.ReadMember(string(key), s.json)
		}
		if err != nil {
			return err
		}
	}
	return s.table.Out.Declare(declared)
}

func (s *selections) readArray() error {
	for outer := range s.json.Array() {
		for inner := range s.json.Array() {
			token, layer := outer, inner
			if s.byLayer {
				token, layer = inner, outer
			}
			if err := s.readRow(token, layer); err != nil {
				return fmt.Errorf("token %d, layer %d: %w", token, layer, err)
			}
		}
	}
	return nil
}

func (s *selections) readRow(token, layer int) (err error) {
	if s.cell = s.json.Cell(s.cell[:0]); tabular.Null(s.cell) {
		return nil
	}
	if s.cell[0] != '[' {
		return fmt.Errorf("%q is not a list of ids: selections has three levels, [token][layer][k]", tabular.Clip(s.cell))
	}
	s.record.Reset(s.json.Line)
	s.table.PlaceToken(&s.record, token)
	s.values, err = tabular.Values(s.values[:0], s.cell, false)
	if err := cmp.Or(err, s.record.SetNumber(table.LayerField, int64(layer)), s.record.SetList(table.IDsField, s.values)); err != nil {
		return err
	}
	return s.table.Add(&s.record)
}
