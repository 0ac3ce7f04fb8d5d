package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"tiersim/internal/number"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/table"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// mostRows keeps a large sweep from flooding the terminal.
const mostRows = 200

const missing = "-"

type column struct {
	header string
	cell   func(*results.Row) string
}

// printTable writes a line for each row, with only the columns that say something.
func printTable(w io.Writer, rows []*results.Row, columns []column) error {
	var header []string
	lines := make([][]string, len(rows))
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(row *results.Row) bool { return c.cell(row) != missing }) {
			continue
		}
		header = append(header, c.header)
		for i, row := range rows {
			lines[i] = append(lines[i], c.cell(row))
		}
	}
	return terminal.Table(w, header, lines)
}

// errorColumn only marks a run, as the reason would not fit a line. Warnings gives it.
var errorColumn = column{"error", func(row *results.Row) string {
	if row.Text("error") == "" {
		return missing
	}
	return "infeasible"
}}

func axisColumns(rows []*results.Row) []column {
	var columns []column
	for _, row := range rows {
		for _, at := range row.Coordinates() {
			if slices.ContainsFunc(columns, func(c column) bool { return c.header == at.Key }) {
				continue
			}
			columns = append(columns, column{at.Key, func(row *results.Row) string {
				for _, own := range row.Coordinates() {
					if own.Key == at.Key {
						return own.Text
					}
				}
				return orMissing(row.Fixed(at.Key))
			}})
		}
	}
	if len(columns) > 0 {
		return columns
	}
	return []column{
		{"cache", func(row *results.Row) string { return row.Text("cache") }},
		{"policy", func(row *results.Row) string { return row.Text("policy") }},
	}
}

func figureColumns(rows []*results.Row) []column {
	if !slices.ContainsFunc(rows, func(row *results.Row) bool { return row.Run.Traffic == nil }) {
		return requestColumns(rows)
	}
	// With the host's layers left out, the GPU's own would read as a perfect cache.
	ofMain := func(cell func(*results.Row) string) func(*results.Row) string {
		return func(row *results.Row) string {
			if bypassesMain(row) && row.Run.Plan.Main.AtHome {
				return missing
			}
			return cell(row)
		}
	}
	columns := []column{{"hit rate", ofMain(func(row *results.Row) string { return percent(row.Number("hit_rate")) })}}
	var levels []string
	for _, row := range rows {
		for _, served := range servedByLevel(row) {
			if !slices.Contains(levels, served.Name) {
				levels = append(levels, served.Name)
				columns = append(columns, column{"from " + served.Name, ofMain(func(row *results.Row) string { return shareServed(row, served.Name) })})
			}
		}
	}
	ifAny := func(name string, cell func(*results.Row) string) func(*results.Row) string {
		return func(row *results.Row) string {
			if row.Number(name) > 0 {
				return cell(row)
			}
			return missing
		}
	}
	rerouted := func(cell func(*results.Row) string) func(*results.Row) string {
		return func(row *results.Row) string {
			if row.Run.Router.New == nil {
				return missing
			}
			return cell(row)
		}
	}
	perToken := func(name string) func(*results.Row) string {
		return func(row *results.Row) string { return digits(row.Number(name) / row.Number("decode_tokens")) }
	}
	return append(columns,
		refitted("host layers", "host_layers"), refitted("host expert layers", "host_expert_layers"),
		moved("tiles", traces.Tile), moved("KV", traces.KV), moved("experts", traces.Expert),
		column{"stall/token", func(row *results.Row) string { return duration(row.Number("stall_s") / row.Number("decode_tokens")) }},
		column{"tokens/s", func(row *results.Row) string { return digits(row.Number("tokens_per_s")) }},
		column{"typical error", func(row *results.Row) string { return percent(row.Number("expected_error")) }},
		column{"bottleneck", func(row *results.Row) string { return orMissing(row.Text("bottleneck")) }},
		column{"first token", func(row *results.Row) string { return duration(row.Number("ttft_s")) }},
		column{"swaps/token", rerouted(perToken("route_swaps"))},
		column{"drops/token", ifAny("route_drops", perToken("route_drops"))},
		column{"mass lost", rerouted(func(row *results.Row) string { return percent(row.Number("route_mass_lost")) })},
		column{"guesses right", ifAny("prefetch_issued", func(row *results.Row) string {
			return percent(1 - row.Number("prefetch_wasted")/row.Number("prefetch_issued"))
		})},
		column{"imbalance", func(row *results.Row) string { return digits(row.Number("gpu_imbalance")) }},
	)
}

// bypassesMain reports whether the host has layers whose objects main would otherwise count.
func bypassesMain(row *results.Row) bool {
	plan := row.Run.Plan
	return slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
		return store.Kind == plan.Main.Kind && store.MainLevel == placement.NotMain && len(store.Layers) > 0
	})
}

// refitted shows what the host was given, where that is more than the run asked for.
func refitted(header, name string) column {
	return column{header, func(row *results.Row) string {
		isImplied := name == "host_expert_layers" && row.Number(name) == row.Number("host_layers")
		if layers := row.Number(name); layers > 0 && row.Run.Plan.Refitted && !isImplied {
			return fmt.Sprint(layers)
		}
		return missing
	}}
}

// moved shows what the hit rate does not, which is of main alone.
func moved(name string, kind traces.Kind) column {
	return column{name + " moved/token", func(row *results.Row) string {
		if bytes := row.Number(kind.String() + "_moved_bytes_per_token"); bytes > 0 && (row.Text("cache_holds") != kind.String() || bypassesMain(row)) {
			return units.Bytes(math.Round(bytes)).Rounded()
		}
		return missing
	}}
}

// servedByLevel adds up the tiers that stand side by side, if they are so many that each would crowd the table.
func servedByLevel(row *results.Row) (levels []table.Count) {
	const mostApart = 2
	served := row.Cell("served").([]table.Count)
	for tier, count := range served {
		switch peers := row.Run.Plan.Machine.Peers(tier); {
		case len(peers) <= mostApart:
			levels = append(levels, count)
		case peers[0] == tier:
			level := table.Count{Name: count.Name + ".." + served[peers[len(peers)-1]].Name}
			for _, peer := range peers {
				level.Value += served[peer].Value
			}
			levels = append(levels, level)
		}
	}
	return levels
}

func shareServed(row *results.Row, level string) string {
	for _, served := range servedByLevel(row) {
		if served.Name == level {
			return percent(float64(served.Value) / row.Number("lookups"))
		}
	}
	return missing
}

func orMissing(text string) string {
	if text == "" {
		return missing
	}
	return text
}

func percent(share float64) string {
	if math.IsNaN(share) {
		return missing
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// digits gives at least three significant digits, without an exponent.
func digits(value float64) string {
	switch {
	case math.IsNaN(value):
		return missing
	case value == 0:
		return "0"
	}
	return number.ThreeDigits(value)
}

func duration(seconds float64) string {
	switch {
	case math.IsNaN(seconds):
		return missing
	case seconds >= 1:
		return digits(seconds) + " s"
	case seconds > 0 && seconds < 1e-6:
		return "<0.001 ms"
	}
	return digits(1e3*seconds) + " ms"
}
