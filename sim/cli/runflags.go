package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"tiersim/internal/config"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
)

// keyFlags are the flags of run that stand for a scenario's keys. The word in back quotes names the value in the help.
var keyFlags = []struct {
	name, help string
	isSwitch   bool
}{
	{name: "trace", help: "a trace `file`, folder or quoted glob, data:NAME or builtin:NAME (default: a synthetic trace)"},
	{name: "model", help: "a `preset`, config.json, GGUF file or YAML file"},
	{name: "quant", help: "the weights' `format`, such as q4_k_m"},
	{name: "machine", help: "a `preset` or a YAML file"},
	{name: "engine", help: "a `preset` or a YAML file (default: the machine's, or else ideal)"},
	{name: "cache", help: "the `size` of the pool main: 4GiB, 816 (slots) or 13.4%, perhaps with /layer (default auto)"},
	{name: "cache-tier", help: "the `tier` of main; a processor there computes the experts (default: the first)"},
	{name: "policy", help: "main's eviction `policy`, such as static:profile=10% (default lru)"},
	{name: "route", help: "a routing `rule` that prefers cached experts, such as tolerance:tau=0.5 (default none)"},
	{name: "prefetch", help: "a `prefetcher` (default none)"},
	{name: "miss", help: "the `action` on a miss: fetch, host or split (default fetch)"},
	{name: "lookup", help: "the `way` a layer's experts are looked up: set or sequential (default set)"},
	{name: "overlap", help: "compute on the experts at hand while others arrive (default true)", isSwitch: true},
	{name: "batch", help: "`sequences` decoded together (default 1; of a request trace, as many as fit)"},
	{name: "n-cpu-moe", help: "compute the experts of the first `N` blocks on the host"},
	{name: "ngl", help: "keep only the head and the last `N`-1 blocks on the GPU, as in llama.cpp (default: all)"},
	{name: "only-layers", help: "replay only these `layers`: 24, 0-7 or 0-7+24"},
	{name: "warmup", help: "decode `tokens`, or requests, left out of every figure: 100 or 20% (default: the longest profile, or 20% of a synthetic trace)"},
	{name: "hits-only", help: "count hits with no clock; needs no machine or model", isSwitch: true},
	{name: "tokens", help: "decode `tokens` in each sequence of a synthetic trace (default 2000)"},
	{name: "context", help: "`tokens` already in each sequence's context (default 0)"},
	{name: "columns", help: "map a trace's column by hand, as `ours=theirs`; may be repeated"},
	{name: "axes", help: "the `order` of an array's axes, such as layer-token-k"},
	{name: "seed", help: "the `seed` of all random numbers (default 1)"},
	{name: "jobs", help: "`runs` made at once (default: one for each core)"},
	{name: "out", help: "the `folder` for the results (default: one under results/)"},
	{name: "force", help: "replace other results in that folder, or make finished ones again", isSwitch: true},
	{name: "dry-run", help: "check and count the runs, and make none", isSwitch: true},
	{name: "shard", help: "make only this `part` of the runs, such as 3/8, for \"tiersim merge\" to join"},
	{name: "plots", help: "draw plots (default true)", isSwitch: true},
	{name: "json", help: "print each run as a line of JSON, and nothing else", isSwitch: true},
	{name: "timeline", help: "write a Chrome trace of these decode `tokens`, such as 100-103"},
	{name: "set", help: "set any `key=value` of the scenario, such as machine.tiers.ssd.bandwidth=7GB/s; may be repeated"},
}

// givenFlags holds the flags in the order that they were given, which is that of their axes.
type givenFlags []struct{ name, text string }

type keyFlag struct {
	name     string
	isSwitch bool
	given    *givenFlags
}

func (f keyFlag) String() string { return "" }

func (f keyFlag) Type() string {
	if f.isSwitch {
		return "bool"
	}
	return "string"
}

func (f keyFlag) Set(text string) error {
	*f.given = append(*f.given, struct{ name, text string }{f.name, text})
	return nil
}

func (g *givenFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	for _, flag := range keyFlags {
		if added := flags.VarPF(keyFlag{flag.name, flag.isSwitch, g}, flag.name, "", flag.help); flag.isSwitch {
			added.NoOptDefVal = "true"
		}
	}
}

func (g givenFlags) applyTo(s *scenario.Scenario) error {
	for _, flag := range g {
		var err error
		switch flag.name {
		case "set":
			key, text, hasValue := strings.Cut(flag.text, "=")
			if !hasValue {
				return fmt.Errorf("--set %s: write key=value", flag.text)
			}
			err = setKey(s, "--set "+key, key, text)
		case "columns":
			err = setColumns(s, flag.text)
		default:
			err = setKey(s, "--"+flag.name, flag.name, flag.text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setKey(s *scenario.Scenario, source, key, text string) error {
	if slices.Contains(settings.OutputKeys, config.Key(key)) {
		return s.Set(source, key, text)
	}
	return s.Set(source, key, scenario.SplitValues(text)...)
}

func setColumns(s *scenario.Scenario, text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		ours, theirs, isPair := strings.Cut(pair, "=")
		if !isPair {
			return fmt.Errorf("--columns %s: write ours=theirs, such as ids=chosen", pair)
		}
		if err := s.Set("--columns", "columns."+ours, theirs); err != nil {
			return err
		}
	}
	return nil
}
