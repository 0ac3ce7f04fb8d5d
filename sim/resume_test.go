package sim_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tiersim/policies"
	"tiersim/sim"
)

func TestOnlyTheRunsThatAFolderLacksAreSimulated(t *testing.T) {
	dir, made, failAt := t.TempDir(), 0, 3
	registry := sim.NewRegistry()
	registry.Policies = append(registry.Policies, policies.Definition[policies.Policy]{
		Name: "counted", Summary: "counts its runs",
		New: func(policies.Setup) (policies.Policy, error) {
			if made++; made >= failAt {
				return nil, errors.New("out of order")
			}
			return &mru{}, nil
		},
	})
	run := func(wantMade int, flags ...string) ([]sim.Result, error) {
		t.Helper()
		var scenario sim.Scenario
		for _, flag := range append([]string{
			"trace=builtin:granite-3.1-1b-a400m", "only_layers=0", "hits_only=true", "policy=counted", "cache=8,9,10,11,99", "jobs=1", "plots=false", "out=" + dir,
		}, flags...) {
			key, values, _ := strings.Cut(flag, "=")
			if err := scenario.Set(key, strings.Split(values, ",")...); err != nil {
				t.Fatal(err)
			}
		}
		made = 0
		results, err := sim.Run(t.Context(), &scenario, registry)
		if made != wantMade && err == nil {
			t.Errorf("%v: %d runs were simulated, want %d", flags, made, wantMade)
		}
		return results, err
	}
	if _, err := run(0); err == nil {
		t.Fatal("the third run did not fail")
	}
	failAt = 100
	resumed, err := run(3, "force=true")
	if err != nil {
		t.Fatal(err)
	}
	same := func(wantMade int, flags ...string) {
		t.Helper()
		results, err := run(wantMade, flags...)
		if err != nil || len(results) != 5 {
			t.Fatalf("%v: %d results (%v)", flags, len(results), err)
		}
		for i, result := range results {
			if !reflect.DeepEqual(result.Columns, resumed[i].Columns) {
				t.Errorf("%v: got %v, want %v", flags, result.Columns, resumed[i].Columns)
			}
		}
	}
	same(0)
	same(5, "force=true")
	if err := os.Remove(filepath.Join(dir, "pools.parquet")); err != nil {
		t.Fatal(err)
	}
	same(5)
	same(5, "pins=true")

	path := filepath.Join(dir, ".tiersim-complete")
	text, err := os.ReadFile(path)
	if err := errors.Join(err, os.WriteFile(path, []byte(strings.Replace(string(text), `"build":"`, `"build":"another`, 1)), 0o666)); err != nil {
		t.Fatal(err)
	}
	same(5, "pins=true")
	same(0, "pins=true")
}

// In each case the built-in definition and two that take its name are run in turn, in one folder.
func TestADefinitionThatTakesANameGetsNoStoredRunsOfAnother(t *testing.T) {
	var first, second int
	for key, c := range map[string]struct {
		name    string
		replace [2]func(*sim.Registry)
	}{
		"policy": {"lru", [2]func(*sim.Registry){
			func(r *sim.Registry) {
				replace(r.Policies, "lru", func(policies.Setup) (policies.Policy, error) { first++; return &mru{}, nil })
			},
			func(r *sim.Registry) {
				replace(r.Policies, "lru", func(policies.Setup) (policies.Policy, error) { second++; return &mru{}, nil })
			},
		}},
		"route": {"tolerance", [2]func(*sim.Registry){
			func(r *sim.Registry) {
				replace(r.Routers, "tolerance", func(policies.Setup) (policies.Router, error) { first++; return faultyChoice{0}, nil })
			},
			func(r *sim.Registry) {
				replace(r.Routers, "tolerance", func(policies.Setup) (policies.Router, error) { second++; return faultyChoice{0}, nil })
			},
		}},
		"prefetch": {"previous", [2]func(*sim.Registry){
			func(r *sim.Registry) {
				replace(r.Prefetchers, "previous", func(policies.Setup) (policies.Prefetcher, error) { first++; return faultyChoice{0}, nil })
			},
			func(r *sim.Registry) {
				replace(r.Prefetchers, "previous", func(policies.Setup) (policies.Prefetcher, error) { second++; return faultyChoice{0}, nil })
			},
		}},
	} {
		first, second = 0, 0
		tokens := spell(t, strings.Repeat("0:0.9 ~ 7:0.01|0:0.9 ~ 7:0.01; 1:0.9 ~ 7:0.01|1:0.9 ~ 7:0.01; 2:0.9 ~ 7:0.01|2:0.9 ~ 7:0.01;", 3)+"3:0.9 ~ 7:0.01|3:0.9 ~ 7:0.01")
		given := toy.with(keys{"model.layers": "2", "cache": "4", key: c.name, "out": t.TempDir()})
		run := func(change func(*sim.Registry)) map[string]any {
			t.Helper()
			registry := sim.NewRegistry()
			change(registry)
			results, err := tryTokens(t.Context(), registry, tokens, given)
			if err != nil {
				t.Fatalf("%s: %v", key, err)
			}
			return results[0].Columns
		}
		builtin := run(func(*sim.Registry) {})
		if replaced := run(c.replace[0]); first != 1 || reflect.DeepEqual(replaced, builtin) {
			t.Errorf("%s: the replacement was made %d times, and gave %v", key, first, replaced)
		}
		if run(c.replace[0]); first != 1 {
			t.Errorf("%s: the replacement did not get its own stored run", key)
		}
		if run(c.replace[1]); second != 1 {
			t.Errorf("%s: another replacement got the run of the first", key)
		}
		if again := run(func(*sim.Registry) {}); !reflect.DeepEqual(again, builtin) {
			t.Errorf("%s: the built-in one got %v, want %v", key, again, builtin)
		}
	}
}

func replace[T any](definitions []policies.Definition[T], name string, with func(policies.Setup) (T, error)) {
	definitions[slices.IndexFunc(definitions, func(d policies.Definition[T]) bool { return d.Name == name })].New = with
}

// Four sizes are enough for the built-in lru to make them in one pass.
func TestAPolicyThatReplacesLRUIsAskedForEverySize(t *testing.T) {
	registry := sim.NewRegistry()
	replace(registry.Policies, "lru", func(policies.Setup) (policies.Policy, error) { return &mru{}, nil })
	results, err := tryTokens(t.Context(), registry, spell(t, "0;1;2;0;1;2;0;1;2;3;4"), keys{"hits_only": "true", "cache": "1\n2\n3\n4"})
	// With two slots LRU never hits on a round of three. MRU hits on the second 0, the second 2 and the third 1.
	if err != nil || results[1].Hits != 3 {
		t.Errorf("got %+v (%v)", results, err)
	}
}
