package study

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"tiersim/sim/internal/core/replay"
)

// A Recorder follows one run. Its methods are called from one goroutine at a time.
type Recorder interface {
	Observers() replay.Observers
	// Finish gets the run's outcome, which is nil if the run is infeasible or was made before.
	// Runs are finished in the study's order.
	Finish(*Outcome) error
	// Close is called last, whether or not the run was finished.
	Close()
}

// A Saver is a Recorder that gets the outcome as soon as there is one, in any order and beside
// other runs, so that a quick run is not lost with a slow one before it.
type Saver interface {
	Save(*Outcome) error
}

// Execute makes the runs of the study's shard, several at once. It stops at the first that fails.
func (s *Study) Execute(ctx context.Context, record func(*Run) Recorder) error {
	return s.Resume(ctx, func(int) bool { return false }, record)
}

// Resume is Execute, but for the runs that were made before it only calls Finish and Close.
func (s *Study) Resume(ctx context.Context, made func(index int) bool, record func(*Run) Recorder) error {
	jobs := cmp.Or(s.Jobs, runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	// Runs may get ahead of a slow one, but not so far that their outcomes pile up.
	const mostAheadEach = 64
	group.SetLimit(jobs * mostAheadEach)
	workers := make(chan struct{}, jobs)
	turn := make(chan struct{})
	close(turn)
	start := func(run *Run, isNew bool) {
		mine, next := turn, make(chan struct{})
		turn = next
		group.Go(func() (err error) {
			recorder := record(run)
			defer recorder.Close()
			var outcome *Outcome
			if isNew {
				outcome, err = s.make(ctx, run, recorder)
			}
			if !run.follows() {
				<-workers
			}
			// A run that failed waits for its turn too, so the error is always that of the first bad run.
			select {
			case <-mine:
			case <-ctx.Done():
				return ctx.Err()
			}
			if err == nil {
				err = recorder.Finish(outcome)
			}
			if err == nil {
				close(next)
			}
			return err
		})
	}
	err := s.batches(ctx, s.Shard.Has, func(runs []*Run) error {
		isNew := make([]bool, len(runs))
		var replayed []*Run
		for i, run := range runs {
			run.curve = nil
			if isNew[i] = !made(run.Index); isNew[i] && run.Refusal == nil {
				replayed = append(replayed, run)
			}
		}
		share(replayed)
		for i, run := range runs {
			if !run.follows() {
				// This cannot block for ever: a run frees its worker even when it is cancelled.
				workers <- struct{}{}
			}
			start(run, isNew[i])
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
	return cmp.Or(group.Wait(), err)
}

// share joins the runs that can be made in one pass, and tells each trace how many runs will read it.
func share(runs []*Run) {
	findCurves(runs)
	for _, run := range runs {
		if !run.follows() {
			run.trace.Expect()
		}
	}
}

func (s *Study) make(ctx context.Context, run *Run, recorder Recorder) (*Outcome, error) {
	outcome, err := run.measure(ctx, recorder.Observers())
	if s.Count == 1 {
		err = cmp.Or(err, run.Refusal)
	}
	if err != nil {
		return nil, inRun(run.Point, err)
	}
	if saver, saves := recorder.(Saver); saves {
		err = saver.Save(outcome)
	}
	return outcome, err
}

// Execute makes a run from NewRun. It fails if the run is infeasible.
func (run *Run) Execute(ctx context.Context, observers replay.Observers) (*Outcome, error) {
	if run.Refusal != nil {
		return nil, run.Refusal
	}
	run.trace.Expect()
	outcome, err := run.measure(ctx, observers)
	return outcome, cmp.Or(err, run.Refusal)
}

// measure returns no outcome for a run that has a Refusal, or gets one as it is made.
func (run *Run) measure(ctx context.Context, observers replay.Observers) (*Outcome, error) {
	if run.Refusal != nil {
		return nil, nil
	}
	measured, err := run.replay(ctx, observers)
	if err != nil {
		return nil, err
	}
	// A pass may decode many tokens, so only the replay tells whether one starts after the warm-up.
	if run.WarmupTokens > 0 && measured.DecodePasses == 0 {
		run.refuse(fmt.Errorf("the last pass starts within the warm-up of %d tokens, so nothing is left to score: lower --warmup", run.WarmupTokens))
		return nil, nil
	}
	return run.outcome(measured), nil
}

func (run *Run) replay(ctx context.Context, observers replay.Observers) (*replay.Outcome, error) {
	if run.curve != nil {
		return run.curve.outcomeOf(ctx, run, observers)
	}
	source, done, err := run.trace.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	config, err := run.config(source)
	if err != nil {
		return nil, err
	}
	return replay.Run(ctx, config, source, observers)
}
