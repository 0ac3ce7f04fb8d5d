package calibrate

import (
	"math"
	"strconv"

	"tiersim/sim/internal/core/engine"
	"tiersim/tiers/units"
)

// A parameter is one key of an engine that can be fitted. The optimiser moves
// its logarithm, or the log-odds of a share, so that no value can be unphysical.
type parameter struct {
	key string
	// guess is the starting point where the base has none: a round figure of the right order.
	guess float64
	// priorSD is the standard deviation of the prior around the starting point, on the optimiser's scale.
	priorSD float64
	isShare bool
	get     func(*engine.Parameters) float64
	set     func(*engine.Parameters, float64)
	format  func(float64) string
}

func share(key string, guess, priorSD float64, field func(*engine.Parameters) *float64) parameter {
	p := quantity(key, guess, priorSD, field)
	p.isShare = true
	return p
}

func quantity[T ~float64 | ~int64](key string, guess T, priorSD float64, field func(*engine.Parameters) *T) parameter {
	typed := func(value float64) T {
		if half := 0.5; T(half) == 0 {
			return T(math.Round(value))
		}
		return T(value)
	}
	return parameter{
		key: key, guess: float64(guess), priorSD: priorSD,
		get: func(p *engine.Parameters) float64 { return float64(*field(p)) },
		set: func(p *engine.Parameters, value float64) { *field(p) = typed(value) },
		format: func(value float64) string {
			switch v := any(typed(value)).(type) {
			case units.Nanoseconds:
				return strconv.FormatFloat(float64(v)/1e3, 'f', -1, 64) + "us"
			case interface{ String() string }:
				return v.String()
			}
			return strconv.FormatFloat(value, 'f', -1, 64)
		},
	}
}

var parameters = func() []parameter {
	type (
		of   = *engine.Parameters
		time = *units.Nanoseconds
	)
	const us = units.Microsecond
	return []parameter{
		share("efficiency", 0.87, 0.5, func(p of) *float64 { return &p.Efficiency }),
		share("kv_efficiency", 0.7, 0.7, func(p of) *float64 { return &p.KVEfficiency }),
		share("host_efficiency", 0.87, 0.7, func(p of) *float64 { return &p.HostEfficiency }),
		quantity("bandwidth_limit", 3e12, 0.7, func(p of) *units.Bandwidth { return &p.BandwidthLimit }),
		quantity("token_overhead", 300*us, 0.7, func(p of) time { return &p.TokenOverhead }),
		quantity("layer_overhead", 30*us, 0.7, func(p of) time { return &p.LayerOverhead }),
		quantity("routing_overhead", 20*us, 1, func(p of) time { return &p.RoutingOverhead }),
		quantity("batch_overhead", 50*us, 1, func(p of) time { return &p.BatchOverhead }),
		quantity("handoff", 60*us, 0.7, func(p of) time { return &p.Handoff }),
		quantity("weight_flops", 20e12, 1, func(p of) *units.FLOPRate { return &p.WeightFLOPs }),
		quantity("attention_flops", 10e12, 1.5, func(p of) *units.FLOPRate { return &p.AttentionFLOPs }),
		share("flops_scaling", 0.5, 1.5, func(p of) *float64 { return &p.FLOPsScaling }),
	}
}()

// Keys lists the keys of an engine that can be fitted.
func Keys() []string {
	keys := make([]string, len(parameters))
	for i, p := range parameters {
		keys[i] = p.key
	}
	return keys
}

// coordinate returns a value on the optimiser's scale.
func (p *parameter) coordinate(value float64) float64 {
	if !p.isShare {
		return math.Log(value)
	}
	const highest = 0.99
	value = min(value, highest)
	return math.Log(value / (1 - value))
}

func (p *parameter) value(coordinate float64) float64 {
	// The bounds keep a wild step from overflowing, or from rounding to the zero that turns a cost off.
	if p.isShare {
		return 1 / (1 + math.Exp(-max(coordinate, -20)))
	}
	return math.Exp(min(max(coordinate, 0), 42))
}
