package replay

import (
	"context"
	"reflect"
	"slices"

	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// OnCurve reports whether a run only counts the hits of one LRU pool, so that it can be made together with those of other sizes.
func (s *Spec) OnCurve() bool {
	plan := s.Plan
	if !s.HitsOnly || s.Plain || s.Traffic != nil || len(plan.Pools) != 1 || plan.Elastic != nil {
		return false
	}
	pool, store := plan.Pools[0], plan.MainStore()
	action, _ := s.MissAction()
	// Which prefills of a warm-up are scored is known only later.
	promptsAreKnown := s.Info.PrefillTokens == 0 || s.WarmupTokens == 0 && s.Prefill.Admit
	return s.isMain(pool) && pool.Kind == traces.Expert && s.PolicyOf(pool).isLRU() && len(store.Home) == 1 &&
		s.Router.New == nil && action == settings.Fetch && !s.Info.HasHits && promptsAreKnown &&
		(pool.Slots && pool.Budgets[0] > 0 || !pool.Slots && slices.Min(pool.Budgets) >= int64(slices.Max(pool.Bytes)))
}

// RunCurve makes runs that are OnCurve in one pass. They must differ only in the budgets of main, which must rise.
func RunCurve(ctx context.Context, specs []*Spec, source traces.Source, observers Observers) ([]*Outcome, error) {
	members := make([]*pools.Pool, len(specs))
	for i, spec := range specs {
		var err error
		if members[i], err = pools.New(spec.Plan.Pools[0].Shape, pools.Recipe{Definition: keepNothing}); err != nil {
			return nil, err
		}
	}
	stack := pools.NewStack(members)
	followed, err := start(specs[0], source, []pools.Recipe{{Definition: keepNothing, Follower: stack}}, false)
	if err != nil {
		return nil, err
	}
	if err := followed.complete(ctx, observers); err != nil {
		return nil, err
	}
	stack.Finish(followed.pools[0].Tally())
	outcomes := make([]*Outcome, len(specs))
	for i, spec := range specs {
		own := *followed
		own.spec, own.pools = spec, members[i:i+1]
		outcomes[i] = own.outcome()
		outcomes[i].addHits(spec, func(layer int) (int64, int64) { return stack.Hits(i, layer) })
	}
	return outcomes, nil
}

// addHits turns the outcome of a pool that keeps nothing into that of one with these hits.
func (o *Outcome) addHits(spec *Spec, hitsIn func(layer int) (decode, prefill int64)) {
	plan := spec.Plan
	pool, store := plan.Pools[0], plan.MainStore()
	for i := range o.Layers {
		if at, served := slices.BinarySearch(pool.Layers, o.Layers[i].Layer); served {
			decode, prefill := hitsIn(pool.Layers[at])
			o.Layers[i].Hits += decode
			o.Hits += decode
			o.HitBytes += pool.Bytes[at] * units.Bytes(decode)
			if spec.WarmupTokens == 0 {
				o.PrefillHits += prefill
			}
		}
	}
	if o.FetchedBytes > 0 {
		o.FetchedBytes -= o.HitBytes
	}
	o.Served = make([]int64, len(o.Served))
	o.Served[pool.Tier], o.Served[store.Home[0]] = o.Hits, o.Lookups-o.Hits
}

// isLRU reports whether a policy is the built-in lru. A registry may have another of that name in its place.
func (p Policy) isLRU() bool {
	return reflect.ValueOf(p.New).Pointer() == reflect.ValueOf(builtinLRU.New).Pointer()
}
