package plots

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"tiersim/sim/internal/present/chart"
)

const hitsLabel, unlimited = "prefix hits (% of blocks)", "unlimited cache"

func percentOfBlocks(column string) func(*row) float64 {
	return func(r *row) float64 { return 100 * zeroIfNull(r.number(column)) / r.number("prefix_lookups") }
}

var ceiling = percentOfBlocks("prefix_ceiling_hits")

func (d *Data) prefixFigure() *figure {
	return d.newFigure(Spec{Y: []string{"prefix_hit_rate"}}, having(d.rows, "prefix_hit_rate"))
}

// prefixHits sets the hits of request traces beside their ceiling: against a swept number, or else by tier.
func (d *Data) prefixHits() chart.Chart {
	f := d.prefixFigure()
	switch {
	case len(f.rows) == 0:
		return nil
	case f.X == "":
		return f.hitsByTier()
	}
	hits, x := f.lines(), scaleOf(f.rows, f.X)
	return f.assemble(func(rows []*row, title string) chart.Chart {
		lines := hits(rows, title).(chart.Lines)
		// Where runs differ in their ceiling at one point, one line would mislead.
		if lines.YLabel = hitsLabel; distinct(rows, f.X, "prefix_ceiling_hits") == distinct(rows, f.X) {
			series := chart.Series{Name: unlimited}
			for _, point := range groupBy(rows, f.X) {
				series.X, series.Y = append(series.X, scaled(f.X, x)(point[0])), append(series.Y, ceiling(point[0]))
			}
			lines.Series[0].Name = cmp.Or(lines.Series[0].Name, "simulated")
			lines.Series = append(lines.Series, series)
		}
		return lines
	})
}

// prefixTiers shows which tiers the hits came from, where prefixHits has only their sum. That stays flat while a lower tier holds all.
func (d *Data) prefixTiers() chart.Chart {
	f := d.prefixFigure()
	serving := slices.DeleteFunc(f.tiers(), func(tier part) bool { return !some(f.rows, func(r *row) bool { return tier.value(r) > 0 }) })
	if f.X == "" || len(serving) < 2 {
		return nil
	}
	f.X = ""
	return f.hitsByTier()
}

func (f *figure) tiers() (parts []part) {
	for _, column := range f.Columns {
		if tier, byTier := strings.CutPrefix(column, "prefix_served_"); byTier && !strings.HasPrefix(tier, "tokens_") {
			parts = append(parts, part{"from " + tier, percentOfBlocks(column)})
		}
	}
	return parts
}

func (f *figure) hitsByTier() chart.Chart {
	missed := part{"only with an " + unlimited, func(r *row) float64 { return ceiling(r) - percentOfBlocks("prefix_hits")(r) }}
	return f.stacked(hitsLabel, append(f.tiers(), missed), nil)
}

func zeroIfNull(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return value
}

// firstToken draws the time to first token of request traces: its quantiles against a swept number, or else its mean in parts.
func (d *Data) firstToken() chart.Chart {
	f := d.newFigure(Spec{Y: []string{"ttft_p50_s", "ttft_p99_s"}, Log: []string{"y"}}, having(d.rows, "ttft_p50_s"))
	if len(f.rows) == 0 {
		return nil
	}
	u := unitFor(f.rows, f.Y...)
	if f.X == "" {
		return f.stacked("mean time to first token ("+u.name+")", []part{
			{"queue", func(r *row) float64 { return r.number("queue_s") / u.size }},
			{"load and prefill", func(r *row) float64 { return max(0, r.number("ttft_s")-r.number("queue_s")) / u.size }},
		}, nil)
	}
	quantiles := f.lines()
	return f.assemble(func(rows []*row, title string) chart.Chart {
		lines := quantiles(rows, title).(chart.Lines)
		lines.YLabel = "time to first token (" + u.name + ")"
		return lines
	})
}
