package plan

import (
	"slices"
	"sort"

	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// Enough is the RAM with which a way no longer pages from a drive, and its speed then.
type Enough struct {
	Tier            string
	Capacity        units.Bytes
	TokensPerSecond float64
}

// enoughRAM returns that in whole GiB, which doubling alone would not tell. It is zero if nothing is paged into DRAM.
func (s *search) enoughRAM(e *entry) (Enough, error) {
	at := slices.IndexFunc(e.Plan.Pools, func(pool *placement.Pool) bool {
		return pool.PageCache && s.machine.Tiers[pool.Tier].Kind == tiers.DRAM
	})
	if at < 0 {
		return Enough{}, nil
	}
	tier := e.Plan.Pools[at].Tier
	unpaged := e.layout
	unpaged.mmap, unpaged.emptyMain = false, false
	most := int((s.machine.Tiers[tier].Capacity+s.model.Bytes())/units.GiB) + 2
	least := sort.Search(most, func(gib int) bool {
		capacity := units.Bytes(gib) * units.GiB
		if capacity < s.machine.Tiers[tier].Reserve {
			return false
		}
		t := s.withCapacity(capacity, tier, tier).probe(unpaged)
		return t.fits() && !readsDrive(t.Plan)
	})
	if least == most {
		return Enough{}, nil
	}
	capacity := units.Bytes(least) * units.GiB
	t, err := s.withCapacity(capacity, tier, tier).try(unpaged, window{final: true})
	if t == nil {
		return Enough{}, err
	}
	return Enough{s.machine.Tiers[tier].Name, capacity, t.speed}, nil
}
