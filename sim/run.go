package sim

import (
	"context"
	"io"

	"tiersim/sim/internal/present/output"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
)

// A Result is one run's row of the table of runs. docs/results.md describes its columns.
type Result struct {
	RunID, Variant string
	// Error says why a point of a sweep is infeasible. It is empty if the run was made.
	Error string
	// Lookups and Hits are those of the pool main, during decode.
	Lookups, Hits int64
	// HitRate and TokensPerSecond are NaN where their columns are null.
	HitRate, TokensPerSecond float64
	// Warnings are the codes of the reasons to doubt the result.
	Warnings []string
	// Columns holds every column by name: an int64, float64, bool, string,
	// []string or map[string]int64, or nil for null.
	Columns map[string]any
}

// Run makes a scenario's runs, and returns their results in order. It writes
// tables and plots only if the scenario has the key "out", and then does not make
// again the runs which that folder has. A nil registry stands for NewRegistry's.
// With an error, it returns the results of the runs before the one that failed.
//
// RunTables returns every table, as typed rows.
func Run(ctx context.Context, scenario *Scenario, registry *Registry) (all []Result, err error) {
	err = produce(ctx, scenario, registry, false, func(_ *study.Study, row *results.Row) error {
		all = append(all, resultOf(row))
		return nil
	})
	return all, err
}

// produce makes a scenario's runs, and gives take the row of each. allTables is as in results.Watchers.
func produce(ctx context.Context, scenario *Scenario, registry *Registry, allTables bool, take func(*study.Study, *results.Row) error) error {
	if registry == nil {
		registry = NewRegistry()
	}
	s, err := study.Prepare(ctx, &scenario.keys, (*settings.Registry)(registry), io.Discard)
	if err != nil || s.DryRun {
		return err
	}
	watchers := results.Watchers{AllTables: allTables, Row: func(row *results.Row) error { return take(s, row) }}
	if s.Out == nil {
		return results.Collect(ctx, s, watchers)
	}
	folder, err := output.Take(ctx, s, nil)
	if err != nil {
		return err
	}
	defer folder.Close()
	return output.Produce(ctx, s, folder, watchers)
}

func resultOf(row *results.Row) Result {
	result := Result{
		RunID: row.RunID, Variant: row.Variant, Error: row.Error,
		HitRate: results.OrNaN(row.HitRate), TokensPerSecond: results.OrNaN(row.TokensPerSecond),
		Warnings: append([]string{}, row.Warnings...), Columns: map[string]any{},
	}
	if row.Error == "" {
		result.Lookups, result.Hits = *row.Lookups, *row.Hits
	}
	for i, cell := range row.Cells() {
		if counts, isMap := cell.([]Count); isMap {
			byName := map[string]int64{}
			for _, count := range counts {
				byName[count.Name] = count.Value
			}
			cell = byName
		}
		result.Columns[row.Columns()[i].Name] = cell
	}
	return result
}
