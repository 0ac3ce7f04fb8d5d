// Package timeline writes what happened during some passes as a Chrome trace, which Perfetto opens.
package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// mostSpans keeps the file to a size that a browser can open.
const mostSpans = 1_000_000

// A Timeline collects spans. The zero value is empty.
type Timeline struct {
	spans []executor.Span
}

// Add notes a span, unless there are too many already.
func (t *Timeline) Add(span executor.Span) {
	if len(t.spans) <= mostSpans {
		t.spans = append(t.spans, span)
	}
}

// An event is in the Trace Event Format. Times are in microseconds.
type event struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Start    float64        `json:"ts"`
	Duration float64        `json:"dur,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

type bar struct {
	span       *executor.Span
	start, end units.Nanoseconds
}

// Write stores the timeline, with a lane for each processor, each link or tier that was read from, and each queue.
func (t *Timeline) Write(w io.Writer, machine *tiers.Machine, title string) error {
	if len(t.spans) > mostSpans {
		return fmt.Errorf("the timeline has over %d events: choose fewer tokens", mostSpans)
	}
	var lanes []string
	bars := map[string][]bar{}
	add := func(lane string, added ...bar) {
		if _, known := bars[lane]; !known {
			lanes = append(lanes, lane)
		}
		bars[lane] = append(bars[lane], added...)
	}
	for _, processor := range machine.Processors {
		add(processor.Name)
	}
	for i := range t.spans {
		span := &t.spans[i]
		if span.Began > span.Asked {
			add(span.Queue+" queue", bar{span, span.Asked, span.Began})
		}
		add(cmp.Or(span.Resource, "overhead"), bar{span, span.Began, span.Ended})
	}
	events := []event{{Name: "process_name", Phase: "M", Process: 1, Args: map[string]any{"name": cmp.Or(title, machine.Name)}}}
	thread := 0
	for _, lane := range lanes {
		for number, row := range rowsOf(bars[lane]) {
			name := lane
			if thread++; number > 0 {
				name = fmt.Sprintf("%s (%d)", lane, number+1)
			}
			events = append(events,
				event{Name: "thread_name", Phase: "M", Process: 1, Thread: thread, Args: map[string]any{"name": name}},
				event{Name: "thread_sort_index", Phase: "M", Process: 1, Thread: thread, Args: map[string]any{"sort_index": thread}})
			for _, b := range row {
				events = append(events, b.event(thread))
			}
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events, "displayTimeUnit": "ms"})
}

// rowsOf deals a lane's bars into as few rows as keep them from overlapping, which the format forbids.
func rowsOf(bars []bar) [][]bar {
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.start, b.start) })
	rows := [][]bar{nil}
	for _, b := range bars {
		at := slices.IndexFunc(rows, func(row []bar) bool { return len(row) == 0 || row[len(row)-1].end <= b.start })
		if at < 0 {
			at, rows = len(rows), append(rows, nil)
		}
		rows[at] = append(rows[at], b)
	}
	return rows
}

func (b bar) event(thread int) event {
	label := b.span.Label
	e := event{Name: label.What, Phase: "X", Process: 1, Thread: thread, Start: float64(b.start) / 1e3, Duration: float64(b.end-b.start) / 1e3}
	if e.Args = map[string]any{}; b.span.Resource != "" {
		e.Args["bytes"] = int64(b.span.Bytes)
	}
	if label.Layer >= 0 {
		e.Args["layer"] = label.Layer
	}
	if label.ID >= 0 {
		e.Args["id"] = label.ID
	}
	return e
}
