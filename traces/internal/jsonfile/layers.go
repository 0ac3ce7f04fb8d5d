package jsonfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/table"
)

func hasObjects(cell []byte) bool {
	return len(cell) > 0 && (cell[0] == '{' || cell[0] == '[') && bytes.IndexByte(cell, '{') >= 0
}

// addObjects adds a token whose layers are objects, [{"layer": 3, "ids": [8, 10]}], or the keys of one, {"3": [8, 10]}.
// Each becomes a row that also has the token's own keys.
func (r *rowReader) addObjects(line int, columns *table.Columns) error {
	if r.inner == nil {
		r.inner = &rowReader{table: r.table, json: tabular.NewJSON(nil), layouts: map[string]*layout{}, isInner: true}
	}
	inner, json := r.inner, r.inner.json
	r.nested.Reset(r.cells[columns.Indexes[table.IDsField][0]])
	json.Reset(&r.nested)
	if json.Peek() == '{' {
		for layer := range json.Object() {
			if err := inner.readWithin(line, layer, r, columns); err != nil {
				return err
			}
		}
		return json.Err()
	}
	var digits [20]byte
	for layer := range json.Array() {
		if err := inner.readWithin(line, strconv.AppendInt(digits[:0], int64(layer), 10), r, columns); err != nil {
			return err
		}
	}
	return json.Err()
}

// readWithin reads one layer of outer's token: null, a list of ids, or an object.
func (r *rowReader) readWithin(line int, layer []byte, outer *rowReader, columns *table.Columns) (err error) {
	r.forgetMembers()
	switch r.json.Peek() {
	case 'n':
		r.json.Skip()
		return nil
	case '{':
		for key := range r.json.Object() {
			if err := r.readMember(key); err != nil {
				return err
			}
		}
	default:
		err = r.readMember([]byte("ids"))
	}
	return cmp.Or(r.json.Err(), err, r.addWithin(line, layer, outer, columns))
}

// addWithin adds the current object as a row of outer's token. layer stands in if it names none.
func (r *rowReader) addWithin(line int, layer []byte, outer *rowReader, columns *table.Columns) error {
	inherit := func(key string, value []byte) {
		r.values = append(r.values, value...)
		r.endMember([]byte(key))
	}
	r.split()
	own := r.layout().cells.Columns
	if slices.ContainsFunc(columns.Indexes[table.WeightsField:], func(of []int) bool { return len(of) > 0 }) {
		return errors.New("the layers are objects, but other lists stand beside them: move those into each layer's object, or skip them with --columns")
	}
	// Lone ids would be the experts of one layer, and not a layer each.
	if ids := own.Indexes[table.IDsField]; !own.Has(table.LayerField) && len(ids) == 1 && !bytes.HasPrefix(r.cells[ids[0]], []byte("[")) {
		return fmt.Errorf("%q is not a list of ids, and nothing names its layer: give each row a layer and a list", tabular.Clip(r.cells[ids[0]]))
	}
	for f, of := range columns.Indexes[:table.IDsField] {
		if len(of) > 0 && !own.Has(table.Field(f)) {
			inherit(columns.Names[of[0]], outer.cells[of[0]])
		}
	}
	if !own.Has(table.LayerField) {
		inherit("layer", layer)
	}
	return r.add(line)
}
