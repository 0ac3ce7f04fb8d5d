package tracestats

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"tiersim/sim/internal/present/chart"
)

// maxHeatExperts is the most experts a layer that the heat map shows side by side.
const maxHeatExperts = 768

var plots = []plotOf[*Stats]{
	{"experts", (*Stats).expertsPlot},
	{"reuse", (*Stats).reusePlot},
	{"unions", (*Stats).unionsPlot},
	{"distances", (*Stats).distancesPlot},
	{"hit_rate", (*Stats).hitRatePlot},
}

func (s *Stats) note() string {
	note := filepath.Base(s.info.Name) + ", " + counted(s.tokens, s.phase.String()+" token") + "."
	if s.info.Synthetic {
		note += " Synthetic trace."
	}
	if codes := s.warningCodes(); len(codes) > 0 {
		note += " Suspect capture: " + strings.Join(codes, ", ") + "."
	}
	return note
}

func (s *Stats) expertsPlot() chart.Chart {
	heat := chart.HeatMap{
		Title: "How often each expert is used", Note: s.note(),
		XLabel: "Expert", YLabel: "Layer", ValueLabel: "Tokens that use it (%)", Log: true,
	}
	columns, first := s.info.Experts, 0
	byRank := columns > maxHeatExperts
	if byRank {
		columns, first = min(len(s.overall.lruHits), maxHeatExperts), 1
		heat.XLabel = "The layer's most used experts, by rank"
	}
	for i := range columns {
		heat.Columns = append(heat.Columns, strconv.Itoa(first+i))
	}
	for _, f := range s.layers {
		row := make([]float64, columns)
		for column, e := range f.byUse[:min(len(f.byUse), columns)] {
			if !byRank {
				column = int(e.id)
			}
			row[column] = 100 * float64(e.lookups) / float64(f.tokens)
		}
		heat.Rows, heat.Values = append(heat.Rows, strconv.Itoa(f.layer)), append(heat.Values, row)
	}
	return heat
}

// series makes a line for each name from n points, each an x with a y for each name.
func series(n int, point func(int) (x float64, ys []float64), names ...string) []chart.Series {
	lines := make([]chart.Series, len(names))
	for i := range n {
		x, ys := point(i)
		for j, name := range names {
			lines[j] = chart.Series{Name: name, X: append(lines[j].X, x), Y: append(lines[j].Y, ys[j])}
		}
	}
	return lines
}

func (s *Stats) reusePlot() chart.Chart {
	return chart.Lines{
		Title: "Experts that the token before also used", Note: s.note(), XLabel: "Layer", YLabel: "Next-token reuse (%)",
		Series: series(len(s.layers), func(i int) (float64, []float64) {
			f := s.layers[i]
			return float64(f.layer), []float64{100 * f.reuse.value(), 100 * f.shuffled.value(), 100 * f.chance.value()}
		}, "as traced", "each sequence shuffled", "by chance"),
	}
}

func (s *Stats) unionsPlot() chart.Chart {
	return chart.Lines{
		Title: "Experts that a group of tokens needs", Note: s.note(), XLabel: "Tokens", YLabel: "Distinct experts a layer", LogX: true,
		Series: series(len(s.overall.unions), func(i int) (float64, []float64) {
			u := s.overall.unions[i]
			return float64(u.tokens), []float64{u.adjacent, u.independent, u.uniform}
		}, "adjacent tokens", "independent tokens", "uniform routing"),
	}
}

func (s *Stats) distancesPlot() chart.Chart {
	all := s.overall
	note := fmt.Sprintf("%s The last token's experts are at distances up to %d. First uses, %s of the lookups, have none.",
		s.note(), s.info.TopK, percent(1-all.hitCeiling()))
	return chart.Lines{
		Title: "Reuse distances", Note: note,
		XLabel: "Reuse distance (experts of the layer)", YLabel: "Lookups (%)",
		Series: series(len(all.lruHits), func(i int) (float64, []float64) {
			return float64(i + 1), []float64{100 * all.rate(all.reusesAt(i+1))}
		}, ""),
	}
}

func (s *Stats) hitRatePlot() chart.Chart {
	all := s.overall
	return chart.Lines{
		Title: "Hit rate of a pool for each layer", Note: s.note(),
		XLabel: "Pool size (experts a layer)", YLabel: "Hit rate (%)", YRange: &[2]float64{0, 100},
		Series: series(len(all.lruHits), func(i int) (float64, []float64) {
			slots := i + 1
			uniform := float64(slots) / float64(s.info.Experts)
			return float64(slots), []float64{100 * all.lruHitRate(slots), 100 * all.staticHitRate(slots), 100 * uniform, 100 * all.hitCeiling()}
		}, "LRU", "static, in hindsight", "uniform routing", "hit ceiling"),
	}
}
