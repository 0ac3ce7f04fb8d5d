package plan

import (
	"fmt"
	"slices"
	"sync"

	"tiersim/internal/number"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/workload"
	"tiersim/traces"
)

// A trial is one run of a search. It has an outcome and a speed once it has been made.
type trial struct {
	*study.Run
	layout  layout
	span    span
	outcome *study.Outcome
	speed   float64
}

// fits is false if the layout does not suit the machine or the trace. The Refusal then says why.
func (t *trial) fits() bool { return t.Refusal == nil }

// planOr returns the trial's placement if it fits as it was asked for, and else another's.
func (t *trial) planOr(other *trial) *placement.Plan {
	if t.fits() && t.Plan.HostLayers == other.Plan.HostLayers && t.Plan.HostExpertLayers == other.Plan.HostExpertLayers {
		return t.Plan
	}
	return other.Plan
}

// place checks a run and works out its placement.
func (s *search) place(l layout, tokens span) *trial {
	if l.moeCache.used {
		if l.moeCache = s.largestCache(l, tokens); l.moeCache.usable == 0 {
			return &trial{Run: &study.Run{Refusal: errNoRoomForCache}, layout: l, span: tokens}
		}
	}
	in := s.inputs
	in.Machine, in.Context, in.Warmup = s.machineFor(l), tokens.offset, new(number.Count(int64(tokens.warmup)))
	in.Generator.Locality = tokens.locality
	if s.margin > 0 {
		// The machine lacks the margin already.
		bare := *in.Engine
		bare.FitMargin, in.Engine = 0, &bare
	}
	// An engine that names no split uses one GPU, but llama.cpp uses them all.
	if s.gpus > 1 && in.Engine.Split == "" && !in.Engine.CPUOnly && s.program.offloads && l.denseGPUs+l.gpus == 0 {
		l.split = placement.ByLayer
	}
	l.applyTo(&in.Settings, in.Model, tokens.warmup)
	t := &trial{layout: l, span: tokens}
	var err error
	if s.recording == nil || tokens.prompt > 0 {
		in.Trace, in.Tokens, in.Prompt = nil, tokens.tokens, tokens.prompt
	} else {
		in.Trace, err = workload.NewTrace(firstOf(s.recording.held, tokens.tokens))
	}
	if err == nil {
		t.Run, err = s.series.NewRun(s.ctx, in)
	}
	if err != nil {
		s.fault.CompareAndSwap(nil, &err)
		t.Run = &study.Run{Refusal: err}
	}
	return t
}

// probe is place for a run of which only the placement matters.
func (s *search) probe(l layout) *trial { return s.place(l, s.probed) }

// A runKey holds all that tells the runs of a question apart.
// More capacity changes a run only through the claims, which say what each tier is given to hold.
type runKey struct {
	layout layout
	span   span
	faster *doubling
	claims string
}

// try makes a run, unless the same one has been made. It returns nil if the layout does not fit.
func (s *search) try(l layout, w window) (*trial, error) {
	t := s.place(l, s.spanOf(w, true))
	if !t.fits() || !s.varies(t.Plan) {
		// Tokens that all cost the same need no long warm-up, whose KV may be what did not fit.
		// Moving tiles or KV are slow to replay, and beside them the exact context hardly matters.
		w.brief = t.fits() && len(t.Plan.Pools) > 0
		if steady := s.place(l, s.spanOf(w, false)); steady.fits() && (t.fits() || !s.varies(steady.Plan)) {
			t = steady
		}
	}
	if !t.fits() {
		return nil, s.err()
	}
	if err := s.execute(t); err != nil {
		return nil, err
	}
	return t, nil
}

// execute gives a trial that fits its outcome and its speed.
func (s *search) execute(t *trial) (err error) {
	key := runKey{layout: t.layout, span: t.span, claims: fmt.Sprint(t.Plan.Claims)}
	if s.doubled != nil && !s.doubled.ofCapacity() && !s.ignoresDoubling(t, key) {
		key.faster = s.doubled
	}
	t.outcome, err = once(s.outcomes, key, func() (*study.Outcome, error) {
		s.workers <- struct{}{}
		defer func() { <-s.workers }()
		if s.progress != nil {
			defer s.progress()
		}
		return t.Execute(s.ctx, replay.Observers{})
	})
	if err != nil {
		return err
	}
	if t.outcome.Times.Total() == 0 {
		return fmt.Errorf("a token of %s takes no time on %s, so there is nothing to improve: give its memory a bandwidth", s.model.Name, s.machine.Name)
	}
	t.speed = float64(t.outcome.DecodeTokens) * 1e9 / float64(t.outcome.Times.Total())
	return nil
}

// ignoresDoubling reports whether a trial has no pools, and on the machine as it is moved nothing through what is doubled.
func (s *search) ignoresDoubling(t *trial, undoubled runKey) bool {
	known, made := s.outcomes.Load(undoubled)
	if !made || len(t.Plan.Pools) > 0 {
		return false
	}
	outcome, err := known.(func() (*study.Outcome, error))()
	if err != nil {
		return false
	}
	for _, resource := range outcome.Resources {
		if resource.Bytes > 0 && slices.Contains(s.doubled.resources, resource.Name) {
			return false
		}
	}
	return true
}

// once returns what was worked out for a key, and works it out if nobody has begun to.
func once[T any](known *sync.Map, key any, work func() (T, error)) (T, error) {
	result, _ := known.LoadOrStore(key, sync.OnceValues(work))
	return result.(func() (T, error))()
}

// isCold reports whether enough lookups were of experts never seen before for the steady speed to be higher.
func (t *trial) isCold() bool {
	var first, lookups int64
	for i, pool := range t.outcome.Pools {
		if t.Plan.Pools[i].Kind == traces.Expert {
			first, lookups = max(first, pool.FirstMisses), max(lookups, pool.Lookups)
		}
	}
	return float64(first) >= negligible*float64(lookups)
}
