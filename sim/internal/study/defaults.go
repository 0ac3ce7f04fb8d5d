package study

import (
	"errors"
	"fmt"
	"math"

	"tiersim/internal/config"
	"tiersim/policies"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/traces"
)

// followMainKind makes kv.miss and --miss one setting where main holds KV.
func followMainKind(spec *Spec) (err error) {
	if action, _ := spec.MissAction(); spec.MainKind() != traces.KV || spec.KV.Miss == settings.Fetch || action == spec.KV.Miss {
		return nil
	}
	if spec.Settings.Miss != nil {
		return errors.New("main holds KV, so --miss and kv.miss mean the same, but they differ: remove one")
	}
	spec.Miss, err = settings.Choose(nil, "miss action", spec.KV.Miss.String(), settings.MissActions)
	return err
}

// chooseDefaults gives a policy to each pool that nobody sized or listed. LRU would
// always miss what is read in a cycle, so tiles and dense KV are pinned.
func chooseDefaults(spec *Spec) (err error) {
	if spec.PageCache, err = builtin(spec, traces.Expert, settings.DefaultPolicy); err != nil {
		return err
	}
	for kind := range spec.Automatic {
		name := settings.DefaultPolicy
		if kind := traces.Kind(kind); kind == traces.Tile || spec.IsCyclic(kind) {
			name = "static"
		}
		if spec.Automatic[kind], err = builtin(spec, traces.Kind(kind), name); err != nil {
			return err
		}
	}
	kind := spec.Plan.Main.Kind
	if main, _ := spec.Main(); kind == traces.Prefix || len(spec.Pools) > 0 || main.Policy != nil || main.Size != nil && !main.Size.Auto {
		return nil
	}
	switch _, uploads := spec.MissAction(); {
	case spec.Plan.Main.AtHome || kind == traces.Expert:
	case spec.Prefetcher.KnownOrder:
		spec.Policies[0], err = builtin(spec, kind, fmt.Sprintf("pinned-lru:share=%g", pinnedShare(spec)))
	case spec.Prefetcher.New == nil && uploads == 0:
		spec.Policies[0] = spec.Automatic[kind]
	}
	return err
}

func builtin(spec *Spec, kind traces.Kind, name string) (policy Policy, err error) {
	policy.Choice, err = settings.Choose(config.NewScalar(name, config.Place{}), "policy", name, policies.Builtin())
	if err == nil && policy.Choice.Profile != nil && !spec.IsCyclic(kind) {
		portion, _, _ := settings.ProfilePortion(policy.Choice.Profile.Text)
		policy.Profile = &workload.Profile{Portion: &portion}
	}
	return policy, err
}

// pinnedShare returns how much of main can be pinned, and still leave room for what streams into the layers ahead.
func pinnedShare(spec *Spec) float64 {
	objects, layers := spec.Plan.Objects[spec.Plan.Main.Kind], spec.Plan.MainStore().Layers
	var largest float64
	for _, layer := range layers {
		// Pins are whole objects, so a layer may have one fewer than its share.
		largest = max(largest, float64(objects.Bytes[layer])*float64(objects.Counts[layer]+1))
	}
	// The budget is the pins, and for each layer in flight its size less its share of them.
	inFlight, budget := float64(spec.Prefetcher.Args.Integer("ahead")+1), float64(spec.Plan.Main.Bytes)
	pins := (budget - inFlight*largest) / (1 - inFlight/float64(len(layers)))
	if inFlight >= float64(len(layers)) || pins <= 0 {
		return 0
	}
	const steps = 1000
	return math.Floor(min(1, pins/budget)*steps) / steps
}
