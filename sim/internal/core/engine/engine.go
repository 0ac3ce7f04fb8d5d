// Package engine describes inference software: the share of bandwidth that it
// achieves, its fixed costs, its default placement, and how well it is known.
package engine

import (
	"embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/suggest"
	"tiersim/tiers/units"
)

// An Engine is inference software. Its yaml tags are the keys of an engine file.
type Engine struct {
	Name       string `yaml:"name"`
	Parameters `yaml:",inline"`
	// WholeLayers keeps whole layers on the GPU while they fit, and computes the
	// rest on the host, as llama.cpp does, unless a pool is asked for.
	WholeLayers bool       `yaml:"whole_layers,omitempty"`
	Calibration Provenance `yaml:"calibration,omitempty"`
}

// Parameters are all that an engine's times depend on. Except for Efficiency, one that is zero costs nothing.
type Parameters struct {
	// Efficiency is the share of bandwidth at which weights are read. It stands in for the other two shares.
	Efficiency     float64 `yaml:"efficiency"`
	KVEfficiency   float64 `yaml:"kv_efficiency"`
	HostEfficiency float64 `yaml:"host_efficiency"`
	// BandwidthLimit is the most that the kernels read, however wide the memory.
	BandwidthLimit units.Bandwidth `yaml:"bandwidth_limit"`

	// TokenOverhead is spent once a pass, and LayerOverhead once a layer.
	TokenOverhead units.Nanoseconds `yaml:"token_overhead"`
	LayerOverhead units.Nanoseconds `yaml:"layer_overhead"`
	// RoutingOverhead is added to a layer that has experts, and BatchOverhead to each layer of a pass of several tokens.
	RoutingOverhead units.Nanoseconds `yaml:"routing_overhead"`
	BatchOverhead   units.Nanoseconds `yaml:"batch_overhead"`
	// Handoff ends each layer in which the host computed.
	Handoff units.Nanoseconds `yaml:"handoff"`

	// WeightFLOPs and AttentionFLOPs price the arithmetic that reading does not hide, on the reference processor.
	WeightFLOPs    units.FLOPRate `yaml:"weight_flops"`
	AttentionFLOPs units.FLOPRate `yaml:"attention_flops"`
	// Another processor is faster by the ratio of its FLOP rate to ReferenceFLOPs, if both are
	// known; or else by the ratio of its bandwidth to ReferenceBandwidth, to the power FLOPsScaling.
	FLOPsScaling       float64         `yaml:"flops_scaling"`
	ReferenceBandwidth units.Bandwidth `yaml:"reference_bandwidth"`
	ReferenceFLOPs     units.FLOPRate  `yaml:"reference_flops"`
}

// Ideal names the engine that has no overheads.
const Ideal = "ideal"

// usualReference is the reference bandwidth of an engine that gives none.
const usualReference units.Bandwidth = 1e12

// IsIdeal reports whether the engine loses nothing, so that its speed is an upper bound.
func (e *Engine) IsIdeal() bool {
	losses := e.Parameters
	losses.FLOPsScaling, losses.ReferenceBandwidth, losses.ReferenceFLOPs = 0, 0, 0
	for _, share := range []*float64{&losses.KVEfficiency, &losses.HostEfficiency} {
		if *share == 1 {
			*share = 0
		}
	}
	return losses == Parameters{Efficiency: 1}
}

//go:embed presets/*.yaml
var presetFiles embed.FS

// Presets lists the built-in engines, in alphabetical order.
func Presets() []string {
	files, _ := presetFiles.ReadDir("presets")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	slices.Sort(names)
	return names
}

// PresetYAML returns the file of a built-in engine.
func PresetYAML(name string) (text []byte, found bool) {
	text, err := presetFiles.ReadFile("presets/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// Preset returns a built-in engine.
func Preset(name string) (*Engine, error) {
	text, found := PresetYAML(name)
	if !found {
		return nil, suggest.Unknown("engine", name, Presets())
	}
	keys, err := config.Parse(text, config.Place{Source: "engine " + name})
	if err != nil {
		return nil, err
	}
	return Decode(keys)
}

// Decode reads and checks an engine's keys.
func Decode(node *config.Node) (*Engine, error) {
	engine := &Engine{Name: "custom", Parameters: Parameters{Efficiency: 1}}
	if err := node.Decode(engine); err != nil {
		return nil, err
	}
	if err := engine.check(func(key string) bool { return node.Get(key) != nil }); err != nil {
		return nil, node.Locate(err)
	}
	if engine.Name == Ideal && !engine.IsIdeal() {
		engine.Name = "custom"
	}
	return engine, nil
}

// check also spells a rate that is unlimited as zero.
func (e *Engine) check(given func(key string) bool) error {
	type value struct {
		key string
		at  *float64
	}
	for _, share := range []value{{"efficiency", &e.Efficiency}, {"kv_efficiency", &e.KVEfficiency}, {"host_efficiency", &e.HostEfficiency}} {
		if given(share.key) && (*share.at <= 0 || *share.at > 1) {
			return config.Invalid(share.key, "%g is no share of bandwidth: give one above 0 and at most 1", *share.at)
		}
	}
	if e.FLOPsScaling < 0 || e.FLOPsScaling > 1 {
		return config.Invalid("flops_scaling", "%g is out of range: give a power from 0, for no scaling with bandwidth, to 1", e.FLOPsScaling)
	}
	for _, rate := range []value{
		{"bandwidth_limit", (*float64)(&e.BandwidthLimit)},
		{"weight_flops", (*float64)(&e.WeightFLOPs)},
		{"attention_flops", (*float64)(&e.AttentionFLOPs)},
		{"reference_bandwidth", (*float64)(&e.ReferenceBandwidth)},
		{"reference_flops", (*float64)(&e.ReferenceFLOPs)},
	} {
		switch unlimited := math.IsInf(*rate.at, 1); {
		case given(rate.key) && *rate.at <= 0, unlimited && strings.HasPrefix(rate.key, "reference"):
			return config.Invalid(rate.key, "give a finite rate above 0, or remove the key")
		case unlimited:
			*rate.at = 0
		}
	}
	if slices.Contains(e.Calibration.Bandwidths, units.Bandwidth(math.Inf(1))) {
		return config.Invalid("calibration.bandwidths", "give finite rates, or remove the key")
	}
	for _, regime := range Regimes {
		if share := *e.Calibration.Errors.Of(regime); share != nil && *share < 0 {
			return config.Invalid(fmt.Sprint("calibration.errors.", config.Key(string(regime))), "%g is below 0: give a share, such as 0.08", *share)
		}
	}
	return nil
}
