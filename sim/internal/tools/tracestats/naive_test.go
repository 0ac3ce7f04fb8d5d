package tracestats

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/traces"
)

// A naiveLayer holds every decode row of one layer, by sequence. A token without the layer has a nil row.
type naiveLayer [][][]int32

func drawTrace(t *rapid.T, maxTokens int) ([]traces.Token, map[int]naiveLayer) {
	stride := rapid.SampledFrom([]int32{1, 1, 300, 50000}).Draw(t, "stride")
	id := rapid.Map(rapid.Int32Range(0, rapid.Int32Range(0, 11).Draw(t, "largest")), func(id int32) int32 { return id * stride })
	holes := rapid.Bool().Draw(t, "holes")
	var tokens []traces.Token
	layers := map[int]naiveLayer{}
	for seq := range rapid.IntRange(1, 3).Draw(t, "sequences") {
		prompt := rapid.IntRange(0, 2).Draw(t, "prompt")
		layers[1], layers[4] = append(layers[1], nil), append(layers[4], nil)
		for position := range prompt + rapid.IntRange(1, maxTokens).Draw(t, "tokens") {
			token := traces.Token{Seq: seq, Position: position}
			if position < prompt {
				token.Phase = traces.Prefill
			}
			for _, layer := range []int{1, 4} {
				var ids []int32
				if layer == 1 || !holes || position == prompt || rapid.IntRange(0, 5).Draw(t, "hole") > 0 {
					for _, id := range rapid.SliceOfN(id, 1, 4).Draw(t, "ids") {
						if !slices.Contains(ids, id) {
							ids = append(ids, id)
						}
					}
					token.Rows = append(token.Rows, traces.Row{Layer: layer, IDs: ids})
				}
				token.Rows = append(token.Rows, traces.Row{Layer: layer, Kind: traces.KV, IDs: []int32{0}})
				if token.Phase == traces.Decode {
					layers[layer][seq] = append(layers[layer][seq], ids)
				}
			}
			tokens = append(tokens, token)
		}
	}
	return tokens, layers
}

func withoutHoles(rows [][]int32) [][]int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(row []int32) bool { return row == nil })
}

func (l naiveLayer) rows() [][]int32 { return withoutHoles(slices.Concat(l...)) }

func distinct(rows ...[]int32) float64 {
	return float64(len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(rows...))))))
}

func naiveReuse(rows [][]int32) (shared, lookups float64) {
	for i := 1; i < len(rows); i++ {
		if rows[i-1] != nil && rows[i] != nil {
			shared += float64(len(rows[i-1])+len(rows[i])) - distinct(rows[i-1], rows[i])
			lookups += float64(len(rows[i]))
		}
	}
	return shared, lookups
}

// counts returns the lookups of each expert, largest first.
func (l naiveLayer) counts() []float64 {
	counts := map[int32]float64{}
	for _, id := range slices.Concat(l.rows()...) {
		counts[id]++
	}
	sorted := slices.Sorted(maps.Values(counts))
	slices.Reverse(sorted)
	return sorted
}

func (l naiveLayer) lruHits(slots int) (hits float64) {
	cache, _ := simplelru.NewLRU[int32, bool](slots, nil)
	for _, row := range l.rows() {
		for _, id := range row {
			if cache.Contains(id) {
				hits++
			}
		}
		for _, id := range row {
			cache.Add(id, true)
		}
	}
	return hits
}

func (l naiveLayer) adjacentUnion(tokens int) float64 {
	var unions []float64
	for _, rows := range l {
		var group [][]int32
		for _, row := range rows {
			if group = append(group, row); row == nil {
				group = nil
			} else if len(group) == tokens {
				unions, group = append(unions, distinct(group...)), nil
			}
		}
	}
	return total(unions) / float64(len(unions))
}

func total(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func same(t fataler, what string, got, want float64) {
	t.Helper()
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-9 {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func TestFiguresMatchNaiveCounts(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tokens, layers := drawTrace(t, 70)
		stats := measureTokens(t, tokens)
		var allShared, allPaired, allLookups, allUsed, allCarriers float64
		allHits := make([]float64, 14)
		same(t, "the number of layers", float64(len(stats.layers)), 2)
		for _, got := range stats.layers {
			naive := layers[got.layer]
			var shared, paired, squares float64
			for _, rows := range naive {
				s, p := naiveReuse(rows)
				shared, paired = shared+s, paired+p
			}
			same(t, "reuse", got.reuse.value(), shared/paired)
			counts, rows := naive.counts(), float64(len(naive.rows()))
			lookups := total(counts)
			for _, n := range counts {
				squares += n / rows * n / rows
			}
			same(t, "chance", got.chance.value(), squares/(lookups/rows))
			carriers := 1
			for 100*total(counts[:carriers]) < 95*lookups {
				carriers++
			}
			same(t, "the share carrying 95%", got.carrying(95), float64(carriers)/float64(stats.info.Experts))
			same(t, "the ceiling", got.hitCeiling(), naive.lruHits(1000)/lookups)
			median := math.NaN()
			for slots := len(allHits) - 1; slots > 0; slots-- {
				hits := naive.lruHits(slots)
				same(t, fmt.Sprint("LRU with ", slots), got.lruHitRate(slots), hits/lookups)
				same(t, fmt.Sprint("static with ", slots), got.staticHitRate(slots), total(counts[:min(slots, len(counts))])/lookups)
				if hits > 0 && 2*hits >= naive.lruHits(1000) {
					median = float64(slots)
				}
				allHits[slots] += hits
			}
			same(t, "the median distance", got.distance(50), median)
			same(t, "the number of unions", float64(len(got.unions)), math.Floor(math.Log2(rows))+1)
			for _, u := range got.unions {
				same(t, fmt.Sprint("the union of ", u.tokens), u.adjacent, naive.adjacentUnion(int(u.tokens)))
			}
			allShared, allPaired, allLookups = allShared+shared, allPaired+paired, allLookups+lookups
			allUsed, allCarriers = allUsed+float64(len(counts)), allCarriers+float64(carriers)
		}
		all := stats.overall
		same(t, "overall reuse", all.reuse.value(), allShared/allPaired)
		same(t, "the overall ceiling", all.hitCeiling(), 1-allUsed/allLookups)
		same(t, "overall skew", all.carrying(95), allCarriers/2/float64(stats.info.Experts))
		same(t, "the overall union of 1", all.unions[0].adjacent, (layers[1].adjacentUnion(1)+layers[4].adjacentUnion(1))/2)
		for slots := 1; slots < len(allHits); slots++ {
			same(t, fmt.Sprint("overall LRU with ", slots), all.lruHitRate(slots), allHits[slots]/allLookups)
		}
	})
}

// eachOrder puts the rows from start on in every order, and leaves holes where they are.
func eachOrder(rows [][]int32, start int, visit func()) {
	switch {
	case start == len(rows):
		visit()
	case rows[start] == nil:
		eachOrder(rows, start+1, visit)
	default:
		for i := start; i < len(rows); i++ {
			if rows[i] != nil {
				rows[start], rows[i] = rows[i], rows[start]
				eachOrder(rows, start+1, visit)
				rows[start], rows[i] = rows[i], rows[start]
			}
		}
	}
}

func TestExpectationsMatchEveryShuffleAndEveryDraw(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tokens, layers := drawTrace(t, 4)
		for _, got := range measureTokens(t, tokens).layers {
			var shared, paired float64
			for _, rows := range layers[got.layer] {
				var s, p, orders float64
				eachOrder(rows, 0, func() {
					oneShared, onePaired := naiveReuse(rows)
					s, p, orders = s+oneShared, p+onePaired, orders+1
				})
				shared, paired = shared+s/orders, paired+p/orders
			}
			same(t, "shuffled reuse", got.shuffled.value(), shared/paired)

			rows := layers[got.layer].rows()
			unions := map[int64][]float64{}
			for subset := range 1 << len(rows) {
				var drawn [][]int32
				for i, row := range rows {
					if subset>>i&1 == 1 {
						drawn = append(drawn, row)
					}
				}
				unions[int64(len(drawn))] = append(unions[int64(len(drawn))], distinct(drawn...))
			}
			for _, u := range got.unions {
				same(t, fmt.Sprint("the independent union of ", u.tokens), u.independent, total(unions[u.tokens])/float64(len(unions[u.tokens])))
			}
		}
	})
}
