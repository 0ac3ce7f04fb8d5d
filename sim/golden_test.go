package sim_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/diff"

	"tiersim/sim"
)

var update = flag.Bool("update", false, "rewrite the golden results")

// TestGolden pins what each scenario in testdata/golden gives. The figures are the simulator's own, so they
// prove nothing right: they show what a change moves. Update them only in a commit that names the fault it corrects.
func TestGolden(t *testing.T) {
	files, _ := filepath.Glob("testdata/golden/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, file := range files {
		name := strings.TrimSuffix(file, ".yaml")
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			got := []byte(summarise(t, file))
			if *update {
				if err := os.WriteFile(name+".txt", got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(name + ".txt")
			if err != nil {
				t.Fatal(err)
			}
			if changes := diff.Diff("golden", want, "now", got); changes != nil {
				t.Errorf("%s", changes)
			}
		})
	}
}

// summarise runs a scenario, and words its figures: a line for each column of a run, each pool and each
// resource, and the sums of the longer tables.
func summarise(t *testing.T, file string) string {
	scenario, err := sim.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(t.TempDir(), "out")
	if err := errors.Join(scenario.Set("out", folder), scenario.Set("plots", "false")); err != nil {
		t.Fatal(err)
	}
	results, err := sim.Run(context.Background(), scenario, nil)
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string][]map[string]any{}
	for _, name := range []string{"pools", "resources", "layers", "tokens", "requests"} {
		tables[name] = readRows(t, filepath.Join(folder, name+".parquet"))
	}
	var text strings.Builder
	for i, result := range results {
		fmt.Fprintf(&text, "== run %d %s\n", i+1, result.Error)
		figures := maps.Clone(result.Columns)
		maps.DeleteFunc(figures, func(name string, _ any) bool { return !isFigure(name) })
		fmt.Fprintln(&text, strings.Join(cells(figures), "\n"))
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			sums := map[string]any{}
			for _, row := range tables[name] {
				switch {
				case row["run_id"] != result.RunID:
				case name == "pools" || name == "resources":
					fmt.Fprintln(&text, name+":", strings.Join(cells(row), " "))
				default:
					addNumbers(sums, row)
				}
			}
			if len(sums) > 0 {
				fmt.Fprintln(&text, "sum of "+name+":", strings.Join(cells(sums), " "))
			}
		}
	}
	return text.String()
}

// isFigure tells the columns that a run works out from those that repeat its settings.
func isFigure(column string) bool {
	return slices.ContainsFunc([]string{
		"lookups", "hits", "served", "_per_token", "_s", "cache_bytes", "cache_slots", "_passes", "_tokens", "bottleneck", "regime",
		"issued", "useful", "late", "wasted", "swaps", "drops", "lost", "imbalance", "host_layers", "expert_layers", "_context",
		"written_bytes", "room_bytes", "warnings",
	}, func(suffix string) bool { return strings.HasSuffix(column, suffix) }) &&
		!slices.Contains([]string{"page_tokens", "sequence_tokens"}, column)
}

func addNumbers(sums, row map[string]any) {
	for name, cell := range row {
		sum, _ := sums[name].(float64)
		switch cell := cell.(type) {
		case int64:
			sums[name] = sum + float64(cell)
		case float64:
			sums[name] = sum + cell
		}
	}
}

// cells leaves out what is null, zero or empty, so that a new column changes nothing until it has a value.
func cells(row map[string]any) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(row)) {
		word := fmt.Sprint(row[name])
		if number, isReal := row[name].(float64); isReal {
			word = fmt.Sprintf("%.10g", number)
		}
		if name != "run_id" && !slices.Contains([]string{"<nil>", "0", "[]", "map[]"}, word) {
			words = append(words, name+"="+word)
		}
	}
	return words
}

// readRows reads a table as any other program would. One that a study does not have is empty.
func readRows(t *testing.T, path string) (rows []map[string]any) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		t.Fatal(err)
	}
	reader := parquet.NewReader(file)
	for err == nil {
		row := map[string]any{}
		if err = reader.Read(&row); err == nil {
			rows = append(rows, row)
		}
	}
	if !errors.Is(err, io.EOF) || file.Close() != nil {
		t.Fatal(path, err)
	}
	return rows
}
