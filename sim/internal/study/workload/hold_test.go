package workload

import (
	"runtime"
	"testing"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// A counted source tells how often it was read from its start.
type counted struct {
	traces.Source
	opened *int
}

func (c counted) Open() (traces.Reader, error) {
	*c.opened++
	return c.Source.Open()
}

// pages returns a trace of 1,000 tokens that each list 250 KV pages, which is a little over 1 MB.
func pages(t *testing.T, cache *TraceCache) (trace *Trace, opened *int) {
	ids := make([]int32, 250)
	for i := range ids {
		ids[i] = int32(i)
	}
	tokens := make([]traces.Token, 1000)
	for i := range tokens {
		tokens[i] = traces.Token{Position: i, Rows: []traces.Row{{Kind: traces.KV, IDs: ids}}}
	}
	source, err := traces.FromTokens("pages", tokens)
	if err != nil {
		t.Fatal(err)
	}
	opened = new(int)
	return &Trace{Info: source.Info(), cache: cache, Source: counted{source, opened}}, opened
}

func share(t *testing.T, trace *Trace, runs int) {
	for range runs {
		trace.Expect()
	}
	for range runs {
		source, done, err := trace.Acquire(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := firstPosition(source); err != nil {
			t.Fatal(err)
		}
		done()
	}
}

func TestATraceIsDecodedOnceIfItFitsTheBudget(t *testing.T) {
	// A trace that turns out too large costs one reading more, and is not tried again.
	for budget, want := range map[units.Bytes]int{2 * units.MB: 1, units.MB: 1 + 5, 0: 5} {
		cache := &TraceCache{Budget: budget}
		trace, opened := pages(t, cache)
		if share(t, trace, 5); *opened != want || cache.held.bytes > int64(budget) {
			t.Errorf("a budget of %v: read %d times, want %d; %d bytes are held", budget, *opened, want, cache.held.bytes)
		}
	}
}

func TestAnIdleTraceStaysUntilItsMemoryIsNeeded(t *testing.T) {
	cache := &TraceCache{Budget: 1500 * units.KB}
	first, firstOpened := pages(t, cache)
	second, secondOpened := pages(t, cache)
	share(t, first, 2)
	share(t, first, 2)
	share(t, second, 2)
	if *firstOpened != 1 || *secondOpened != 1 || first.inMemory != nil {
		t.Errorf("read %d and %d times; the first is still held: %v", *firstOpened, *secondOpened, first.inMemory != nil)
	}
}

func TestTheBudgetIsChargedWhatTheHeapGrowsBy(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	cache := &TraceCache{Budget: units.GB}
	var held []*Trace
	for range 8 {
		trace, _ := pages(t, cache)
		held = append(held, trace)
	}
	before := heap()
	for _, trace := range held {
		share(t, trace, 2)
	}
	if ratio := float64(heap()-before) / float64(cache.held.bytes); ratio < 0.8 || ratio > 1.3 {
		t.Errorf("the heap grew by %.2f times what was charged", ratio)
	}
	runtime.KeepAlive(held)
}
