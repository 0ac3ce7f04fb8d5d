package synth

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"tiersim/internal/walk"
	"tiersim/traces"
)

// Figures are what a trace and its twin are compared by. They cover the decode
// tokens of a trace, or its prefill tokens if it has no others.
type Figures struct {
	// Reuse is the share of lookups for an expert that the token before used too.
	Reuse float64
	// Chance is what Reuse would be from popularity alone: sum p² / sum p.
	Chance float64
	// Slots lists pool sizes from 6% to 70% of a layer's experts. LRU and Static
	// hold the hit rate of each, with a pool for each layer and set lookup.
	// Both leave out the first fifth of the tokens, which Static profiles.
	Slots       []int
	LRU, Static []float64
}

// Measure replays a trace once and returns its figures.
func Measure(source traces.Source) (Figures, error) {
	c, err := countsOf(source)
	if err != nil {
		return Figures{}, err
	}
	slots := slices.Compact(c.slots())
	return Figures{
		Reuse: c.recalled()[0], Chance: c.chance(),
		Slots: slots, LRU: c.lru(slots, 1), Static: c.static(slots, 0),
	}, nil
}

const (
	// fifths is the number of parts that a trace is counted in.
	fifths = 5
	// spans is the number of look-backs that are counted: 1, 2, 4... tokens.
	spans = 9
	// leastTokens gives each fifth a few.
	leastTokens = 20
	// These bound the time for a row and the memory of the counts, far above any real model.
	mostExpertsMeasured = 1 << 14
	mostObjectsMeasured = 1 << 21
)

// perMille lists the pool sizes, in thousandths of a layer's experts.
var perMille = [...]int{63, 94, 134, 200, 250, 375, 500, 700}

// counts holds what one replay shows. Its size does not depend on the trace's length.
type counts struct {
	experts int
	tokens  int64
	layers  []layerCounts
	// depths counts lookups by fifth, and by depth in the LRU stack.
	depths [fifths][]int64
	// waits counts lookups by log2 of the tokens since the expert's last use, rounded up.
	waits [spans + 1]int64
	// reusedSquares sums, over tokens, the square of the number of experts reused.
	reusedSquares float64
	// logRatios sums the logit gaps that the trace's scores or weights show, and
	// meanGaps what they would come to with a ScoreGap of 1.
	logRatios, meanGaps float64
	// spreads[n] is the sum of the first n mean gaps.
	spreads []float64
}

type layerCounts struct {
	// uses counts lookups by fifth and expert.
	uses [fifths][]int64
	// last holds the number, from 1, of the token that last used each expert.
	last []int64
	// stack lists the experts used so far, the latest first.
	stack         []int32
	reused        int64
	reusedSquares float64
}

// measuredPhase returns the phase that stands for a trace, and its length.
func measuredPhase(info *traces.Info) (traces.Phase, int64) {
	if info.DecodeTokens == 0 {
		return traces.Prefill, info.PrefillTokens
	}
	return traces.Decode, info.DecodeTokens
}

func newCounts(info *traces.Info) (*counts, error) {
	phase, tokens := measuredPhase(info)
	switch {
	case len(info.Layers) == 0:
		return nil, fmt.Errorf("%s: it has no expert rows: give a trace of a mixture-of-experts model", info.Name)
	case tokens < leastTokens:
		return nil, fmt.Errorf("%s: %d %s tokens are too few to learn from: give at least %d, and thousands for a close fit",
			info.Name, tokens, phase, leastTokens)
	case info.Experts > mostExpertsMeasured || info.Experts > mostObjectsMeasured/len(info.Layers):
		return nil, fmt.Errorf("%s: %d layers of %d experts are too many to learn from: give at most %d a layer and %d in all",
			info.Name, len(info.Layers), info.Experts, mostExpertsMeasured, mostObjectsMeasured)
	}
	c := &counts{experts: info.Experts, tokens: tokens, layers: make([]layerCounts, len(info.Layers)), spreads: []float64{0}}
	for n := 1; n < info.TopK; n++ {
		c.spreads = append(c.spreads, c.spreads[n-1]+meanGap(n))
	}
	for fifth := range fifths {
		c.depths[fifth] = make([]int64, c.experts)
		for i := range c.layers {
			c.layers[i].uses[fifth] = make([]int64, c.experts)
		}
	}
	for i := range c.layers {
		c.layers[i].last = make([]int64, c.experts)
	}
	return c, nil
}

func countsOf(source traces.Source) (*counts, error) {
	info := source.Info()
	c, err := newCounts(&info)
	if err != nil {
		return nil, err
	}
	byNumber := make([]*layerCounts, slices.Max(info.Layers)+1)
	for i, layer := range info.Layers {
		byNumber[layer] = &c.layers[i]
	}
	phase, _ := measuredPhase(&info)
	var now int64
	err = walk.Each(source.Open, func(token *traces.Token) error {
		if token.Phase != phase {
			return nil
		}
		now++
		// The first fifth is rounded down, as a profile of 20% is.
		fifth, reused := int((now*fifths-1)/c.tokens), 0
		for i := range token.Rows {
			if row := &token.Rows[i]; row.Kind == traces.Expert {
				reused += c.count(byNumber[row.Layer], row.IDs, now, fifth)
				c.countGaps(row)
			}
		}
		c.reusedSquares += float64(reused * reused)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if c.lookups(1) == 0 {
		return nil, fmt.Errorf("%s: its %s tokens have too few expert rows to learn from: record experts for each of them", info.Name, phase)
	}
	return c, nil
}

// count takes in one row, and returns how many of its experts the token before used.
func (c *counts) count(layer *layerCounts, ids []int32, now int64, fifth int) (reused int) {
	seen := 0
	for _, id := range ids {
		layer.uses[fifth][id]++
		if last := layer.last[id]; last > 0 {
			seen++
			c.waits[min(bits.Len64(uint64(now-last-1)), spans)]++
			if last == now-1 {
				reused++
			}
		}
		layer.last[id] = now
	}
	layer.reused += int64(reused)
	layer.reusedSquares += float64(reused * reused)

	// Every depth is read before any expert moves, which is set lookup.
	end, depths := 0, c.depths[fifth]
	for left := seen; left > 0; end++ {
		found := 0
		if layer.last[layer.stack[end]] == now {
			found = 1
		}
		depths[end] += int64(found)
		left -= found
	}
	if seen < len(ids) {
		end = len(layer.stack)
		layer.stack = append(layer.stack, ids[seen:]...)
	}
	stack, to := layer.stack, end+len(ids)-seen-1
	for from := end - 1; from >= 0; from-- {
		id, stays := stack[from], 1
		if layer.last[id] == now {
			stays = 0
		}
		stack[to] = id
		to -= stays
	}
	for rank, id := range ids {
		stack[len(ids)-1-rank] = id
	}
	return reused
}

func (c *counts) countGaps(row *traces.Row) {
	values := row.Weights
	if len(row.Scores) >= len(row.IDs) {
		values = row.Scores[:len(row.IDs)]
	}
	if len(values) < 2 {
		return
	}
	if least, most := float64(slices.Min(values)), float64(slices.Max(values)); least > 0 && most <= math.MaxFloat32 {
		c.logRatios += math.Log(most / least)
		c.meanGaps += c.spreads[len(values)-1]
	}
}

func (c *counts) slots() []int {
	slots := make([]int, len(perMille))
	for i, size := range perMille {
		slots[i] = max(1, c.experts*size/1000)
	}
	return slots
}

// lookups counts those from the given fifth on.
func (c *counts) lookups(from int) (total float64) {
	for i := range c.layers {
		for _, uses := range c.layers[i].uses[from:] {
			total += float64(sum(uses))
		}
	}
	return total
}

// recalled returns the share of lookups for an expert used in the last 1, 2, 4... tokens.
func (c *counts) recalled() []float64 {
	// The first token has none before it.
	lookups := c.lookups(0) * float64(c.tokens-1) / float64(c.tokens)
	shares := make([]float64, spans)
	for span := range shares {
		shares[span] = float64(sum(c.waits[:span+1])) / lookups
	}
	return shares
}

// total returns the uses of each expert in the whole trace.
func (l *layerCounts) total() []int64 {
	total := make([]int64, len(l.last))
	for _, uses := range l.uses {
		for id, n := range uses {
			total[id] += n
		}
	}
	return total
}

func (c *counts) chance() float64 {
	squares := 0.0
	for i := range c.layers {
		for _, uses := range c.layers[i].total() {
			squares += float64(uses) * float64(uses)
		}
	}
	return squares / float64(c.tokens) / c.lookups(0)
}

// lru returns hit rates from the given fifth on.
func (c *counts) lru(slots []int, from int) []float64 {
	rates, lookups := make([]float64, len(slots)), c.lookups(from)
	for i, size := range slots {
		for _, depths := range c.depths[from:] {
			rates[i] += float64(sum(depths[:size])) / lookups
		}
	}
	return rates
}

// wholeTrace, in place of a fifth, profiles and scores the same tokens: all of them.
const wholeTrace = -1

// static returns the hit rates, in the other fifths, of the experts that one fifth used most.
func (c *counts) static(slots []int, profiled int) []float64 {
	// byPlace sums the scored uses of each layer's first, second... choice.
	byPlace, order := make([]int64, c.experts), upTo(c.experts)
	for i := range c.layers {
		scored := c.layers[i].total()
		profile := scored
		if profiled != wholeTrace {
			profile = c.layers[i].uses[profiled]
			for id, uses := range profile {
				scored[id] -= uses
			}
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(profile[b], profile[a]), a-b) })
		for place, id := range order {
			byPlace[place] += scored[id]
		}
	}
	rates := make([]float64, len(slots))
	for i, size := range slots {
		rates[i] = float64(sum(byPlace[:size])) / float64(max(1, sum(byPlace)))
	}
	return rates
}

// together says how far reuse swings in all layers at once: it is the root of
// the mean covariance, over tokens, between the reuse of two layers. It needs two or more.
func (c *counts) together() float64 {
	tokens, layers := float64(c.tokens), float64(len(c.layers))
	variance := func(sum, squares float64) float64 { return squares/tokens - sum*sum/tokens/tokens }
	covariances := variance(float64(c.waits[0]), c.reusedSquares)
	for i := range c.layers {
		covariances -= variance(float64(c.layers[i].reused), c.layers[i].reusedSquares)
	}
	return math.Sqrt(max(0, covariances)/layers/(layers-1)) / (c.lookups(0) / tokens / layers)
}

// reuseByBand returns the next-token reuse in each band of layers.
func (c *counts) reuseByBand(bands int) []float64 {
	reused, lookups := make([]float64, bands), make([]float64, bands)
	for i := range c.layers {
		band := bandOf(i, len(c.layers), bands)
		reused[band] += float64(c.layers[i].reused)
		lookups[band] += float64(sum(c.layers[i].total()))
	}
	for band := range reused {
		reused[band] /= max(1, lookups[band])
	}
	return reused
}

func sum[T int64 | float64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}
