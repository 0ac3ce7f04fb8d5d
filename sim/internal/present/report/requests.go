package report

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

func describeRequests(run *study.Run) string {
	traffic := run.Traffic
	description := fmt.Sprintf("%s: %d requests", run.Info.Name, traffic.Requests)
	if traffic.Replicas > 1 {
		description += fmt.Sprintf(", for one replica of %d", traffic.Replicas)
	}
	if traffic.Warmup > 0 {
		description += fmt.Sprintf("; the first %d are warm-up", traffic.Warmup)
	}
	return description
}

func countOf(row *results.Row, column, tier string) (int64, bool) {
	counts := row.Cell(column).([]table.Count)
	at := slices.IndexFunc(counts, func(count table.Count) bool { return count.Name == tier })
	if at < 0 {
		return 0, false
	}
	return counts[at].Value, true
}

// requestColumns are the figures of a study of request traces.
func requestColumns(rows []*results.Row) []column {
	share := func(header, part, whole string) column {
		return column{header, func(row *results.Row) string { return percent(row.Number(part) / row.Number(whole)) }}
	}
	time := func(header, name string) column {
		return column{header, func(row *results.Row) string { return duration(row.Number(name)) }}
	}
	var from, written []column
	var seen []string
	for _, row := range rows {
		for _, tier := range row.Run.Plan.Machine.Tiers {
			if slices.Contains(seen, tier.Name) {
				continue
			}
			seen = append(seen, tier.Name)
			from = append(from, column{"from " + tier.Name, func(row *results.Row) string {
				if hits, pooled := countOf(row, "prefix_served", tier.Name); pooled && len(row.Run.Plan.Serving.Pools) > 1 {
					return percent(float64(hits) / row.Number("prefix_lookups"))
				}
				return missing
			}})
			written = append(written, column{"to " + tier.Name, func(row *results.Row) string {
				if bytes, pooled := countOf(row, "prefix_written_bytes", tier.Name); pooled && tier.Kind == tiers.SSD {
					return units.Bytes(bytes).Rounded()
				}
				return missing
			}})
		}
	}
	columns := slices.Concat([]column{share("prefix hits", "prefix_hits", "prefix_lookups")}, from,
		[]column{share("ceiling", "prefix_ceiling_hits", "prefix_lookups")}, written)
	if !slices.ContainsFunc(rows, func(row *results.Row) bool { return !row.Run.HitsOnly }) {
		return append(columns, share("tokens hit", "prefix_hit_tokens", "prefix_lookup_tokens"))
	}
	return append(columns,
		column{"hit rate", func(row *results.Row) string {
			if row.Text("cache_holds") == "prefix" {
				return missing
			}
			return percent(row.Number("hit_rate"))
		}},
		time("queue", "queue_p50_s"), time("first token", "ttft_p50_s"), time("p99", "ttft_p99_s"), time("per token", "tpot_p50_s"),
		column{"output/s", func(row *results.Row) string { return digits(row.Number("output_tokens_per_s")) }},
	)
}
