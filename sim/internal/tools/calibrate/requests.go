package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/tools/measured"
)

// usualName is that of an engine which neither the user nor the rows name.
const usualName = "my-engine"

// Requests returns one for each engine that the rows name. name and base, if given, are those of all.
func Requests(rows []*measured.Row, name string, base *engine.Engine, only []string) ([]Request, error) {
	var requests []Request
	for _, row := range rows {
		at := slices.IndexFunc(requests, func(r Request) bool { return r.Rows[0].Engine == row.Engine })
		if at < 0 {
			at, requests = len(requests), append(requests, Request{Name: cmp.Or(name, row.Engine, usualName), Base: base, Only: only})
		}
		requests[at].Rows = append(requests[at].Rows, row)
	}
	if name != "" && len(requests) > 1 {
		return nil, fmt.Errorf("--name is for one engine, and the rows have %d: choose with --where engine=%s", len(requests), requests[0].Rows[0].Engine)
	}
	for i := range requests {
		if requests[i].Base == nil {
			requests[i].Base = usualBase(requests[i].Rows, !slices.Equal(only, []string{None}))
		}
	}
	return requests, nil
}

// usualBase returns the preset that the rows name, or the one for their backend, or nil.
func usualBase(rows []*measured.Row, fits bool) *engine.Engine {
	preset, err := engine.Preset(cmp.Or(rows[0].Engine, rows[0].Nearest))
	if err != nil {
		preset, _ = engine.Preset(rows[0].Nearest)
		return preset
	}
	// A preset that was fitted on these machines would flatter the cross-validation, so its own base is used.
	if fits && slices.ContainsFunc(rows, func(row *measured.Row) bool {
		return strings.EqualFold(row.Engine, preset.Name) && slices.Contains(preset.Calibration.Machines, row.Machine)
	}) {
		preset, _ = engine.Preset(preset.Calibration.Base)
	}
	return preset
}
