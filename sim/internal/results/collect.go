package results

import (
	"cmp"
	"context"
	"fmt"

	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
)

// Watchers follow a study as it is made. Any may be nil.
type Watchers struct {
	// Start hears what there is to do, before anything is done.
	Start func(*Progress)
	// Tokens gets the number of tokens that were just replayed, from any goroutine.
	Tokens func(int)
	// Kept hears of each run that was made and is safe on disk, from any goroutine.
	Kept func()
	// Row gets each run's row, in order, also of those that were made before.
	Row func(*Row) error
	// AllTables gives each Row all of its run's rows. Those of tokens and requests take memory in proportion to the trace.
	AllTables bool
}

func (w Watchers) row(run *study.Run, rows *Tables, layout *table.Layout) error {
	if w.Row == nil {
		return nil
	}
	return w.Row(&Row{RunRow: &rows.Runs[0], Tables: rows, Run: run, layout: layout})
}

// Collect makes a study's runs and gives their rows to the watchers. It stores nothing.
func Collect(ctx context.Context, s *study.Study, watchers Watchers) error {
	maker, all := newRowMaker(s), verdict{}
	err := s.Execute(ctx, nil, func(run *study.Run, measure study.Measure) (func() error, error) {
		rows, observers := &Tables{}, replay.Observers{}
		if watchers.AllTables {
			observers = rows.observers(run, func() error { return nil })
		}
		observers.Tokens = watchers.Tokens
		outcome, err := measure(observers)
		return func() error {
			if outcome == nil {
				// A run may turn out infeasible only after some passes.
				rows = &Tables{}
			}
			maker.addRun(rows, run, outcome)
			all.add(&rows.Runs[0])
			return watchers.row(run, rows, maker.layout)
		}, err
	})
	return cmp.Or(err, all.err())
}

// A verdict tells whether any of some runs was feasible. Some turn out not to be only as they are made.
type verdict struct {
	feasible bool
	reason   string
}

func (v *verdict) add(row *RunRow) {
	v.feasible, v.reason = v.feasible || row.Error == "", cmp.Or(v.reason, row.Error)
}

func (v *verdict) err() error {
	if v.feasible || v.reason == "" {
		return nil
	}
	return fmt.Errorf("no run is feasible: %s", v.reason)
}
