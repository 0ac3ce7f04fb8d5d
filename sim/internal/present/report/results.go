package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/table"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// mostRows keeps a large sweep from flooding the terminal.
const mostRows = 200

type column struct {
	header string
	cell   func(*results.Row) string
}

func (c column) saysSomething(rows []*results.Row) bool {
	return slices.ContainsFunc(rows, func(row *results.Row) bool { return c.cell(row) != missing })
}

// tableOf has a line for each row, with only the columns that say something.
func tableOf(rows []*results.Row, columns []column) string {
	var header []string
	lines := make([][]string, len(rows))
	for _, c := range columns {
		if !c.saysSomething(rows) {
			continue
		}
		header = append(header, c.header)
		for i, row := range rows {
			lines[i] = append(lines[i], c.cell(row))
		}
	}
	return terminal.Table(header, lines)
}

// errorColumn only marks a run, as the reason would not fit a line. Warnings gives it.
var errorColumn = column{"error", func(row *results.Row) string {
	if row.Error == "" {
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
				return cmp.Or(row.Fixed(at.Key), missing)
			}})
		}
	}
	if len(columns) > 0 {
		return columns
	}
	if len(rows) == 1 && lacksPool(rows[0]) {
		return []column{{"model", func(row *results.Row) string { return row.Model }}}
	}
	return []column{
		{"cache", func(row *results.Row) string { return row.Cache }},
		{"policy", func(row *results.Row) string { return row.Policy }},
	}
}

var hitRate = column{"hit rate", func(row *results.Row) string { return percent(results.OrNaN(row.HitRate)) }}

var speedRange = column{rangeHeader, func(row *results.Row) string {
	return between(digits, results.OrNaN(row.TokensPerSecondLow), results.OrNaN(row.TokensPerSecondHigh))
}}

// firstTokenRange is that of all the prefills, for one of them.
var firstTokenRange = column{rangeHeader, func(row *results.Row) string {
	share := results.OrNaN(row.TTFTSeconds) / results.OrNaN(row.PrefillSeconds)
	return between(duration, share*results.OrNaN(row.PrefillSecondsLow), share*results.OrNaN(row.PrefillSecondsHigh))
}}

const rangeHeader = "range"

func figureColumns(rows []*results.Row) []column {
	if !slices.ContainsFunc(rows, func(row *results.Row) bool { return row.Run.Traffic == nil }) {
		return requestColumns(rows)
	}
	// With the host's layers left out, the GPU's own would read as a perfect cache.
	usesMain := func(row *results.Row) bool {
		return !bypassesMain(row) && !isOfOperators(row) || !row.Run.Plan.Main.AtHome
	}
	columns := []column{onlyIf(usesMain, hitRate)}
	for _, served := range servedColumns(rows) {
		columns = append(columns, onlyIf(usesMain, served))
	}
	rerouted := func(header string, cell func(*results.Row) string) column {
		return onlyIf(func(row *results.Row) bool { return row.Run.Router.New != nil }, column{header, cell})
	}
	columns = append(columns,
		refitted("host layers", func(row *results.Row) float64 { return results.OrNaN(row.HostLayers) }),
		refitted("host expert layers", func(row *results.Row) float64 {
			// A layer that the host computes whole implies its experts.
			if layers := results.OrNaN(row.HostExpertLayers); layers != results.OrNaN(row.HostLayers) {
				return layers
			}
			return 0
		}),
		moved("tiles", traces.Tile, func(row *results.Row) *float64 { return row.TileMovedBytesPerToken }),
		moved("KV", traces.KV, func(row *results.Row) *float64 { return row.KVMovedBytesPerToken }),
		moved("experts", traces.Expert, func(row *results.Row) *float64 { return row.ExpertMovedBytesPerToken }),
	)
	if allOfOperators(rows) {
		columns = append(columns, passColumns(rows)...)
	} else {
		columns = append(columns,
			column{"stall/token", func(row *results.Row) string { return duration(per(row.StallSeconds, row.DecodeTokens)) }},
			column{"tokens/s", func(row *results.Row) string { return digits(results.OrNaN(row.TokensPerSecond)) }},
			speedRange,
			column{"bottleneck", func(row *results.Row) string { return cmp.Or(row.Bottleneck, missing) }},
		)
	}
	return append(columns,
		column{"first token", func(row *results.Row) string { return duration(results.OrNaN(row.TTFTSeconds)) }},
		firstTokenRange,
		rerouted("swaps/token", func(row *results.Row) string { return digits(per(row.RouteSwaps, row.DecodeTokens)) }),
		onlyIf(func(row *results.Row) bool { return results.OrNaN(row.RouteDrops) > 0 },
			column{"drops/token", func(row *results.Row) string { return digits(per(row.RouteDrops, row.DecodeTokens)) }}),
		onlyIf(func(row *results.Row) bool { return row.Run.Router.New != nil || results.OrNaN(row.RouteDrops) > 0 },
			column{"mass lost", func(row *results.Row) string { return percent(results.OrNaN(row.RouteMassLost)) }}),
		price("low precision", func(row *results.Row) (*int64, *float64) { return row.LowPrecisionUses, row.LowPrecisionMass }),
		price("deferred", func(row *results.Row) (*int64, *float64) { return row.DeferredUses, row.DeferredMass }),
		column{"guesses right", func(row *results.Row) string { return percent(1 - per(row.PrefetchWasted, row.PrefetchIssued)) }},
		// Those who name belady or the oracle know, but a system's name does not tell.
		onlyIf(func(row *results.Row) bool { return row.System != "" && row.Run.IsClairvoyant() }, column{"sees the future", func(*results.Row) string { return "yes" }}),
		column{"imbalance", func(row *results.Row) string { return digits(results.OrNaN(row.GPUImbalance)) }},
	)
}

// price shows the share of the router's mass that was spoilt, or without weights how many uses were.
func price(header string, of func(*results.Row) (uses *int64, mass *float64)) column {
	return column{header, func(row *results.Row) string {
		switch uses, mass := of(row); {
		case !(results.OrNaN(uses) > 0):
			return missing
		case mass == nil:
			return digits(per(uses, row.DecodeTokens)) + "/token"
		default:
			return percent(*mass) + " of mass"
		}
	}}
}

// onlyIf leaves a column's cell out of the rows to which it does not apply.
func onlyIf(applies func(*results.Row) bool, c column) column {
	return column{c.header, func(row *results.Row) string {
		if !applies(row) {
			return missing
		}
		return c.cell(row)
	}}
}

// per divides one figure by another. It is NaN if either is null.
func per[N int64 | float64](part *N, whole *int64) float64 {
	return results.OrNaN(part) / results.OrNaN(whole)
}

// bypassesMain reports whether the host has layers whose objects main would otherwise count.
func bypassesMain(row *results.Row) bool {
	plan := row.Run.Plan
	return slices.ContainsFunc(plan.Stores, func(store *placement.Store) bool {
		return store.Kind == plan.Main.Kind && store.MainLevel == placement.NotMain && len(store.Layers) > 0
	})
}

// refitted shows what the host was given, where that is more than the run asked for.
func refitted(header string, figure func(*results.Row) float64) column {
	applies := func(row *results.Row) bool { return figure(row) > 0 && row.Run.Plan.Refitted }
	return onlyIf(applies, column{header, func(row *results.Row) string { return fmt.Sprint(figure(row)) }})
}

// moved shows what the hit rate does not, which is of main alone.
func moved(name string, kind traces.Kind, figure func(*results.Row) *float64) column {
	return column{name + " moved/token", func(row *results.Row) string {
		if bytes := results.OrNaN(figure(row)); bytes > 0 && (row.CacheHolds != kind.String() || bypassesMain(row)) {
			return units.Bytes(math.Round(bytes)).Rounded()
		}
		return missing
	}}
}

// servedColumns show the share of the lookups that each tier served.
func servedColumns(rows []*results.Row) (columns []column) {
	// With no machine and one pool, they would only repeat the hit rate.
	if !slices.ContainsFunc(rows, func(row *results.Row) bool { return row.Run.HasMachine || len(row.Served) > 2 }) {
		return nil
	}
	var levels []string
	for _, row := range rows {
		for i, served := range servedByLevel(row) {
			if slices.Contains(levels, served.Name) {
				continue
			}
			header := "from " + served.Name
			if !row.Run.HasMachine && i == len(row.Served)-1 {
				header = "in no pool"
			}
			levels, columns = append(levels, served.Name), append(columns, column{header, func(row *results.Row) string { return shareServed(row, served.Name) }})
		}
	}
	return columns
}

// servedByLevel adds up the tiers that stand side by side, if they are so many that each would crowd the table.
func servedByLevel(row *results.Row) (levels []table.Count) {
	const mostApart = 2
	served := row.Served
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
	return percent(per(countOf(servedByLevel(row), level), row.Lookups))
}

// countOf returns nil if no count has the name.
func countOf(counts []table.Count, name string) *int64 {
	if at := slices.IndexFunc(counts, func(count table.Count) bool { return count.Name == name }); at >= 0 {
		return &counts[at].Value
	}
	return nil
}
