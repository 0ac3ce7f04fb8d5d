package workload

import (
	"context"
	"errors"
	"slices"
	"sync"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// A purse counts the memory that a cache spends on decoded traces.
type purse struct {
	mutex sync.Mutex
	spent int64
	// idle lists the files that are held though no run has asked for them yet, oldest first.
	// They stay for the next batch of a large study, until their room is needed.
	idle []*Trace
}

// A holding is the part of a Trace that its cache's purse guards.
type holding struct {
	// users counts the runs that have not finished with it.
	users    int
	inMemory traces.Source
	bytes    int64
	// needs is a size that it is known to reach.
	needs int64
}

// Expect announces one more run that will Take the trace.
func (t *Trace) Expect() {
	p := &t.cache.purse
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if t.users++; t.users == 1 {
		p.idle = slices.DeleteFunc(p.idle, func(other *Trace) bool { return other == t })
	}
}

// Take returns the source to replay, and a function to call when the run is
// over. A trace that several runs share is decoded once, if the budget has room.
func (t *Trace) Take(ctx context.Context) (source traces.Source, done func(), err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	source, worthHolding := t.look()
	if !worthHolding {
		return source, t.release, nil
	}
	held, err := traces.Hold(metered{Source: t.source, ctx: ctx, trace: t})
	p := &t.cache.purse
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err == nil {
		t.inMemory = held
		return held, t.release, nil
	}
	if p.drop(t); errors.Is(err, errOverBudget) {
		return t.source, t.release, nil
	}
	return nil, nil, err
}

func (t *Trace) look() (source traces.Source, worthHolding bool) {
	p := &t.cache.purse
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if t.inMemory != nil {
		return t.inMemory, false
	}
	room := int64(t.cache.Budget) - p.spent
	for _, idle := range p.idle {
		room += idle.bytes
	}
	// This spares decoding the start of a trace that cannot fit. Rows of pages or tiles may be of any length.
	ids := t.Info.DecodeTokens * int64(len(t.Info.Layers)*t.Info.TopK)
	return t.source, t.users > 1 && max(t.needs, wordBytes*ids, 1) <= room
}

func (t *Trace) release() {
	p := &t.cache.purse
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch t.users--; {
	case t.users > 0 || t.inMemory == nil:
	case t.generated:
		p.drop(t)
	default:
		p.idle = append(p.idle, t)
	}
}

func (p *purse) drop(t *Trace) {
	p.spent -= t.bytes
	t.inMemory, t.bytes = nil, 0
}

// charge takes room for more of a trace, if need be from idle ones, and reports whether there was any.
func (p *purse) charge(t *Trace, bytes int64, budget units.Bytes) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.spent, t.bytes = p.spent+bytes, t.bytes+bytes
	for p.spent > int64(budget) && len(p.idle) > 0 {
		p.drop(p.idle[0])
		p.idle = p.idle[1:]
	}
	if p.spent > int64(budget) {
		// Asking for twice the room keeps a trace from being tried again each time a little comes free.
		t.needs = 2 * t.bytes
	}
	return p.spent <= int64(budget)
}

var errOverBudget = errors.New("over the budget for decoded traces")

// A metered source charges its trace for each token as it is read.
type metered struct {
	traces.Source
	traces.Reader
	ctx   context.Context
	trace *Trace
}

func (m metered) Open() (_ traces.Reader, err error) {
	m.Reader, err = m.Source.Open()
	return m, err
}

func (m metered) Next() (*traces.Token, error) {
	token, err := m.Reader.Next()
	if err != nil {
		return nil, err
	}
	if cache := m.trace.cache; !cache.purse.charge(m.trace, heldBytes(token), cache.Budget) {
		return nil, errOverBudget
	}
	return token, m.ctx.Err()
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
