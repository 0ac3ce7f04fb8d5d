package results

import (
	"math"
	"slices"

	"tiersim/sim/internal/results/estimate"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/scenario"
)

// seedsTable has a row for each figure of the runs that differ only in their seed. Its run_id is that of the first.
var seedsTable = detail{
	name: "seeds",
	columns: []table.Column{
		{Name: "figure", Type: table.String}, {Name: "seeds", Type: table.Int}, {Name: "mean", Type: table.Float},
		{Name: "stddev", Type: table.Float, Optional: true},
		{Name: "ci95_low", Type: table.Float, Optional: true}, {Name: "ci95_high", Type: table.Float, Optional: true},
	},
}

var seededFigures = [...]string{
	"hit_rate", "byte_hit_rate", "fetched_bytes_per_token", "tokens_per_s", "token_p50_s", "token_p99_s", "ttft_s",
	"route_mass_lost", "prefix_hit_rate", "output_tokens_per_s", "ttft_p99_s",
}

// Seeds gathers the runs that differ only in their seed. The zero value is ready.
type Seeds struct {
	groups  []*Group
	byLabel map[string]*Group
}

// A Group is the runs that differ only in their seed.
type Group struct {
	firstID string
	// Runs counts those that are feasible.
	Runs    int
	samples [len(seededFigures)]estimate.Sample
}

// Sample returns the values of a column, which must be one that seeds.parquet has.
func (g *Group) Sample(figure string) estimate.Sample {
	return g.samples[slices.Index(seededFigures[:], figure)]
}

// groupOf returns a run's label less its seed.
func groupOf(run *study.Run) string {
	point := *run.Point
	point.Swept = slices.DeleteFunc(slices.Clone(point.Swept), func(a scenario.Assignment) bool { return a.Key == "seed" })
	return point.Label()
}

// Add counts a row, and returns its group if it is the first of one.
func (s *Seeds) Add(row *Row) (started *Group) { return s.add(row, groupOf(row.Run)) }

func (s *Seeds) add(row *Row, label string) (started *Group) {
	if row.Text("error") != "" {
		return nil
	}
	group := s.byLabel[label]
	if group == nil {
		if s.byLabel == nil {
			s.byLabel = map[string]*Group{}
		}
		group = &Group{firstID: row.Text("run_id")}
		s.byLabel[label], s.groups, started = group, append(s.groups, group), group
	}
	group.Runs++
	for i, figure := range seededFigures {
		group.samples[i].Add(row.Number(figure))
	}
	return started
}

func (s *Seeds) rows(row func(id string, cells ...any) error) error {
	known := func(value float64) any { return when(!math.IsNaN(value), value) }
	for _, group := range s.groups {
		for i, sample := range group.samples {
			if sample.Count() == 0 {
				continue
			}
			mean, margin := sample.Mean(), sample.Margin()
			err := row(group.firstID, seededFigures[i], int64(sample.Count()), mean, known(sample.StdDev()), known(mean-margin), known(mean+margin))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
