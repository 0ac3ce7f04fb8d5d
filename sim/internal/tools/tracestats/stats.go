// Package tracestats tells how cacheable the experts of a trace are.
//
// Measure replays the trace once, in memory that grows only with the experts
// in use. docs/trace-stats.md defines each figure. One that the trace is too
// short for is NaN here, and null in the tables.
package tracestats

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tiersim/internal/walk"
	"tiersim/traces"
)

// Stats are the figures of one trace.
type Stats struct {
	info traces.Info
	// phase is that of the tokens measured.
	phase  traces.Phase
	tokens int64
	// layers has those that the measured tokens have experts in, in rising order.
	layers  []layerFigures
	overall figures
}

// Measure reads the decode tokens of a trace, or its prefill if it has nothing else.
func Measure(ctx context.Context, source traces.Source) (*Stats, error) {
	stats := &Stats{info: source.Info()}
	if stats.info.DecodeTokens == 0 {
		stats.phase = traces.Prefill
	}
	counters, err := stats.count(ctx, source)
	if err != nil {
		return nil, err
	}
	if len(counters) == 0 {
		return nil, fmt.Errorf("%s: no %s token has a row of experts, and these statistics are of experts; give a trace of an MoE model", stats.info.Name, stats.phase)
	}
	for _, layer := range slices.Sorted(maps.Keys(counters)) {
		stats.layers = append(stats.layers, counters[layer].figures(layer, stats.info.Experts))
	}
	stats.overall = combined(stats.layers)
	return stats, nil
}

func (s *Stats) count(ctx context.Context, source traces.Source) (map[int]*counter, error) {
	counters := map[int]*counter{}
	index := int64(-1)
	err := walk.Each(source.Open, func(token *traces.Token) error {
		if index++; token.Phase != s.phase {
			return ctx.Err()
		}
		s.tokens++
		for i := range token.Rows {
			row := &token.Rows[i]
			if row.Kind != traces.Expert || len(row.IDs) == 0 {
				continue
			}
			c := counters[row.Layer]
			if c == nil {
				c = &counter{}
				counters[row.Layer] = c
			}
			c.add(token.Seq, index, row.IDs)
		}
		return ctx.Err()
	})
	return counters, err
}
