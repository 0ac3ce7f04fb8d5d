package plan

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/traces"
)

// warmupMark stands, in the settings of a choice, for the tokens of the warm-up: all that a profile may see.
const warmupMark = "\x00"

// A trial is one run of a search.
type trial struct {
	*study.Spec
	study *study.Study
	// settings are those that the search chose, and context the longest that the run gets to.
	settings []Setting
	context  int
	outcome  *study.Outcome
	speed    float64
}

// place checks a run and works out its placement. An error means that this way does not suit the machine or the trace.
func (s *search) place(chosen []Setting, tokens span) (*trial, error) {
	t := &trial{settings: slices.Concat(chosen, tokens.settings), context: tokens.context}
	for i := range t.settings {
		t.settings[i].Value = strings.ReplaceAll(t.settings[i].Value, warmupMark, strconv.Itoa(tokens.warmup))
	}
	var err error
	t.study, err = once(&s.studies, fmt.Sprintf("%q %d", t.settings, tokens.tokens), func() (*study.Study, error) {
		keys, err := scenarioOf(slices.Concat(s.loaded, s.doubled.settings(), t.settings))
		if err != nil {
			return nil, err
		}
		registry := s.registry
		if s.recording != nil {
			registry.Traces = map[string]traces.Source{heldName: firstOf(s.recording.held, tokens.tokens)}
		}
		return study.Prepare(s.ctx, keys, &registry, io.Discard)
	})
	if err != nil {
		return nil, err
	}
	t.Spec = t.study.Runs[0].Spec
	return t, nil
}

// once returns what was worked out for a key, and works it out if nobody has begun to.
func once[T any](known *sync.Map, key any, work func() (T, error)) (T, error) {
	result, _ := known.LoadOrStore(key, sync.OnceValues(work))
	return result.(func() (T, error))()
}

// probe is place for a run of which only the placement matters.
func (s *search) probe(chosen ...Setting) (*trial, error) {
	return s.place(chosen, s.probed)
}

// try makes a run, unless the same one has been made. It returns nil if the run cannot be placed.
func (s *search) try(chosen []Setting, w window) (*trial, error) {
	t, err := s.place(chosen, s.spanOf(w, true))
	if err != nil || !s.varies(t.Plan) {
		// A long warm-up may need more room for KV than was asked for, and steady tokens need none.
		// Beside tiles or KV that move, which are slow to replay, the exact context hardly matters.
		w.brief = err == nil && len(t.Plan.Pools) > 0
		steady, refused := s.place(chosen, s.spanOf(w, false))
		if refused == nil && (err == nil || !s.varies(steady.Plan)) {
			t, err = steady, nil
		}
	}
	if err != nil {
		return nil, s.ctx.Err()
	}
	// More capacity changes a run only through what the tiers are given to hold.
	key := fmt.Sprintf("%q %q %v %d", t.settings, s.doubled.rates(), t.Plan.Claims, t.Info.DecodeTokens)
	t.outcome, err = once(&s.runs, key, func() (*study.Outcome, error) {
		s.workers <- struct{}{}
		defer func() { <-s.workers }()
		var result keeper
		err := t.study.Execute(s.ctx, func(*study.Run) study.Recorder { return &result })
		return result.outcome, err
	})
	if err != nil {
		return nil, err
	}
	if t.outcome.Times.Total() == 0 {
		return nil, fmt.Errorf("a token of %s takes no time on %s, so there is nothing to improve: give its memory a bandwidth", s.model.Name, s.machine.Name)
	}
	t.speed = float64(t.outcome.DecodeTokens) * 1e9 / float64(t.outcome.Times.Total())
	return t, nil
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

// A keeper is a recorder that keeps only the outcome.
type keeper struct{ outcome *study.Outcome }

func (k *keeper) Observers() replay.Observers         { return replay.Observers{} }
func (k *keeper) Finish(outcome *study.Outcome) error { k.outcome = outcome; return nil }
func (k *keeper) Close()                              {}
