package results

import (
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study/settings"
)

// A detail is a table with several rows for each run. Its first column is run_id.
type detail struct {
	name    string
	columns []table.Column
	rows    func(r finished, row func(cells ...any))
}

var timeColumns = []table.Column{
	{Name: "compute_s", Type: table.Float, Optional: true},
	{Name: "stall_s", Type: table.Float, Optional: true},
	{Name: "overhead_s", Type: table.Float, Optional: true},
}

var layersTable = detail{
	name: "layers",
	columns: slices.Concat([]table.Column{
		{Name: "layer", Type: table.Int}, {Name: "lookups", Type: table.Int}, {Name: "hits", Type: table.Int},
	}, timeColumns),
	rows: func(r finished, row func(...any)) {
		for _, layer := range r.Layers {
			clocked, times := !r.HitsOnly, layer.Times
			row(int64(layer.Layer), layer.Lookups, layer.Hits,
				when(clocked, times.Compute.Seconds()), when(clocked, times.Stall.Seconds()), when(clocked, times.Overhead.Seconds()))
		}
	},
}

var poolsTable = detail{
	name: "pools",
	columns: []table.Column{
		{Name: "pool", Type: table.String}, {Name: "tier", Type: table.String}, {Name: "kind", Type: table.String},
		{Name: "policy", Type: table.String, Optional: true},
		{Name: "capacity_bytes", Type: table.Int, Optional: true}, {Name: "capacity_slots", Type: table.Int},
		{Name: "peak_bytes", Type: table.Int, Optional: true},
		{Name: "lookups", Type: table.Int}, {Name: "hits", Type: table.Int},
		{Name: "first_misses", Type: table.Int}, {Name: "evictions", Type: table.Int},
		{Name: "in_bytes", Type: table.Int, Optional: true}, {Name: "written_bytes", Type: table.Int, Optional: true},
	},
	rows: func(r finished, row func(...any)) {
		add := func(pool *placement.Pool, policy any, counted replay.PoolOutcome) {
			row(pool.Name, r.Plan.Machine.Tiers[pool.Tier].Name, pool.Kind.String(), policy,
				when(r.Sized, int64(pool.Capacity)), pool.CapacitySlots, when(r.Sized, int64(counted.Peak)),
				counted.Lookups, counted.Hits, counted.FirstMisses, counted.Evictions,
				when(r.Sized, int64(counted.BytesIn)), when(r.Sized, int64(counted.BytesWritten)))
		}
		if main := r.Plan.Main; main.AtHome {
			counted := replay.PoolOutcome{Peak: main.Bytes}
			counted.Lookups, counted.Hits = r.Lookups, r.Hits
			add(&placement.Pool{
				Name: settings.MainPool, Tier: main.Tier, Kind: main.Kind, Capacity: main.Bytes, CapacitySlots: main.Slots,
			}, nil, counted)
		}
		for i, pool := range r.Plan.Pools {
			add(pool, r.PolicyOf(pool).String(), r.Pools[i])
		}
		if r.Service != nil {
			prefixPoolRows(r, row)
		}
	},
}

var resourcesTable = detail{
	name: "resources",
	columns: []table.Column{
		{Name: "resource", Type: table.String}, {Name: "kind", Type: table.String}, {Name: "bytes", Type: table.Int},
		{Name: "busy_s", Type: table.Float}, {Name: "waiting_s", Type: table.Float}, {Name: "limiting_s", Type: table.Float},
	},
	rows: func(r finished, row func(...any)) {
		for _, resource := range r.Resources {
			row(resource.Name, resource.Kind, int64(resource.Bytes), resource.Busy.Seconds(), resource.Waiting.Seconds(), resource.Limiting.Seconds())
		}
	},
}

var warningsTable = detail{
	name:    "warnings",
	columns: []table.Column{{Name: "code", Type: table.String}, {Name: "detail", Type: table.String}},
	rows: func(r finished, row func(...any)) {
		for _, warning := range r.Warnings {
			row(warning.Code, warning.Detail)
		}
	},
}

// tokensTable gets its rows from a rowLog.
var tokensTable = detail{
	name: "tokens",
	columns: slices.Concat([]table.Column{
		{Name: "pass", Type: table.Int}, {Name: "phase", Type: table.String}, {Name: "tokens", Type: table.Int}, {Name: "start_s", Type: table.Float},
	}, timeColumns, []table.Column{
		{Name: "lookups", Type: table.Int}, {Name: "hits", Type: table.Int}, {Name: "fetched_bytes", Type: table.Int},
	}),
}

func passCells(pass replay.PassRecord) []any {
	return []any{
		pass.Pass, pass.Phase.String(), int64(pass.Tokens), pass.Start.Seconds(),
		pass.Times.Compute.Seconds(), pass.Times.Stall.Seconds(), pass.Times.Overhead.Seconds(),
		pass.Lookups, pass.Hits, int64(pass.FetchedBytes),
	}
}
