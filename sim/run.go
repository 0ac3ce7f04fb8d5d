package sim

import (
	"context"
	"io"

	"tiersim/sim/internal/present/output"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/table"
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
func Run(ctx context.Context, scenario *Scenario, registry *Registry) ([]Result, error) {
	if registry == nil {
		registry = NewRegistry()
	}
	prepared, err := study.Prepare(ctx, &scenario.keys, (*settings.Registry)(registry), io.Discard)
	if err != nil {
		return nil, err
	}
	var all []Result
	watchers := results.Watchers{Row: func(row *results.Row) error {
		all = append(all, resultOf(row))
		return nil
	}}
	if err := produce(ctx, prepared, watchers); err != nil {
		return nil, err
	}
	return all, nil
}

func produce(ctx context.Context, s *study.Study, watchers results.Watchers) error {
	if s.DryRun {
		return nil
	}
	if s.Out == nil {
		_, err := results.Collect(ctx, s, watchers)
		return err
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
		RunID: row.Text("run_id"), Variant: row.Text("variant"), Error: row.Text("error"),
		HitRate: row.Number("hit_rate"), TokensPerSecond: row.Number("tokens_per_s"),
		Warnings: row.Cell("warnings").([]string), Columns: map[string]any{},
	}
	result.Lookups, _ = row.Cell("lookups").(int64)
	result.Hits, _ = row.Cell("hits").(int64)
	for i, column := range row.Columns {
		cell := row.Cells[i]
		if counts, isMap := cell.([]table.Count); isMap {
			byName := map[string]int64{}
			for _, count := range counts {
				byName[count.Name] = count.Value
			}
			cell = byName
		}
		result.Columns[column.Name] = cell
	}
	return result
}
