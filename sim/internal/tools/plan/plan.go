// Package plan answers "how should I run this model on this machine, and what should I buy?".
//
// Every figure comes from an ordinary run. A layout (layout.go) holds what is chosen for one, and a family (families.go)
// is a layout with a few choices left open. The search (search.go) screens the families on short runs, and the best
// are run again at full length. It is then repeated with each capacity and bandwidth doubled (upgrades.go). Only the runs
// that are advised are turned into text (command.go).
package plan

import (
	"cmp"
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// A Setting is a key of a scenario and its value, as text.
type Setting struct{ Key, Value string }

// An Answer holds the best options for running a model, and what better hardware would give.
type Answer struct {
	// Model, Machine and Workload describe the question, a line each.
	Model, Machine, Workload string
	// Options has the fastest first. If it is empty, Infeasible says why the model fits nowhere.
	Options    []Option
	Infeasible error
	// Upgrades has the largest gain first.
	Upgrades []Upgrade
	// Notes tell what was recognised or assumed.
	Notes    []string
	Warnings []traces.Warning
}

// A Range is a figure, and what it becomes at low and high locality. Those two are 0 with a recorded trace.
type Range struct{ Typical, Low, High float64 }

// An Option is one layout that is advised.
type Option struct {
	Family, Description string
	TokensPerSecond     Range
	// ExpectedError is the engine's median relative error, if Validated.
	ExpectedError         float64
	Validated, UpperBound bool
	Bottleneck            string
	// The host computes the first HostLayers blocks whole, and the experts of the first HostExpertLayers.
	HostLayers, HostExpertLayers int
	// LlamaCpp holds llama.cpp's flags, or is nil if it cannot do this.
	LlamaCpp []string
	// EnoughRAM is set if this pages from a drive.
	EnoughRAM EnoughRAM
	// Settings make the run that gave the typical speed.
	Settings []Setting
	Warnings []traces.Warning
}

// Plan answers the question that some settings ask. They name a model and a machine, and leave the placement open.
func Plan(ctx context.Context, given []Setting, registry *settings.Registry, log io.Writer) (*Answer, error) {
	q, err := ask(ctx, given, registry, log)
	if err != nil {
		return nil, err
	}
	answer := &Answer{}
	answer.Model, answer.Machine, answer.Workload = q.describe()
	base := q.newSearch(ctx, nil)
	if err := base.explore(); err != nil {
		return nil, err
	}
	if answer.Infeasible = base.infeasible; answer.Infeasible != nil {
		answer.Infeasible = q.withSmallerQuant(ctx, answer.Infeasible)
	}
	var group errgroup.Group
	group.Go(func() (err error) { answer.Upgrades, err = base.upgrades(); return err })
	group.Go(func() (err error) { answer.Options, err = base.options(); return err })
	if err := cmp.Or(group.Wait(), base.err()); err != nil {
		return nil, err
	}
	if len(answer.Options) == 0 && answer.Infeasible == nil {
		answer.Infeasible = base.cannotWarm()
	}
	answer.Notes = slices.Concat(q.notes, q.llamaNotes())
	for _, option := range answer.Options {
		for _, warning := range option.Warnings {
			if !slices.ContainsFunc(answer.Warnings, func(known traces.Warning) bool { return known.Code == warning.Code }) {
				answer.Warnings = append(answer.Warnings, warning)
			}
		}
	}
	return answer, nil
}

// options runs the best few again at full length, and llama.cpp's best with them.
func (s *search) options() ([]Option, error) {
	count := shownFamilies
	if s.isSlow() {
		count--
	}
	finalists := slices.Clone(s.ranked[:min(count, len(s.ranked))])
	if llama := s.bestOfLlama(); llama != nil && !slices.Contains(finalists, llama) {
		finalists = append(finalists, llama)
	}
	options, err := inParallel(finalists, func(e *candidate) (Option, error) {
		final := s.window
		final.final = true
		t, err := s.try(e.layout, final)
		if t == nil {
			return Option{}, err
		}
		option := s.optionOf(e, t)
		if option.EnoughRAM, err = s.enoughRAM(e); err != nil {
			return option, err
		}
		ratios, err := inParallel(s.localities()[1:], func(locality float64) (float64, error) { return s.ratioAt(e, locality) })
		if len(ratios) > 0 {
			option.TokensPerSecond.Low, option.TokensPerSecond.High = ratios[0]*t.speed, ratios[1]*t.speed
		}
		return option, err
	})
	options = slices.DeleteFunc(options, func(o Option) bool { return o.Family == "" })
	slices.SortStableFunc(options, func(a, b Option) int { return fasterFirst(a.TokensPerSecond.Typical, b.TokensPerSecond.Typical) })
	return options, err
}

// ratioAt returns a candidate's speed at another locality over its typical speed, from short runs at the same context.
func (s *search) ratioAt(e *candidate, locality float64) (float64, error) {
	if !s.varies(e.Plan) {
		return 1, nil
	}
	w, err := s.windowAt(locality)
	if err != nil {
		return 0, err
	}
	typical := e.trial
	if s.spanOf(w, true).context != typical.span.context {
		w.warmup = max(w.warmup, s.window.warmup)
		if typical, err = s.try(e.layout, window{warmup: w.warmup}); typical == nil {
			return 0, err
		}
	}
	other, err := s.try(e.layout, w)
	if other == nil {
		return 0, err
	}
	return other.speed / typical.speed, nil
}

func (s *search) optionOf(e *candidate, t *trial) Option {
	plan := t.Plan
	option := Option{
		Family: e.family.name, Description: describe(t.Spec), TokensPerSecond: Range{Typical: t.speed},
		UpperBound: t.Engine.IsIdeal(), Bottleneck: t.outcome.Bottleneck, LlamaCpp: llamaFlags(t.Spec, t.span.context),
		HostLayers: min(plan.HostLayers, len(s.model.Layers)), HostExpertLayers: plan.HostExpertLayers,
		Settings: slices.Concat(s.given, t.chosen()),
	}
	option.ExpectedError, option.Validated = t.ExpectedError(t.outcome.Regime)
	if option.LlamaCpp != nil && t.IsKVApart() {
		option.Warnings = append(option.Warnings, traces.Warning{
			Code:   "serial-attention",
			Detail: "with --no-kv-offload, llama.cpp's GPU waits for the host's attention, which is simulated beside the GPU's work; expect less",
		})
	}
	for _, warning := range t.outcome.Warnings {
		switch warning.Code {
		case "unvalidated", "direct-reads", "refitted", "cliff", "no-evictions", "never-admits":
		case "cold-start":
			if t.isCold() {
				warning.Detail = "a pool was still filling when scoring began, so its steady speed is higher; a longer run would show it"
				option.Warnings = append(option.Warnings, warning)
			}
		default:
			option.Warnings = append(option.Warnings, warning)
		}
	}
	return option
}

// inParallel maps items all at once. The runs that they make wait for a free worker.
func inParallel[T, R any](items []T, f func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	for i, item := range items {
		group.Go(func() (err error) { results[i], err = f(item); return err })
	}
	return results, group.Wait()
}
