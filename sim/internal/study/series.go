package study

import (
	"context"
	"io"
	"sync"

	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/tiers/units"
)

// NewRun checks and places a run that is part of no study. As in a study, a mistake
// is an error, and a run that only this combination of inputs rules out has a Refusal.
func NewRun(ctx context.Context, in Inputs, registry *settings.Registry) (*Run, error) {
	return NewSeries(registry, 0).NewRun(ctx, in)
}

// A Series is the runs of a search, which unlike those of a study are not known beforehand.
// They share what is slow to work out, such as synthetic traces, for as long as it lives. It is safe for concurrent use.
type Series struct {
	mutex    sync.Mutex
	resolver *resolver
	kept     map[*workload.Trace]bool
}

// NewSeries returns one that holds synthetic traces in memory, up to a budget.
func NewSeries(registry *settings.Registry, traceMemory units.Bytes) *Series {
	s := &Series{resolver: newResolver(registry, io.Discard), kept: map[*workload.Trace]bool{}}
	s.resolver.traces.Budget = traceMemory
	return s
}

// NewRun is like the function of that name.
func (s *Series) NewRun(ctx context.Context, in Inputs) (*Run, error) {
	if err := in.Check(); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	run, err := s.resolver.resolve(ctx, in)
	if err != nil {
		return nil, err
	}
	if in.Trace == nil && !s.kept[run.trace] {
		// The series counts as a run that never ends, so the trace stays in memory between the others.
		s.kept[run.trace] = true
		run.trace.Expect()
	}
	alone := Study{Runs: []*Run{run}, entries: []entry{s.resolver.entryOf(run)}}
	alone.number(run.ownProfiles())
	return run, nil
}
