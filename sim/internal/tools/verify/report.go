package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/tools/probe"
)

// Error returns simulated over median measured stall, less one. It is not known without a measured stall.
func (r *Result) Error() (share float64, known bool) {
	if len(r.Measured) == 0 || r.Measured.Median() == 0 {
		return 0, false
	}
	return r.Simulated/r.Measured.Median() - 1, true
}

// Text has a table, and the median and the worst of its errors.
func Text(results []Result) string {
	var rows [][]string
	var errors probe.Samples
	for _, r := range results {
		perToken := func(seconds float64) string { return fmt.Sprintf("%.2f ms", 1e3*seconds/float64(max(1, r.Tokens))) }
		row := []string{
			cmp.Or(r.Run.Point.Label(), r.Run.Name, "run"), fmt.Sprint(r.Tokens), fmt.Sprint(r.Reads), r.Bytes.Rounded(),
			perToken(r.Simulated), "-", "-", "-", "-",
		}
		if len(r.Measured) > 0 {
			row[5], row[6], row[7] = perToken(r.Measured.Median()), perToken(slices.Min(r.Measured)), perToken(slices.Max(r.Measured))
		}
		if share, known := r.Error(); known {
			row[8], errors = fmt.Sprintf("%+.1f%%", 100*share), append(errors, 100*math.Abs(share))
		}
		rows = append(rows, row)
	}
	text := terminal.Table([]string{"run", "tokens", "reads", "read", "simulated", "measured", "least", "most", "error"}, rows)
	if len(errors) > 0 {
		text += fmt.Sprintf("\nTimes are stall per token; measured is the median round. Error: median %.1f%%, worst %.1f%%.\n",
			errors.Median(), slices.Max(errors))
	}
	return text
}

// PrintJSON writes a line for each run.
func PrintJSON(w io.Writer, results []Result) error {
	for _, r := range results {
		line := map[string]any{
			"run": r.Run.Point.Label(), "tokens": r.Tokens, "reads": r.Reads, "read_bytes": int64(r.Bytes), "simulated_stall_s": r.Simulated,
			"measured_stall_s": nil, "rounds_stall_s": append(probe.Samples{}, r.Measured...), "error": nil,
		}
		if len(r.Measured) > 0 {
			line["measured_stall_s"] = r.Measured.Median()
		}
		if share, known := r.Error(); known {
			line["error"] = share
		}
		if err := json.NewEncoder(w).Encode(line); err != nil {
			return err
		}
	}
	return nil
}
