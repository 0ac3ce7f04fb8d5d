package trace

import (
	"math"
	"slices"

	"tiersim/traces/internal/spool"
)

// A packed row starts with one word: its layer in the low 12 bits, then its kind,
// then a bit for "full", then its number of ids. The ids follow. A full row
// instead has the lengths of all its lists after that word, and then the lists.
const (
	KindShift  = 12
	fullBit    = 1 << 14
	countShift = 15
	// LayerAndKind masks what tells a row from the others of its token.
	LayerAndKind = fullBit - 1
)

// plain reports whether the row has nothing but its ids.
func (r *Row) plain() bool {
	return len(r.Weights)|len(r.Candidates)|len(r.Scores)|len(r.Predicted)|len(r.Hit) == 0
}

// Clear empties the row's lists, and keeps their memory.
func (r *Row) Clear() {
	r.IDs, r.Weights, r.Candidates, r.Scores, r.Predicted, r.Hit = r.IDs[:0], r.Weights[:0], r.Candidates[:0], r.Scores[:0], r.Predicted[:0], r.Hit[:0]
}

// SortKey places the row among the others of its token.
func (r *Row) SortKey() int { return r.Layer<<2 | int(r.Kind) }

// PackRow appends a row to words.
func PackRow(words []int32, row *Row) []int32 {
	head := int32(row.Layer) | int32(row.Kind)<<KindShift
	if row.plain() && len(row.IDs) <= math.MaxInt32>>countShift {
		return append(append(words, head|int32(len(row.IDs))<<countShift), row.IDs...)
	}
	words = append(words, head|fullBit, int32(len(row.IDs)), int32(len(row.Weights)), int32(len(row.Candidates)),
		int32(len(row.Scores)), int32(len(row.Predicted)), int32(len(row.Hit)))
	words = append(append(words, row.IDs...), spool.View[int32](row.Weights)...)
	words = append(append(words, row.Candidates...), spool.View[int32](row.Scores)...)
	words = append(words, row.Predicted...)
	start := len(words)
	words = append(words, make([]int32, (len(row.Hit)+3)/4)...)
	copy(spool.View[bool](words[start:]), row.Hit)
	return words
}

// UnpackRow points row into words, and returns the words after it.
func UnpackRow(words []int32, row *Row) []int32 {
	head := words[0]
	*row = Row{Layer: int(head & (MaxLayers - 1)), Kind: Kind(head >> KindShift & 3)}
	take := func(n int32) (list []int32) {
		if n > 0 {
			list, words = words[:n:n], words[n:]
		}
		return list
	}
	take(1)
	if head&fullBit == 0 {
		row.IDs = take(head >> countShift)
		return words
	}
	lengths := take(6)
	row.IDs = take(lengths[0])
	row.Weights = spool.View[float32](take(lengths[1]))
	row.Candidates = take(lengths[2])
	row.Scores = spool.View[float32](take(lengths[3]))
	row.Predicted = take(lengths[4])
	row.Hit = slices.Clip(spool.View[bool](take((lengths[5] + 3) / 4))[:lengths[5]])
	return words
}

// tokenWords is the size of what comes before a packed token's rows.
const tokenWords = 4

// PackToken appends a token and its rows to words.
func PackToken(words []int32, token *Token) []int32 {
	words = append(words, int32(token.Seq), int32(token.Position), int32(token.Phase), int32(len(token.Rows)))
	for i := range token.Rows {
		words = PackRow(words, &token.Rows[i])
	}
	return words
}

// A packedReader replays a log of packed tokens.
type packedReader struct {
	cursor *spool.Cursor
	token  Token
	rows   []Row
	// full is set while any of rows has more than ids.
	full bool
}

// OpenPacked returns a function that starts a replay of a log of packed tokens.
func OpenPacked(log *spool.Log) func() (Reader, error) {
	return func() (Reader, error) { return &packedReader{cursor: log.Cursor()}, nil }
}

func (r *packedReader) Next() (*Token, error) {
	words, err := r.cursor.Next()
	if err != nil {
		return nil, err
	}
	count := int(words[3])
	if count > len(r.rows) {
		r.rows = make([]Row, count)
	} else if r.full {
		clear(r.rows)
	}
	r.full = false
	rows := r.rows[:count]
	r.token = Token{Seq: int(words[0]), Position: int(words[1]), Phase: Phase(words[2]), Rows: rows}
	at := tokenWords
	for i := range rows {
		row, head := &rows[i], words[at]
		if head&fullBit != 0 {
			at, r.full = len(words)-len(UnpackRow(words[at:], row)), true
			continue
		}
		// The usual row is set field by field, which spares clearing the other lists.
		end := at + 1 + int(head>>countShift)
		row.Layer, row.Kind, row.IDs = int(head&(MaxLayers-1)), Kind(head>>KindShift&3), words[at+1:end:end]
		at = end
	}
	return &r.token, nil
}

func (r *packedReader) Close() error { return nil }
