package replay

import (
	"context"
	"slices"

	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/traces"
)

// recipesOf says how to make each pool of the plan.
func recipesOf(spec *Spec, source traces.Source) ([]pools.Recipe, error) {
	recipes := make([]pools.Recipe, len(spec.Plan.Pools))
	for i, pool := range spec.Plan.Pools {
		policy := spec.PolicyOf(pool)
		recipes[i] = pools.Recipe{Definition: policy.Definition, Args: policy.Args, Seed: uint64(spec.Seed), Plain: spec.Plain}
		if policy.Choice.Profile == nil {
			continue
		}
		ranking, err := rank(spec, source, pool.Kind, policy.Profile)
		if err != nil {
			return nil, err
		}
		recipes[i].Ranking = slices.DeleteFunc(ranking, func(key pools.Key) bool { return !pool.Share.Has(key.ID) })
	}
	return recipes, nil
}

// rank lists all the objects of a kind, most used first. The profile may be nil.
func rank(spec *Spec, source traces.Source, kind traces.Kind, profile *workload.Profile) ([]pools.Key, error) {
	// What is there from the start is used alike, so the lowest layer wins. Of later pages, the earliest is used most.
	objects := spec.Plan.Objects[kind]
	tied := objects.PerLayer
	switch {
	case kind == spec.Plan.Main.Kind && spec.Prefetcher.KnownOrder, kind == traces.KV && spec.MissActions()[kind] == settings.Split:
		// Streams and the host's share hide best behind the GPU's work if every layer has some pins.
		tied = 0
	case kind == traces.KV:
		tied = objects.FirstPages * objects.Lanes
	}
	keys := workload.InOrder(objects, tied)
	if profile == nil || spec.IsCyclic(kind) {
		return keys, nil
	}
	return keys, profile.Rank(keys, source, spec.scheduleOptions(), spec.Binding, objects)
}

// withoutPinnedAbove takes out of an automatic pool's ranking what the pools made before it start with.
func withoutPinnedAbove(recipe pools.Recipe, planned *placement.Pool, made map[*placement.Pool]*pools.Pool) pools.Recipe {
	if planned.Listed != placement.Automatic || recipe.Ranking == nil {
		return recipe
	}
	for above, pool := range made {
		if above.Kind == planned.Kind && slices.Equal(above.Layers, planned.Layers) {
			recipe.Ranking = slices.DeleteFunc(slices.Clone(recipe.Ranking), func(key pools.Key) bool {
				_, served := slices.BinarySearch(above.Layers, int(key.Layer))
				return served && pool.Holds(int(key.Layer), key.ID)
			})
		}
	}
	return recipe
}

// foresee gives each clairvoyant pool its future, by a replay with no clock in
// which it keeps nothing. What a pool is asked depends on those above, so they go first.
func foresee(ctx context.Context, spec *Spec, source traces.Source, recipes []pools.Recipe) error {
	known := slices.Clone(recipes)
	for i := range known {
		known[i].Definition = keepNothing
	}
	for i, pool := range spec.Plan.Pools {
		if recipes[i].Definition.Clairvoyant {
			future := pools.NewFuture(pool.Shape)
			known[i].Future, recipes[i].Future = future, future
			dry, err := start(spec, source, known, false)
			if err == nil {
				err = dry.finish(dry.replay(ctx))
			}
			for _, recipe := range known[:i+1] {
				if recipe.Future != nil && err == nil {
					err = recipe.Future.Rewind()
				}
			}
			if err != nil {
				return err
			}
		}
		known[i] = recipes[i]
	}
	return nil
}

var keepNothing, builtinLRU = builtin(settings.None), builtin(settings.DefaultPolicy)

func builtin(name string) policies.Definition[policies.Policy] {
	all := policies.Builtin()
	return all[slices.IndexFunc(all, func(d policies.Definition[policies.Policy]) bool { return d.Name == name })]
}

// replicasOf returns the most used experts of each layer.
func replicasOf(spec *Spec, source traces.Source) ([]pools.Key, error) {
	if spec.Replicas == nil {
		return nil, nil
	}
	ranking, err := rank(spec, source, traces.Expert, spec.Replicas)
	taken := map[int32]int{}
	return slices.DeleteFunc(ranking, func(key pools.Key) bool {
		taken[key.Layer]++
		return taken[key.Layer] > spec.ExpertParallel.Replicas
	}), err
}
