package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// MaxPosition leaves room to shift a position by a prompt's length within 32 bits.
const MaxPosition = 1<<30 - 1

// A Checker holds rows to the rules that every format shares.
type Checker struct {
	// Limit, if not 0, bounds the ids of experts, and limitSource says who gave it.
	Limit       int
	limitSource string
	// seen holds, for each id, the number of the last list that had it, so that it need not be cleared for each list.
	seen []uint32
	list uint32
	// last is the place of the last token, once started is set.
	started bool
	last    Place
}

// SetLimit lowers the bound on ids, unless experts is 0.
func (c *Checker) SetLimit(experts int, authority string) {
	if experts > 0 && (c.Limit == 0 || experts < c.Limit) {
		c.Limit, c.limitSource = experts, authority
	}
}

// WithSameLimit returns a new checker, for another goroutine.
func (c *Checker) WithSameLimit() *Checker {
	return &Checker{Limit: c.Limit, limitSource: c.limitSource}
}

// Token checks a token and its rows, and that it may follow the last one.
func (c *Checker) Token(token *Token) error {
	if err := cmp.Or(c.Order(token), CheckPlaces(token)); err != nil {
		return err
	}
	for i := range token.Rows {
		row := &token.Rows[i]
		if i > 0 && row.SortKey() <= token.Rows[i-1].SortKey() {
			return fmt.Errorf("layer %d: rows must be ordered by layer, then kind, with none twice", row.Layer)
		}
		if err := c.Row(row); err != nil {
			return fmt.Errorf("layer %d: %w", row.Layer, err)
		}
	}
	return nil
}

// CheckPlaces checks the numbers that say where a token and its rows belong.
func CheckPlaces(token *Token) error {
	if token.Position < 0 || token.Position > math.MaxInt32 {
		return fmt.Errorf("position %d is not between 0 and %d", token.Position, math.MaxInt32)
	}
	if token.Phase > Prefill {
		return fmt.Errorf("phase %d is neither decode nor prefill", token.Phase)
	}
	for i := range token.Rows {
		row := &token.Rows[i]
		if row.Layer < 0 || row.Layer >= MaxLayers {
			return BadLayer(int64(row.Layer))
		}
		if row.Kind > Tile {
			return fmt.Errorf("kind %d is not expert, kv or tile", row.Kind)
		}
	}
	return nil
}

// A LimitError is about a number out of range, and names its cure.
type LimitError struct{ error }

// BadLayer returns the error for a layer out of range.
func BadLayer(layer int64) error {
	return LimitError{fmt.Errorf("layer %d is not between 0 and %d: is this the right column?", layer, MaxLayers-1)}
}

// BadID returns the error for an id out of range.
func BadID(id int64) error {
	if id < 0 {
		return LimitError{fmt.Errorf("id %d is negative: remove padding, and rows that were not recorded", id)}
	}
	return LimitError{fmt.Errorf("id %d is over the limit of %d: ids count from 0 within a layer", id, MaxExperts-1)}
}

// Row checks the lists of a row.
func (c *Checker) Row(row *Row) error {
	if err := c.IDs(row.IDs, row.Kind); err != nil || row.plain() {
		return err
	}
	if err := c.IDs(row.Candidates, row.Kind); err != nil {
		return fmt.Errorf("candidates: %w", err)
	}
	if err := c.IDs(row.Predicted, row.Kind); err != nil {
		return fmt.Errorf("predicted: %w", err)
	}
	switch {
	case len(row.Weights) > 0 && len(row.Weights) != len(row.IDs):
		return fmt.Errorf("%d weights for %d ids: give one for each, or leave them out with --columns weights=none", len(row.Weights), len(row.IDs))
	case len(row.Hit) > 0 && len(row.Hit) != len(row.IDs):
		return fmt.Errorf("%d hit flags for %d ids: give one for each, or leave them out with --columns hit=none", len(row.Hit), len(row.IDs))
	case len(row.Scores) != len(row.Candidates):
		return fmt.Errorf("%d scores for %d candidates: give one for each", len(row.Scores), len(row.Candidates))
	}
	return cmp.Or(checkFinite("weights", row.Weights), checkFinite("scores", row.Scores))
}

func checkFinite(name string, values []float32) error {
	for _, value := range values {
		if value-value != 0 {
			return fmt.Errorf("%v among the %s: the capture is broken; to read it anyway, add --columns %s=none", value, name, name)
		}
	}
	return nil
}

// IDs checks that a list of ids is within range and has none twice.
func (c *Checker) IDs(ids []int32, kind Kind) error {
	bound := uint32(MaxExperts)
	if kind == Expert && c.Limit > 0 {
		bound = uint32(min(c.Limit, MaxExperts))
	}
	if surelyDistinct(ids, bound) {
		return nil
	}
	if c.list++; c.list == 0 {
		clear(c.seen)
		c.list++
	}
	seen, list := c.seen, c.list
	for _, id := range ids {
		switch {
		case uint32(id) >= MaxExperts:
			return BadID(int64(id))
		case uint32(id) >= bound:
			return fmt.Errorf("expert %d does not exist: %s has %d experts a layer, numbered from 0; is it the trace of this model?",
				id, c.limitSource, c.Limit)
		case int(id) >= len(seen):
			seen = append(seen, make([]uint32, int(id)+1-len(seen))...)
			c.seen = seen
		}
		if seen[id] == list {
			return fmt.Errorf("id %d comes twice for one token and layer: "+
				"record a broken capture again, remove duplicated rows, or tell sequences apart with a seq column", id)
		}
		seen[id] = list
	}
	return nil
}

// LowBits holds each number below 128 as a bit set with that one member.
var LowBits = func() (sets [128][2]uint64) {
	for id := range sets {
		sets[id][id/64] = 1 << (id % 64)
	}
	return sets
}()

// surelyDistinct reports whether ids are below bound and differ in their low seven bits, as those of most rows do. It writes no memory.
func surelyDistinct(ids []int32, bound uint32) bool {
	if len(ids) > len(LowBits) {
		return false
	}
	var low, high uint64
	for _, id := range ids {
		if uint32(id) >= bound {
			return false
		}
		set := &LowBits[id&127]
		low, high = low|set[0], high|set[1]
	}
	return bits.OnesCount64(low)+bits.OnesCount64(high) == len(ids)
}

// Order checks that tokens come as a Reader promises.
func (c *Checker) Order(token *Token) error {
	switch last := c.last; {
	case !c.started && token.Seq != 0:
		return errors.New("the first sequence must be number 0")
	case c.started && token.Seq != last.Seq && token.Seq != last.Seq+1:
		return fmt.Errorf("sequence %d follows sequence %d: number them in order", token.Seq, last.Seq)
	case c.started && token.Seq == last.Seq && token.Position <= last.Position:
		return fmt.Errorf("position %d follows position %d: positions must rise within a sequence", token.Position, last.Position)
	}
	c.started, c.last = true, Place{token.Seq, token.Position}
	return nil
}
