package serving

import (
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

// A Cache is a prefix store that counts what the scored requests do to it.
type Cache struct {
	*prefix.Store
	// Warmup is the number of requests that are not scored.
	Warmup int64
	// Tallies is by level.
	Tallies []prefix.Tally
}

// NewCache returns an empty cache.
func NewCache(config prefix.Config, warmup int64) *Cache {
	return &Cache{Store: prefix.New(config), Warmup: warmup, Tallies: make([]prefix.Tally, len(config.Levels))}
}

// use looks up and admits the request at a place in the workload, and starts its record.
func (c *Cache) use(place int64, request *requests.Request) (Record, []prefix.Block, []prefix.Tally) {
	blocks, tallies := c.Use(request.Blocks, request.Input)
	record := Record{Request: request.Number, Input: request.Input, Output: request.Output}
	for _, block := range blocks {
		record.Blocks.Add(prefix.Amount{Blocks: 1, Tokens: int64(block.Tokens)})
	}
	for level := range tallies {
		record.Hits.Add(tallies[level].Hits)
	}
	c.count(place, tallies)
	return record, blocks, tallies
}

func (c *Cache) count(place int64, tallies []prefix.Tally) {
	if place >= c.Warmup {
		for level := range tallies {
			c.Tallies[level].Add(&tallies[level])
		}
	}
}

// Replay takes a workload through the cache with no clock, and gives done each scored request.
func (c *Cache) Replay(ctx context.Context, workload Workload, done func(*Record) error) error {
	return workload.each(func(place int64, request *requests.Request) error {
		if record, _, _ := c.use(place, request); place >= c.Warmup {
			if err := done(&record); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
