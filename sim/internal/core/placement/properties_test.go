package placement_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

func drawCase(t *rapid.T) (*tiers.Machine, request) {
	size := func(label string, most int) units.Bytes { return units.Bytes(rapid.IntRange(1, most).Draw(t, label)) }
	machine, r := desktop(size("vram", 200), size("dram", 200), size("ssd", 400)), toyRequest()
	if rapid.Bool().Draw(t, "link") {
		linkPastRAM(machine)
	}
	r.Drive.PageCache = rapid.Bool().Draw(t, "page cache")
	r.MinHostLayers, r.MinHostExpertLayers = rapid.IntRange(0, 3).Draw(t, "host layers"), rapid.IntRange(0, 2).Draw(t, "host experts")
	if rapid.Bool().Draw(t, "sized") {
		r.Named[0].Size = bytes(size("cache", 80))
	}
	return machine, r
}

func TestClaimsFitAndNoAutomaticPoolIsTooLarge(t *testing.T) {
	layerBytes := [...]units.Bytes{traces.Tile: 20, traces.KV: 30, traces.Expert: 40}
	seeded.Check(t, func(t *rapid.T) {
		machine, r := drawCase(t)
		plan, err := placement.Place(machine, r)
		if err != nil {
			t.Skip(err)
		}
		for tier, claims := range plan.Claims {
			var claimed units.Bytes
			for _, claim := range claims {
				claimed += claim.Bytes
			}
			if claimed > machine.Tiers[tier].Capacity {
				t.Fatalf("tier %d is over its capacity: %s", tier, claimsOf(plan))
			}
		}
		reach := map[*placement.Pool]units.Bytes{}
		for _, store := range plan.Stores {
			unpinned := layerBytes[store.Kind] * units.Bytes(len(store.Layers))
			for _, pool := range store.Pools {
				if reach[pool] += unpinned; store.Kind != traces.Expert && !pool.PageCache {
					unpinned -= pool.Capacity
				}
			}
		}
		for pool, most := range reach {
			if pool.Listed == placement.Automatic && pool.Capacity > most {
				t.Fatalf("only %d bytes can reach pool %s: %s", most, pool.Name, claimsOf(plan))
			}
		}
	})
}

func TestMoreCapacityIsNeverRefused(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		machine, r := drawCase(t)
		if _, err := placement.Place(machine, r); err != nil {
			t.Skip(err)
		}
		machine.Tiers[rapid.IntRange(0, 2).Draw(t, "tier")].Capacity += units.Bytes(rapid.IntRange(1, 100).Draw(t, "more"))
		if _, err := placement.Place(machine, r); err != nil {
			t.Fatal(err)
		}
	})
}

func TestATierBelowEveryHomeTakesNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		machine, r := drawCase(t)
		machine.Tiers[2].Capacity = 1000
		without, err := placement.Place(machine, r)
		if err != nil {
			t.Skip(err)
		}
		larger := *machine
		larger.Tiers = append(slices.Clone(machine.Tiers), tiers.Tier{Name: "far", Kind: tiers.Remote, Capacity: units.Unlimited, Bandwidth: 1e9})
		if with, err := placement.Place(&larger, r); err != nil || claimsOf(with) != claimsOf(without)+" | " {
			t.Fatalf("%v: %s became %+v", err, claimsOf(without), with)
		}
	})
}
