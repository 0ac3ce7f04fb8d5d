package table

import (
	"cmp"
	"slices"

	"tiersim/traces/internal/spool"
	"tiersim/traces/internal/trace"
)

// repeats finds, in sorted records, those that share a position and layer.
type repeats struct {
	*ordering
	key spool.Key
	// firstWithKey is the first record with that key, and ids are those of all with it.
	firstWithKey, ids []int32
	row               trace.Row
	count             int
	// first is the first pair of such records, and differing the first pair that are not copies.
	first, differing [][]int32
	// clash is set if joining them would give a row an id twice. shortest and longest bound the rows that it would give.
	clash             bool
	shortest, longest int
	// pairs counts the pairs of ids within those rows, and largest is the largest id.
	pairs   int64
	largest int32
}

func (r *repeats) add(words []int32) {
	if key := r.ordering.key(words); r.firstWithKey == nil || key != r.key {
		r.endRow()
		r.key, r.firstWithKey = key, append(r.firstWithKey[:0], words...)
	} else {
		if r.count++; r.first == nil {
			r.first = [][]int32{slices.Clone(r.firstWithKey), slices.Clone(words)}
		}
		if r.differing == nil && (r.firstWithKey[atPhase] != words[atPhase] || !slices.Equal(r.firstWithKey[atRow:], words[atRow:])) {
			r.differing = [][]int32{slices.Clone(r.firstWithKey), slices.Clone(words)}
		}
	}
	if r.joinsRecords() && !r.clash {
		trace.UnpackRow(words[atRow:], &r.row)
		r.ids = append(r.ids, r.row.IDs...)
	}
}

func (r *repeats) endRow() {
	if length := len(r.ids); length > 0 {
		r.shortest, r.longest = min(cmp.Or(r.shortest, length), length), max(r.longest, length)
		slices.Sort(r.ids)
		r.pairs, r.largest = r.pairs+int64(length)*int64(length-1)/2, max(r.largest, r.ids[length-1])
		r.clash = r.clash || len(slices.Compact(r.ids)) < length
	}
	r.ids = r.ids[:0]
}
