package planner

import (
	"fmt"
	"slices"

	"tiersim/traces"
)

// A rowFinder finds the rows that the tokens of a pass have for a set, and merges what they list.
type rowFinder struct {
	tokens []*traces.Token
	// cursors holds, for each token, the first row that no layer has passed.
	cursors []int
	// found has a row for each token, for the set that was gathered last.
	found []*traces.Row

	lists     [][]int32
	ids, uses []int32
	// seen counts by id, and is all zero between merges.
	seen []int32
}

// noRow stands for a row that a token lacks.
var noRow traces.Row

func (f *rowFinder) begin(tokens []*traces.Token) {
	f.tokens, f.cursors = tokens, zeros(f.cursors, len(tokens))
	f.found = slices.Grow(f.found[:0], len(tokens))[:len(tokens)]
}

// gather finds each token's row for a set. Layers must come in rising order.
func (f *rowFinder) gather(s *objectSet) []*traces.Row {
	for token := range f.tokens {
		f.find(token, s)
	}
	return f.found
}

// find is gather for one token.
func (f *rowFinder) find(token int, s *objectSet) (row *traces.Row) {
	row, f.cursors[token] = rowOf(f.tokens[token], f.cursors[token], s)
	f.found[token] = row
	return row
}

// peek appends each token's row for a set of this layer or a later one.
func (f *rowFinder) peek(rows []*traces.Row, s *objectSet) []*traces.Row {
	for i, token := range f.tokens {
		row, _ := rowOf(token, f.cursors[i], s)
		rows = append(rows, row)
	}
	return rows
}

// rowOf returns a token's row for a set, looking from a row on, and the first row of that layer.
func rowOf(token *traces.Token, from int, s *objectSet) (*traces.Row, int) {
	rows, layer := token.Rows, s.inTrace
	for at := from; uint(at) < uint(len(rows)); at++ {
		if row := &rows[at]; row.Layer < layer {
			from = at + 1
		} else if row.Layer > layer {
			break
		} else if row.Kind == s.Kind {
			return row, from
		}
	}
	return &noRow, from
}

// merge returns the distinct ids of some lists, and how many lists have each. All ids are under limit.
// It keeps the order of the lists, and a repeated id takes its last position.
func (f *rowFinder) merge(lists [][]int32, limit int) (ids, uses []int32) {
	if len(f.seen) < limit {
		f.seen = make([]int32, limit)
	}
	f.ids, f.uses = f.ids[:0], f.uses[:0]
	for _, list := range slices.Backward(lists) {
		for _, id := range slices.Backward(list) {
			if f.seen[id]++; f.seen[id] == 1 {
				f.ids = append(f.ids, id)
			}
		}
	}
	slices.Reverse(f.ids)
	for _, id := range f.ids {
		f.uses, f.seen[id] = append(f.uses, f.seen[id]), 0
	}
	return f.ids, f.uses
}

// mergeRows is merge for rows. It reports false if a token has none, and so reads everything.
func (f *rowFinder) mergeRows(rows []*traces.Row, limit int) (ids, uses []int32, listed bool) {
	if len(rows) == 0 || slices.Contains(rows, &noRow) {
		return nil, nil, false
	}
	f.lists = f.lists[:0]
	for _, row := range rows {
		f.lists = append(f.lists, row.IDs)
	}
	ids, uses = f.merge(f.lists, limit)
	return ids, uses, true
}

// describe names the nth token of the pass, and a set's layer, as the trace does.
func (f *rowFinder) describe(s *objectSet, n int) string {
	return fmt.Sprintf("sequence %d, token %d, layer %d", f.tokens[n].Seq, f.tokens[n].Position, s.inTrace)
}
