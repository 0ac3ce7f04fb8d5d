package study

import (
	"io"
	"strings"
	"testing"

	"tiersim/policies"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
)

func TestChangedInputsMakeARunOfTheirOwn(t *testing.T) {
	var keys scenario.Scenario
	for key, value := range map[string]string{
		"model":   "{layers: 4, dense_bytes: 100MB}",
		"machine": "{tiers: [{name: dram, kind: dram, capacity: 1GB, bandwidth: 10GB/s}], processors: [{name: cpu, memory: dram}]}",
	} {
		if err := keys.Set(key, key, value); err != nil {
			t.Fatal(err)
		}
	}
	known := &settings.Registry{Policies: policies.Builtin()}
	loaded, err := Load(t.Context(), &keys, known, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	newRun := func(change func(*Inputs)) (*Run, error) {
		in := loaded
		in.Machine = in.Machine.Clone()
		change(&in)
		return NewRun(t.Context(), in, known)
	}

	// A fifth of the tokens is the warm-up, and each of the other 8 reads 400 MB at 20 GB/s.
	run, err := newRun(func(in *Inputs) { in.Tokens, in.Machine.Tiers[0].Bandwidth = 10, 20e9 })
	if err != nil {
		t.Fatal(err)
	}
	if outcome, err := run.Execute(t.Context(), replay.Observers{}); err != nil || outcome.DecodeTokens != 8 || outcome.Times.Total() != 160*units.Millisecond {
		t.Errorf("got %+v, %v", outcome, err)
	}
	if run, err := newRun(func(in *Inputs) { in.Machine.Tiers[0].Capacity = 300 * units.MB }); err != nil || run.Refusal == nil {
		t.Errorf("a model that does not fit gave %v, and no refusal", err)
	}
	if _, err := newRun(func(in *Inputs) { in.Batch = 0 }); err == nil || !strings.Contains(err.Error(), "batch: 0 is out of range") {
		t.Errorf("a batch of 0 gave %v", err)
	}
}
