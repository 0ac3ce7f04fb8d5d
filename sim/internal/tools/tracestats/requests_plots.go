package tracestats

import (
	"fmt"
	"math"
	"path/filepath"

	"tiersim/sim/internal/present/chart"
)

var requestPlots = []plotOf[*RequestStats]{
	{"arrivals", (*RequestStats).arrivalsPlot},
	{"lengths", (*RequestStats).lengthsPlot},
	{"reuse_time", (*RequestStats).reuseTimePlot},
	{"hit_rate", (*RequestStats).hitRatePlot},
}

func (s *RequestStats) note() string {
	note := filepath.Base(s.info.Name) + ", " + counted(len(s.times), "request") + "."
	if s.info.Synthetic {
		note += " Synthetic trace."
	}
	for _, warning := range s.info.Warnings {
		note += " Warning: " + warning.Code + "."
	}
	return note
}

func (s *RequestStats) arrivalsPlot() chart.Chart {
	seconds, counts := s.windows()
	return chart.Lines{
		Title: "Arrivals", Note: fmt.Sprintf("%s Means over %g s.", s.note(), seconds), XLabel: "Time (s)", YLabel: "Requests/s",
		// The last window is partial, and would look like a lull.
		Series: series(max(1, len(counts)-1), func(i int) (float64, []float64) {
			return (float64(i) + 0.5) * seconds, []float64{float64(counts[i]) / seconds}
		}, ""),
	}
}

// cumulative draws a distribution, whose zeros a logarithmic axis shows as the height at which it starts.
func cumulative(name string, values sample) chart.Series {
	line := chart.Series{Name: name, Steps: true}
	for step := 1; step <= 200; step++ {
		if x := values.percentile(float64(step) / 2); x > 0 {
			line.X, line.Y = append(line.X, x), append(line.Y, float64(step)/2)
		}
	}
	return line
}

func (s *RequestStats) lengthsPlot() chart.Chart {
	lines := chart.Lines{Title: "Lengths", Note: s.note(), XLabel: "Tokens", YLabel: "Requests up to that length (%)", LogX: true, YRange: &[2]float64{0, 100}}
	for _, d := range s.distributions() {
		if line := cumulative(d.label, d.sample); d.unit == "" && len(line.X) > 0 {
			lines.Series = append(lines.Series, line)
		}
	}
	return lines
}

func (s *RequestStats) reuseTimePlot() chart.Chart {
	if len(s.waits.values) == 0 {
		return nil
	}
	return chart.Lines{
		Title: "Time until a block is used again", Note: s.note() + " The first step includes times of zero. Those longer than the trace cannot show.",
		XLabel: "Time since its last use (s)", YLabel: "Reuses within that time (%)", LogX: true, YRange: &[2]float64{0, 100},
		Series: []chart.Series{cumulative("", s.waits)},
	}
}

func (s *RequestStats) hitRatePlot() chart.Chart {
	if len(s.waits.values) == 0 {
		return nil
	}
	label, unit := fmt.Sprintf("Pool size (blocks of %d tokens)", s.info.BlockTokens), 1.0
	if s.blockBytes > 0 {
		label, unit = "Pool size (GiB)", s.blockBytes/(1<<30)
	}
	return chart.Lines{
		Title: "Hit rate of a prefix cache", Note: s.note() + " The pool starts empty, and holds prompts but not answers.",
		XLabel: label, YLabel: "Blocks that hit (%)", LogX: true, YRange: &[2]float64{0, math.NaN()},
		Series: series(s.curve(), func(i int) (float64, []float64) {
			return float64(sizes[i]) * unit, []float64{100 * s.hitRate(i), 100 * s.hitRate(unlimited)}
		}, "LRU", "hit ceiling"),
	}
}
