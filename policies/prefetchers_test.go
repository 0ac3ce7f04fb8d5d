package policies

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/traces"
)

// A pass holds the experts of each layer and token.
type pass [][][]int32

// guessAhead takes a prefetcher through a pass, and returns its guesses for each layer.
func guessAhead(prefetcher Prefetcher, layers pass, ahead int) [][]int32 {
	guesses := make([][]int32, len(layers))
	for layer, chosen := range layers {
		// The caller reuses what it passes.
		lent := make([][]int32, len(chosen))
		for token := range chosen {
			lent[token] = slices.Clone(chosen[token])
		}
		prefetcher.Observe(layer, lent)
		for _, ids := range lent {
			clear(ids)
		}
		if target := layer + ahead; target < len(layers) {
			var rows []*traces.Row
			for _, ids := range layers[target] {
				rows = append(rows, &traces.Row{IDs: ids, Predicted: ids})
			}
			guesses[target] = prefetcher.Guess(target, rows, nil)
		}
	}
	return guesses
}

func wantGuesses(t *testing.T, got []int32, want ...int32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("guessed %v, want %v", got, want)
	}
}

func TestPrefetchersKeepTheContractAndRepeatThemselves(t *testing.T) {
	eachDefinition(t, BuiltinPrefetchers(), func(t *testing.T, definition Definition[Prefetcher]) {
		seeded.Check(t, func(t *rapid.T) {
			setup, random := drawSetup(t, true)
			setup.Args = drawArgs(t, definition.Params)
			first, second, ahead := build(t, definition, setup), build(t, definition, setup), 1+random.IntN(2)
			for range 10 {
				layers, tokens := make(pass, len(setup.Layers)), 1+random.IntN(3)
				for layer := range layers {
					for range tokens {
						layers[layer] = append(layers[layer], randomRow(random, setup.PerLayer).IDs[random.IntN(2):])
					}
				}
				guesses := slices.Concat(guessAhead(first, layers, ahead)...)
				if again := slices.Concat(guessAhead(second, layers, ahead)...); !slices.Equal(guesses, again) {
					t.Fatalf("one run guessed %v, and another %v", guesses, again)
				}
				if slices.ContainsFunc(guesses, func(id int32) bool { return id < 0 || int(id) >= setup.PerLayer }) {
					t.Fatalf("guessed %v, of %d experts", guesses, setup.PerLayer)
				}
			}
		})
	})
}

func TestPrefetchersDoNotAllocateOnceWarm(t *testing.T) {
	chosen := [][]int32{{1, 2}, {2, 3}}
	rows := []*traces.Row{{IDs: chosen[0], Predicted: chosen[1]}, nil}
	eachDefinition(t, BuiltinPrefetchers(), func(t *testing.T, definition Definition[Prefetcher]) {
		prefetcher, guesses := build(t, definition, slotSetup(2, 8, 0)), []int32(nil)
		if allocations := testing.AllocsPerRun(100, func() {
			prefetcher.Observe(0, chosen)
			guesses = prefetcher.Guess(1, rows, guesses[:0])
			prefetcher.Observe(1, chosen)
		}); allocations > 0 {
			t.Errorf("%v allocations a pass", allocations)
		}
	})
}

func TestPreviousGuessesTheLastPassBestFirst(t *testing.T) {
	p := build(t, previousDefinition, slotSetup(2, 8, 0))
	wantGuesses(t, guessAhead(p, pass{{{0}, {0}}, {{1, 2}, {3, 4}}}, 1)[1])
	wantGuesses(t, guessAhead(p, pass{{{0}}, {{5, 6}}}, 1)[1], 1, 3, 2, 4)
	wantGuesses(t, guessAhead(p, pass{{{0}}, {{7, 1}}}, 1)[1], 5, 6)
}

func TestRecordedReplaysThePredictedColumn(t *testing.T) {
	rows := []*traces.Row{{IDs: []int32{0}, Predicted: []int32{4, 5, 6}}, {IDs: []int32{1}}, {IDs: []int32{2}, Predicted: []int32{7}}}
	wantGuesses(t, build(t, recordedDefinition, slotSetup(2, 8, 0)).Guess(1, rows, nil), 4, 7, 5, 6)
}

func TestMarkovByHand(t *testing.T) {
	p := build(t, markovDefinition, slotSetup(2, 8, 0))
	wantGuesses(t, guessAhead(p, pass{{{0, 1}}, {{4, 5}}}, 1)[1])
	wantGuesses(t, guessAhead(p, pass{{{0, 2}}, {{5, 6}}}, 1)[1], 4, 5)
	wantGuesses(t, guessAhead(p, pass{{{0, 3}}, {{6, 7}}}, 1)[1], 5, 4)
	// After 0, experts 4 to 7 came in 1, 2, 2 and 1 of 3 tokens. After 3, they came in 0, 0, 1 and 1 of 1.
	wantGuesses(t, guessAhead(p, pass{{{0, 3}}, {{6, 7}}}, 1)[1], 6, 7)
}

func TestMarkovGuessesAsANaiveOne(t *testing.T) {
	const experts = 24
	seeded.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		p, topK := build(t, markovDefinition, slotSetup(2, experts, 0)), 1+random.IntN(9)
		choose := func() (ids []int32) {
			for _, id := range random.Perm(experts)[:topK] {
				ids = append(ids, int32(id))
			}
			return ids
		}
		var widest int
		var tokens [experts]float32
		var pairs [experts][experts]float32
		for range 12 {
			first, second := choose(), choose()
			var scores [experts]float32
			var want []int32
			for b := range int32(experts) {
				for _, a := range first {
					scores[b] += float32(pairs[a][b] * (1 / max(tokens[a], 1)))
				}
				if scores[b] > 0 {
					want = append(want, b)
				}
			}
			slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(scores[b], scores[a]) })
			if got := guessAhead(p, pass{{first}, {second}}, 1)[1]; !slices.Equal(got, want[:min(len(want), widest)]) {
				t.Fatalf("guessed %v, want the first %d of %v", got, widest, want)
			}
			for _, a := range first {
				tokens[a]++
				for _, b := range second {
					pairs[a][b]++
				}
			}
			// A token may have more experts than any before it.
			widest, topK = topK, topK+random.IntN(4)/3
		}
	})
}

func TestMarkovLearnsEachTokenApartAndFromAnyLayer(t *testing.T) {
	p := build(t, markovDefinition, slotSetup(3, 8, 0))
	guessAhead(p, pass{{{0}, {1}}, {{2}, {2}}, {{6}, {7}}}, 2)
	wantGuesses(t, guessAhead(p, pass{{{1}}, {{2}}, {{7}}}, 2)[2], 7)
	wantGuesses(t, guessAhead(p, pass{{{1}, {0}}, {{2}, {2}}, {{3}, {3}}}, 2)[2], 7, 6)
}

func TestMarkovRefusesATableThatIsTooLarge(t *testing.T) {
	if _, err := markovDefinition.New(Setup{Layers: []int{0, 1}, PerLayer: traces.MaxExperts}); err == nil {
		t.Error("no error for 2^41 pairs")
	}
}

func TestOracleMeetsItsRecall(t *testing.T) {
	for _, tokens := range []int{1, 6} {
		for _, recall := range []float64{0, 0.5, 0.85, 1} {
			setup, random := slotSetup(2, 64, 0), rand.New(rand.NewPCG(5, 5))
			setup.Args = Args{"recall": recall}
			p := build(t, oracleDefinition, setup)
			var needed, guessed, right float64
			for range 2000 {
				var chosen [][]int32
				for range tokens {
					chosen = append(chosen, []int32{random.Int32N(4), 4 + random.Int32N(4), 8 + random.Int32N(56)})
				}
				truth := slices.Compact(slices.Sorted(slices.Values(slices.Concat(chosen...))))
				needed += float64(len(truth))
				for _, id := range slices.Compact(slices.Sorted(slices.Values(guessAhead(p, pass{chosen, chosen}, 1)[1]))) {
					if guessed++; slices.Contains(truth, id) {
						right++
					}
				}
			}
			// Three standard errors, which is none at 0 and 1.
			if math.Abs(right/needed-recall) > 3*math.Sqrt(recall*(1-recall)/needed) || guessed != needed {
				t.Errorf("recall %v, %d tokens: %v guesses found %v of %v", recall, tokens, guessed, right, needed)
			}
		}
	}
}

func TestOracleErrsTowardsRunnersUpAndThenTheRecent(t *testing.T) {
	setup := slotSetup(2, 16, 0)
	setup.Args = Args{"recall": 0.0, "errors": "near"}
	p := build(t, oracleDefinition, setup)
	p.Observe(1, [][]int32{{9, 8, 1}})
	p.Observe(1, [][]int32{{5, 0, 9}})
	wantGuesses(t, p.Guess(1, []*traces.Row{{IDs: []int32{0, 1, 2, 3}, Candidates: []int32{0, 1, 2, 3, 12}}}, nil), 12, 5, 9, 8)
}

func TestFrequentCountsOneSequenceWithItsPrompt(t *testing.T) {
	p := build(t, frequentDefinition, slotSetup(2, 8, 0))
	p.(RoutingWatcher).Watch(&Routing{Layer: 1, Phase: traces.Prefill, Rows: []*traces.Row{{IDs: []int32{6, 3}}, {IDs: []int32{6, 4}}}})
	wantGuesses(t, guessAhead(p, pass{{{0, 1}}, {{4, 5}}}, 1)[1], 6, 3)
	wantGuesses(t, guessAhead(p, pass{{{0, 1}}, {{4, 5}}}, 1)[1], 4, 6)
	p.(SequenceWatcher).BeginSequence(1)
	wantGuesses(t, guessAhead(p, pass{{{0, 1}}, {{4, 5}}}, 1)[1])
}
