package serving

import (
	"maps"
	"slices"
	"testing"

	"tiersim/traces"
	"tiersim/traces/synth"
)

func TestStandInsReachAChunksExperts(t *testing.T) {
	const chunk, topK = 512, 8
	sequence := func(n int) (traces.Source, error) {
		return synth.New(synth.Shape{Layers: []int{0, 3}, Experts: 128, TopK: topK, Skipped: n, Sequences: 1, Tokens: chunk}, synth.Defaults(), 1)
	}
	note := func(experts map[[2]int]bool, token *traces.Token) {
		for _, row := range token.Rows {
			if len(slices.Compact(slices.Sorted(slices.Values(row.IDs)))) != topK {
				t.Errorf("%v repeats an expert", row.IDs)
			}
			for _, id := range row.IDs {
				experts[[2]int{row.Layer, int(id)}] = true
			}
		}
	}
	s := newPrefillStandIns(&StandIns{Most: 32, Sequence: sequence})
	reader, err := s.open(0)
	if err != nil {
		t.Fatal(err)
	}
	want := map[[2]int]bool{}
	for length := 1; length <= chunk; length++ {
		token, err := reader.Next()
		if err != nil {
			t.Fatal(err)
		}
		if note(want, token); !slices.Contains([]int{1, 19, 32, 96, chunk}, length) {
			continue
		}
		tokens, err := s.prefill(nil, length)
		got := map[[2]int]bool{}
		for _, token := range tokens {
			note(got, token)
		}
		if err != nil || len(tokens) != min(length, 32) || !maps.Equal(got, want) {
			t.Errorf("%d stand-ins for %d tokens reach %d experts, not the same %d: %v", len(tokens), length, len(got), len(want), err)
		}
	}
}
