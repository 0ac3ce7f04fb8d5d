package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"tiersim/sim/internal/core/replay"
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
}

func (w Watchers) start(progress *Progress) {
	if w.Start != nil {
		w.Start(progress)
	}
}

func (w Watchers) row(row *Row) error {
	if w.Row == nil {
		return nil
	}
	return w.Row(row)
}

// Collect makes a study's runs and returns their rows. It stores nothing.
func Collect(ctx context.Context, s *study.Study, watchers Watchers) ([]*Row, error) {
	c := &collector{watchers: watchers, columns: columnsOf(s)}
	c.layout = layoutOf(headerOf(c.columns))
	err := s.Execute(ctx, func(run *study.Run) study.Recorder { return collecting{c, run} })
	return c.rows, cmp.Or(err, c.verdict.err())
}

// ErrNoneFeasible is for a study whose runs all turned out infeasible only as they were made.
var ErrNoneFeasible = errors.New("no run is feasible")

// A verdict tells whether any of some rows is of a run that was made.
type verdict struct {
	feasible bool
	reason   string
}

func (v *verdict) add(row *Row) {
	reason := row.Text("error")
	v.feasible, v.reason = v.feasible || reason == "", cmp.Or(v.reason, reason)
}

func (v *verdict) err() error {
	if v.feasible || v.reason == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrNoneFeasible, v.reason)
}

type collector struct {
	watchers Watchers
	columns  []column
	layout   *layout
	rows     []*Row
	verdict  verdict
}

type collecting struct {
	*collector
	run *study.Run
}

func (c collecting) Observers() replay.Observers { return replay.Observers{Tokens: c.watchers.Tokens} }

func (c collecting) Finish(outcome *study.Outcome) error {
	done := finishedOf(c.run, outcome)
	row := &Row{Run: c.run, layout: c.layout, Cells: done.cells(c.columns), Warnings: done.Warnings}
	c.rows = append(c.rows, row)
	c.verdict.add(row)
	return c.watchers.row(row)
}

func (collecting) Close() {}

// finishedOf takes a nil outcome for an infeasible run.
func finishedOf(run *study.Run, outcome *study.Outcome) finished {
	return finished{run, cmp.Or(outcome, &study.Outcome{})}
}

func (r finished) cells(columns []column) []any {
	cells := make([]any, len(columns))
	for i, column := range columns {
		cells[i] = column.cell(r)
	}
	return cells
}
