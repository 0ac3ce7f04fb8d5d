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
	Tier     string
	Capacity units.Bytes
	Speed
}

// enoughRAM finds the least such RAM in whole GiB. It is zero if nothing is paged into RAM.
func (s *search) enoughRAM(e *candidate) (EnoughRAM, error) {
	at := slices.IndexFunc(e.Plan.Pools, func(pool *placement.Pool) bool {
		kind := s.machine.Tiers[pool.Tier].Kind
		return pool.PageCache && (kind == tiers.DRAM || kind == tiers.Unified)
	})
	if at < 0 {
		return EnoughRAM{}, nil
	}
	tier := e.Plan.Pools[at].Tier
	unpaged := e.layout
	unpaged.read = ""
	// With enough unified memory, the GPU takes everything.
	unified := s.machine.Tiers[tier].Kind == tiers.Unified
	if unified {
		unpaged = layout{}
	}
	most := int((s.machine.Tiers[tier].Capacity+2*s.model.Bytes())/units.GiB) + 2
	least := sort.Search(most, func(gib int) bool {
		capacity := units.Bytes(gib) * units.GiB
		if capacity < s.machine.Tiers[tier].Reserve {
			return false
		}
		larger := s.withCapacity(capacity, tier, tier)
		t := larger.probe(unpaged)
		return t.fits() && !readsDrive(t.Plan) && (!unified || larger.leavesMargin(unpaged))
	})
	if least == most {
		return EnoughRAM{}, nil
	}
	capacity := units.Bytes(least) * units.GiB
	t, err := s.withCapacity(capacity, tier, tier).try(unpaged, window{scored: finalUnits * s.unit(), final: true})
	if t == nil {
		return EnoughRAM{}, err
	}
	return EnoughRAM{s.machine.Tiers[tier].Name, capacity, t.decodeSpeed()}, nil
}
