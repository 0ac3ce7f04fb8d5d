package planner

import (
	"tiersim/sim/internal/core/executor"
	"tiersim/tiers/units"
)

// Counts is what happened in main, and to routing, during one or more passes.
type Counts struct {
	Lookups, Hits int64
	// FetchedBytes are those that arrived at main's tier.
	LookupBytes, HitBytes, FetchedBytes units.Bytes
	// Served counts the lookups by the tier where the object was found.
	Served        []int64
	Disagreements int64
	// MovedBytes holds, by kind, what was sent towards a processor, and WrittenBytes the KV that was sent down.
	MovedBytes   [3]units.Bytes
	WrittenBytes units.Bytes
	HostWorked   bool

	// MassLost adds up, over the Choices that tokens made in layers, the share of router mass that each lost.
	Choices, Swaps, Drops int64
	MassLost              float64

	Issued, Useful, Late, Wasted int64

	// BusiestGPU and MeanGPU add up, over the steps spread across GPUs, the seconds of work that each had.
	BusiestGPU, MeanGPU float64
}

func (c *Counts) reset() {
	clear(c.Served)
	*c = Counts{Served: c.Served}
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	if c.Served == nil {
		c.Served = make([]int64, len(other.Served))
	}
	for tier, count := range other.Served {
		c.Served[tier] += count
	}
	c.Lookups += other.Lookups
	c.Hits += other.Hits
	c.LookupBytes += other.LookupBytes
	c.HitBytes += other.HitBytes
	c.FetchedBytes += other.FetchedBytes
	for kind, bytes := range other.MovedBytes {
		c.MovedBytes[kind] += bytes
	}
	c.WrittenBytes += other.WrittenBytes
	c.HostWorked = c.HostWorked || other.HostWorked
	c.Disagreements += other.Disagreements
	c.Choices += other.Choices
	c.Swaps += other.Swaps
	c.Drops += other.Drops
	c.MassLost += other.MassLost
	c.Issued += other.Issued
	c.Useful += other.Useful
	c.Late += other.Late
	c.Wasted += other.Wasted
	c.BusiestGPU += other.BusiestGPU
	c.MeanGPU += other.MeanGPU
}

// LayerCounts is what happened in one layer during the scored passes.
type LayerCounts struct {
	Layer         int
	Lookups, Hits int64
	Times         executor.Times
}

// LayerCounts returns the counts of each layer that is replayed.
func (p *Planner) LayerCounts() []LayerCounts {
	counts := make([]LayerCounts, len(p.layers))
	for i := range p.layers {
		counts[i] = p.layers[i].counts
		counts[i].Layer = p.layers[i].number
	}
	return counts
}

// Disagreement describes the first scored lookup that the trace's own hit flag contradicts, if any.
func (p *Planner) Disagreement() string { return p.disagreement }
