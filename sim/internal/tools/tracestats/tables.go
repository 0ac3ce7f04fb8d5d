package tracestats

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"tiersim/sim/internal/results/table"
)

var tables = []tableOf[*Stats]{
	{"summary", (*Stats).summaryRows},
	{"layers", (*Stats).layerRows},
	{"experts", func(s *Stats) rows { return s.byLayer(layerFigures.expertRows) }},
	{"unions", func(s *Stats) rows { return s.overall.unionRows() }},
	{"layer_unions", func(s *Stats) rows { return s.byLayer(layerFigures.unionRows) }},
	{"distances", func(s *Stats) rows { return s.overall.distanceRows() }},
	{"layer_distances", func(s *Stats) rows { return s.byLayer(layerFigures.distanceRows) }},
}

func (s *Stats) summaryRows() rows {
	info := s.info
	return rows{slices.Concat([]field{
		text("trace", info.Name), text("format", info.Format), flag("synthetic", info.Synthetic),
		count("layers", len(s.layers)), count("experts", info.Experts), flag("experts_known", info.ExpertsKnown),
		count("top_k", info.TopK), count("sequences", info.Sequences),
		count("decode_tokens", info.DecodeTokens), count("prefill_tokens", info.PrefillTokens),
		text("phase", s.phase.String()), count("tokens", s.tokens),
	}, s.overall.fields(s.usedBytes(s.layers...)), []field{
		text("verdict", s.verdict()),
		{table.Column{Name: "warnings", Type: table.Strings}, s.warningCodes()},
	})}
}

func (s *Stats) layerRows() rows {
	return s.byLayer(func(f layerFigures) rows {
		return rows{append([]field{count("tokens", f.tokens)}, f.fields(s.usedBytes(f))...)}
	})
}

func (f figures) fields(usedBytes float64) []field {
	fields := []field{
		count("lookups", f.lookups),
		figure("reuse", f.reuse.value()), figure("chance_reuse", f.chance.value()), figure("shuffled_reuse", f.shuffled.value()),
	}
	for _, percent := range trafficPercents {
		fields = append(fields, figure(fmt.Sprintf("experts_%d_fraction", percent), f.carrying(percent)))
	}
	return append(fields,
		count("working_set_experts", f.used), figure("working_set_fraction", f.shareOfExperts(f.used)), optionalCount("working_set_bytes", usedBytes),
		optionalCount("distance_p50", f.distance(50)), optionalCount("distance_p90", f.distance(90)),
		figure("hit_ceiling", f.hitCeiling()))
}

// usedBytes is NaN unless the trace gives the size of the experts of all these layers.
func (s *Stats) usedBytes(layers ...layerFigures) float64 {
	total := 0.0
	for _, f := range layers {
		size, known := s.info.ExpertBytes[f.layer]
		if !known {
			return math.NaN()
		}
		total += float64(size) * float64(f.used)
	}
	return total
}

func (f layerFigures) expertRows() (all rows) {
	for _, e := range slices.SortedFunc(slices.Values(f.byUse), func(a, b expert) int { return cmp.Compare(a.id, b.id) }) {
		all = append(all, []field{count("expert", e.id), count("lookups", e.lookups), figure("token_fraction", float64(e.lookups)/float64(f.tokens))})
	}
	return all
}

func (f figures) unionRows() (all rows) {
	for _, u := range f.unions {
		all = append(all, []field{
			count("tokens", u.tokens),
			figure("adjacent_experts", u.adjacent), figure("independent_experts", u.independent), figure("uniform_experts", u.uniform),
		})
	}
	return all
}

func (f figures) distanceRows() (all rows) {
	for distance := 1; distance <= len(f.lruHits); distance++ {
		all = append(all, []field{
			count("distance", distance), count("lookups", f.reusesAt(distance)),
			figure("lru_hit_rate", f.lruHitRate(distance)), figure("static_hit_rate", f.staticHitRate(distance)),
		})
	}
	return all
}

func (s *Stats) byLayer(rowsOf func(layerFigures) rows) (all rows) {
	for _, f := range s.layers {
		for _, row := range rowsOf(f) {
			all = append(all, append([]field{count("layer", f.layer)}, row...))
		}
	}
	return all
}

// WriteJSON writes one line: an object with the row of the table summary, and the rows of layers, unions and distances.
func (s *Stats) WriteJSON(w io.Writer) error {
	var line []byte
	for _, part := range []struct {
		opening string
		rows    rows
	}{
		{`{"summary":`, s.summaryRows()},
		{`,"layers":[`, s.layerRows()},
		{`],"unions":[`, s.overall.unionRows()},
		{`],"distances":[`, s.overall.distanceRows()},
	} {
		line = appendRows(append(line, part.opening...), part.rows)
	}
	_, err := w.Write(append(line, "]}\n"...))
	return err
}
