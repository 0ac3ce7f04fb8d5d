package engine

import (
	"cmp"
	"math"

	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// Costs prices the work of one model on one machine. The planner asks it about every stage, so it must be quick.
type Costs struct {
	engine *Engine
	model  *model.Model
	// prices has an entry for each processor.
	prices []prices
}

// prices are those of one processor.
type prices struct {
	bandwidth float64
	// share, if not 0, is the share of the bandwidth that every task gets.
	share float64
	// each holds the seconds that one byte, or one FLOP, of each sort takes.
	each Reading
}

// Costs returns the engine's prices. host is the processor that takes work off the first, or -1.
func (e *Engine) Costs(machine *tiers.Machine, host int, m *model.Model) *Costs {
	c := &Costs{engine: e, model: m, prices: make([]prices, len(machine.Processors))}
	for i, processor := range machine.Processors {
		memory := machine.MemoryOf(i)
		bandwidth := float64(machine.Tiers[memory].Bandwidth)
		switch {
		case i != host || i == 0:
			c.prices[i] = e.pricesOn(bandwidth, float64(processor.FLOPs))
		case memory == machine.MemoryOf(0):
			// A host that shares the GPU's memory is no quicker at arithmetic than the GPU.
			c.prices[i] = e.pricesOnHost(bandwidth, c.prices[0].each)
		default:
			c.prices[i] = e.pricesOnHost(bandwidth, Reading{})
		}
	}
	return c
}

func (p *Parameters) pricesOn(bandwidth, flops float64) prices {
	speed := math.Pow(bandwidth/float64(cmp.Or(p.ReferenceBandwidth, usualReference)), p.FLOPsScaling)
	if flops > 0 && p.ReferenceFLOPs > 0 {
		speed = flops / float64(p.ReferenceFLOPs)
	}
	var arithmetic Reading
	if p.WeightFLOPs > 0 {
		arithmetic.WeightFLOPs = 1 / (float64(p.WeightFLOPs) * speed)
	}
	if p.AttentionFLOPs > 0 {
		arithmetic.AttentionFLOPs = 1 / (float64(p.AttentionFLOPs) * speed)
	}
	return newPrices(bandwidth, p.Efficiency, cmp.Or(p.KVEfficiency, p.Efficiency), float64(p.BandwidthLimit), arithmetic)
}

// pricesOnHost keeps the proportion between the shares of KV and weights.
func (p *Parameters) pricesOnHost(bandwidth float64, arithmetic Reading) prices {
	weights := cmp.Or(p.HostEfficiency, p.Efficiency)
	kv := weights
	if p.KVEfficiency > 0 {
		kv = min(1, weights*p.KVEfficiency/p.Efficiency)
	}
	return newPrices(bandwidth, weights, kv, 0, arithmetic)
}

func newPrices(bandwidth, weightShare, kvShare, limit float64, arithmetic Reading) prices {
	p := prices{bandwidth: bandwidth, each: arithmetic}
	p.each.Weights, p.each.KV = secondsPerByte(bandwidth*weightShare, limit), secondsPerByte(bandwidth*kvShare, limit)
	if weightShare == kvShare && limit == 0 && arithmetic.WeightFLOPs == 0 && arithmetic.AttentionFLOPs == 0 {
		p.share = weightShare
	}
	return p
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

// A Load is all that one processor reads in one stage, at hand or not.
type Load struct {
	// Layer is the block, or -1 for the head. Tokens is the number in the pass.
	Layer, Tokens      int
	Dense, KV, Experts units.Bytes
	// ExpertCount is the number of distinct experts.
	ExpertCount int
}

// Pass returns the overhead at the start of a pass.
func (c *Costs) Pass(tokens int) units.Nanoseconds {
	if tally := c.engine.Tally; tally != nil {
		*tally = Work{Passes: 1, Readings: make([]Reading, len(c.prices))}
	}
	return c.engine.TokenOverhead
}

// Layer returns the overhead at the start of a layer, whose dense work is on a processor.
func (c *Costs) Layer(layer, processor, tokens int) units.Nanoseconds {
	e := c.engine
	var routed, batched units.Nanoseconds
	if c.model.Layers[layer].Expert.Bytes > 0 {
		routed = 1
	}
	if tokens > 1 {
		batched = 1
	}
	if e.Tally != nil {
		e.Tally.Layers++
		e.Tally.RoutedLayers += float64(routed)
		e.Tally.BatchedLayers += float64(batched)
	}
	return e.LayerOverhead + routed*e.RoutingOverhead + batched*e.BatchOverhead
}

// Handoff returns the overhead at the end of a layer in which both the host and the first processor worked.
func (c *Costs) Handoff(tokens int) units.Nanoseconds {
	if tally := c.engine.Tally; tally != nil {
		tally.Handoffs++
	}
	return c.engine.Handoff
}

// Pace sets the Efficiency and the Fixed cost of a task, whose Processor is set.
func (c *Costs) Pace(task *tiers.Task, load *Load) {
	prices := &c.prices[task.Processor]
	if prices.share > 0 && c.engine.Tally == nil {
		task.Efficiency = prices.share
		return
	}
	reading := c.readingOf(load)
	if tally := c.engine.Tally; tally != nil {
		tally.Readings[task.Processor].add(&reading)
	}
	// Arithmetic slows the reading rather than coming before it: so it is spread
	// over objects that arrive one by one, and is not added to the processor's own limit.
	switch bytes, seconds := reading.Weights+reading.KV, reading.seconds(&prices.each); {
	case prices.share > 0:
		task.Efficiency = prices.share
	case bytes == 0 || math.IsInf(prices.bandwidth, 1):
		task.Efficiency, task.Fixed = 1, units.Nanoseconds(math.Ceil(min(seconds*1e9, float64(tiers.Never))))
	default:
		task.Efficiency = min(1, bytes/(seconds*prices.bandwidth))
	}
}

func (c *Costs) readingOf(load *Load) Reading {
	reading := Reading{Weights: float64(load.Dense + load.Experts), KV: float64(load.KV)}
	tokens := float64(load.Tokens)
	if load.Layer < 0 {
		reading.WeightFLOPs = flopsOn(load.Dense, &c.model.Head, tokens)
		return reading
	}
	layer := &c.model.Layers[load.Layer]
	reading.WeightFLOPs = flopsOn(load.Dense, &layer.Dense, tokens)
	if load.ExpertCount > 0 {
		uses := min(tokens, max(1, tokens*float64(c.model.TopK)/float64(load.ExpertCount)))
		reading.WeightFLOPs += flopsOn(load.Experts, &layer.Expert, uses)
	}
	// One query for each key that is read: a prompt's many are bound by the processor's FLOP rate.
	if load.KV > 0 && layer.KVBytes > 0 {
		reading.AttentionFLOPs = reading.KV * layer.AttentionFLOPs / float64(layer.KVBytes)
	}
	return reading
}

// Beyond vectorTokens, llama.cpp changes from matrix-vector to matrix-matrix
// kernels. What a further token then costs is assumed: no measurement is behind it.
const vectorTokens, matrixCost = 8, 0.25

// flopsOn returns the arithmetic of putting tokens through some bytes of a group of weights.
func flopsOn(bytes units.Bytes, of *model.Weights, tokens float64) float64 {
	if bytes == 0 || of.Bytes == 0 {
		return 0
	}
	if tokens > vectorTokens {
		tokens = vectorTokens + float64(matrixCost*(tokens-vectorTokens))
	}
	return float64(of.FLOPs * tokens * float64(bytes) / float64(of.Bytes))
}
