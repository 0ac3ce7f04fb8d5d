package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tiersim/internal/config"
)

// Ranges is a set of whole numbers, such as layers or tokens, as sorted ranges that do not touch.
type Ranges []span

type span struct{ First, Last int }

// ParseRanges reads "24", "0-7" or "0-7+24", or a list of such. A nil node gives nil.
func ParseRanges(node *config.Node) (Ranges, error) {
	if node == nil {
		return nil, nil
	}
	pieces := strings.FieldsFunc(node.String(), func(r rune) bool { return strings.ContainsRune("+,[]", r) })
	ranges := make(Ranges, len(pieces))
	for i, piece := range pieces {
		from, to, isRange := strings.Cut(piece, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, node.Errorf("%q is no number or range: write 24, 0-7 or 0-7+24", piece)
		}
		ranges[i].First, ranges[i].Last = int(first), int(last)
	}
	if len(ranges) == 0 {
		return nil, node.Errorf("it is empty: write 24, 0-7 or 0-7+24")
	}
	slices.SortFunc(ranges, func(a, b span) int { return cmp.Compare(a.First, b.First) })
	merged := ranges[:1]
	for _, next := range ranges[1:] {
		if last := &merged[len(merged)-1]; next.First <= last.Last+1 {
			last.Last = max(last.Last, next.Last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged, nil
}

// Overlap reports whether any number from first to last is in the set.
func (r Ranges) Overlap(first, last int) bool {
	return slices.ContainsFunc(r, func(s span) bool { return s.First <= last && first <= s.Last })
}

// String returns the canonical spelling.
func (r Ranges) String() string {
	pieces := make([]string, len(r))
	for i, s := range r {
		if pieces[i] = strconv.Itoa(s.First); s.Last > s.First {
			pieces[i] = fmt.Sprintf("%d-%d", s.First, s.Last)
		}
	}
	return strings.Join(pieces, "+")
}
