package calibrate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/present/terminal"
	"tiersim/traces"
)

// headline says on one line what the engine rests on.
func (r *Result) headline() string {
	if !r.IsFitted() {
		return fmt.Sprintf("Set beside %s, and not fitted.", number.Counted(len(r.Predictions), "speed"))
	}
	known := &r.Engine.Calibration
	text := fmt.Sprintf("Fitted to %s on %s", number.Counted(known.Rows, "speed"), number.Counted(len(known.Machines), "machine"))
	if !slices.Contains(r.Holdouts, ByMachine) {
		return text + ": not cross-validated on another."
	}
	var errors []string
	for _, phase := range phases {
		if blind := summarise([]*Result{r}, phase, AnyRegime, ByMachine); blind.Rows > 0 {
			errors = append(errors, fmt.Sprintf("%.1f%% in %s", 100*blind.Median, phase))
		}
	}
	return fmt.Sprintf("%s: median error %s on one left out.", text, strings.Join(errors, " and "))
}

var phases = []traces.Phase{traces.Decode, traces.Prefill}

func (r *Result) origin() string {
	return terminal.Escape(cmp.Or(r.Engine.Calibration.Base, "a guess"))
}

func (r *Result) remark(e Estimate) string {
	switch e.Status {
	case Fitted:
		return fmt.Sprintf("fitted: %s to %s", e.Low, e.High)
	case Undetermined:
		return fmt.Sprintf("undetermined: %s to %s, leaning on %s", e.Low, e.High, r.origin())
	}
	return "borrowed from " + r.origin()
}

// YAML returns the engine's file, with a comment on each value.
func (r *Result) YAML() ([]byte, error) {
	var text bytes.Buffer
	fmt.Fprintf(&text, "# %s\n# Written by \"tiersim calibrate\". A range is one standard deviation each way.\n", r.headline())
	name, err := yaml.Marshal(map[string]string{"name": r.Engine.Name})
	if err != nil {
		return nil, err
	}
	text.Write(name)
	var open []string
	for _, e := range r.Estimates {
		steps := strings.Split(e.Key, ".")
		for depth, step := range steps[:len(steps)-1] {
			if len(open) <= depth || open[depth] != step {
				open = append(open[:depth], step)
				// A family's name is the user's text.
				key, _ := yaml.Marshal(step)
				fmt.Fprintf(&text, "%s%s:\n", strings.Repeat("  ", depth), bytes.TrimSpace(key))
			}
		}
		fmt.Fprintf(&text, "%s%s: %s # %s\n", strings.Repeat("  ", len(steps)-1), steps[len(steps)-1], e.Value, r.remark(e))
	}
	rest, err := config.YAML(struct {
		engine.Reference `yaml:",inline"`
		engine.Rules     `yaml:",inline"`
		Calibration      engine.Provenance `yaml:"calibration"`
	}{r.Engine.Reference, r.Engine.Rules, r.Engine.Calibration})
	return append(text.Bytes(), rest...), err
}

// options lists the row's keys that have no column of their own.
func (p *Prediction) options() string {
	var words []string
	if p.phase() == traces.Prefill {
		words = append(words, fmt.Sprint("prompt=", p.PromptTokens))
	}
	if p.NCPUMoE > 0 {
		words = append(words, fmt.Sprint("n_cpu_moe=", p.NCPUMoE))
	}
	if p.Scenario != "" {
		words = append(words, "scenario="+filepath.Base(p.Scenario))
	}
	for _, key := range slices.Sorted(maps.Keys(p.Keys)) {
		if key != "machine" && key != "model" && key != "quant" {
			words = append(words, key+"="+p.Keys[key])
		}
	}
	return strings.Join(words, " ")
}

// Text shows the residuals, the parameters and the errors.
func (r *Result) Text() string {
	header := []string{"machine", "model", "quant", "context", "batch", "options", "regime", "measured", "predicted", "error"}
	for _, holdout := range r.Holdouts {
		header = append(header, string(holdout)+" left out")
	}
	var rows [][]string
	for _, p := range r.Predictions {
		row := []string{
			p.Machine, p.Model, p.Keys["quant"], strconv.Itoa(p.Context), strconv.Itoa(p.Batch), p.options(),
			string(p.Regime), fmt.Sprintf("%.2f", p.TokensPerSecond), fmt.Sprintf("%.2f", p.Speed),
		}
		for _, speed := range append([]float64{p.Speed}, p.HeldOut...) {
			row = append(row, fmt.Sprintf("%+.1f%%", 100*(speed/p.TokensPerSecond-1)))
		}
		rows = append(rows, row)
	}
	text := terminal.Linef("%s. %s", r.Engine.Name, r.headline()) + "\n" + terminal.Table(header, rows) + "\n" + ErrorTable([]*Result{r})
	if r.IsFitted() {
		text += "\n" + r.parameterTable()
	}
	return text
}

func (r *Result) parameterTable() string {
	var rows [][]string
	for _, e := range r.Estimates {
		if e.Status != Borrowed {
			rows = append(rows, []string{e.Key, e.Value, r.remark(e)})
		}
	}
	text := terminal.Table([]string{"parameter", "value", ""}, rows)
	if len(rows) < len(r.Estimates) {
		text += fmt.Sprintf("These rows cannot determine the other parameters, which are borrowed from %s. The engine's file lists them.\n", r.origin())
	}
	var unvalidated []string
	for _, regime := range engine.Regimes {
		if _, validated := r.Engine.Error(regime); !validated && !slices.Contains(r.refuted, regime) {
			unvalidated = append(unvalidated, string(regime))
		}
	}
	if len(unvalidated) > 0 {
		text += fmt.Sprintf("Not validated, for want of %d rows to leave out: %s.\n", fewestValidating, strings.Join(unvalidated, ", "))
	}
	for _, regime := range r.refuted {
		text += fmt.Sprintf("Not validated, since a row is faster than any engine: %s.\n", regime)
	}
	return text
}

// An errorRow is the errors of one regime, or of "all", with one thing left out, or "nothing".
type errorRow struct {
	Phase   string        `json:"phase"`
	Regime  engine.Regime `json:"regime"`
	HeldOut Holdout       `json:"held_out"`
	Errors
}

func errorRows(results []*Result) []errorRow {
	var rows []errorRow
	for _, phase := range phases {
		for _, holdout := range []Holdout{ByMachine, ByModel, ByRow, InSample} {
			first := len(rows)
			for _, regime := range append(slices.Clone(engine.Regimes), AnyRegime) {
				if errors := summarise(results, phase, regime, holdout); errors.Rows > 0 && (regime != AnyRegime || len(rows) > first+1) {
					rows = append(rows, errorRow{phase.String(), cmp.Or(regime, "all"), cmp.Or(holdout, "nothing"), errors})
				}
			}
		}
	}
	return rows
}

// ErrorTable shows the errors of some results together, by regime.
func ErrorTable(results []*Result) string {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	var rows [][]string
	for _, e := range errorRows(results) {
		rows = append(rows, []string{e.Phase, string(e.HeldOut), string(e.Regime), strconv.Itoa(e.Rows), percent(e.Median), percent(e.P90), percent(e.Worst)})
	}
	return terminal.Table([]string{"phase", "left out", "regime", "rows", "median error", "p90", "worst"}, rows)
}

// WriteJSON writes what Text shows, on one line.
func (r *Result) WriteJSON(w io.Writer) error {
	estimates, rows := []map[string]any{}, []map[string]any{}
	for _, e := range r.Estimates {
		estimates = append(estimates, map[string]any{"key": e.Key, "value": e.Value, "standing": e.Status})
	}
	for _, p := range r.Predictions {
		heldOut := map[Holdout]float64{}
		for i, holdout := range r.Holdouts {
			heldOut[holdout] = p.HeldOut[i]
		}
		rows = append(rows, map[string]any{
			"file": p.Place.Source, "line": p.Place.Line, "machine": p.Machine, "model": p.Model, "quant": p.Keys["quant"],
			"context": p.Context, "batch": p.Batch, "options": p.options(), "phase": p.phase().String(), "regime": p.Regime,
			"measured_tokens_per_s": p.TokensPerSecond, "predicted_tokens_per_s": p.Speed, "held_out_tokens_per_s": heldOut,
		})
	}
	return json.NewEncoder(w).Encode(map[string]any{"engine": r.Engine.Name, "parameters": estimates, "errors": errorRows([]*Result{r}), "rows": rows})
}
