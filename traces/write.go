package traces

import (
	"io"

	"tiersim/traces/internal/parquetfile"
	"tiersim/traces/internal/trace"
)

// WriteParquet writes a trace in our Parquet format. It streams, and the same trace gives the same bytes.
func WriteParquet(w io.Writer, source Source) error {
	info := source.Info()
	declared := trace.Header{Origin: trace.Recorded, Model: info.Model, ExpertBytes: info.ExpertBytes, DenseBytes: info.DenseBytes}
	if info.Synthetic {
		declared.Origin = trace.Synthetic
	}
	if info.ExpertsKnown {
		declared.Experts = info.Experts
	}
	var warnings []trace.Warning
	for _, warning := range info.Warnings {
		warnings = append(warnings, trace.Warning(warning))
	}
	out := parquetfile.NewWriter(w, info.Name, declared)
	if err := eachToken(source, out.Add); err != nil {
		return err
	}
	return out.Close(warnings)
}
