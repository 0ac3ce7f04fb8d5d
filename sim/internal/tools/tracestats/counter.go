package tracestats

import "math/bits"

// levels is the number of group sizes: 1, 2, 4... 4,096 tokens.
const levels = 13

// denseIDs bounds the ids that are looked up in a slice, so that a few huge ones cost little.
const denseIDs = 1024

// A counter counts the rows of one layer. A stretch is a series of rows from
// adjacent tokens of one sequence; only rows of one stretch are paired or grouped.
type counter struct {
	// experts are in the order of first use. dense and sparse give, by id, one more than the index.
	experts []expert
	dense   []int32
	sparse  map[int32]int32

	rows, lookups int64
	lastToken     int64
	stretchStart  int64
	sequence      sequenceCounts

	reuse, shuffled share
	groups          [levels]groupCounts
	recency         recency
	// distances counts the lookups at each reuse distance, from 1.
	distances []int64
	step      []int32
}

type expert struct {
	id      int32
	lookups int64
	// lastRow is negative before the first use.
	lastRow         int64
	sequenceLookups int64
}

// A share is kept as a fraction, so that layers can be added up.
type share struct{ part, whole float64 }

func (s share) plus(other share) share { return share{s.part + other.part, s.whole + other.whole} }

// value is NaN for a share of nothing.
func (s share) value() float64 { return s.part / s.whole }

type sequenceCounts struct {
	seq                      int
	firstRow, lookups, pairs int64
	// matches sums, over all pairs of rows however far apart, the experts that they share.
	matches float64
}

// groupCounts sums the distinct experts of the whole groups of one size.
type groupCounts struct {
	groups, experts int64
	// open counts those of the group that is not yet whole.
	open int64
}

// add counts the row of the trace's token with this index.
func (c *counter) add(seq int, token int64, ids []int32) {
	newSequence := c.rows == 0 || seq != c.sequence.seq
	if newSequence {
		c.shuffled = c.shuffledReuse()
		c.sequence = sequenceCounts{seq: seq, firstRow: c.rows}
	}
	if newSequence || token != c.lastToken+1 {
		c.stretchStart = c.rows
		for level := range c.groups {
			c.groups[level].open = 0
		}
	} else {
		c.sequence.pairs++
		c.reuse.whole += float64(len(ids))
	}
	// newBelow[n] counts the experts that are new to their group at the lowest n levels.
	var newBelow [levels + 1]int64
	c.step = c.step[:0]
	for _, id := range ids {
		index := c.indexOf(id)
		c.step = append(c.step, index)
		newBelow[c.use(index)]++
	}
	c.extendGroups(&newBelow)
	// As with lookup: set, the whole row is looked up before any of it is used.
	for _, index := range c.step {
		c.recency.use(index)
	}
	c.rows++
	c.lastToken = token
	c.lookups += int64(len(ids))
	c.sequence.lookups += int64(len(ids))
}

// use counts one lookup, and returns at how many levels it is the expert's first in its group.
func (c *counter) use(index int32) int {
	e := &c.experts[index]
	last := e.lastRow
	if last >= 0 {
		c.distances[c.recency.distance(index)-1]++
	}
	if last < c.sequence.firstRow {
		e.sequenceLookups = 0
	}
	c.sequence.matches += float64(e.sequenceLookups)
	e.sequenceLookups++
	e.lookups++
	e.lastRow = c.rows
	if last < c.stretchStart {
		return levels
	}
	if last == c.rows-1 {
		c.reuse.part++
	}
	// Two rows share a group of 2^n once their places differ only in the lowest n bits.
	return min(levels, bits.Len64(uint64((c.rows-c.stretchStart)^(last-c.stretchStart))))
}

func (c *counter) extendGroups(newBelow *[levels + 1]int64) {
	length := c.rows - c.stretchStart + 1
	var fresh int64
	for level := levels - 1; level >= 0; level-- {
		fresh += newBelow[level+1]
		counts := &c.groups[level]
		counts.open += fresh
		if length&(1<<level-1) == 0 {
			*counts = groupCounts{groups: counts.groups + 1, experts: counts.experts + counts.open}
		}
	}
}

// shuffledReuse is the exact expectation, were the rows of each sequence so far
// put in a random order: any two of them are then as likely to be adjacent.
func (c *counter) shuffledReuse() share {
	s := c.sequence
	if s.pairs == 0 {
		return c.shuffled
	}
	rows, pairs := float64(c.rows-s.firstRow), float64(s.pairs)
	return c.shuffled.plus(share{pairs * s.matches / (rows * (rows - 1) / 2), pairs * float64(s.lookups) / rows})
}

func (c *counter) indexOf(id int32) int32 {
	if id >= denseIDs {
		if c.sparse == nil {
			c.sparse = map[int32]int32{}
		}
		if c.sparse[id] == 0 {
			c.sparse[id] = c.meet(id)
		}
		return c.sparse[id] - 1
	}
	for int(id) >= len(c.dense) {
		c.dense = append(c.dense, 0)
	}
	if c.dense[id] == 0 {
		c.dense[id] = c.meet(id)
	}
	return c.dense[id] - 1
}

// meet adds an expert, and returns how many there now are.
func (c *counter) meet(id int32) int32 {
	c.experts = append(c.experts, expert{id: id, lastRow: -1})
	c.distances = append(c.distances, 0)
	return int32(len(c.experts))
}
