// Package study turns inputs into checked runs, and makes them.
//
// A run is made from [Inputs], which are typed values. [Prepare] loads those of every
// point of a scenario, and the [Study] makes its runs in parallel. A tool that
// searches gets one set from [Load], and hands changed copies to [NewRun].
package study

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
)

// Version is the simulator's. It is part of every run's id, so it changes whenever a result could.
const Version = "0.2.0"

// batchPoints is how many points are in memory at once. A resolved run takes
// kilobytes, so those of a larger study are resolved again when their turn comes.
var batchPoints = 1024

// A Study is the runs of a scenario, checked and ready.
type Study struct {
	settings.Output
	Summary
	// Runs has all the runs of a small study, and the first of a large one. Execute reaches them all.
	Runs []*Run
	// TimelineTokens is nil unless a timeline was asked for.
	TimelineTokens settings.Ranges

	scenario *scenario.Scenario
	resolver *resolver
	// entries has one for each point, also for those that repeat an earlier one.
	entries []entry
}

// A Run is one simulation, checked and placed.
type Run struct {
	*Spec
	// Point tells it from the other runs of its scenario. It has no Keys.
	Point *scenario.Point
	ID    string
	// Index is its place among the study's runs.
	Index int
	// Refusal says why the run is infeasible, if it is. Its Plan then has no pools.
	Refusal error
	// ModelGiven is false if the model was made from the trace.
	ModelGiven   bool
	modelAssumed bool
	trace        *workload.Trace
	// curve is nil unless it shares a pass with other runs.
	curve *curve
	// memory is about how many bytes it takes to simulate.
	memory float64
	// namesakes has the place of each among those of its name.
	namesakes struct{ machine, engine, model, system namesake }
}

// Prepare loads all that a scenario names, and checks every run before any is made.
// It fails on a mistake, or if no run is feasible. Downloads are reported to log.
func Prepare(ctx context.Context, s *scenario.Scenario, registry *settings.Registry, log io.Writer) (*Study, error) {
	if err := registry.Check(); err != nil {
		return nil, err
	}
	s, err := s.WithDefault()
	if err != nil {
		return nil, err
	}
	r := newResolver(registry, log)
	study, summariser := &Study{scenario: s, resolver: r}, newSummariser(s)
	r.library.Context = ctx
	err = s.Points(&r.library, registry, func(point *scenario.Point) error {
		run, err := r.memberOf(ctx, point)
		if err != nil {
			return inRun(point, err)
		}
		if len(study.entries) < batchPoints {
			study.Runs = append(study.Runs, run)
		}
		summariser.add(run)
		summariser.noteUses(ctx, r, run)
		if study.entries = append(study.entries, r.entryOf(run)); len(study.entries)%batchPoints == 0 {
			r.forget()
		}
		return ctx.Err()
	})
	if err == nil {
		err = summariser.checkTiers()
	}
	if err != nil {
		return nil, err
	}
	study.Summary = summariser.Summary
	study.number(summariser.profiles)
	if first := study.Runs[0]; study.Infeasible == study.Count && study.Count == 1 {
		return nil, inRun(first.Point, first.Refusal)
	} else if study.Infeasible == study.Count {
		return nil, fmt.Errorf("none of the %d runs is feasible: %w", study.Count, inRun(first.Point, first.Refusal))
	}
	study.Output = study.Runs[0].Output
	study.name()
	study.noteJobs()
	r.traces.Budget = study.TraceMemory
	if err := study.checkOutput(summariser.shortest); err != nil {
		return nil, err
	}
	return study, nil
}

// Resolved returns a scenario file that makes the same runs. It must not be called while they are being made.
func (s *Study) Resolved() ([]byte, error) { return s.scenario.Resolved(&s.resolver.library) }

// inRun says which of several runs an error is about.
func inRun(point *scenario.Point, err error) error {
	if label := point.Label(); label != "" && err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w (in the run %s)", err, label)
	}
	return err
}

var notForFolders = regexp.MustCompile(`[^\pL\d.+_-]+`)

// Folder returns where the results go.
func (s *Study) Folder() string {
	if s.Out != nil {
		return settings.Path(s.Out)
	}
	name := []rune(strings.Trim(notForFolders.ReplaceAllString(s.Name, "-"), "-."))
	if len(name) == 0 {
		name = []rune("run")
	}
	return filepath.Join("results", string(name[:min(len(name), 60)])+"-"+s.Fingerprint[:8])
}

func (s *Study) name() {
	first, file := s.Runs[0], s.scenario.File
	switch {
	case s.Name != "":
	case file != "":
		s.Name = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	case first.Trace != nil:
		s.Name, _, _ = strings.Cut(filepath.Base(first.Trace.Text), ".")
	case first.Workload != nil:
		s.Name = first.Info.Name
	default:
		s.Name = first.Binding.Model.Name
	}
}

func (s *Study) checkOutput(shortest *Run) (err error) {
	if s.TimelineTokens, err = settings.ParseRanges(s.Timeline); err != nil || s.TimelineTokens == nil {
		return err
	}
	if !s.Timed {
		return s.Timeline.Errorf("a timeline needs a clock: remove --hits-only")
	}
	if tokens := shortest.Info.DecodeTokens; int64(s.TimelineTokens[0].First) >= max(1, tokens) {
		return s.Timeline.Errorf("%s has decode tokens 0 to %d: choose among those", shortest.Info.Name, tokens-1)
	}
	return nil
}

// ReadsStdin reports whether a trace or a profile came from standard input, which cannot be read again.
func (s *Study) ReadsStdin() bool { return s.resolver.traces.ReadStdin }

// Each visits the runs whose index is wanted, in order, without making them.
func (s *Study) Each(ctx context.Context, wanted func(index int) bool, visit func(*Run) error) error {
	return s.batches(ctx, wanted, func(runs []*Run) error {
		for _, run := range runs {
			if err := visit(run); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Study) batches(ctx context.Context, wanted func(index int) bool, visit func([]*Run) error) error {
	batch := slices.DeleteFunc(slices.Clone(s.Runs), func(run *Run) bool { return !wanted(run.Index) })
	if err := visit(batch); err != nil || len(s.entries) <= batchPoints {
		return err
	}
	r, at := s.resolver, -1
	batch = nil
	err := s.scenario.Points(&r.library, r.registry, func(point *scenario.Point) error {
		at++
		known := s.entries[at]
		if at < batchPoints || known.index == repeated || !wanted(int(known.index)) {
			return ctx.Err()
		}
		run, err := r.memberOf(ctx, point)
		if err == nil && r.entryOf(run).key != known.key {
			err = errors.New("an input changed while the sweep was running: put it back, and give the same command again")
		}
		if err != nil {
			return inRun(point, err)
		}
		known.settle(run)
		if batch = append(batch, run); len(batch) < batchPoints {
			return ctx.Err()
		}
		r.forget()
		full := batch
		batch = nil
		return visit(full)
	})
	if err != nil {
		return err
	}
	return visit(batch)
}
