package policies

import (
	"math/rand/v2"

	"tiersim/traces"
)

var oracleDefinition = Definition[Prefetcher]{
	Name:    "oracle",
	Summary: "guesses the truth, spoilt at random to a given recall",
	Params:  []Param{{Name: "recall", Type: Number, Default: "0.85", Max: 1, Knob: true}},
	New: func(setup Setup) (Prefetcher, error) {
		return &oracle{
			recall: setup.Args.Number("recall"),
			luck:   rand.New(rand.NewPCG(setup.Seed, 1)),
			decoys: rand.New(rand.NewPCG(setup.Seed, 2)),
			taken:  make([]bool, setup.PerLayer),
		}, nil
	},
}

// oracle guesses each distinct expert of a step with probability recall. In
// place of one that it leaves out, it guesses one that the step does not need,
// all such being equally likely. So its precision equals its recall, while wrong experts last.
type oracle struct {
	recall float64
	// With two streams, a higher recall gets right all that a lower one does.
	luck, decoys *rand.Rand
	taken        []bool
	tokens       [][]int32
	all, truth   []int32
}

func (*oracle) Observe(int, [][]int32) {}

func (p *oracle) Guess(_ int, rows []*traces.Row, guesses []int32) []int32 {
	p.findTruth(rows)
	free := len(p.taken) - len(p.truth)
	for _, id := range p.truth {
		if p.luck.Float64() < p.recall {
			guesses = append(guesses, id)
		} else if free > 0 {
			for p.taken[id] {
				id = p.decoys.Int32N(int32(len(p.taken)))
			}
			p.taken[id] = true
			guesses, free = append(guesses, id), free-1
		}
	}
	clear(p.taken)
	return guesses
}

// findTruth lists the rows' distinct experts, best first, and marks them as taken.
func (p *oracle) findTruth(rows []*traces.Row) {
	p.tokens, p.truth = p.tokens[:0], p.truth[:0]
	for _, row := range rows {
		if row != nil {
			p.tokens = append(p.tokens, row.IDs)
		}
	}
	p.all = appendByRank(p.all[:0], p.tokens)
	for _, id := range p.all {
		if !p.taken[id] {
			p.taken[id] = true
			p.truth = append(p.truth, id)
		}
	}
}
