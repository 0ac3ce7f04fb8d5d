package policies

import "tiersim/traces"

var toleranceDefinition = Definition[Router]{
	Name:    "tolerance",
	Summary: "prefers a resident expert whose score is within tau of the best",
	Params:  []Param{{Name: "tau", Type: Number, Default: "0.5", Max: 1, Knob: true}},
	Needs:   Scores,
	New:     func(setup Setup) (Router, error) { return &tolerance{floor: 1 - setup.Args.Number("tau")}, nil },
}

// scoreError forgives the rounding of scores to float32, so that a score
// written exactly on a rule's threshold meets it.
const scoreError = 1e-6

// tolerance is the rerouting rule of arXiv 2608.18261. Ties go to the earlier candidate.
type tolerance struct {
	// floor is the share of the best remaining score that a resident expert needs.
	floor float64
	taken []bool
}

func (t *tolerance) Route(_ int, row *traces.Row, resident func(int32) bool, chosen []int32) []int32 {
	t.taken = append(t.taken[:0], make([]bool, len(row.Candidates))...)
	best := 0
	for range row.IDs {
		for t.taken[best] {
			best++
		}
		pick, least := best, t.floor*float64(row.Scores[best])*(1-scoreError)
		for i := best; i < len(row.Candidates) && float64(row.Scores[i]) >= least; i++ {
			if !t.taken[i] && resident(row.Candidates[i]) {
				pick = i
				break
			}
		}
		t.taken[pick] = true
		chosen = append(chosen, row.Candidates[pick])
	}
	return chosen
}
