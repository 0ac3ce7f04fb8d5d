package plan

import (
	"cmp"
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/traces"
)

// An Option is one layout that is advised.
type Option struct {
	Family, Description string
	TokensPerSecond     Range
	// Bounds are those of the typical speed.
	Bounds Bounds
	// ExpectedError is the engine's median relative error, if Validated.
	ExpectedError         float64
	Validated, UpperBound bool
	Bottleneck            string
	// The host computes the first HostLayers blocks whole, and the experts of the first HostExpertLayers.
	HostLayers, HostExpertLayers int
	// Idea is true if the answer's program cannot do this. Else it takes Flags, if any are known, after the commands in Setup.
	Idea  bool
	Setup [][]string
	Flags []string
	// Prompt is zero for an idea.
	Prompt Prompt
	// Pages is true if it reads weights from a drive. EnoughRAM is then set, unless more RAM would not end that.
	Pages     bool
	EnoughRAM EnoughRAM
	// Settings make the run that gave the typical speed.
	Settings []Setting
	Warnings []traces.Warning
}

// A Range is a figure, and what it becomes at low and high locality. Those two are 0 with a recorded trace.
type Range struct{ Typical, Low, High float64 }

// Bounds should hold a measured speed 8 times in 10. They are 0 if nothing like the run was measured.
type Bounds struct{ Low, High float64 }

// A Speed is in tokens a second.
type Speed struct {
	TokensPerSecond float64
	Bounds          Bounds
}

func speedWithin(speed float64, factors engine.Factors) Speed {
	if factors == nil {
		return Speed{TokensPerSecond: speed}
	}
	return Speed{speed, Bounds{speed * factors[0], speed * factors[1]}}
}

func (t *trial) decodeSpeed() Speed {
	return speedWithin(t.speed, t.outcome.Range)
}

// finalists returns the program's best and its best plain layout, and the ideas and the program's other ways that beat the first.
func (s *search) finalists() (all []*candidate) {
	best, ideas := s.bestRunnable(), 0
	for _, e := range s.ranked {
		switch {
		case e == best:
			if all = append(all, e); e.layout.isPlain() {
				return all
			}
			best = s.bestPlain()
		case s.canRun(e.trial):
			if e.overlapsAttention() {
				all = append(all, e)
			}
		case ideas < shownIdeas && !s.onlyRunnable && !slices.ContainsFunc(all, func(e *candidate) bool { return !e.layout.isPlain() }):
			all, ideas = append(all, e), ideas+1
		}
	}
	return all
}

// options runs the finalists again at full length. The program's best is first, and the ideas are last.
func (s *search) options() ([]Option, error) {
	best, plain := s.bestRunnable(), s.bestPlain()
	groups, err := inParallel(s.finalists(), func(e *candidate) ([]Option, error) {
		if e == best || e == plain {
			return s.bestOptions(e)
		}
		option, err := s.optionOf(e)
		return []Option{option}, err
	})
	options := slices.DeleteFunc(slices.Concat(groups...), func(o Option) bool { return o.Family == "" })
	class := func(o Option) int {
		switch {
		case o.Idea:
			return 2
		case slices.Contains(o.Warnings, serialAttention):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(options, func(a, b Option) int {
		return cmp.Or(class(a)-class(b), fasterFirst(a.TokensPerSecond.Typical, b.TokensPerSecond.Typical))
	})
	return options, err
}

// bestOptions returns the option of the program's best, and one with a longer chunk if that reads prompts much faster.
func (s *search) bestOptions(best *candidate) ([]Option, error) {
	const worthwhile, free = 1.2, 0.995
	rival, err := s.forPrompts(best)
	if rival == nil {
		option, failure := s.optionOf(best)
		return []Option{option}, cmp.Or(err, failure)
	}
	both, err := inParallel([]*candidate{best, rival}, s.optionOf)
	switch {
	case both[1].Prompt.TokensPerSecond <= worthwhile*both[0].Prompt.TokensPerSecond:
		return both[:1], err
	case rival.speed >= free*best.speed:
		both[1].Family = best.family.name
		return both[1:], err
	}
	return both, err
}

// optionOf runs a candidate at full length. The option is zero if that does not fit.
func (s *search) optionOf(e *candidate) (Option, error) {
	const farAhead = 1.2
	best := s.bestRunnable()
	// Pins are quick to simulate, and a short run flatters them, as it ends soon after their profile.
	rough := !s.canRun(e.trial) && !e.layout.pins() && (best == nil || e.speed > farAhead*best.speed)
	final, err := s.finalWindow(rough)
	if err != nil {
		return Option{}, err
	}
	t, err := s.try(e.layout, final)
	if t == nil {
		return Option{}, err
	}
	plan := t.Plan
	option := Option{
		Family: e.family.name, Description: describe(t), TokensPerSecond: Range{Typical: t.speed}, Bounds: t.decodeSpeed().Bounds,
		UpperBound: t.Engine.IsIdeal(), Bottleneck: t.outcome.Bottleneck, Idea: !s.canRun(t), Pages: readsDrive(plan),
		HostLayers: min(plan.HostLayers, len(s.model.Layers)), HostExpertLayers: plan.HostExpertLayers,
		Settings: slices.Concat(s.given, t.chosen()), Warnings: t.warnings(),
	}
	option.ExpectedError, option.Validated = t.outcome.ExpectedError, t.outcome.Validated
	if !option.Idea {
		if option.Setup, option.Flags = s.flagsOf(t); t.overlapsAttention() {
			option.Warnings = append(option.Warnings, serialAttention)
		}
		if option.Prompt, err = s.promptOf(e.layout); err != nil {
			return option, err
		}
	}
	if option.EnoughRAM, err = s.enoughRAM(e); err != nil {
		return option, err
	}
	ratios, err := inParallel(s.localities()[1:], func(locality float64) (float64, error) { return s.ratioAt(e, locality) })
	if len(ratios) > 0 {
		option.TokensPerSecond.Low, option.TokensPerSecond.High = ratios[0]*t.speed, ratios[1]*t.speed
	}
	return option, err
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
		if typical, err = s.try(e.layout, window{warmup: w.warmup, scored: w.scored}); typical == nil {
			return 0, err
		}
	}
	other, err := s.try(e.layout, w)
	if other == nil {
		return 0, err
	}
	return other.speed / typical.speed, nil
}

var serialAttention = traces.Warning{
	Code:   "serial-attention",
	Detail: "with --no-kv-offload, the GPU waits for the host's attention, which in a model given by its sizes is simulated beside the GPU's work; expect less",
}

// warnings returns those of a run that bear on advice.
func (t *trial) warnings() (all []traces.Warning) {
	for _, warning := range t.outcome.Warnings {
		switch warning.Code {
		case "unvalidated", "direct-reads", "refitted", "cliff", "no-evictions", "never-admits", "idle-gpus":
		case "cold-start":
			if t.isCold() {
				warning.Detail = "a pool was still filling when scoring began, so its steady speed is higher; a longer run would show it"
				all = append(all, warning)
			}
		default:
			all = append(all, warning)
		}
	}
	return all
}
