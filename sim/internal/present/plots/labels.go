package plots

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/sim/internal/present/chart"
	"tiersim/tiers/units"
)

// A unit is so many of a column's own.
type unit struct {
	name string
	size float64
}

var (
	decimalBytes = []unit{{"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}}
	binaryBytes  = []unit{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}}
	percent      = []unit{{"%", 0.01}}
	speeds       = []unit{{"tokens/s", 1}}
	loads        = []unit{{"requests/s", 1}}
	times        = []unit{{"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}}
)

// endings tells a column's units by the end of its name, which its label drops if cut.
var endings = []struct {
	ending string
	cut    bool
	units  []unit
}{
	{"_bytes_per_s", true, []unit{{"GB/s", 1e9}}},
	{"_flops_per_s", true, []unit{{"TFLOP/s", 1e12}}},
	{"tokens_per_s", false, speeds},
	{"tokens_per_s_low", false, speeds},
	{"tokens_per_s_high", false, speeds},
	{"_s_low", false, times},
	{"_s_high", false, times},
	{arrivals, false, loads},
	{"goodput_per_s", false, loads},
	{"_per_s", true, []unit{{"1/s", 1}}},
	{"_s", true, times},
	{"_bytes", true, decimalBytes},
	{"_bytes_per_token", false, decimalBytes},
	{"bytes", false, decimalBytes},
	{"hit_rate", false, percent},
	{"_fraction", false, percent},
	{"attainment", false, percent},
	{"mass_lost", false, percent},
	{"_error", false, percent},
}

// counted names what some plain numbers count.
var counted = map[string]string{"intensity": "FLOP/B", "context": "tokens", "prompt": "tokens", "warmup": "tokens", "batch": "sequences", "n_cpu_moe": "layers", "ngl": "layers"}

// wordings are for the columns whose names read badly.
var wordings = map[string]string{
	"tokens_per_s": "decode speed", "route_mass_lost": "router mass lost", "n_cpu_moe": "n_cpu_moe", "ttft_s": "time to first token",
	"tokens_per_s_low": "least decode speed", "tokens_per_s_high": "most decode speed", "prefill_s_low": "least prefill", "prefill_s_high": "most prefill",
	"requests_rate": "relative arrival rate", "total_s": "total time", "reached_flops_per_s": "rate", "time_fraction": "share of the time", "bytes_fraction": "share of the bytes",
	arrivals: "load", "goodput_per_s": "goodput", "slo_attainment": "requests within the SLO", "output_tokens_per_s": "output over elapsed time",
	"tpot_s": "time per output token", "latency_s": "time to last token", "fleet_replicas": "replicas", "fleet_router": "router",
	"slo_ttft_s": "SLO for the first token", "slo_tpot_s": "SLO per token",
	"cache_bytes": "cache size", "cache_slots": "cache size", "cache_fraction": "cache size", perLayer: "cache size",
}

func unitsOf(column string) (stem string, choices []unit) {
	for _, e := range endings {
		if stem, ends := strings.CutSuffix(column, e.ending); ends && e.cut {
			return stem, e.units
		} else if ends {
			return column, e.units
		}
	}
	return column, []unit{{counted[column], 1}}
}

// words spells a column for a reader, without its unit.
func words(column string) string {
	stem, _ := unitsOf(column)
	for _, prefix := range []string{"machine_tiers_", "machine_links_", "machine_processors_", "generator_"} {
		stem = strings.TrimPrefix(stem, prefix)
	}
	return cmp.Or(wordings[column], strings.ReplaceAll(stem, "_", " "))
}

func wordsFor(columns []string) string {
	var names []string
	for _, column := range columns {
		names = append(names, words(column))
	}
	return strings.Join(names, ", ")
}

// unitFor chooses the largest unit of which the largest value has one.
func unitFor(rows []*row, columns ...string) unit {
	_, choices := unitsOf(columns[0])
	// Sizes that were given in MiB or GiB are shown so.
	least, largest, binary := math.Inf(1), 0.0, true
	for _, r := range rows {
		for _, column := range columns {
			if value := math.Abs(r.number(column)); value < math.Inf(1) {
				least, largest = min(least, cmp.Or(value, least)), max(largest, value)
				binary = binary && (value == 0 || math.Mod(value, float64(units.KiB)) == 0 && math.Mod(value, 1e6) != 0)
			}
		}
	}
	if columns[0] == "cache_bytes" {
		binary = !some(rows, sizedInDecimal)
	}
	if choices[0].name == "B" && binary {
		choices = binaryBytes
	}
	chosen := choices[0]
	for _, u := range choices {
		// 64 and 1024 GiB read better than 0.0625 and 1 TiB.
		tooCoarse := u.size == 1024*chosen.size && least < u.size/4 && largest < 8*u.size
		if u.size <= largest && !tooCoarse {
			chosen = u
		}
	}
	return chosen
}

func sizedInDecimal(r *row) bool {
	return strings.Contains(r.text("cache"), "B") && !strings.Contains(r.text("cache"), "iB")
}

// A scale turns columns of one unit into what an axis shows.
type scale struct {
	unit
	label string
}

func scaleOf(rows []*row, columns ...string) scale {
	s := scale{unit: unitFor(rows, columns...)}
	kinds := map[string]string{"expert": "experts", "kv": "KV pages", "tile": "tiles", "prefix": "prefix blocks"}
	held := cmp.Or(kinds[shared(rows, "cache_holds")], "objects")
	sizes := map[string]string{"cache_slots": held + ", all layers", perLayer: held + " per layer", "cache_fraction": "% of " + held}
	shown := cmp.Or(sizes[columns[0]], s.name)
	if s.label = wordsFor(columns); shown != "" {
		s.label += " (" + shown + ")"
	}
	return s
}

// withUnit spells one cell.
func withUnit(r *row, column string) string {
	value := r.number(column)
	switch {
	case math.IsNaN(value):
		return r.text(column)
	case math.IsInf(value, 1):
		return "unlimited"
	}
	u := unitFor([]*row{r}, column)
	if counted[column] != "" || u.name == "" {
		return chart.Short(value)
	}
	return chart.Short(value/u.size) + u.name
}

func title(rows []*row) string {
	subject := strings.TrimSpace(shared(rows, "model") + " " + shared(rows, "quant"))
	if trace := shared(rows, "trace"); subject == "" && trace != "" {
		subject = filepath.Base(trace)
	}
	if machine := shared(rows, "machine"); machine != "" {
		if replicas := shared(rows, "fleet_replicas"); replicas != "" && replicas != "1" {
			machine = replicas + " × " + machine
		}
		return strings.TrimPrefix(subject+" on "+machine, " on ")
	}
	return subject
}

// note says what a reader must know before quoting a figure.
func note(rows []*row, timed, ratios bool) string {
	var notes []string
	add := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	warned := func(code string) bool {
		return some(rows, func(r *row) bool { codes, _ := r.cell("warnings").([]string); return slices.Contains(codes, code) })
	}
	flagged := func(column string) bool { return some(rows, func(r *row) bool { return r.cell(column) == true }) }
	trace, cache, policy := shared(rows, "trace"), shared(rows, "cache"), shared(rows, "policy")
	add(trace != "" && shared(rows, "model") != "" && some(rows, hasTraceFile), "Trace: "+filepath.Base(trace)+".")
	add(cache != "" && cache != "auto", "Cache: "+cache+".")
	add(shared(rows, system) != "", "System: "+shared(rows, system)+".")
	pooled := some(rows, func(r *row) bool { return !lacksPool(r) })
	add(pooled && policy != "" && !some(rows, func(r *row) bool { return r.text(system) != "" }), "Policy: "+policy+".")
	inFleet := some(rows, func(r *row) bool { return r.number("fleet_replicas") > 1 })
	add(inFleet && shared(rows, "fleet_router") != "", "Router: "+shared(rows, "fleet_router")+".")
	add(some(rows, func(r *row) bool { return r.number("requests_replicas") > 1 }), "Only one replica's share of the requests is simulated.")
	add(pooled && flagged("synthetic"), "Synthetic trace.")
	add(warned("synthetic-scores"), "Routing uses made-up scores.")
	add(warned("cheap-guesses"), "The trace has no router scores, so an oracle's wrong guesses cost too little.")
	add(warned("open-loop"), "Rerouting is open loop: its cost in quality is not simulated.")
	add(warned("in-sample-profile"), "A profile has seen scored tokens.")
	add(timed && flagged("upper_bound") && !ratios, "Ideal engine: speeds are upper bounds.")
	add(timed && flagged("upper_bound") && ratios, "Ideal engine: no overheads are counted.")
	add(timed && !flagged("upper_bound") && warned("unvalidated"), "No measurement validates the regime of some runs.")
	add(timed && warned("overloaded"), "Where a run is overloaded, its waits grow with the trace's length.")
	add(warned("cold-start"), "A pool was still filling when scoring began.")
	add(warned("refitted"), "Where n_cpu_moe or ngl does not fit the GPU, the host was given more.")
	add(timed && warned("direct-reads"), "The drive is read directly, not paged as in llama.cpp.")
	add(warned("partial-model"), "Only some layers are timed.")
	return strings.Join(notes, " ")
}
