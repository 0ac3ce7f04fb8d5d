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
	c := &collector{rowMaker: newRowMaker(s), watchers: watchers}
	err := s.Execute(ctx, func(run *study.Run) study.Recorder { return &collecting{collector: c, run: run} })
	return cmp.Or(err, c.verdict.err())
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

type collector struct {
	rowMaker
	watchers Watchers
	verdict  verdict
}

// collecting is the study.Recorder of a run that is not stored.
type collecting struct {
	*collector
	run  *study.Run
	rows Tables
}

func (c *collecting) Observers() (observers replay.Observers) {
	if c.watchers.AllTables {
		observers = c.rows.observers(c.run, func() error { return nil })
	}
	observers.Tokens = c.watchers.Tokens
	return observers
}

func (c *collecting) Finish(outcome *study.Outcome) error {
	if outcome == nil {
		// A run may turn out infeasible only after some passes.
		c.rows = Tables{}
	}
	c.addRun(&c.rows, c.run, outcome)
	c.verdict.add(&c.rows.Runs[0])
	return c.watchers.row(c.run, &c.rows, c.layout)
}

func (*collecting) Close() {}
