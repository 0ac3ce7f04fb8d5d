// Package calibrate fits an engine to measured speeds, and tells how well it predicts those that it has not seen.
package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/measured"
	"tiersim/tiers/units"
)

// A Request is one engine to fit.
type Request struct {
	Name string
	Rows []*measured.Row
	// Base is the engine to start from. If it is nil, the fit starts from guesses.
	Base *engine.Engine
	// Only lists the keys that may change. If it is empty, all may. If it is None, the base is only judged.
	Only     []string
	Registry *settings.Registry
}

// None, alone in Request.Only, asks for no fit.
const None = "none"

// A Result is a fitted engine, and what is known of it.
type Result struct {
	Engine *engine.Engine
	// Estimates is empty if the engine was only judged.
	Estimates   []Estimate
	Predictions []Prediction
	// Holdouts lists what cross-validation left out, the hardest first.
	Holdouts []Holdout
	// Warnings tell of rows that the fit may have misunderstood, a line each.
	Warnings []string
}

// An Estimate is the value of a key, and how much of it is owed to the rows.
type Estimate struct {
	Key, Value string
	Status     Status
	// Low and High are one standard deviation away. They are empty for a value that was kept.
	Low, High string
}

// Status tells how much the rows say about a parameter.
type Status string

// The statuses.
const (
	Fitted Status = "fitted"
	// Undetermined is for a parameter whose prior the rows hardly narrow.
	Undetermined Status = "undetermined"
	// Borrowed is for one that no row depends on, or that was not to change.
	Borrowed Status = "borrowed"
)

// A Prediction is what the simulator gives for a row, in tokens a second.
type Prediction struct {
	*measured.Row
	Regime engine.Regime
	Speed  float64
	// HeldOut has, for each of Result.Holdouts, the speed from a fit that did not see the row.
	HeldOut []float64
}

// A Holdout is what cross-validation leaves out, one at a time.
type Holdout string

// The holdouts.
const (
	ByMachine Holdout = "machine"
	ByModel   Holdout = "model"
	ByRow     Holdout = "row"
)

type calibration struct {
	start   *engine.Engine
	allowed []*parameter
	trials  []*trial
}

// Fit fits an engine, and cross-validates it.
func Fit(ctx context.Context, request Request) (*Result, error) {
	c := &calibration{}
	for _, row := range request.Rows {
		t, err := newTrial(ctx, row, request.Registry)
		if err != nil {
			return nil, err
		}
		c.trials = append(c.trials, t)
	}
	if slices.Equal(request.Only, []string{None}) {
		return c.judge(ctx, request.Base)
	}
	if err := c.chooseStart(request); err != nil {
		return nil, err
	}
	result := &Result{}
	best, err := c.converge(ctx, result)
	if err != nil {
		return nil, err
	}
	result.Estimates = best.estimates()
	for _, holdout := range []Holdout{ByMachine, ByModel, ByRow} {
		if folds := c.folds(holdout); len(folds) > 1 && (holdout != ByRow || len(result.Holdouts) == 0) {
			result.Holdouts = append(result.Holdouts, holdout)
			if err := c.crossValidate(ctx, folds, result.Predictions); err != nil {
				return nil, err
			}
		}
	}
	result.Warnings = c.warnings()
	result.record(request.Base, c.bandwidths())
	result.Engine.Calibration.Cases = c.cases()
	return result, nil
}

// judge sets the base's speeds beside the rows'.
func (c *calibration) judge(ctx context.Context, base *engine.Engine) (*Result, error) {
	if base == nil {
		return nil, errors.New("--fit none needs an engine to judge: give --base")
	}
	predictions, err := c.predict(ctx, base)
	if err != nil {
		return nil, err
	}
	return &Result{Engine: base, Predictions: predictions, Warnings: c.warnings()}, nil
}

// predict simulates every row with an engine.
func (c *calibration) predict(ctx context.Context, e *engine.Engine) (predictions []Prediction, err error) {
	for _, t := range c.trials {
		seconds, err := t.simulate(ctx, e)
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, Prediction{Row: t.Row, Regime: t.regime, Speed: 1 / seconds})
	}
	return predictions, nil
}

// IsFitted is false if the engine was only judged.
func (r *Result) IsFitted() bool { return len(r.Estimates) > 0 }

// chooseStart sets the engine that the fit starts from, and the parameters that it may change.
func (c *calibration) chooseStart(request Request) error {
	only := make([]string, len(request.Only))
	for i, key := range request.Only {
		if only[i] = config.Key(key); !slices.Contains(Keys(), only[i]) {
			return fmt.Errorf("--fit: %w", suggest.Unknown("parameter", key, Keys()))
		}
	}
	c.start = &engine.Engine{Name: request.Name, WholeLayers: strings.HasPrefix(request.Name, "llama.cpp")}
	if base := request.Base; base != nil {
		c.start.Parameters, c.start.WholeLayers = base.Parameters, base.WholeLayers
	}
	for _, p := range parameters {
		allowed := len(only) == 0 || slices.Contains(only, p.key)
		if len(only) > 0 {
			// Whoever names a parameter expects it to move.
			p.priorSD *= 3
		}
		if allowed {
			c.allowed = append(c.allowed, &p)
		}
		// The optimiser's scale has no place for a zero, or for the ideal efficiency of 1.
		value := p.get(&c.start.Parameters)
		if request.Base == nil || allowed && (value == 0 || p.key == "efficiency" && value == 1) {
			p.set(&c.start.Parameters, p.guess)
		}
	}
	return nil
}

// converge fits and simulates in turn, until the simulator agrees with the estimates that the fit used.
func (c *calibration) converge(ctx context.Context, result *Result) (best *fit, err error) {
	const mostRounds, agreement = 8, 0.002
	if _, err := c.predict(ctx, c.start); err != nil {
		return nil, err
	}
	for range mostRounds {
		if best, err = newFit(c.start, c.allowed, c.trials); err != nil {
			return nil, err
		}
		result.Engine = best.engine()
		var estimates []float64
		for _, t := range c.trials {
			estimates = append(estimates, t.estimate(result.Engine))
		}
		if result.Predictions, err = c.predict(ctx, result.Engine); err != nil {
			return nil, err
		}
		if slices.EqualFunc(estimates, result.Predictions, func(seconds float64, p Prediction) bool { return math.Abs(seconds*p.Speed-1) < agreement }) {
			break
		}
	}
	return best, nil
}

func (c *calibration) warnings() (lines []string) {
	tell := func(what string, applies func(*trial) bool) {
		if rows := slices.DeleteFunc(slices.Clone(c.trials), func(t *trial) bool { return !applies(t) }); len(rows) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s (%s in all): check the machine, the model and the quant", rows[0].Place, what, number.Counted(len(rows), "row")))
		}
	}
	ideal := &engine.Engine{Parameters: engine.Parameters{Efficiency: 1}}
	tell("faster than the machine's bandwidth allows", func(t *trial) bool { return t.isPriced() && t.priced(ideal)*t.TokensPerSecond > 1 })
	tell("it does not fit the GPU, so its run gives the host more than the row says", func(t *trial) bool { return t.spec.Plan.Refitted })
	return lines
}

// folds returns the indices of the rows in each fold. Repeats of a measurement are never parted.
func (c *calibration) folds(holdout Holdout) [][]int {
	const mostFolds = 30
	var folds [][]int
	numbers := map[string]int{}
	for i, t := range c.trials {
		setup := fmt.Sprint(t.Keys, t.Hardware, t.inputs.Tokens, t.inputs.Context, t.Batch, t.NCPUMoE)
		name := map[Holdout]string{ByMachine: t.Machine, ByModel: t.Model, ByRow: setup}[holdout]
		if _, seen := numbers[name]; !seen {
			if numbers[name] = len(numbers) % mostFolds; len(folds) < mostFolds {
				folds = append(folds, nil)
			}
		}
		folds[numbers[name]] = append(folds[numbers[name]], i)
	}
	return folds
}

func (c *calibration) crossValidate(ctx context.Context, folds [][]int, predictions []Prediction) error {
	for _, fold := range folds {
		var others []*trial
		for i, t := range c.trials {
			if !slices.Contains(fold, i) {
				others = append(others, t)
			}
		}
		blind, err := newFit(c.start, c.allowed, others)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		e := blind.engine()
		for _, i := range fold {
			t := *c.trials[i]
			seconds := t.estimate(e)
			if !t.isPriced() {
				if seconds, err = t.simulate(ctx, e); err != nil {
					return err
				}
			}
			predictions[i].HeldOut = append(predictions[i].HeldOut, 1/seconds)
		}
	}
	return nil
}

// isPriced reports whether the prices alone give the simulator's time, but for its rounding.
func (t *trial) isPriced() bool { return math.Abs(t.rest)*t.TokensPerSecond < 1e-3 }

func (f *fit) estimates() []Estimate {
	// A parameter counts as fitted if the rows at least halve its prior's variance.
	const mostSpread = math.Sqrt2 / 2
	final := f.engine()
	var estimates []Estimate
	for i := range parameters {
		p := &parameters[i]
		value := p.get(&final.Parameters)
		if value == 0 {
			continue
		}
		estimate := Estimate{Key: p.key, Value: p.format(value), Status: Borrowed}
		if at := slices.IndexFunc(f.free, func(free *parameter) bool { return free.key == p.key }); at >= 0 {
			away := func(sign float64) string {
				return p.format(number.Rounded(p.value(p.coordinate(value) + sign*f.spread[at]*f.free[at].priorSD)))
			}
			if estimate.Status, estimate.Low, estimate.High = Fitted, away(-1), away(1); f.spread[at] > mostSpread {
				estimate.Status = Undetermined
			}
		}
		estimates = append(estimates, estimate)
	}
	return estimates
}

func (c *calibration) bandwidths() []units.Bandwidth {
	var all []units.Bandwidth
	for _, t := range c.trials {
		machine := t.spec.Plan.Machine
		if bandwidth := machine.Tiers[machine.MemoryOf(0)].Bandwidth; !math.IsInf(float64(bandwidth), 1) {
			all = append(all, bandwidth)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return slices.Compact([]units.Bandwidth{slices.Min(all), slices.Max(all)})
}

// fewestValidating is the least number of rows that validate a regime or a case.
const fewestValidating = 3

// cases lists those that enough rows are of.
func (c *calibration) cases() (cases []engine.Case) {
	rows := map[engine.Case]int{}
	for _, t := range c.trials {
		for _, own := range t.spec.Cases() {
			if rows[own]++; rows[own] == fewestValidating {
				cases = append(cases, own)
			}
		}
	}
	slices.Sort(cases)
	return cases
}

// record writes the engine's provenance into it.
func (r *Result) record(base *engine.Engine, bandwidths []units.Bandwidth) {
	known := &r.Engine.Calibration
	*known = engine.Provenance{Rows: len(r.Predictions), Bandwidths: bandwidths, Fingerprint: r.Engine.Fingerprint()}
	if base != nil {
		known.Base = base.Name
	}
	for _, p := range r.Predictions {
		known.Machines = append(known.Machines, p.Machine)
	}
	slices.Sort(known.Machines)
	known.Machines = slices.Compact(known.Machines)
	if len(r.Holdouts) == 0 {
		return
	}
	known.HeldOut = string(r.Holdouts[0])
	for _, regime := range engine.Regimes {
		if blind := summarise([]*Result{r}, regime, r.Holdouts[0]); blind.Rows >= fewestValidating {
			*known.Errors.Of(regime) = new(math.Ceil(blind.Median*1000) / 1000)
		}
	}
}
