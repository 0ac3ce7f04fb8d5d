package policies

import "tiersim/traces"

var frequentDefinition = Definition[Prefetcher]{
	Name:    "frequent",
	Summary: "guesses the k experts that the layer has used most in this sequence, its prompt included",
	Params:  []Param{nextPass},
	New: func(setup Setup) (Prefetcher, error) {
		return &frequent{crossing: crossingOf(setup), counts: make([]float32, setup.Objects()), perLayer: setup.PerLayer}, nil
	},
}

// frequent gives ties to the lowest id, and never guesses an expert that the sequence has not used.
type frequent struct {
	crossing
	counts         []float32
	perLayer, topK int
	best           []int32
}

func (p *frequent) BeginSequence(int) { clear(p.counts) }

func (p *frequent) Watch(routing *Routing) {
	for i := 0; routing.Phase == traces.Prefill && i < len(routing.Rows); i++ {
		// Observe is told of tiles and pages in prefill too.
		if row := routing.Rows[i]; row.Kind == traces.Expert {
			p.count(routing.Layer, row.IDs)
		}
	}
}

func (p *frequent) Observe(layer int, chosen [][]int32) {
	for _, ids := range chosen {
		p.count(layer, ids)
	}
}

func (p *frequent) count(layer int, ids []int32) {
	p.topK = max(p.topK, len(ids))
	for _, id := range ids {
		p.counts[layer*p.perLayer+int(id)]++
	}
}

func (p *frequent) Guess(layer int, _ []*traces.Row, guesses []int32) []int32 {
	p.best = appendBest(p.best[:0], p.counts[layer*p.perLayer:][:p.perLayer], p.topK, 0)
	return append(guesses, p.best...)
}
