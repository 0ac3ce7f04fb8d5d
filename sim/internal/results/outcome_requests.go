package results

import (
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/tiers/units"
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
		PrefixServed:       byTier(r, func(pool int) int64 { return s.Found[pool].Blocks }),
		PrefixServedTokens: byTier(r, func(pool int) int64 { return s.Found[pool].Tokens }),
		Requests:           new(s.Requests), InputTokens: new(s.InputTokens), OutputTokens: new(s.OutputTokens),
	}
	if r.Sized {
		counted := r.Pools[len(r.Pools)-len(s.Found):]
		row.PrefixWrittenBytes = byTier(r, func(pool int) int64 { return int64(counted[pool].BytesWritten) })
	}
	if r.HitsOnly {
		return
	}
	row.PrefixReusedTokens = new(s.ReusedTokens)
	row.KVRoomBytes = when(r.Plan.Machine.Tiers[0].Capacity != units.Unlimited || r.Requests.KVRoom != nil, int64(r.Plan.Serving.KVBytes))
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
	for i := range r.Service.Found {
		tier := r.Plan.Machine.Tiers[r.Plan.Serving.Pools[i].Tier].Name
		if len(counts) == 0 || counts[len(counts)-1].Name != tier {
			counts = append(counts, table.Count{Name: tier})
		}
		counts[len(counts)-1].Value += figure(i)
	}
	return counts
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
