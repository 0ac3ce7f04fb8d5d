package calibrate

import (
	"testing"

	"tiersim/internal/config"
	"tiersim/internal/publicdata"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/measured"
)

// checkPreset allows for the last digit, which another processor's rounding may change.
func checkPreset(t *testing.T, result *Result) {
	t.Helper()
	preset, err := engine.Preset(result.Engine.Name)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range parameters {
		if got, want := p.get(&result.Engine.Parameters), p.get(&preset.Parameters); !near(got, want, 0.02) {
			t.Errorf("%s: %s is %s, and a new fit gives %s: refit it, as docs/engines.md says", preset.Name, p.key, p.format(want), p.format(got))
		}
	}
	for _, regime := range engine.Regimes {
		got, _ := result.Engine.Error(regime)
		if want, _ := preset.Error(regime); got != want && !near(got, want, 0.05) {
			t.Errorf("%s: its %s error is %g, and a new fit gives %g", preset.Name, regime, want, got)
		}
	}
}

func TestTheCPUPresetIsWhatCalibrateMakes(t *testing.T) {
	const dir = "../../../../benchmarks/llama-cpu/"
	rows, err := measured.Read([]string{dir + "speeds.csv"}, measured.Options{Where: []string{"kernels=avx2"}}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	start, err := new(settings.Library).Engine(config.NewScalar(dir+"start.yaml", config.Place{}), nil)
	if err != nil {
		t.Fatal(err)
	}
	checkPreset(t, mustFit(t, Request{Name: "llama.cpp-cpu", Rows: rows, Base: start}))
}

func TestGPUPresetsAreWhatCalibrateMakes(t *testing.T) {
	rows, err := measured.Read([]string{publicdata.Path(t, "measured-speeds.csv")}, measured.Options{}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	requests, err := Requests(rows, "", nil, nil)
	if err != nil || len(requests) != 5 {
		t.Fatalf("%d engines, %v", len(requests), err)
	}
	var results []*Result
	for _, request := range requests {
		results = append(results, mustFit(t, request))
		checkPreset(t, results[len(results)-1])
	}
	if fitted := summarise(results, AnyRegime, InSample); fitted.Rows != len(rows) || fitted.Median > 0.06 || fitted.P90 > 0.18 {
		t.Errorf("in sample: %+v", fitted)
	}
	// These are the figures of docs/accuracy.md.
	if blind := summarise(results, AnyRegime, ByMachine); !near(blind.Median, 0.111, 0.03) || !near(blind.P90, 0.244, 0.03) {
		t.Errorf("with a machine left out: %+v", blind)
	}
}
