package tracestats

import (
	"fmt"
	"io"
	"math"

	"tiersim/sim/internal/results/table"
	"tiersim/traces/traffic"
)

var requestTables = []tableOf[*RequestStats]{
	{"summary", (*RequestStats).summaryRows},
	{"arrivals", (*RequestStats).arrivalRows},
	{"percentiles", (*RequestStats).percentileRows},
	{"hits", (*RequestStats).hitRows},
}

func (s *RequestStats) summaryRows() rows {
	info, warnings := s.info, []string{}
	for _, warning := range info.Warnings {
		warnings = append(warnings, warning.Code)
	}
	row := []field{
		text("trace", info.Name), text("format", info.Format), flag("synthetic", info.Synthetic),
		count("requests", len(s.times)), optionalCount("sessions", nonZero(s.sessions)),
		figure("duration_s", s.seconds()), figure("requests_per_s", s.rate()),
		figure("peak_10s_requests_per_s", s.peakRate(10)), figure("peak_60s_requests_per_s", s.peakRate(60)),
		figure("burstiness", traffic.Burstiness(s.times)),
		optionalCount("block_tokens", nonZero(info.BlockTokens)), optionalCount("block_bytes", s.blockBytes),
		count("lookups", s.lookups), count("distinct_blocks", s.distinct),
		figure("hit_ceiling", s.hitRate(unlimited)), figure("token_hit_ceiling", s.tokenHitRate(unlimited)),
	}
	for _, d := range s.distributions() {
		row = append(row, figure(d.column+"_mean"+d.unit, d.mean()))
		for _, percent := range []float64{50, 90, 99} {
			row = append(row, figure(fmt.Sprint(d.column, "_p", percent, d.unit), d.percentile(percent)))
		}
	}
	return rows{append(row, field{table.Column{Name: "warnings", Type: table.Strings}, warnings})}
}

func nonZero(n int) float64 {
	if n == 0 {
		return math.NaN()
	}
	return float64(n)
}

type distribution struct {
	column, unit, label string
	sample
}

func (s *RequestStats) distributions() []distribution {
	fresh := s.fresh
	if s.lookups == 0 {
		fresh = sample{}
	}
	return []distribution{
		{"input_tokens", "", "prompt tokens", s.inputs}, {"new_tokens", "", "new prompt tokens", fresh},
		{"output_tokens", "", "answer tokens", s.outputs}, {"reuse_time", "_s", "seconds until reuse", s.waits},
	}
}

func (s *RequestStats) percentileRows() (all rows) {
	for percent := 1; percent <= 100; percent++ {
		row := []field{count("percentile", percent)}
		for _, d := range s.distributions() {
			row = append(row, figure(d.column+d.unit, d.percentile(float64(percent))))
		}
		all = append(all, row)
	}
	return all
}

// windows counts the arrivals in about a hundred windows of a round number of seconds. The last is partial.
func (s *RequestStats) windows() (seconds float64, counts []int) {
	for _, size := range sizes {
		if seconds = float64(size); 120*seconds >= s.seconds() {
			break
		}
	}
	counts = make([]int, int(s.seconds()/seconds)+1)
	for _, at := range s.times {
		counts[int((at-s.times[0])/seconds)]++
	}
	return seconds, counts
}

func (s *RequestStats) arrivalRows() (all rows) {
	seconds, counts := s.windows()
	for i, n := range counts {
		all = append(all, []field{figure("start_s", float64(i)*seconds), figure("end_s", min(float64(i+1)*seconds, s.seconds())), count("requests", n)})
	}
	return all
}

func (s *RequestStats) hitRows() (all rows) {
	for i, size := range sizes[:s.curve()] {
		all = append(all, []field{
			count("blocks", size), optionalCount("bytes", float64(size)*s.blockBytes), count("hits", s.hits[i].blocks),
			figure("lru_hit_rate", s.hitRate(i)), figure("lru_token_hit_rate", s.tokenHitRate(i)),
		})
	}
	return all
}

// WriteJSON writes one line: an object with the row of the table summary, and the rows of hits.
func (s *RequestStats) WriteJSON(w io.Writer) error {
	line := appendRows([]byte(`{"summary":`), s.summaryRows())
	_, err := w.Write(append(appendRows(append(line, `,"hits":[`...), s.hitRows()), "]}\n"...))
	return err
}
