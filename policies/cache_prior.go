package policies

import (
	"math"
	"slices"

	"tiersim/traces"
)

var cachePriorDefinition = Definition[Router]{
	Name:    "cache-prior",
	Summary: "raises the logits of resident experts by lambda times their usual range",
	Params:  []Param{{Name: "lambda", Type: Number, Default: "0.5", Max: 100, Knob: true}, keepParam},
	Needs:   Scores,
	New: func(setup Setup) (Router, error) {
		return &cachePrior{
			lambda: setup.Args.Number("lambda"),
			keep:   setup.Args.Integer("keep"),
			ranges: make([]runningMean, len(setup.Layers)),
		}, nil
	},
}

// cachePrior adds lambda × D to the logits of resident experts and of the top
// keep, and takes the top k (after arXiv 2412.00099). D is the layer's mean range
// of logits so far. Ties go to the earlier candidate, and the choice is listed in
// rank order. A score of 0 has no logit: it is left out of the range and gains nothing.
type cachePrior struct {
	lambda float64
	keep   int
	ranges []runningMean
	// raised and plain hold the best ranks of each sort, and picks those that are chosen.
	raised, plain, picks []int
}

type runningMean struct{ sum, count float64 }

func (r *cachePrior) Route(layer int, row *traces.Row, resident func(int32) bool, chosen []int32) []int32 {
	mean := &r.ranges[layer]
	mean.sum, mean.count = mean.sum+logitRange(row.Scores), mean.count+1
	// Adding to a logit multiplies a score. No two float32 scores are e^200 apart.
	gain := math.Exp(min(r.lambda*(mean.sum/mean.count), 200))
	k := len(row.IDs)
	r.raised, r.plain, r.picks = r.raised[:0], r.plain[:0], r.picks[:0]
	for rank := 0; rank < len(row.Candidates) && len(r.raised) < k; rank++ {
		if rank < r.keep || resident(row.Candidates[rank]) {
			r.raised = append(r.raised, rank)
		} else {
			r.plain = append(r.plain, rank)
		}
	}
	for raised, plain := r.raised, r.plain; len(r.picks) < k; {
		if len(plain) == 0 || len(raised) > 0 && outranks(row.Scores, raised[0], gain, plain[0]) {
			r.picks, raised = append(r.picks, raised[0]), raised[1:]
		} else {
			r.picks, plain = append(r.picks, plain[0]), plain[1:]
		}
	}
	slices.Sort(r.picks)
	for _, rank := range r.picks {
		chosen = append(chosen, row.Candidates[rank])
	}
	return chosen
}

// outranks reports whether the candidate at raised, its score multiplied by gain, beats the one at plain.
func outranks(scores []float32, raised int, gain float64, plain int) bool {
	return raised < plain || float64(scores[raised])*gain > float64(scores[plain])*(1+scoreError)
}

func logitRange(scores []float32) float64 {
	for _, lowest := range slices.Backward(scores) {
		if lowest > 0 {
			return math.Log(float64(scores[0]) / float64(lowest))
		}
	}
	return 0
}
