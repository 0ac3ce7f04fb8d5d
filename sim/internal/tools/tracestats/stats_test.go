package tracestats

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"tiersim/internal/publicdata"
	"tiersim/sim/internal/results/table"
	"tiersim/traces"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func measureTokens(t fataler, tokens []traces.Token) *Stats {
	return must(Measure(context.Background(), must(traces.FromTokens("test", tokens))(t)))(t)
}

// oneLayer makes a sequence whose token i reads ids(i).
func oneLayer(n int, ids func(i int32) []int32) []traces.Token {
	tokens := make([]traces.Token, n)
	for i := range tokens {
		tokens[i] = traces.Token{Position: i, Rows: []traces.Row{{IDs: ids(int32(i))}}}
	}
	return tokens
}

func TestThePublishedFiguresOfCode(t *testing.T) {
	path := publicdata.Path(t, "cacheable-by-design/qwen3-30b/code.npz")
	all := must(Measure(t.Context(), must(traces.Open(path, traces.Options{SequenceTokens: 8000}))(t)))(t).overall
	if got := fmt.Sprintf("%.4f %.4f %.3f", all.reuse.value(), all.chance.value(), all.carrying(95)); got != "0.4741 0.2764 0.493" {
		t.Errorf("reuse, chance and the share carrying 95%% are %s", got)
	}
}

func TestTheUnionsOfThePhoneTrace(t *testing.T) {
	path := publicdata.Path(t, "bigmoeonedge/qwen.route.csv")
	unions := must(Measure(t.Context(), must(traces.Open(path, traces.Options{}))(t)))(t).overall.unions
	for i, want := range []string{"2: 9.7 11.7", "4: 15.8 22.4", "8: 23.8 40.8"} {
		u := unions[i+1]
		if got := fmt.Sprintf("%d: %.1f %.1f", u.tokens, u.adjacent, u.uniform); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for want, tokens := range map[string][]traces.Token{
		// Each expert stays for ten tokens, then for two.
		"Cacheable: with 4 of 16 experts a layer, LRU hits 90.0%, where uniform routing gives 25.0%.": oneLayer(1600, func(i int32) []int32 { return []int32{i / 10 % 16} }),
		"Partly cacheable: with 4 of 16 experts a layer, LRU hits 50.0%":                              oneLayer(1600, func(i int32) []int32 { return []int32{i / 2 % 16} }),
		"Hardly cacheable": oneLayer(5000, func(int32) []int32 { return []int32{random.Int32N(16)} }),
		// A cycle of five is one too long for LRU's four slots.
		"Cacheable, if the ids that it skips are experts too: with 4 of 16 experts a layer, keeping the most used hits 80.0%": oneLayer(1000, func(i int32) []int32 { return []int32{11 + i%5} }),
		"Too short to tell: 100.0%": oneLayer(1, func(int32) []int32 { return []int32{0, 1} }),
		"Nothing to choose":         oneLayer(8, func(i int32) []int32 { return []int32{i % 2, 1 - i%2} }),
	} {
		if got := measureTokens(t, tokens).verdict(); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGroupsOfTheLargestSize(t *testing.T) {
	// Each 4,096 tokens read ids 0 to 99 once, and otherwise 100.
	unions := measureTokens(t, oneLayer(3*4096+50, func(i int32) []int32 { return []int32{min(i%4096, 100)} })).overall.unions
	if last := unions[len(unions)-1]; last.tokens != 4096 || last.adjacent != 101 {
		t.Errorf("got %+v", last)
	}
}

func TestMemoryDoesNotGrowWithTheRows(t *testing.T) {
	var c counter
	var token int64
	replay := func() {
		for range 20000 {
			c.add(int(token/500), token, []int32{int32(token % 61), 5000 + int32(token%7)})
			token++
		}
	}
	// AllocsPerRun replays once beforehand, which meets every expert.
	if allocations := testing.AllocsPerRun(1, replay); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTablesHoldTheFigures(t *testing.T) {
	rows := [][]int32{{0, 1}, {1, 2}, {1, 3}, {0, 1}}
	stats, dir := measureTokens(t, oneLayer(4, func(i int32) []int32 { return rows[i] })), t.TempDir()
	if err := stats.WriteTables(dir); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"experts":         "layer expert lookups token_fraction [[0 0 2 0.5] [0 1 4 1] [0 2 1 0.25] [0 3 1 0.25]]",
		"distances":       "distance lookups lru_hit_rate static_hit_rate [[1 1 0.125 0.5] [2 2 0.375 0.75] [3 0 0.375 0.875] [4 1 0.5 1]]",
		"layer_distances": "layer distance lookups lru_hit_rate static_hit_rate [[0 1 1 0.125 0.5] [0 2 2 0.375 0.75] [0 3 0 0.375 0.875] [0 4 1 0.5 1]]",
		// Of the six pairs of rows, one has two experts and five have three.
		"unions": "tokens adjacent_experts independent_experts uniform_experts [[1 2 2 2] [2 3 2.833 3] [4 4 4 3.75]]",
	} {
		columns, cells, err := table.Read(filepath.Join(dir, name+".parquet"))
		got := ""
		for _, column := range columns {
			got += column.Name + " "
		}
		for _, row := range cells {
			for i, cell := range row {
				if value, ok := cell.(float64); ok {
					row[i] = fmt.Sprintf("%.4g", value)
				}
			}
		}
		if got += fmt.Sprint(cells); err != nil || got != want {
			t.Errorf("%s: error %v\ngot  %s\nwant %s", name, err, got, want)
		}
	}
}

func TestAnInterruptStopsTheReplay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	source := must(traces.FromTokens("test", oneLayer(1, func(int32) []int32 { return []int32{0} })))(t)
	if _, err := Measure(ctx, source); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
}
