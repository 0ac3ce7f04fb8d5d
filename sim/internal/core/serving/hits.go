package serving

import (
	"cmp"
	"context"

	"tiersim/sim/internal/core/prefix"
	"tiersim/tiers/units"
	"tiersim/traces/requests"
)

// A Record is what became of one request. Its times are 0 in a run with no clock.
type Record struct {
	// Request is its number in the trace.
	Request       int64
	Input, Output int
	// Of its Blocks, Hits were cached. Reused counts the tokens that it then did not compute.
	Blocks, Hits prefix.Amount
	Reused       int

	Arrival units.Nanoseconds
	// Queue, Load and Prefill add up to the time to its first token, and Decode is the rest.
	Queue, Load, Prefill, Decode units.Nanoseconds
}

// FirstToken returns the time from arrival to the first token.
func (r *Record) FirstToken() units.Nanoseconds { return r.Queue + r.Load + r.Prefill }

// lookUp takes a request through the prefix cache, which may be nil, and starts its record.
func lookUp(cache *prefix.Store, request *requests.Request, scored bool) (record Record, blocks []prefix.Block) {
	record = Record{Request: request.Number, Input: request.Input, Output: request.Output}
	if cache == nil {
		return record, nil
	}
	cache.Score(scored)
	blocks = cache.Use(request.Blocks, request.Input)
	for _, block := range blocks {
		one := prefix.Amount{Blocks: 1, Tokens: int64(block.Tokens)}
		if record.Blocks.Add(one); block.Level < len(cache.Pools) {
			record.Hits.Add(one)
		}
	}
	return record, blocks
}

// CountHits takes a workload through the cache with no clock, and gives done each request after the warm-up.
func CountHits(ctx context.Context, workload Workload, cache *prefix.Store, warmup int64, done func(*Record) error) error {
	return workload.each(func(place int64, request *requests.Request) error {
		record, _ := lookUp(cache, request, place >= warmup)
		if cache != nil {
			cache.Writes()
		}
		if place < warmup {
			return ctx.Err()
		}
		return cmp.Or(done(&record), ctx.Err())
	})
}
