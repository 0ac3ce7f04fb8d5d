package table

import (
	"cmp"
	"slices"
	"strconv"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/input"
)

// label numbers the name of a sequence.
func (t *Table) label(name []byte) int32 {
	if t.labelNames[t.lastLabel] == string(name) {
		return t.lastLabel
	}
	label, ok := t.labels[string(name)]
	if !ok {
		canonical := string(name)
		if value, isNumber := tabular.Digits(name); isNumber {
			canonical = strconv.FormatInt(value, 10)
		}
		if label, ok = t.labels[canonical]; !ok {
			label = int32(len(t.labelNames))
			t.labels[canonical], t.labelNames = label, append(t.labelNames, canonical)
		}
		t.labels[string(name)] = label
	}
	t.lastLabel = label
	return label
}

// numberedLabel returns the label of the sequence with a number.
func (t *Table) numberedLabel(number int) int32 {
	var digits [20]byte
	return t.label(strconv.AppendInt(digits[:0], int64(number), 10))
}

// labelOrder returns the place of each label in the replay. Numbers go by value.
// Names go by their first row, unless the file's order means nothing.
func (t *Table) labelOrder(shuffled bool) []int32 {
	labels := make([]int32, len(t.labelNames))
	values := make([]int64, len(labels))
	numeric := true
	for i, name := range t.labelNames {
		var ok bool
		labels[i] = int32(i)
		values[i], ok = tabular.Digits([]byte(name))
		numeric = numeric && (ok || i == 0)
	}
	if numeric {
		slices.SortFunc(labels[1:], func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	} else if shuffled {
		slices.SortFunc(labels[1:], func(a, b int32) int { return input.CompareNaturally(t.labelNames[a], t.labelNames[b]) })
	}
	places := make([]int32, len(labels))
	for place, label := range labels {
		places[label] = int32(place)
	}
	return places
}
