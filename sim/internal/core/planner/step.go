package planner

import (
	"fmt"
	"slices"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// A step is the distinct objects of one kind that a layer needs in one pass.
type step struct {
	ids []int32
	// uses counts the tokens that use each of ids, or is nil for one each. tokens is their sum.
	uses   []int32
	tokens int
	// weight is how many tokens each of those stands for.
	weight float64
	// sizes holds the bytes read of each of ids, or is nil if all are read whole.
	sizes []units.Bytes
	// The pages of a long step that are not whole go in the tail. isTail marks a step of only those.
	long, isTail bool
}

func (s *step) usesOf(at int32) int {
	if s.uses == nil {
		return 1
	}
	return int(s.uses[at])
}

func (s *step) bytesAt(at int32, whole units.Bytes) units.Bytes {
	if s.sizes == nil {
		return whole
	}
	return s.sizes[at]
}

// reset empties a step whose objects have sizes of their own.
func (s *step) reset() {
	*s = step{ids: s.ids[:0], uses: s.uses[:0], sizes: s.sizes[:0], weight: 1}
}

func (s *step) add(id int32, uses int, bytes units.Bytes) {
	s.ids, s.uses, s.sizes, s.tokens = append(s.ids, id), append(s.uses, int32(uses)), append(s.sizes, bytes), s.tokens+uses
}

// A merger makes steps from the choices of several tokens.
type merger struct {
	step      step
	ids, uses []int32
	// tally counts by id, and is all zero between steps.
	tally []int32
	lists [][]int32
}

// merge keeps token order, then rank order. A repeated id takes its last position. All ids are under limit.
func (m *merger) merge(chosen [][]int32, limit int) *step {
	if len(chosen) == 1 {
		m.step.ids, m.step.uses, m.step.tokens = chosen[0], nil, len(chosen[0])
		return &m.step
	}
	if len(m.tally) < limit {
		m.tally = make([]int32, limit)
	}
	m.ids, m.uses, m.step.tokens = m.ids[:0], m.uses[:0], 0
	for _, ids := range slices.Backward(chosen) {
		m.step.tokens += len(ids)
		for _, id := range slices.Backward(ids) {
			if m.tally[id]++; m.tally[id] == 1 {
				m.ids = append(m.ids, id)
			}
		}
	}
	slices.Reverse(m.ids)
	for _, id := range m.ids {
		m.uses = append(m.uses, m.tally[id])
		m.tally[id] = 0
	}
	m.step.ids, m.step.uses = m.ids, m.uses
	return &m.step
}

// noRow stands for a row that a token lacks.
var noRow traces.Row

// rowOf returns a token's row for a site, looking from a row on, and the first row of that layer.
func rowOf(token *traces.Token, from int, s *site) (*traces.Row, int) {
	rows, layer := token.Rows, s.layer.inTrace
	for from < len(rows) && rows[from].Layer < layer {
		from++
	}
	for at := from; at < len(rows) && rows[at].Layer == layer; at++ {
		if rows[at].Kind == s.Kind {
			return &rows[at], from
		}
	}
	return &noRow, from
}

// gatherRows finds each token's row for a site. Layers come in rising order.
func (p *Planner) gatherRows(s *site) {
	tokens := p.pass.Tokens
	if len(p.rows) != len(tokens) {
		p.rows, p.chosen = slices.Grow(p.rows[:0], len(tokens))[:len(tokens)], slices.Grow(p.chosen[:0], len(tokens))[:len(tokens)]
	}
	for i, token := range tokens {
		p.rows[i], p.cursors[i] = rowOf(token, p.cursors[i], s)
	}
}

// mergeRows returns the step of some rows, or nil if a token has none and so reads everything.
func (m *merger) mergeRows(rows []*traces.Row, limit int) *step {
	if len(rows) == 0 || slices.Contains(rows, &noRow) {
		return nil
	}
	m.lists = m.lists[:0]
	for _, row := range rows {
		m.lists = append(m.lists, row.IDs)
	}
	return m.merge(m.lists, limit)
}

// describe names the nth token of the pass, and a layer, as the trace does.
func (p *Planner) describe(s *site, n int) string {
	token := p.pass.Tokens[n]
	return fmt.Sprintf("sequence %d, token %d, layer %d", token.Seq, token.Position, s.layer.inTrace)
}
