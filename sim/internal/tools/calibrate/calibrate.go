// Package calibrate fits an engine to measured speeds, and tells how well it predicts those that it has not seen.
package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/measured"
	"tiersim/traces"
)

// A Request is one engine to fit.
type Request struct {
	Name string
	Rows []*measured.Row
	// Base is the engine to start from. If it is nil, the fit starts from guesses.
	Base *engine.Engine
	// Like, if not nil, has the rules of the new engine in place of the base, and says which terms it has.
	Like *engine.Engine
	// blindBases holds, by machine, the base as it was fitted without that one.
	blindBases map[string]*engine.Engine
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
	// refuted lists the regimes that have no range, as none could hold their rows.
	refuted []engine.Regime
	// blind holds, by machine, the engine that was fitted without it.
	blind map[string]*engine.Engine
}

// A Prediction is what the simulator gives for a row, in tokens a second.
type Prediction struct {
	*measured.Row
	Regime engine.Regime
	Speed  float64
	// HeldOut has, for each of Result.Holdouts, the speed from a fit that did not see the row.
	HeldOut []float64
	// withoutFacts is the first of those, had the machine been known by its bandwidths alone.
	withoutFacts float64
}

func (p *Prediction) phase() traces.Phase {
	if p.Phase == measured.Prefill {
		return traces.Prefill
	}
	return traces.Decode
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
	Request
	start   *engine.Engine
	allowed []*parameter
	trials  []*trial
}

// Fit fits an engine, and cross-validates it.
func Fit(ctx context.Context, request Request) (*Result, error) {
	c := &calibration{Request: request}
	if c.Base == nil && c.Like == nil {
		var err error
		if c.Base, err = c.nearestBase(ctx); err != nil {
			return nil, err
		}
	}
	rules := cmp.Or(c.Like, c.Base, &engine.Engine{}).Rules
	for _, row := range request.Rows {
		t, err := newTrial(ctx, row, &rules, request.Registry)
		if err != nil {
			return nil, err
		}
		c.trials = append(c.trials, t)
	}
	if slices.Equal(request.Only, []string{None}) {
		return c.judge(ctx, c.Base)
	}
	if err := c.chooseParameters(); err != nil {
		return nil, err
	}
	result := &Result{blind: map[string]*engine.Engine{}}
	best, err := c.converge(ctx, result)
	if err != nil {
		return nil, err
	}
	result.Estimates = best.estimates()
	for _, holdout := range []Holdout{ByMachine, ByModel, ByRow} {
		if folds := c.folds(holdout); len(folds) > 1 && (holdout != ByRow || len(result.Holdouts) == 0) {
			result.Holdouts = append(result.Holdouts, holdout)
			if err := c.crossValidate(ctx, folds, best, result); err != nil {
				return nil, err
			}
		}
	}
	result.Warnings = append(c.warnings(), c.unmet(result)...)
	result.record(c.Base, c.bandwidths())
	result.Engine.Calibration.Cases, result.Engine.Calibration.Families = c.cases(), slices.Sorted(maps.Keys(c.families()))
	return result, c.temper(result, best)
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

// chooseParameters sets those that the fit may change, and the engine that it starts from.
func (c *calibration) chooseParameters() error {
	var only []string
	for _, key := range c.Only {
		// A key that has others inside stands for them all.
		inside := slices.DeleteFunc(Keys(), func(known string) bool { return !strings.HasPrefix(known+".", config.Key(key)+".") })
		if only = append(only, inside...); len(inside) == 0 {
			return fmt.Errorf("--fit: %w", suggest.Unknown("parameter", key, Keys()))
		}
	}
	c.Only = only
	c.start, c.allowed = c.startFrom(c.Base), nil
	// A preset has many machines to tell its costs apart. A user may have one row.
	additive := c.Like == nil && slices.ContainsFunc(c.trials, (*trial).hasMisses)
	for _, p := range parameters {
		if p.additive = additive; len(c.Only) > 0 {
			// Whoever names a parameter expects it to move.
			p.loosen()
		} else if c.Like != nil && c.Base != nil {
			// A preset's base is a close relative, and so a better start than a guess.
			p.priorSD *= 0.6
		}
		if (len(c.Only) == 0 || slices.Contains(c.Only, p.key)) && p.get(c.start) != 0 {
			c.allowed = append(c.allowed, &p)
		}
	}
	return nil
}

// startFrom returns a base, which may be nil, with the new engine's rules, and a guess for each parameter that it needs and lacks.
func (c *calibration) startFrom(base *engine.Engine) *engine.Engine {
	like := cmp.Or(c.Like, base, &engine.Engine{Rules: engine.Rules{WholeLayers: strings.HasPrefix(c.Name, "llama.cpp")}})
	start := &engine.Engine{Name: c.Name, Rules: like.Rules, Kernels: like.Kernels, Parameters: engine.Parameters{Reference: like.Reference}}
	if like.ReferenceCores > 0 {
		// Rows that have their processors' facts say nothing of this.
		start.FLOPsScaling = like.FLOPsScaling
	}
	if base != nil {
		start.Parameters, start.Families = base.Parameters, base.Families
	}
	if c.Like == nil && base != nil {
		c.borrowCosts(start, base)
	} else if start.Reference = like.Reference; like.ReferenceCores == 0 {
		start.Families = nil
	}
	for _, p := range parameters {
		if c.Like != nil && p.get(like) == 0 && !slices.Contains(c.Only, p.key) {
			p.set(start, 0)
			continue
		}
		// The optimiser's scale has no place for a zero, or for the ideal efficiency of 1.
		value := p.get(start)
		lacks := value == 0 || p.key == "efficiency" && value == 1
		applies := p.applies == nil || p.applies(start) || p.get(like) != 0
		if p.spokenOf != nil {
			applies = applies && slices.ContainsFunc(c.trials, p.spokenOf)
		}
		if lacks && (slices.Contains(c.Only, p.key) || applies && (len(c.Only) == 0 || base == nil)) {
			if p.set(start, p.guess); p.isRate {
				p.set(start, number.Rounded(p.guess*start.Bandwidth()/1e12))
			}
		}
	}
	return start
}

// converge fits and simulates in turn, until the simulator agrees with the estimates that the fit used.
func (c *calibration) converge(ctx context.Context, result *Result) (best *fit, err error) {
	const mostRounds, agreement = 8, 0.002
	if _, err := c.predict(ctx, c.start); err != nil {
		return nil, err
	}
	// Only now is it known which rows fetch.
	before := c.start.Parameters
	if err := c.chooseParameters(); err != nil {
		return nil, err
	}
	if c.start.Parameters != before {
		if _, err := c.predict(ctx, c.start); err != nil {
			return nil, err
		}
	}
	if len(c.Only) == 0 || slices.Contains(c.Only, familiesKey) {
		if err := c.allowFamilies(); err != nil {
			return nil, err
		}
	}
	for range mostRounds {
		if best, err = newFit(c.start, c.allowed, c.trials, best); err != nil {
			return nil, err
		}
		result.Engine = best.engine()
		expected := estimates(result.Engine, c.trials)
		if result.Predictions, err = c.predict(ctx, result.Engine); err != nil {
			return nil, err
		}
		if slices.EqualFunc(expected, result.Predictions, func(seconds float64, p Prediction) bool { return math.Abs(seconds*p.Speed-1) < agreement }) {
			break
		}
	}
	return best, nil
}

func (c *calibration) trialsThat(applies func(*trial) bool) []*trial {
	return slices.DeleteFunc(slices.Clone(c.trials), func(t *trial) bool { return !applies(t) })
}

// fewestValidating is the least number of rows that validate a regime or a case.
const fewestValidating = 3
