package scenario_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tiersim/policies"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
)

func registry() *settings.Registry {
	return &settings.Registry{Policies: policies.Builtin(), Routers: policies.BuiltinRouters(), Prefetchers: policies.BuiltinPrefetchers()}
}

var files = map[string]string{
	"t.csv":     "token,layer,chosen,candidates,scores\n0,0,1,1 2,0.5 0.4\n1,0,2,2 1,0.5 0.4\n2,0,1,1 2,0.5 0.4\n",
	"pins.csv":  "layer,expert\n0,2\n",
	"m.yaml":    "{name: toy, layers: 1, experts: 4, top_k: 1, expert_bytes: 1MB, dense_bytes: 1MB}",
	"g.yaml":    "burst: 0.5",
	"hw/e.yaml": "efficiency: 0.5",
	"hw/pc.yaml": `engine: e.yaml
tiers: [{name: ram, kind: dram, capacity: 1GB, bandwidth: 10GB/s}, {name: gen4.0-ssd, kind: ssd, capacity: 1TB, bandwidth: 1GB/s}]
processors: [{name: cpu, memory: ram}]`,
}

// load saves a scenario as in/s.yaml, beside the other files, and gives it flags like "cache=1,2".
func load(t *testing.T, text string, flags ...string) (*scenario.Scenario, error) {
	t.Chdir(t.TempDir())
	save(t, "in/s.yaml", text)
	for name, content := range files {
		save(t, "in/"+name, content)
	}
	s, err := scenario.Load("in/s.yaml")
	for _, flag := range flags {
		if key, values, _ := strings.Cut(flag, "="); err == nil {
			err = s.Set("--"+key, key, scenario.SplitValues(values)...)
		}
	}
	return s, err
}

func save(t *testing.T, path, content string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestPoints(t *testing.T) {
	for _, c := range []struct {
		name, file string
		flags      []string
		// want has, for each run, its variant and the values of keys.
		keys, want string
	}{
		{"the last flag varies fastest", "seed: 9", []string{"batch=1,2", "seed=3,4"}, "batch seed", "1 3; 1 4; 2 3; 2 4"},
		{"variants vary slowest, then the file", "sweep: {seed: [1, 2]}\nvariants: [{name: a}, {name: b, seed: 5}]", []string{"batch=7,8"},
			"seed batch", "a 1 7; a 1 8; a 2 7; a 2 8; b 5 7; b 5 8"},
		{"a flag wins over all", "seed: 1\nsweep: {seed: [2, 3]}\nvariants: [{name: a, seed: 4}]", []string{"seed=5", "Seed=6"}, "seed", "a 6"},
		{"and over an inner key", "sweep: {route.tau: [0.1, 0.2]}", []string{"route=tolerance:tau=0.5"}, "route", "tolerance:tau=0.5"},
		{"that it gives", "route.tau: 0.1", []string{"route=tolerance"}, "route.tau", "0.1"},
		{"and over another name", "pools.main.size: 1", []string{"cache=2"}, "cache", "2"},
		{"as does a variant", "pools.main.size: 1\nvariants: [{name: a, cache: 2}]", nil, "cache", "a 2"},
		{"a group merges", "prefill: {chunk: 4, admit: false}", []string{"prefill={chunk: 8}"}, "prefill", "{admit: false, chunk: 8}"},
		{"and so do the keys of KV", "kv: {key_type: q8_0}\nvariants: [{name: a, kv: {miss: host}}]", nil, "kv", "a {key_type: q8_0, miss: host}"},
		{"a trace takes the place of a synthetic one", "tokens: 5\nseed: 2", []string{"trace=t.csv"}, "tokens seed", "2"},
		{"commas in braces make no axis", "seed: 1", []string{"engine={a: 1, b: 2},ideal"}, "engine", "{a: 1, b: 2}; ideal"},
		{"a nested sweep", "sweep: {prefill: {chunk: [1, 2]}}", nil, "prefill.chunk", "1; 2"},
		{"a parameter goes to those that take it", "seed: 1", []string{"policy=lru,static", "policy.profile=5"}, "policy", "lru; {profile: 5}"},
		{"the machine's engine", "machine: hw/pc.yaml", []string{"machine.engine.handoff=1us"}, "engine", "{efficiency: 0.5, handoff: 1us}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := load(t, c.file, c.flags...)
			if err != nil {
				t.Fatal(err)
			}
			var runs []string
			err = s.Points(new(settings.Library), registry(), func(point *scenario.Point) error {
				run := point.Variant
				for key := range strings.FieldsSeq(c.keys) {
					value := point.Keys
					for step := range strings.SplitSeq(key, ".") {
						value = value.Get(step)
					}
					if value != nil {
						run += " " + value.Without("name").String()
					}
				}
				runs = append(runs, strings.TrimSpace(run))
				return nil
			})
			if got := strings.Join(runs, "; "); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

const (
	hardware = "model: m.yaml\nmachine: hw/pc.yaml\ncache: 2\n"
	runnable = hardware + "trace: t.csv\ncolumns: {ids: chosen}\n"
)

func prepare(s *scenario.Scenario, err error) (*study.Study, error) {
	if err != nil {
		return nil, err
	}
	return study.Prepare(context.Background(), s, registry(), io.Discard)
}

func TestAListItemGoesByItsName(t *testing.T) {
	prepared, err := prepare(load(t, runnable, "machine.tiers.gen4.0-ssd.bandwidth=2GB/s,3GB/s", "machine.tiers.0.bandwidth=5GB/s"))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{2e9, 3e9} {
		if tiers := prepared.Runs[i].Plan.Machine.Tiers; tiers[0].Bandwidth != 5e9 || float64(tiers[1].Bandwidth) != want {
			t.Errorf("run %d has the tiers %+v", i, tiers)
		}
	}
}

func TestResolvedMakesTheSameRunsFromAnotherFolder(t *testing.T) {
	for name, c := range map[string]struct {
		file  string
		flags []string
		runs  int
	}{
		"paths":     {runnable + "policy: static:profile=pins.csv", nil, 1},
		"flags":     {runnable, []string{"trace=in/t.*", "policy=lru,static:profile=in/pins.csv", "cache=1,50%/layer", "engine=in/hw/e.yaml,ideal"}, 8},
		"variants":  {runnable + "sweep: {seed: [1, 2], batch: [2]}\nvariants: [{name: '1.0', seed: 3}, {name: 'null', cache: 1, batch: 1}]", []string{"cache=3"}, 3},
		"deep keys": {runnable + "route: tolerance", []string{"route.tau=0.1,0.2", "machine.tiers.ram.bandwidth=7GB/s", "engine.handoff=1us", "model.expert_bytes=2MB"}, 2},
		"shadowed":  {runnable + "route.tau: 0.1\npools.main.size: 1", []string{"route=tolerance:tau=0.5", "cache=3"}, 1},
		"pools":     {strings.Replace(runnable, "cache: 2", "pools: [{name: main, size: 1, policy: 'static:profile=pins.csv'}]", 1), []string{"pools.main.size=2,3"}, 2},
		"generator": {hardware + "generator: g.yaml\ntokens: 10", []string{"generator.score_gap=0.1,0.2"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			first, err := prepare(load(t, c.file, c.flags...))
			if err != nil {
				t.Fatal(err)
			}
			resolved, err := first.Resolved()
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			save(t, "scenario.yaml", string(resolved))
			again, err := prepare(scenario.Load("scenario.yaml"))
			if err != nil || len(first.Runs) != c.runs || !slices.EqualFunc(first.Runs, again.Runs, func(a, b *study.Run) bool { return a.ID == b.ID }) {
				t.Errorf("%d runs, want %d, and the same again (%v) from:\n%s", len(first.Runs), c.runs, err, resolved)
			}
		})
	}
}

// series joins a format filled with 1 to n.
func series(format string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(parts, ",")
}

func TestTheLimitOnRuns(t *testing.T) {
	for seeds, want := range map[int]string{1000: "EOF", 1001: "in/s.yaml: the sweep has more than 1,000,000 runs"} {
		s, err := load(t, "variants: [{name: a}, {name: b}]", "seed="+series("%d", seeds), "context="+series("%d", 500))
		if err == nil {
			err = s.Points(new(settings.Library), registry(), func(*scenario.Point) error { return io.EOF })
		}
		if !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%d seeds: got %v, want %s", seeds, err, want)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ file, flag, want string }{
		{"sweep: [1]", "", "s.yaml:6: sweep: expected keys"},
		{"sweep: {seed: []}", "", "seed has no values"},
		{"sweep: {prefill.chunk: [1], prefill: {chunk: [2]}}", "", "prefill.chunk is given twice"},
		{"sweep: {jobs: [1, 2]}", "", "the same for all runs"},
		{"sweep:\n  seed: [1,\n    x]", "", `s.yaml:8: seed: "x" is not a number (in the run seed=x)`},
		{"variants: [{seed: 1}]", "", "needs a name"},
		{"variants: [{name: a}, {name: a}]", "", `two variants are named "a"`},
		{"variants: [{name: a, out: x}]", "", "the same for all runs"},
		{"variants: [{name: a, sweep: {seed: [1, 2]}}]", "", `s.yaml:6: a variant gives each key one value, so it has no "sweep" of its own`},
		{"seed: [1, 2]", "", `s.yaml:6: seed takes one value: for a run with each, write "sweep: {seed: [1, 2]}"`},
		{"prefill: {chunk: [1, 2]}", "", `under "sweep:"`},
		{"", "model.hidden_size=8", "hidden_size is a key of a config.json"},
		{"polcy: lru", "", `s.yaml:6: unknown key "polcy": did you mean "policy"?`},
		{strings.Repeat("a.", 64) + "a: 1", "", "nested more than 64"},
		{"generator: {" + series("k%d: 1", 1001) + "}", "", "is it a scenario?"},
		{"", "seed=1,", "--seed: a value is empty"},
		{"", "machine.tiers.rom.bandwidth=1GB/s", `did you mean "ram"`},
		{"", "policy.tau=1", `lru: unknown parameter "tau"`},
		{"", "cache.size=1", "a single value"},
		{"", "pools.host.size=1", "no pools to change"},
	} {
		if _, err := prepare(load(t, runnable+c.file, strings.Fields(c.flag)...)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.60q %s: got %v, want %s", c.file, c.flag, err, c.want)
		}
	}
}
