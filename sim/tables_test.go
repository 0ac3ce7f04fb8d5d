package sim_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"tiersim/policies"
	"tiersim/sim"
)

func scenarioOf(t *testing.T, flags ...string) *sim.Scenario {
	t.Helper()
	var scenario sim.Scenario
	for _, flag := range append(flags, "plots=false") {
		key, values, _ := strings.Cut(flag, "=")
		if err := scenario.Set(key, strings.Split(values, "\n")...); err != nil {
			t.Fatal(err)
		}
	}
	return &scenario
}

func tablesOf(t *testing.T, flags ...string) *sim.Tables {
	t.Helper()
	tables, err := sim.RunTables(t.Context(), scenarioOf(t, flags...), nil)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func TestTypedRowsAreTheSameFromMemoryJournalAndFolder(t *testing.T) {
	requests := filepath.Join(t.TempDir(), "requests.jsonl")
	line := `{"timestamp": 0, "input_length": 1024, "output_length": 2, "hash_ids": [1, 2]}` + "\n"
	if err := os.WriteFile(requests, []byte(line+line), 0o666); err != nil {
		t.Fatal(err)
	}
	machine, model := "machine="+toy["machine"], "model="+toy["model"]
	for name, c := range map[string]struct {
		flags []string
		holds func(*sim.Tables) bool
	}{
		"a sweep with seeds, an infinite setting and infeasible runs": {
			[]string{machine, model, "tokens=5", "seed=1\n2", "cache=2\n10GiB", "machine.tiers.ssd.bandwidth=unlimited"},
			func(all *sim.Tables) bool {
				made, infeasible := all.Runs[0], all.Runs[1]
				return len(all.Runs) == 4 && len(all.Layers) == 2 && len(all.Seeds) > 0 && len(all.Warnings) > 0 &&
					*made.RouteSwaps == 0 && infeasible.RouteSwaps == nil && infeasible.Error != "" &&
					made.Parameters["machine_tiers_ssd_bandwidth"] == "unlimited"
			},
		},
		"a number beside an infinite one": {
			[]string{machine, model, "tokens=5", "machine.tiers.ssd.bandwidth=unlimited\n1GB/s"},
			func(all *sim.Tables) bool {
				return all.Runs[0].Parameters["machine_tiers_ssd_bandwidth_bytes_per_s"] == math.Inf(1)
			},
		},
		"more passes than a run holds in memory": {
			[]string{machine, model, "tokens=20000", "warmup=0"},
			func(all *sim.Tables) bool { return len(all.Tokens) == 20000 && all.Tokens[19999].Pass == 19999 },
		},
		"requests": {
			[]string{"trace=" + requests, "model=llama-3.1-8b", "machine=h100-server", "warmup=0", "hits_only=true\nfalse"},
			func(all *sim.Tables) bool {
				return len(all.Requests) == 4 && all.Requests[1].PrefixHits == 2 && all.Requests[1].TTFTSeconds == nil && all.Requests[3].TTFTSeconds != nil
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory, dir := tablesOf(t, c.flags...), t.TempDir()
			if !c.holds(inMemory) {
				t.Errorf("the runs are %+v", inMemory.Runs)
			}
			stored := tablesOf(t, append(c.flags, "out="+dir)...)
			recalled := tablesOf(t, append(c.flags, "out="+dir)...)
			read, err := sim.ReadTables(dir)
			if err != nil {
				t.Fatal(err)
			}
			for source, got := range map[string]*sim.Tables{"the journal": stored, "a complete folder": recalled, "ReadTables": read} {
				if !reflect.DeepEqual(got, inMemory) {
					t.Errorf("the rows from %s differ from those in memory", source)
				}
			}
		})
	}
}

func TestFinishedRunsAreKeptAfterAnError(t *testing.T) {
	registry := sim.NewRegistry()
	registry.Policies = append(registry.Policies, defined[policies.Policy]("broken", nil, errors.New("out of order")))
	flags := []string{"machine=" + toy["machine"], "model=" + toy["model"], "tokens=5", "cache=2", "policy=lru\nfifo\nbroken\nlfu"}
	for _, flags := range [][]string{flags, append(flags, "out="+t.TempDir())} {
		tables, err := sim.RunTables(t.Context(), scenarioOf(t, flags...), registry)
		if err == nil || len(tables.Runs) != 2 || tables.Runs[1].Policy != "fifo" || len(tables.Layers) != 2 {
			t.Errorf("%v: got %+v (%v)", flags, tables.Runs, err)
		}
		if results, err := sim.Run(t.Context(), scenarioOf(t, flags...), registry); err == nil || len(results) != 2 {
			t.Errorf("%v: got %d results (%v)", flags, len(results), err)
		}
	}
}

func TestReadTablesOpensTheFirstFormatAndRefusesOtherFolders(t *testing.T) {
	tables, err := sim.ReadTables("../testdata/results/v1")
	if err != nil {
		t.Fatal(err)
	}
	// With two slots, a b a c a has two hits. Its three misses of 10 MB take 30 ms.
	if run := tables.Runs[0]; run.Variant != "two slots" || *run.Hits != 2 || *run.StallSeconds != 0.03 || tables.Layers[0].Hits != 2 {
		t.Errorf("got %+v", run)
	}
	dir := t.TempDir()
	if _, err := sim.ReadTables(dir); err == nil || !strings.Contains(err.Error(), "has no runs.parquet") {
		t.Errorf("an empty folder gave the error %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "runs.parquet"), []byte("PAR1"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := sim.ReadTables(dir); err == nil || !strings.Contains(err.Error(), "not a whole Parquet table") {
		t.Errorf("a damaged table gave the error %v", err)
	}
}
