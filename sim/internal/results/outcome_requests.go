package results

import (
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// addRequestSettings adds the settings of a run that has a request trace.
func addRequestSettings(row *RunRow, r *study.Run) {
	traffic, blockTokens := r.Traffic, r.Traffic.Trace.Info().BlockTokens
	row.Batch, row.Warmup = when(traffic.MostBatch > 0, int64(traffic.MostBatch)), traffic.Warmup
	row.RequestSettings = RequestSettings{
		RequestsBlockTokens: when(blockTokens > 0, int64(blockTokens)), RequestsAffinityTokens: new(int64(traffic.AffinityTokens)),
		RequestsReplicas: new(int64(traffic.Replicas)), RequestsReplica: new(int64(traffic.Replica)),
	}
	if !r.HitsOnly {
		row.RequestsRate, row.RequestsOnHit = new(r.Requests.Rate), string(r.Requests.OnHit)
	}
}

// addRequestFigures adds the figures of a run that has a request trace.
func addRequestFigures(row *RunRow, r finished) {
	s, ceiling := r.Service, r.Traffic.Ceiling.Hits
	row.PrefixLookups, row.PrefixHits = new(s.Lookups.Blocks), new(s.Hits.Blocks)
	row.RequestFigures = RequestFigures{
		PrefixCeilingHits: new(ceiling.Blocks), PrefixHitRate: ratio(s.Hits.Blocks, s.Lookups.Blocks),
		PrefixLookupTokens: new(s.Lookups.Tokens), PrefixHitTokens: new(s.Hits.Tokens), PrefixCeilingTokens: new(ceiling.Tokens),
		PrefixServed:       byTier(r, func(pool int) int64 { return s.Pools[pool].Hits.Blocks }),
		PrefixServedTokens: byTier(r, func(pool int) int64 { return s.Pools[pool].Hits.Tokens }),
		Requests:           new(s.Requests), InputTokens: new(s.InputTokens), OutputTokens: new(s.OutputTokens),
	}
	if r.Sized {
		row.PrefixWrittenBytes = byTier(r, func(pool int) int64 { return writtenTo(r, pool) })
	}
	if r.HitsOnly {
		return
	}
	row.PrefixReusedTokens = new(s.ReusedTokens)
	row.KVRoomBytes = when(r.Plan.Machine.Tiers[0].Capacity != units.Unlimited || r.Requests.KVRoom != nil, int64(r.Plan.Serving.Room))
	elapsed := s.Span.Seconds()
	row.ElapsedSeconds, row.RequestsPerSecond, row.OutputTokensPerSecond = &elapsed, ratio(s.Requests, elapsed), ratio(s.OutputTokens, elapsed)
	row.QueueSeconds, row.QueueP50Seconds, row.QueueP99Seconds = spreadOf(&s.Queue)
	row.TPOTSeconds, row.TPOTP50Seconds, row.TPOTP99Seconds = spreadOf(&s.Token)
	_, row.TTFTP50Seconds, row.TTFTP99Seconds = spreadOf(&s.FirstToken)
	row.TTFTSeconds = new(s.FirstToken.MeanSeconds)
}

func spreadOf(s *replay.Spread) (mean, p50, p99 *float64) {
	return when(s.Count > 0, s.MeanSeconds), when(s.Count > 0, s.P50.Seconds()), when(s.Count > 0, s.P99.Seconds())
}

// byTier adds up a figure of the pools of prefixes for each tier that has any.
func byTier(r finished, figure func(pool int) int64) (counts []table.Count) {
	for i := range r.Service.Pools {
		tier := r.Plan.Machine.Tiers[r.Plan.Serving.Pools[i].Tier].Name
		if len(counts) == 0 || counts[len(counts)-1].Name != tier {
			counts = append(counts, table.Count{Name: tier})
		}
		counts[len(counts)-1].Value += figure(i)
	}
	return counts
}

// writtenTo returns the bytes that a pool was sent. Nothing is sent to a machine's first tier, where blocks are made.
func writtenTo(r finished, pool int) int64 {
	if written := r.Service.Pools[pool].Written; r.Plan.Serving.Pools[pool].Tier > 0 || !r.HasMachine {
		return int64(r.Plan.Serving.BytesOf(written.Blocks, written.Tokens))
	}
	return 0
}

func prefixPoolRows(r finished) (rows []PoolRow) {
	memory := r.Plan.Serving
	bytes := func(blocks, tokens int64) *int64 { return when(r.Sized, int64(memory.BytesOf(blocks, tokens))) }
	whole := func(slots int64) *int64 { return bytes(slots, slots*int64(r.Traffic.Trace.Info().BlockTokens)) }
	for i, pool := range memory.Pools {
		counted := r.Service.Pools[i]
		rows = append(rows, PoolRow{
			RunID: r.ID, Pool: pool.Name, Tier: r.Plan.Machine.Tiers[pool.Tier].Name, Kind: traces.Prefix.String(), Policy: r.PrefixPolicy(pool),
			CapacityBytes: whole(pool.Slots), CapacitySlots: pool.Slots, PeakBytes: whole(counted.PeakSlots),
			Lookups: counted.Lookups.Blocks, Hits: counted.Hits.Blocks,
			FirstMisses: r.Service.Lookups.Blocks - r.Traffic.Ceiling.Hits.Blocks, Evictions: counted.Evictions,
			InBytes: bytes(counted.In.Blocks, counted.In.Tokens), WrittenBytes: when(r.Sized, writtenTo(r, i)),
		})
	}
	return rows
}

func requestRow(r *study.Run, q *serving.Record) RequestRow {
	return RequestRow{
		RunID: r.ID, Request: q.Request, InputTokens: int64(q.Input), OutputTokens: int64(q.Output),
		PrefixLookups: q.Blocks.Blocks, PrefixHits: q.Hits.Blocks, PrefixHitTokens: q.Hits.Tokens, PrefixReusedTokens: when(!r.HitsOnly, int64(q.Reused)),
		ArrivalSeconds: seconds(r, q.Arrival), QueueSeconds: seconds(r, q.Queue), LoadSeconds: seconds(r, q.Load), PrefillSeconds: seconds(r, q.Prefill),
		TTFTSeconds: seconds(r, q.FirstToken()), LatencySeconds: seconds(r, q.FirstToken()+q.Decode),
		TPOTSeconds: when(!r.HitsOnly && q.Output > 1, q.Decode.Seconds()/float64(max(1, q.Output-1))),
	}
}
