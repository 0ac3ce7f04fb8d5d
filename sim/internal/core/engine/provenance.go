package engine

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"tiersim/internal/suggest"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A Regime is what bounds a run's speed. An engine's error is known for some, and not for others.
type Regime string

// The regimes.
const (
	Resident    Regime = "resident"
	HostCompute Regime = "host-compute"
	LinkBound   Regime = "link-bound"
	SSDBound    Regime = "ssd-bound"
)

// Regimes lists them all.
var Regimes = []Regime{Resident, HostCompute, LinkBound, SSDBound}

// A Case is a way of running that its regime does not tell from the usual one, and so needs measurements of its own.
type Case string

// The cases.
const (
	HostLayers    Case = "host-layers"
	HostMisses    Case = "host-misses"
	HostAttention Case = "host-attention"
	LargeBatch    Case = "large-batch"
	Speculation   Case = "speculation"
	SeveralGPUs   Case = "several-gpus"
)

var caseMeanings = map[Case]string{
	HostLayers:    "the host computes whole layers",
	HostMisses:    "the host computes a pool's misses",
	HostAttention: "the host attends to the KV of the GPU's layers",
	LargeBatch:    "a batch is larger than 8",
	Speculation:   "tokens are drafted",
	SeveralGPUs:   "several GPUs share the experts",
}

// Meaning returns the case as a clause.
func (c Case) Meaning() string { return caseMeanings[c] }

// UnmarshalText refuses an unknown case.
func (c *Case) UnmarshalText(text []byte) error {
	if *c = Case(text); c.Meaning() != "" {
		return nil
	}
	var known []string
	for name := range caseMeanings {
		known = append(known, string(name))
	}
	slices.Sort(known)
	return suggest.Unknown("case", string(text), known)
}

// Provenance tells how an engine was fitted, and how well it then predicted.
type Provenance struct {
	// Base is the engine that the fit started from, if any.
	Base     string   `yaml:"base,omitempty"`
	Rows     int      `yaml:"rows,omitempty"`
	Machines []string `yaml:"machines,omitempty,flow"`
	// Bandwidths holds the lowest and the highest that the machines' first processors read from.
	Bandwidths []units.Bandwidth `yaml:"bandwidths,omitempty,flow"`
	// HeldOut is what was left out, one at a time, to measure Errors: "machine", "model" or "row".
	HeldOut string `yaml:"held_out,omitempty"`
	Errors  Errors `yaml:"errors,omitempty,flow"`
	// Cases lists those that Errors hold for too.
	Cases []Case `yaml:"cases,omitempty,flow"`
	// Fingerprint, if given, is that of the parameters that Errors belong to.
	Fingerprint string `yaml:"fingerprint,omitempty"`
}

// Errors holds the median relative error in each regime, or nil where it is unknown.
type Errors struct {
	Resident    *float64 `yaml:"resident,omitempty"`
	HostCompute *float64 `yaml:"host_compute,omitempty"`
	LinkBound   *float64 `yaml:"link_bound,omitempty"`
	SSDBound    *float64 `yaml:"ssd_bound,omitempty"`
}

// Of returns the place of a regime's error.
func (e *Errors) Of(regime Regime) **float64 {
	switch regime {
	case Resident:
		return &e.Resident
	case HostCompute:
		return &e.HostCompute
	case LinkBound:
		return &e.LinkBound
	case SSDBound:
		return &e.SSDBound
	}
	return new(*float64)
}

// Error returns the median relative error of the engine's speeds in a regime, if
// that has been validated. Changing any parameter voids the validation.
func (e *Engine) Error(regime Regime) (share float64, validated bool) {
	known, fingerprint := *e.Calibration.Errors.Of(regime), e.Calibration.Fingerprint
	if known == nil || fingerprint != "" && fingerprint != e.Fingerprint() {
		return 0, false
	}
	return *known, true
}

// Covers reports whether a machine's bandwidth is near enough to those that were measured for Error to hold.
func (e *Engine) Covers(machine *tiers.Machine) bool {
	const reach = 2
	measured, bandwidth := e.Calibration.Bandwidths, machine.Tiers[machine.MemoryOf(0)].Bandwidth
	return len(measured) == 0 || slices.Min(measured)/reach <= bandwidth && bandwidth <= slices.Max(measured)*reach
}

// Fingerprint stands for the parameters' values. Its letter keeps YAML from taking it for a number.
func (p *Parameters) Fingerprint() string {
	// They are listed, so that a parameter added later does not void the files that people have.
	values := fmt.Appendln(nil, p.Efficiency, p.KVEfficiency, p.HostEfficiency, p.BandwidthLimit,
		p.TokenOverhead, p.LayerOverhead, p.RoutingOverhead, p.BatchOverhead, p.Handoff,
		p.WeightFLOPs, p.AttentionFLOPs, p.FLOPsScaling, p.ReferenceBandwidth, p.ReferenceFLOPs)
	return fmt.Sprintf("p%.4x", sha256.Sum256(values))
}
