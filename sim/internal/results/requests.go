package results

import (
	"slices"

	"tiersim/sim/internal/core/prefix"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/results/table"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// served is a column that is null but for a request trace.
func served(name string, of table.Type, cell func(finished) any) column {
	return optional(name, of, func(r finished) any {
		if r.Traffic == nil {
			return nil
		}
		return cell(r)
	})
}

func servedInTime(name string, of table.Type, cell func(finished) any) column {
	return served(name, of, func(r finished) any { return when(!r.HitsOnly, cell(r)) })
}

// byTier adds up a figure of the pools of prefixes for each tier that has any.
func byTier(name string, needsSizes bool, figure func(r finished, pool int) int64) column {
	return always(name, table.Counts, func(r finished) any {
		counts := []table.Count{}
		for i := 0; r.Service != nil && (r.Sized || !needsSizes) && i < len(r.Service.Pools); i++ {
			tier := r.Plan.Machine.Tiers[r.Plan.Serving.Pools[i].Tier].Name
			if len(counts) == 0 || counts[len(counts)-1].Name != tier {
				counts = append(counts, table.Count{Name: tier})
			}
			counts[len(counts)-1].Value += figure(r, i)
		}
		return counts
	})
}

func spread(name string, of func(*replay.Service) *replay.Spread) []column {
	cell := func(suffix string, seconds func(*replay.Spread) float64) column {
		return servedInTime(name+suffix, table.Float, func(r finished) any { return when(of(r.Service).Count > 0, seconds(of(r.Service))) })
	}
	return []column{
		cell("_s", func(s *replay.Spread) float64 { return s.MeanSeconds }),
		cell("_p50_s", func(s *replay.Spread) float64 { return s.P50.Seconds() }),
		cell("_p99_s", func(s *replay.Spread) float64 { return s.P99.Seconds() }),
	}
}

// Only a study with a request trace has requestSettingColumns and requestFigureColumns.
var requestSettingColumns = []column{
	served("requests_block_tokens", table.Int, func(r finished) any {
		size := r.Traffic.Trace.Info().BlockTokens
		return when(size > 0, int64(size))
	}),
	servedInTime("requests_rate", table.Float, func(r finished) any { return r.Requests.Rate }),
	served("requests_replicas", table.Int, func(r finished) any { return int64(r.Traffic.Replicas) }),
	served("requests_replica", table.Int, func(r finished) any { return int64(r.Traffic.Replica) }),
	served("requests_affinity_tokens", table.Int, func(r finished) any { return int64(r.Traffic.AffinityTokens) }),
	servedInTime("requests_on_hit", table.String, func(r finished) any { return string(r.Requests.OnHit) }),
}

var requestFigureColumns = slices.Concat([]column{
	served("prefix_ceiling_hits", table.Int, func(r finished) any { return r.Traffic.Ceiling.Hits.Blocks }),
	served("prefix_hit_rate", table.Float, func(r finished) any { return ratio(r.Service.Hits.Blocks, r.Service.Lookups.Blocks) }),
	served("prefix_lookup_tokens", table.Int, func(r finished) any { return r.Service.Lookups.Tokens }),
	served("prefix_hit_tokens", table.Int, func(r finished) any { return r.Service.Hits.Tokens }),
	served("prefix_ceiling_tokens", table.Int, func(r finished) any { return r.Traffic.Ceiling.Hits.Tokens }),
	servedInTime("prefix_reused_tokens", table.Int, func(r finished) any { return r.Service.ReusedTokens }),
	byTier("prefix_served", false, func(r finished, pool int) int64 { return r.Service.Pools[pool].Hits.Blocks }),
	byTier("prefix_served_tokens", false, func(r finished, pool int) int64 { return r.Service.Pools[pool].Hits.Tokens }),
	byTier("prefix_written_bytes", true, writtenTo),
	served("requests", table.Int, func(r finished) any { return r.Service.Requests }),
	served("input_tokens", table.Int, func(r finished) any { return r.Service.InputTokens }),
	served("output_tokens", table.Int, func(r finished) any { return r.Service.OutputTokens }),
	servedInTime("kv_room_bytes", table.Int, func(r finished) any {
		return when(r.Plan.Machine.Tiers[0].Capacity != units.Unlimited || r.Requests.KVRoom != nil, int64(r.Plan.Serving.Room))
	}),
	servedInTime("elapsed_s", table.Float, func(r finished) any { return r.Service.Span.Seconds() }),
	servedInTime("requests_per_s", table.Float, func(r finished) any { return ratio(r.Service.Requests, r.Service.Span.Seconds()) }),
	servedInTime("output_tokens_per_s", table.Float, func(r finished) any { return ratio(r.Service.OutputTokens, r.Service.Span.Seconds()) }),
},
	spread("queue", func(s *replay.Service) *replay.Spread { return &s.Queue }),
	// The mean time to first token is a column of every run.
	spread("ttft", func(s *replay.Service) *replay.Spread { return &s.FirstToken })[1:],
	spread("tpot", func(s *replay.Service) *replay.Spread { return &s.Token }),
)

func batchOf(r finished) any {
	if r.Traffic != nil {
		return when(r.Traffic.MostBatch > 0, int64(r.Traffic.MostBatch))
	}
	return int64(r.Batch)
}

func warmupOf(r finished) int64 {
	if r.Traffic != nil {
		return r.Traffic.Warmup
	}
	return r.WarmupTokens
}

// writtenTo returns the bytes that a pool was sent. Nothing is sent to a machine's first tier, where blocks are made.
func writtenTo(r finished, pool int) int64 {
	if written := r.Service.Pools[pool].Written; r.Plan.Serving.Pools[pool].Tier > 0 || !r.HasMachine {
		return int64(r.Plan.Serving.BytesOf(written.Blocks, written.Tokens))
	}
	return 0
}

func meanFirstToken(r finished) any {
	if r.Service != nil {
		return r.Service.FirstToken.MeanSeconds
	}
	return ratio(r.PrefillTime.Seconds(), r.Prompts)
}

// prefixPoolRows gives poolsTable its pools of prefixes.
func prefixPoolRows(r finished, row func(...any)) {
	memory := r.Plan.Serving
	bytes := func(amount prefix.Amount) any {
		return when(r.Sized, int64(memory.BytesOf(amount.Blocks, amount.Tokens)))
	}
	whole := func(slots int64) any {
		return bytes(prefix.Amount{Blocks: slots, Tokens: slots * int64(r.Traffic.Trace.Info().BlockTokens)})
	}
	for i, pool := range memory.Pools {
		counted := r.Service.Pools[i]
		row(pool.Name, r.Plan.Machine.Tiers[pool.Tier].Name, traces.Prefix.String(), r.PrefixPolicy(pool),
			whole(pool.Slots), pool.Slots, whole(counted.PeakSlots), counted.Lookups.Blocks, counted.Hits.Blocks,
			r.Service.Lookups.Blocks-r.Traffic.Ceiling.Hits.Blocks, counted.Evictions, bytes(counted.In), when(r.Sized, writtenTo(r, i)))
	}
}

// requestsTable gets its rows from a rowLog.
var requestsTable = func() detail {
	d := detail{name: "requests"}
	for _, name := range []string{"request", "input_tokens", "output_tokens", "prefix_lookups", "prefix_hits", "prefix_hit_tokens"} {
		d.columns = append(d.columns, table.Column{Name: name, Type: table.Int})
	}
	d.columns = append(d.columns, table.Column{Name: "prefix_reused_tokens", Type: table.Int, Optional: true})
	for _, name := range []string{"arrival_s", "queue_s", "load_s", "prefill_s", "ttft_s", "tpot_s", "latency_s"} {
		d.columns = append(d.columns, table.Column{Name: name, Type: table.Float, Optional: true})
	}
	return d
}()

const requestFields = 12

func (l *rowLog) addRequest(r *serving.Record) error {
	return l.add(r.Request, int64(r.Input), int64(r.Output), r.Blocks.Blocks, r.Hits.Blocks, r.Hits.Tokens, int64(r.Reused),
		int64(r.Arrival), int64(r.Queue), int64(r.Load), int64(r.Prefill), int64(r.Decode))
}

func requestCells(f []int64, clocked bool) []any {
	seconds := func(time int64) any { return when(clocked, units.Nanoseconds(time).Seconds()) }
	output, queue, load, prefill, decode := f[2], f[8], f[9], f[10], f[11]
	return []any{
		f[0], f[1], output, f[3], f[4], f[5], when(clocked, f[6]),
		seconds(f[7]), seconds(queue), seconds(load), seconds(prefill), seconds(queue + load + prefill),
		when(clocked && output > 1, units.Nanoseconds(decode).Seconds()/float64(max(1, output-1))), seconds(queue + load + prefill + decode),
	}
}
