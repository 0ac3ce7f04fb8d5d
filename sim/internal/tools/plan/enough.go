package plan

import (
	"slices"
	"sort"

	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// EnoughRAM is the RAM with which a layout no longer pages from a drive, and its speed then.
type EnoughRAM struct {
	Tier            string
	Capacity        units.Bytes
	TokensPerSecond float64
}

// enoughRAM finds the least such RAM in whole GiB. It is zero if nothing is paged into DRAM.
func (s *search) enoughRAM(e *candidate) (EnoughRAM, error) {
	at := slices.IndexFunc(e.Plan.Pools, func(pool *placement.Pool) bool {
		return pool.PageCache && s.machine.Tiers[pool.Tier].Kind == tiers.DRAM
	})
	if at < 0 {
		return EnoughRAM{}, nil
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
		return EnoughRAM{}, nil
	}
	capacity := units.Bytes(least) * units.GiB
	t, err := s.withCapacity(capacity, tier, tier).try(unpaged, window{final: true})
	if t == nil {
		return EnoughRAM{}, err
	}
	return EnoughRAM{s.machine.Tiers[tier].Name, capacity, t.speed}, nil
}
