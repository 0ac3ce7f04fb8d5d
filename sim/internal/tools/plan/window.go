package plan

import (
	"cmp"
	"slices"

	"tiersim/internal/walk"
	"tiersim/sim/internal/core/placement"
	"tiersim/tiers/units"
	"tiersim/traces"
	"tiersim/traces/synth"
)

// What is added to the generator's locality for the ends of a range.
const (
	lowLocality  = -1
	highLocality = 0.5
)

// The lengths of runs, in the units that question.unit gives.
const (
	// A recorded trace changes more as it goes, and there is time for it because no other localities are run.
	recordedUnits = 4
	finalUnits    = 6
	leastWarmup   = 2
	mostWarmup    = 16
)

// negligible is the share of lookups that may be first-time misses in a pool that counts as warm.
const negligible = 0.001

// A window says which tokens a run replays.
type window struct {
	// locality is added to the generator's.
	locality float64
	// The scored tokens follow those of the warm-up. They are one unit if this is 0.
	warmup, scored int
	// final asks for all of a recorded trace, and brief for a few tokens if they all cost the same.
	final, brief bool
}

// localities lists the typical one, and for a synthetic trace then the low and the high.
func (q *question) localities() []float64 {
	if q.recording != nil {
		return []float64{0}
	}
	return []float64{0, lowLocality, highLocality}
}

func (q *question) idsPerToken() int {
	return max(len(q.model.Layers), len(q.model.ExpertLayers())*q.model.TopK)
}

// unit is a number of tokens that costs about the same to replay in any model.
func (q *question) unit() int {
	const ids, fewest, most = 48_000, 32, 128
	return min(max(fewest, ids/q.idsPerToken()), most)
}

// shortUnit is the unit of the runs that are only compared with each other. Their luck cancels, as they replay the same
// tokens. A recorded trace gets no shorter one, since its layers do not choose independently.
func (s *search) shortUnit() int {
	if s.thorough || s.recording != nil {
		return s.unit()
	}
	// Until a pool has been looked through several times, it is still as the warm-up left it, and policies cannot be told apart.
	const ids, fewest, turnovers = 16_000, 24, 8
	toFill := s.topShare * float64(s.model.Experts) / float64(max(1, s.model.TopK))
	return min(max(fewest, ids/s.idsPerToken(), int(turnovers*toFill)), s.unit())
}

// lists reports whether the trace chooses among the objects of a kind.
func (q *question) lists(kind traces.Kind) bool {
	if q.recording != nil {
		return slices.Contains(q.recording.whole.Kinds, kind)
	}
	return kind == traces.Expert || kind == traces.KV && q.inputs.Generator.KV != nil || kind == traces.Tile && q.inputs.Generator.Tiles != nil
}

// varies reports whether the time of a token depends on what it chooses.
func (q *question) varies(plan *placement.Plan) bool {
	return slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
		cached := slices.ContainsFunc(store.Pools, func(pool *placement.Pool) bool { return pool.Capacity > 0 })
		return q.lists(store.Kind) && (cached || store.Share.Of > 1 || store.Kind != traces.Expert)
	})
}

// A span is a window made exact for one run.
type span struct {
	// Of the tokens, the first warmup are not scored. They start after offset tokens, and end at context.
	tokens, warmup, offset, context int
	// prompt tokens come before them all.
	prompt int
	// locality is the generator's.
	locality float64
}

// spanOf needs to know whether the time of a token varies with what it chooses.
func (q *question) spanOf(w window, varies bool) span {
	s := span{warmup: w.warmup, context: q.context, locality: q.inputs.Generator.Locality}
	scored := cmp.Or(w.scored, q.unit())
	if !varies && q.recording == nil {
		// Tokens differ only in their context. To be compared with runs that vary, they must cover the same contexts.
		const fewTokens = 4
		if s.warmup = 2; w.brief || q.model.Experts == 0 {
			scored = fewTokens
		}
		scored = max(1, min(scored, q.context-s.warmup))
	}
	s.tokens = s.warmup + scored
	if q.recording == nil {
		s.offset = max(0, q.context-s.tokens)
		s.context = s.offset + s.tokens
	} else {
		held := int(q.recording.held.Info().DecodeTokens)
		if s.offset = q.recording.offset; w.final || s.tokens > held {
			s.tokens = held
		}
	}
	if q.lists(traces.KV) || q.lists(traces.Tile) {
		// An automatic pool of pages or tiles profiles the first fifth of the trace, which must not be scored.
		s.warmup = max(s.warmup, s.tokens/5)
	}
	if w.locality != 0 && varies {
		s.locality = q.localityOf(w.locality)
	}
	return s
}

func (q *question) localityOf(added float64) float64 {
	const limit = 3
	return min(max(-limit, q.inputs.Generator.Locality+added), limit)
}

// shareToFill returns the share of the experts that must have been seen before a run's pools are full. Of several stores, it takes the largest.
func shareToFill(t *trial) float64 {
	var largest float64
	for _, store := range t.Plan.Stores {
		// A pool does not hold what is pinned above it, nor what an exclusive one has given up.
		var pinned, above float64
		for _, pool := range store.Pools {
			share := shareOf(t.Plan, store, pool)
			switch {
			case store.Kind != traces.Expert:
			case t.PolicyOf(pool).Fixed:
				pinned += share
			case pool.Exclusive:
				largest = max(largest, pinned+above+share)
			case share > 0:
				largest, above = max(largest, pinned+share), share
			}
		}
	}
	return largest
}

// shareOf returns the share of a store's bytes that one of its pools can hold.
func shareOf(plan *placement.Plan, store *placement.Store, pool *placement.Pool) float64 {
	var all units.Bytes
	for _, layer := range store.Layers {
		all += plan.Objects[store.Kind].Totals[layer]
	}
	return float64(pool.Capacity) * float64(pool.Share.Of) / float64(max(1, all))
}

// shareOn returns the share of the experts that a plan's pool on a tier can hold, or 0.
func shareOn(plan *placement.Plan, tier int) float64 {
	for _, store := range plan.Stores {
		for _, pool := range store.Pools {
			if store.Kind == traces.Expert && pool.Tier == tier {
				return shareOf(plan, store, pool)
			}
		}
	}
	return 0
}

// isSlow reports whether runs take so long that the search must try less.
func (s *search) isSlow() bool { return s.movesDense && !s.thorough || s.warmsSlowly() }

func (s *search) warmsSlowly() bool {
	const ids = 144_000
	return s.window.warmup*s.idsPerToken() > ids && !s.thorough
}

// windowAt returns the window of the short runs at a locality.
func (s *search) windowAt(locality float64) (window, error) {
	const growth = 1.25
	warmup, err := s.warmup(locality, leastWarmup*s.shortUnit(), growth)
	if s.recording != nil {
		return window{warmup: warmup, scored: recordedUnits * s.unit()}, err
	}
	// After a long warm-up misses are few, and more tokens add little to the cost.
	return window{locality: locality, warmup: warmup, scored: min(max(s.shortUnit(), warmup/leastWarmup), s.unit())}, err
}

// finalWindow returns that of a speed which is printed. A rough one will do if that is far from those beside it.
func (s *search) finalWindow(rough bool) (window, error) {
	warmup, err := s.warmup(0, leastWarmup*s.unit(), 2)
	w := window{warmup: warmup, scored: finalUnits * s.unit(), final: true}
	if rough {
		w.scored = min(w.scored, max(finalUnits*s.shortUnit(), warmup))
	}
	return w, err
}

// warmup lets some tokens grow by a factor until the largest pool of the search is full, or new experts have become rare.
func (s *search) warmup(locality float64, tokens int, growth float64) (int, error) {
	if s.poolShare > 0 {
		seen, err := once(s.distinctExperts, locality, func() ([]int, error) { return s.countDistinctExperts(locality) })
		if err != nil {
			return 0, err
		}
		all, most := float64(len(s.model.ExpertLayers())*s.model.Experts), mostWarmup*s.unit()
		for ; tokens < min(len(seen)-s.unit(), most); tokens = min(int(growth*float64(tokens)), most) {
			fresh := seen[tokens+s.unit()] - seen[tokens]
			if float64(seen[tokens]) >= s.poolShare*all || float64(fresh) < negligible*float64(s.unit()*s.idsPerToken()) {
				break
			}
		}
	}
	if s.recording != nil {
		tokens = min(tokens, int(s.recording.held.Info().DecodeTokens/2))
	}
	return tokens, nil
}

// countDistinctExperts returns the number of distinct experts that come before each decode token.
func (q *question) countDistinctExperts(locality float64) (seen []int, err error) {
	tokens := (mostWarmup + 1) * q.unit()
	var source traces.Source
	if q.recording != nil {
		source = firstOf(q.recording.held, tokens)
	} else {
		generator := q.inputs.Generator
		generator.Locality, generator.KV, generator.Tiles = q.localityOf(locality), nil, nil
		shape := synth.Shape{Layers: q.model.ExpertLayers(), Experts: q.model.Experts, TopK: q.model.TopK, Sequences: 1, Tokens: tokens}
		if source, err = synth.New(shape, generator, uint64(q.inputs.Seed)); err != nil {
			return nil, err
		}
	}
	info, count := source.Info(), 0
	met := make([][]bool, slices.Max(info.Layers)+1)
	for _, layer := range info.Layers {
		met[layer] = make([]bool, info.Experts)
	}
	err = walk.Each(source.Open, func(token *traces.Token) error {
		if token.Phase == traces.Decode {
			seen = append(seen, count)
		}
		for i := range token.Rows {
			row := &token.Rows[i]
			for _, id := range row.IDs {
				if row.Kind == traces.Expert && !met[row.Layer][id] {
					met[row.Layer][id] = true
					count++
				}
			}
		}
		return nil
	})
	return seen, err
}
