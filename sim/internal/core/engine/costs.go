package engine

import (
	"cmp"
	"math"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

// An Op is what an operator does. It decides which of an engine's rates price it.
type Op uint8

// The ops.
const (
	// Matmul puts tokens through weights, dense or routed.
	Matmul Op = iota
	// Attention reads KV, or the state of linear attention.
	Attention
	opCount
)

// A Load is what processors read and compute, by op. It does not depend on an engine's parameters.
type Load [opCount]struct {
	Bytes, FLOPs float64
	// Exposed is the part of FLOPs that reading does not hide, and that the engine charges for.
	Exposed float64
}

// Beyond vectorTokens, llama.cpp changes from matrix-vector to matrix-matrix
// kernels. What a further token then costs is assumed: no measurement is behind it.
const vectorTokens, matrixCost = 8, 0.25

// Read adds some bytes, and the FLOPs of putting so many tokens through each of them.
func (l *Load) Read(op Op, bytes units.Bytes, flops, tokens float64) {
	exposed := flops
	switch {
	case op == Attention && tokens > 1:
		// One query for each key that is read: a prompt's many are bound by the processor's own FLOP rate.
		exposed = flops / tokens
	case op == Matmul && tokens > vectorTokens:
		exposed = float64(flops / tokens * (vectorTokens + float64(matrixCost*(tokens-vectorTokens))))
	}
	l[op].Bytes, l[op].FLOPs, l[op].Exposed = l[op].Bytes+float64(bytes), l[op].FLOPs+flops, l[op].Exposed+exposed
}

// Add adds another load, so many times. It keeps whole numbers, whose sums are the same in any order.
func (l *Load) Add(other *Load, times float64) {
	for op := range l {
		l[op].Bytes += float64(other[op].Bytes * times)
		l[op].FLOPs += float64(math.Floor(other[op].FLOPs) * times)
		l[op].Exposed += float64(math.Floor(other[op].Exposed) * times)
	}
}

// Launches counts the events for which an engine has a fixed cost.
type Launches struct {
	// RoutedLayers are the Layers that have experts, and BatchedLayers those in a pass of several tokens.
	Passes, Layers, RoutedLayers, BatchedLayers, Handoffs int64
}

// Add adds other launches.
func (l *Launches) Add(other *Launches) {
	*l = Launches{
		l.Passes + other.Passes, l.Layers + other.Layers, l.RoutedLayers + other.RoutedLayers,
		l.BatchedLayers + other.BatchedLayers, l.Handoffs + other.Handoffs,
	}
}

// Work is all that an engine charges for. A fit prices it many times for one simulation.
type Work struct {
	Launches
	// Loads has an entry for each processor.
	Loads []Load
}

// Terms are a price in seconds, by what it pays for.
type Terms struct{ Memory, Arithmetic, Launch float64 }

// Total returns the time that the work takes if none of it overlaps, waits for a transfer or meets a processor's FLOP rate.
func (t Terms) Total() float64 { return t.Memory + t.Arithmetic + t.Launch }

// Costs are an engine's prices on one machine.
type Costs struct {
	engine *Engine
	// rates has an entry for each processor.
	rates []rates
}

// rates holds, by op, the seconds that a processor takes for one byte and for one exposed FLOP.
type rates struct{ perByte, perFLOP [opCount]float64 }

// Costs returns the engine's prices. host is the processor that takes work off the first, or -1.
func (e *Engine) Costs(machine *tiers.Machine, host int) *Costs {
	c := &Costs{engine: e, rates: make([]rates, len(machine.Processors))}
	for i, processor := range machine.Processors {
		memory := machine.MemoryOf(i)
		bandwidth := float64(machine.Tiers[memory].Bandwidth)
		if i != host || i == 0 {
			c.rates[i] = e.ratesOn(bandwidth, float64(processor.FLOPs))
			continue
		}
		// The host keeps the proportion between the shares of KV and weights.
		weights := cmp.Or(e.HostEfficiency, e.Efficiency)
		kv := min(1, weights*cmp.Or(e.KVEfficiency, e.Efficiency)/e.Efficiency)
		c.rates[i].perByte = [...]float64{Matmul: 1 / (bandwidth * weights), Attention: 1 / (bandwidth * kv)}
		if memory == machine.MemoryOf(0) {
			// A host that shares the GPU's memory is no quicker at arithmetic than the GPU.
			c.rates[i].perFLOP = c.rates[0].perFLOP
		}
	}
	return c
}

func (p *Parameters) ratesOn(bandwidth, flops float64) (r rates) {
	speed := math.Pow(bandwidth/float64(cmp.Or(p.ReferenceBandwidth, usualReference)), p.FLOPsScaling)
	if flops > 0 && p.ReferenceFLOPs > 0 {
		speed = flops / float64(p.ReferenceFLOPs)
	}
	shares := [...]float64{Matmul: p.Efficiency, Attention: cmp.Or(p.KVEfficiency, p.Efficiency)}
	for op, rate := range [...]units.FLOPRate{Matmul: p.WeightFLOPs, Attention: p.AttentionFLOPs} {
		if r.perByte[op] = secondsPerByte(bandwidth*shares[op], float64(p.BandwidthLimit)); rate > 0 {
			r.perFLOP[op] = 1 / (float64(rate) * speed)
		}
	}
	return r
}

// secondsPerByte takes the lower of a rate and its limit. The corner is rounded, so that a fit can feel it coming.
func secondsPerByte(rate, limit float64) float64 {
	if limit == 0 {
		return 1 / rate
	}
	const sharpness = 8
	low, high := min(rate, limit), max(rate, limit)
	return math.Pow(1+math.Pow(low/high, sharpness), 1.0/sharpness) / low
}

// Price returns what a processor's load costs. Each product is rounded, so that
// platforms which would fuse it with the sum give the same result.
func (c *Costs) Price(processor int, load *Load) (terms Terms) {
	for op, r := 0, &c.rates[processor]; op < len(load); op++ {
		terms.Memory += float64(load[op].Bytes * r.perByte[op])
		terms.Arithmetic += float64(load[op].Exposed * r.perFLOP[op])
	}
	return terms
}

// Overhead returns what some launches cost.
func (c *Costs) Overhead(l *Launches) units.Nanoseconds {
	e := c.engine
	return units.Nanoseconds(l.Passes)*e.TokenOverhead + units.Nanoseconds(l.Layers)*e.LayerOverhead +
		units.Nanoseconds(l.RoutedLayers)*e.RoutingOverhead + units.Nanoseconds(l.BatchedLayers)*e.BatchOverhead +
		units.Nanoseconds(l.Handoffs)*e.Handoff
}

// PriceAll returns what all of some work costs.
func (c *Costs) PriceAll(work *Work) Terms {
	total := Terms{Launch: c.Overhead(&work.Launches).Seconds()}
	for processor := range work.Loads {
		terms := c.Price(processor, &work.Loads[processor])
		total.Memory, total.Arithmetic = total.Memory+terms.Memory, total.Arithmetic+terms.Arithmetic
	}
	return total
}
