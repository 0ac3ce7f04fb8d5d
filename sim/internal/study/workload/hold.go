package workload

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"tiersim/traces"
)

// heldTraces accounts for the memory of the traces that a TraceCache keeps decoded.
type heldTraces struct {
	mutex sync.Mutex
	bytes int64
	// idle lists the held files that no run is waiting for, oldest first.
	// They stay for the next batch of a large study, until their memory is needed.
	idle []*Trace
}

// A holding is the part of a Trace that the mutex of heldTraces guards.
type holding struct {
	// users counts the runs that have not finished with the trace.
	users    int
	inMemory traces.Source
	bytes    int64
	// needs is how much of the budget must be free before the trace is decoded again, after a try that overran it.
	needs int64
}

// Expect announces one more run that will Acquire the trace.
func (t *Trace) Expect() {
	held := &t.cache.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	t.users++
	held.idle = slices.DeleteFunc(held.idle, func(other *Trace) bool { return other == t })
}

// Acquire returns the source to replay, and a function to call when the run is
// over. A trace that several runs share is decoded once, if it fits the budget.
func (t *Trace) Acquire(ctx context.Context) (source traces.Source, release func(), err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	source, worthHolding := t.current()
	if !worthHolding {
		return source, t.release, nil
	}
	// The trace is charged for each token as it is read, and ends early if that overruns the budget.
	overBudget := false
	decoded, err := traces.Hold(&View{source, source.Info(), func(reader traces.Reader) func() (*traces.Token, error) {
		return func() (*traces.Token, error) {
			token, err := reader.Next()
			if overBudget = err == nil && !t.charge(heldBytes(token)); overBudget {
				return nil, io.EOF
			}
			return token, cmp.Or(err, ctx.Err())
		}
	}})
	held := &t.cache.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	switch {
	case overBudget:
		// Asking for twice as much keeps the trace from being tried again each time a little memory comes free.
		t.needs = 2 * t.bytes
		held.drop(t)
		return source, t.release, nil
	case err != nil:
		held.drop(t)
		return nil, nil, err
	}
	t.inMemory = decoded
	return decoded, t.release, nil
}

// current returns the decoded trace if there is one, and else the file and whether to decode it now.
func (t *Trace) current() (source traces.Source, worthHolding bool) {
	held := &t.cache.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	if t.inMemory != nil {
		return t.inMemory, false
	}
	free := int64(t.cache.Budget) - held.bytes
	for _, idle := range held.idle {
		free += idle.bytes
	}
	// The ids of experts give a lower bound, which spares decoding the start of a trace that cannot fit.
	ids := t.Info.DecodeTokens * int64(len(t.Info.Layers)*t.Info.TopK)
	return t.Source, t.users > 1 && max(t.needs, wordBytes*ids, 1) <= free
}

func (t *Trace) release() {
	held := &t.cache.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	switch t.users--; {
	case t.users > 0 || t.inMemory == nil:
	case t.generated:
		held.drop(t)
	default:
		held.idle = append(held.idle, t)
	}
}

func (h *heldTraces) drop(t *Trace) {
	h.bytes -= t.bytes
	t.inMemory, t.bytes = nil, 0
}

// charge counts more bytes of the trace, drops idle traces if need be, and reports whether the budget is kept.
func (t *Trace) charge(bytes int64) bool {
	held, budget := &t.cache.held, int64(t.cache.Budget)
	held.mutex.Lock()
	defer held.mutex.Unlock()
	held.bytes, t.bytes = held.bytes+bytes, t.bytes+bytes
	for held.bytes > budget && len(held.idle) > 0 {
		held.drop(held.idle[0])
		held.idle = held.idle[1:]
	}
	return held.bytes <= budget
}

const wordBytes = 4

// heldBytes is the size of a token in a trace that traces.Hold returns.
func heldBytes(token *traces.Token) int64 {
	const tokenWords, listLengths = 5, 6
	words := tokenWords
	for i := range token.Rows {
		row := &token.Rows[i]
		words += 1 + len(row.IDs)
		if more := len(row.Weights) + len(row.Candidates) + len(row.Scores) + len(row.Predicted) + (len(row.Hit)+3)/4; more > 0 {
			words += listLengths + more
		}
	}
	return wordBytes * int64(words)
}
