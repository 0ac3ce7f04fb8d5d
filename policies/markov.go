package policies

import (
	"fmt"
	"math"

	"tiersim/traces"
)

var markovDefinition = Definition[Prefetcher]{
	Name:    "markov",
	Summary: "guesses the experts that have most often followed those just chosen",
	Params:  []Param{nextPass},
	New: func(setup Setup) (Prefetcher, error) {
		if tooManyPairs(setup) {
			return nil, fmt.Errorf("it counts pairs of experts, and %d layers of %d have too many: use previous", len(setup.Layers), setup.PerLayer)
		}
		return &markov{crossing: crossingOf(setup), layers: make([]markovLayer, len(setup.Layers)), scores: make([]float32, setup.PerLayer)}, nil
	},
}

// tooManyPairs reports whether a count for each pair of a layer's objects could pass 1 GiB.
func tooManyPairs(setup Setup) bool { return int64(setup.Objects())*int64(setup.PerLayer) > 1<<28 }

// markov scores expert b of the layer to guess by the sum of P(b | a) over the
// experts a that a token has just chosen, and guesses the top k for each token.
// Ties go to the lowest id, and an expert that has followed none of them is not
// guessed. It learns from the layer that it is asked from, however far back that is.
type markov struct {
	crossing
	layers []markovLayer
	// latest is the layer that was observed last.
	latest int
	scores []float32
	best   [][]int32
}

type markovLayer struct {
	// chosen holds the latest pass's experts for each token, and topK is the most that a token has had.
	chosen [][]int32
	topK   int
	links  []markovLink
	// guessed is the last token's guess. The next will be much the same, so most experts are ruled out at once.
	guessed []int32
}

// A markovLink counts the tokens that chose a in an earlier layer, and those that went on to b in this one.
type markovLink struct {
	from   int
	tokens []uint32
	// pairs is indexed by a × experts + b.
	pairs []uint32
}

func (p *markov) Observe(layer int, chosen [][]int32) {
	target, experts := &p.layers[layer], len(p.scores)
	target.chosen = emptyLists(target.chosen, len(chosen))
	for token, ids := range chosen {
		target.chosen[token] = append(target.chosen[token], ids...)
		target.topK = max(target.topK, len(ids))
	}
	for _, link := range target.links {
		earlier := p.layers[link.from].chosen
		for token := range min(len(earlier), len(chosen)) {
			for _, a := range earlier[token] {
				link.tokens[a]++
				countEach(link.pairs[int(a)*experts:], chosen[token])
			}
		}
	}
	p.latest = layer
}

func (p *markov) Guess(layer int, _ []*traces.Row, guesses []int32) []int32 {
	link, tokens, target := p.link(layer), p.layers[p.latest].chosen, &p.layers[layer]
	p.best = emptyLists(p.best, len(tokens))
	for token, ids := range tokens {
		link.score(p.scores, ids)
		p.best[token] = appendBest(p.best[token], p.scores, target.topK, floorOf(p.scores, target.guessed, target.topK))
		target.guessed = append(target.guessed[:0], p.best[token]...)
	}
	return appendByRank(guesses, p.best)
}

func countEach(counts []uint32, ids []int32) {
	for _, id := range ids {
		counts[id]++
	}
}

// score gives each b the sum of P(b | a) over some experts a. It takes four at a time, to pass over the scores less often.
// The conversions forbid fused multiply-adds, so that all platforms agree.
func (l *markovLink) score(scores []float32, ids []int32) {
	after := func(a int32) (counts []uint32, share float32) {
		return l.pairs[int(a)*len(scores):][:len(scores)], 1 / float32(max(l.tokens[a], 1))
	}
	for clear(scores); len(ids) >= 4; ids = ids[4:] {
		c0, s0 := after(ids[0])
		c1, s1 := after(ids[1])
		c2, s2 := after(ids[2])
		c3, s3 := after(ids[3])
		for b, sum := range scores {
			scores[b] = sum + float32(float32(c0[b])*s0) + float32(float32(c1[b])*s1) + float32(float32(c2[b])*s2) + float32(float32(c3[b])*s3)
		}
	}
	for _, a := range ids {
		counts, share := after(a)
		for b, count := range counts {
			scores[b] += float32(float32(count) * share)
		}
	}
}

// link returns the counts from the latest layer to a later one, starting them if need be.
func (p *markov) link(layer int) markovLink {
	target, experts := &p.layers[layer], len(p.scores)
	for _, link := range target.links {
		if link.from == p.latest {
			return link
		}
	}
	link := markovLink{p.latest, make([]uint32, experts), make([]uint32, experts*experts)}
	target.links = append(target.links, link)
	return link
}

// floorOf returns a score that the k highest are above, or 0. The least score of any k distinct ids is such a bound.
func floorOf(scores []float32, ids []int32, k int) float32 {
	if len(ids) < k {
		return 0
	}
	least := float32(math.MaxFloat32)
	for _, id := range ids {
		least = min(least, scores[id])
	}
	return math.Nextafter32(least, 0)
}

// appendBest fills the empty list best with the ids of the k highest scores above least, highest first.
func appendBest(best []int32, scores []float32, k int, least float32) []int32 {
	for id, score := range scores {
		if score <= least || k == 0 {
			continue
		}
		if len(best) < k {
			best = append(best, 0)
		}
		at := len(best) - 1
		for ; at > 0 && scores[best[at-1]] < score; at-- {
			best[at] = best[at-1]
		}
		if best[at] = int32(id); len(best) == k {
			least = scores[best[k-1]]
		}
	}
	return best
}
