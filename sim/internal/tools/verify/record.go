package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// These bound the memory of the samples, and the time spent in watching a run that reads little.
const (
	mostTokens = 1000
	mostRuns   = 200
	mostJobs   = 1_000_000
)

// A sample is the first scored decode passes of a run.
type sample struct {
	run    *study.Run
	budget time.Duration
	jobs   []job
	// spans are those of the pass under way.
	spans []executor.Span

	tokens, reads int
	stall         time.Duration
	// drive is the tier that was read, or nil.
	drive          *tiers.Tier
	bytes, largest units.Bytes
}

// record simulates the runs, and keeps passes of each until they have stalled for a budget.
func record(ctx context.Context, s *study.Study, budget time.Duration) ([]*sample, error) {
	if s.Count > mostRuns {
		return nil, fmt.Errorf("verify takes at most %d runs, not %d: sweep fewer values", mostRuns, s.Count)
	}
	samples := make([]*sample, len(s.Runs))
	for i, run := range s.Runs {
		switch {
		case run.Refusal != nil:
			return nil, fmt.Errorf("%w (in the run %s)", run.Refusal, run.Point.Label())
		case run.HitsOnly:
			return nil, errors.New("verify needs a clock: remove --hits-only")
		case run.Read != settings.Direct:
			return nil, fmt.Errorf("verify reads past the page cache, so it cannot check read: %s; remove that key", run.Read)
		}
		samples[i] = &sample{run: run, budget: budget}
	}
	return samples, s.Execute(ctx, nil, func(run *study.Run, measure study.Measure) (func() error, error) {
		own, first := samples[run.Index], int(run.WarmupTokens)
		watched := settings.Ranges{{First: first, Last: first + mostTokens - 1}}
		_, err := measure(replay.Observers{Watched: watched.Overlap, Span: own.addSpan, Pass: own.addPass})
		own.spans = nil
		return func() error { return nil }, err
	})
}

func (s *sample) addSpan(span executor.Span) {
	if s.stall < s.budget && len(s.jobs) < mostJobs && span.Ended > span.Asked {
		s.spans = append(s.spans, span)
	}
}

func (s *sample) addPass(pass replay.PassRecord) error {
	// A prefill may be reported after the spans of the next decode pass, so only that one clears them.
	if pass.Phase != traces.Decode || len(s.spans) == 0 {
		return nil
	}
	spans := s.spans
	s.spans = s.spans[:0]
	s.tokens, s.stall = s.tokens+pass.Tokens, s.stall+time.Duration(pass.Times.Stall)
	for _, span := range spans {
		if span.Ended <= pass.Start {
			continue
		}
		j := job{work, span.Bytes, time.Duration(span.Asked), time.Duration(span.Began), time.Duration(span.Ended)}
		if span.Queue != "" {
			var err error
			if j.kind, err = s.addTransfer(span); err != nil {
				return err
			}
		}
		s.jobs = append(s.jobs, j)
	}
	return nil
}

func (s *sample) addTransfer(span executor.Span) (kind, error) {
	machine := s.run.Plan.Machine
	index, err := machine.TierIndex(span.Queue)
	if err != nil || machine.Tiers[index].Kind != tiers.SSD {
		return copying, err
	}
	if s.drive != nil && s.drive != &machine.Tiers[index] {
		return reading, fmt.Errorf("verify has one scratch file, but the run reads both %s and %s: give a machine with one drive", s.drive.Name, span.Queue)
	}
	s.drive, s.reads = &machine.Tiers[index], s.reads+1
	s.bytes, s.largest = s.bytes+span.Bytes, max(s.largest, span.Bytes)
	return reading, nil
}

// request returns the length of the requests that reads of a size are made of.
func (s *sample) request(size units.Bytes) units.Bytes {
	return min(size, cmp.Or(s.run.RequestBytes, size))
}

// mostLanes stands for a queue depth that is larger, or unlimited.
const mostLanes = 64

func (s *sample) depth() int { return min(cmp.Or(int(s.drive.QueueDepth), mostLanes), mostLanes) }
