package parquetfile

import (
	"math/bits"
	"slices"

	"tiersim/traces/internal/parquetfile/columnar"
	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// uniformRows holds a uniform token: one that has only rows of experts, whose lists have the same length in every row.
// Each slice of joined holds one list of all the rows, end to end.
type uniformRows struct {
	rows   []trace.Row
	joined trace.Row
}

// readUniformRows reads the current token a column at a time, if it is uniform and lies within the loaded pages.
// At any doubt it takes nothing and returns false, so that readRow finds and reports the fault.
func (r *reader) readUniformRows() bool {
	layers := r.uniformLayers()
	count := len(layers)
	if count == 0 {
		return false
	}
	joined := &r.uniform.joined
	joined.Clear()
	var lengths [table.FieldCount]int
	for _, f := range r.lists {
		from, length, ok := r.columns[f].Uniform(count)
		if f == table.IDsField {
			ok = ok && r.readUniformIDs(from, count, length)
		} else {
			ok = ok && appendNumbers(joined, f, r.columns[f], from, from+count*length) == nil
		}
		if !ok {
			return false
		}
		lengths[f] = length
	}
	if lengths[table.IDsField] > r.stored.TopK || !r.stored.Kinds[trace.Expert] {
		return false
	}
	if count > len(r.uniform.rows) {
		r.uniform.rows = make([]trace.Row, count)
	}
	rows := r.uniform.rows[:count]
	for i := range rows {
		row := &rows[i]
		row.Layer, row.IDs = int(layers[i]), nth(joined.IDs, i, lengths[table.IDsField])
		if len(r.lists) > 1 {
			row.Weights, row.Hit = nth(joined.Weights, i, lengths[table.WeightsField]), nth(joined.Hit, i, lengths[table.HitField])
			row.Candidates, row.Scores = nth(joined.Candidates, i, lengths[table.CandidatesField]), nth(joined.Scores, i, lengths[table.ScoresField])
			row.Predicted = nth(joined.Predicted, i, lengths[table.PredictedField])
			if r.check.Row(row) != nil {
				return false
			}
		}
	}
	for _, f := range r.lists {
		r.columns[f].Skip(count * lengths[f])
	}
	for f := range r.at {
		r.at[f] += count - 1
	}
	r.row, r.token.Rows = r.row+int64(count-1), rows
	return true
}

// readUniformIDs converts the ids to 32 bits and checks them in one loop, which is where most of a replay's time goes.
func (r *reader) readUniformIDs(from, count, length int) bool {
	column := r.columns[table.IDsField]
	if column.Type != columnar.Integer {
		return false
	}
	ids := slices.Grow(r.uniform.joined.IDs, count*length)[:count*length]
	r.uniform.joined.IDs = ids
	for done := 0; ; done += length {
		done += narrowDistinct(ids[done:], column.Ints[from+done:], length, uint64(r.check.Limit))
		if done == len(ids) {
			return true
		}
		row := trace.Row{IDs: ids[done:done]}
		if appendNumbers(&row, table.IDsField, column, from+done, from+done+length) != nil || r.check.IDs(row.IDs, trace.Expert) != nil {
			return false
		}
	}
}

// narrowDistinct fills ids from values up to the first row that may have an id twice or out of range, and returns where that starts.
func narrowDistinct(ids []int32, values []int64, length int, bound uint64) int {
	var low, high uint64
	values, end := values[:len(ids)], length-1
	for i, id := range values {
		if uint64(id) >= bound {
			return end + 1 - length
		}
		set := &trace.LowBits[id&127]
		ids[i], low, high = int32(id), low|set[0], high|set[1]
		if i == end {
			if bits.OnesCount64(low)+bits.OnesCount64(high) != length {
				return end + 1 - length
			}
			low, high, end = 0, 0, end+length
		}
	}
	return len(ids)
}

func nth[T any](joined []T, n, length int) []T { return joined[n*length:][:length:length] }

// uniformLayers returns the layers of the current token, if it ends within the loaded pages and has only valid rows of experts.
func (r *reader) uniformLayers() []int64 {
	ahead := int(min(r.stored.Rows-r.row+1, trace.MaxLayers+1))
	for f, at := range r.at {
		ahead = min(ahead, r.loaded[f]-at)
	}
	rest := func(f table.Field) []int64 { return r.columns[f].Ints[r.at[f]:][:ahead] }
	seqs, positions, phases, layers, kinds := rest(table.SeqField), rest(table.TokenField), rest(table.PhaseField), rest(table.LayerField), rest(table.KindField)
	last := int64(-1)
	for i, layer := range layers {
		if positions[i] != positions[0] || seqs[i] != seqs[0] {
			return layers[:i]
		}
		if phases[i] != phases[0] || kinds[i] != int64(trace.Expert) || layer <= last || layer >= trace.MaxLayers || !r.listed[layer] {
			break
		}
		last = layer
	}
	return nil
}
