package cli_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"tiersim/sim/internal/results/table"
)

func TestResultsOfEveryFormatVersionOpen(t *testing.T) {
	const kept = root + "/testdata/results"
	tiersim := func(args ...string) {
		t.Helper()
		if said, err := exec.Command("tiersim", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, said)
		}
	}
	read := func(path string) ([]table.Column, [][]any) {
		t.Helper()
		columns, rows, err := table.Read(path)
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s: %d rows (%v)", path, len(rows), err)
		}
		return columns, rows
	}
	today := t.TempDir()
	tiersim("run", kept+"/study.yaml", "--plots=false", "--out", today)
	for version := 1; version <= table.FormatVersion; version++ {
		dir := fmt.Sprintf("%s/v%d", kept, version)
		// With two slots, a b a c a has two hits. Its three misses of 10 MB take 30 ms.
		columns, rows := read(dir + "/runs.parquet")
		for name, want := range map[string]any{"variant": "two slots", "hits": int64(2), "stall_s": 0.03, "error": nil} {
			if at := slices.IndexFunc(columns, func(c table.Column) bool { return c.Name == name }); at < 0 || rows[0][at] != want {
				t.Errorf("%s: %s is not %v in %v", dir, name, want, rows[0])
			}
		}
		tiersim("plot", dir, "--format", "svg", "--out", t.TempDir())

		paths, _ := filepath.Glob(dir + "/*.parquet")
		for _, path := range paths {
			then, _ := read(path)
			now, _ := read(filepath.Join(today, filepath.Base(path)))
			for _, column := range then {
				if version == table.FormatVersion && !slices.Contains(now, column) {
					t.Errorf("%s: the column %s has changed or gone: put it back, or raise the format version", path, column.Name)
				}
			}
		}
	}
}
