package table

import (
	"slices"

	"tiersim/traces/internal/trace"
)

// An Extent is what the rows of one file cover.
type Extent struct {
	layers [trace.MaxLayers / 64]uint64
	// first and last are the positions of its first and last rows, and firstSeq and lastSeq their sequences' names.
	first, last       int64
	firstSeq, lastSeq string
	// lastLayer is that of the last row, and firstLayer that of the first.
	firstLayer, lastLayer int
}

// AreParts reports whether files are tables that each hold other layers, or of which one goes on where the last stopped.
func AreParts(extents []*Extent) bool {
	if len(extents) < 2 || slices.Contains(extents, nil) {
		return false
	}
	for i, next := range extents[1:] {
		previous := extents[i]
		disjoint := true
		for word := range next.layers {
			disjoint = disjoint && next.layers[word]&previous.layers[word] == 0
		}
		goesOn := next.first == previous.last+1 && next.first > 1 || next.first == previous.last && next.firstLayer >= previous.lastLayer && next.first > 0
		if disjoint || goesOn && next.firstSeq == previous.lastSeq {
			return true
		}
	}
	return false
}
