package replay

import (
	"context"
	"slices"

	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/traces"
)

// withoutPinnedAbove takes out of a pool's ranking what the pools above it keep for good. Those were made before it.
func withoutPinnedAbove(recipe pools.Recipe, planned *placement.Pool, made map[*placement.Pool]*pools.Pool) pools.Recipe {
	for above, pool := range made {
		if recipe.Ranking == nil || above.Kind != planned.Kind || !slices.Equal(above.Layers, planned.Layers) {
			continue
		}
		givenUp := pinsGivenUp(above, pool.Preloaded())
		recipe.Ranking = slices.DeleteFunc(slices.Clone(recipe.Ranking), func(key pools.Key) bool {
			_, served := slices.BinarySearch(above.Layers, int(key.Layer))
			return served && pool.Holds(int(key.Layer), key.ID) && !givenUp[key]
		})
	}
	return recipe
}

// pinsGivenUp returns the pins that an elastic pool loses as it shrinks, which are the last of each budget.
func pinsGivenUp(planned *placement.Pool, pins []pools.Key) map[pools.Key]bool {
	givenUp, left := map[pools.Key]bool{}, slices.Clone(planned.FinalBudgets)
	for i := 0; left != nil && i < len(pins); i++ {
		layer, _ := slices.BinarySearch(planned.Layers, int(pins[i].Layer))
		budget := &left[layer%len(left)]
		*budget -= int64(planned.Bytes[layer])
		givenUp[pins[i]] = *budget < 0
	}
	return givenUp
}

// foresee gives each clairvoyant pool its future, by a replay with no clock in
// which it keeps nothing. What a pool is asked depends on those above, so they go first.
func foresee(ctx context.Context, config *Config, source traces.Source, recipes []pools.Recipe) error {
	known := slices.Clone(recipes)
	for i := range known {
		known[i].Definition = keepNothing
	}
	for i, pool := range config.Plan.Pools {
		if recipes[i].Definition.Clairvoyant {
			future := pools.NewFuture(config.poolConfig(pool))
			known[i].Future, recipes[i].Future = future, future
			dry, err := start(config, source, known, false)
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

var keepNothing = func() policies.Definition[policies.Policy] {
	all := policies.Builtin()
	return all[slices.IndexFunc(all, func(d policies.Definition[policies.Policy]) bool { return d.Name == "none" })]
}()
