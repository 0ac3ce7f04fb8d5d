package fleet

import (
	"maps"
	"math"
	"slices"
	"sort"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// Smaller tiers must keep nearlyAll of the given machine's reuse and attainment. Where almost all is reused, that
// could still double the tokens to compute, so those may grow only by mostWork.
const nearlyAll, mostWork = 0.97, 1.1

const day = 24 * 60 * 60

// sizedPools returns the pools of prefixes that take whatever their tiers have left, and so follow those tiers' capacities.
func (t *trial) sizedPools() []placement.PrefixPool {
	return slices.DeleteFunc(slices.Clone(t.run.Plan.Serving.Pools), func(pool placement.PrefixPool) bool {
		return pool.Tier == 0 || pool.Listed != placement.Automatic
	})
}

// shrinkTiers takes the lowest tier first, so a drive is kept only if the memory above it is not enough.
func (s *search) shrinkTiers() error {
	if !s.given.meets {
		return nil
	}
	accepts := func(t *trial) bool {
		return t.meets && t.attainment() >= nearlyAll*s.given.attainment() && keepsReuse(t.reused(), s.given.reused())
	}
	for _, pool := range slices.Backward(s.given.sizedPools()) {
		capacities, start := capacitiesFor(s.given.run.Plan, pool), s.chosen.deployment
		// The step after the last leaves the tier as it is.
		l := ladder{func(step int) deployment {
			d := start
			if step < len(capacities) {
				d.capacities = map[int]units.Bytes{pool.Tier: capacities[step]}
				maps.Copy(d.capacities, start.capacities)
			}
			return d
		}, accepts}
		step, err := s.narrowFrom(l, s.guessSize(l, len(capacities)), len(capacities), -1)
		if err != nil {
			return err
		}
		if s.chosen, err = s.try(l.at(step)); err != nil {
			return err
		}
	}
	return nil
}

func keepsReuse(reused, given float64) bool {
	return reused >= nearlyAll*given && 1-reused <= mostWork*(1-given)
}

// guessSize returns the first of some steps that keeps the reuse in runs with no clock, which are about a hundred times as quick.
// They route requests a little differently, so this only tells the timed runs where to start. It is 0 if they cannot be made.
func (s *search) guessSize(l ladder, steps int) int {
	given := s.countReuse(s.given.deployment)
	return sort.Search(steps, func(step int) bool { return keepsReuse(s.countReuse(l.at(step)), given) })
}

// countReuse returns the share of the prompts' tokens that a deployment hits with no clock, or 0 if such a run fails.
func (s *search) countReuse(d deployment) float64 {
	in := s.inputsOf(d)
	in.HitsOnly, in.SLO, in.Requests.Rate = true, settings.SLO{}, 1
	run, err := study.NewRun(s.ctx, in, s.registry)
	if err != nil {
		return 0
	}
	outcome, err := run.Execute(s.ctx, replay.Observers{})
	if err != nil {
		return 0
	}
	return float64(outcome.Service.Hits.Tokens) / float64(max(1, outcome.Service.InputTokens))
}

// capacitiesFor returns rising capacities of a pool's tier, all below its own. The first leaves the pool no room, and the others round sizes.
func capacitiesFor(plan *placement.Plan, pool placement.PrefixPool) (capacities []units.Bytes) {
	tier, block := plan.Machine.Tiers[pool.Tier], plan.Serving.BlockBytes
	others := usedOn(plan, pool.Tier) - pool.Capacity
	// Rounding up to this unit makes a capacity short to write, and adds less than a block.
	unit := units.MB
	if block <= units.MiB {
		unit = 1
	} else if tier.Kind == tiers.DRAM {
		unit = units.MiB
	}
	for _, size := range roundSizes(max(block, pool.Capacity/1000), pool.Capacity) {
		if capacity := (others + size + unit - 1) / unit * unit; capacity < tier.Capacity {
			capacities = append(capacities, capacity)
		}
	}
	return capacities
}

// usedOn returns all that is taken of a tier, its reserve included.
func usedOn(plan *placement.Plan, tier int) units.Bytes {
	used := plan.Machine.Tiers[tier].Reserve
	for _, claim := range plan.Claims[tier] {
		used += claim.Bytes
	}
	return used
}

// roundSizes returns 0, and then ten sizes in each power of ten, from least to the first that reaches most.
func roundSizes(least, most units.Bytes) []units.Bytes {
	sizes := []units.Bytes{0}
	for scale := units.Bytes(1); ; scale *= 10 {
		for _, digits := range []units.Bytes{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			if size := digits * scale; size >= least {
				if sizes = append(sizes, size); size >= most {
					return sizes
				}
			}
		}
	}
}

// roomOn returns the bytes that a tier has for prefixes. An automatic pool could use all that is left, though a short trace may not fill it.
func (t *trial) roomOn(tier int) (room units.Bytes) {
	plan := t.run.Plan
	for _, pool := range plan.Serving.Pools {
		if pool.Tier != tier {
			continue
		}
		room += pool.Capacity
		if capacity := plan.Machine.Tiers[tier].Capacity; pool.Listed == placement.Automatic && capacity == units.Unlimited {
			return capacity
		} else if pool.Listed == placement.Automatic {
			room += capacity - usedOn(plan, tier)
		}
	}
	return room
}

// writtenPerDay returns the bytes of prefixes that one copy of a tier takes in a day of such traffic, as a mean over the copies.
// An overloaded fleet writes at the pace at which it serves.
func (t *trial) writtenPerDay(tier int) units.Bytes {
	pools, written := t.run.Plan.Serving.Pools, 0.0
	for i, counts := range t.outcome.Pools[len(t.outcome.Pools)-len(pools):] {
		if pools[i].Tier == tier {
			written += float64(counts.BytesWritten)
		}
	}
	rate := t.rate()
	if t.isOverloaded() {
		rate = float64(t.service().Requests) / t.service().Span.Seconds()
	}
	return units.Bytes(math.Round(written / float64(t.service().Requests) * rate * day / float64(t.copiesOf(tier))))
}

// copiesOf returns how many caches the fleet has on a tier. Only the replicas that read prompts have any.
func (t *trial) copiesOf(tier int) int {
	switch {
	case t.run.Plan.Machine.Tiers[tier].IsShared():
		return 1
	case t.run.Fleet.PrefillReplicas > 0:
		return t.run.Fleet.PrefillReplicas
	}
	return t.replicas
}

// lowerTiers lists those below the first that have a pool of prefixes.
func (t *trial) lowerTiers() (indexes []int) {
	for _, pool := range t.run.Plan.Serving.Pools {
		if pool.Tier > 0 {
			indexes = append(indexes, pool.Tier)
		}
	}
	return slices.Compact(indexes)
}
