package planner

import (
	"slices"

	"tiersim/sim/internal/core/schedule"
	"tiersim/traces"
)

// attention is what the planner knows of the sequences in memory.
type attention struct {
	// attentionLooksUp is true if tiles or pages count even in a run with no clock.
	attentionLooksUp bool
	// windows has an entry for each length of window that a layer has.
	windows []*window
	// paged lists the sites whose KV has pools.
	paged []*site
	// lanes is by place in the batch, and room holds each one's context, rounded up to whole pages.
	lanes []lane
	room  []int
	// epoch changes whenever a pass has other whole pages to read than the last, which had so many spans.
	epoch int64
	spans int
	// elastic is the store whose top pool gives way to KV, or nil.
	elastic *store

	tiles step
	pages pageStep
}

type lane struct {
	used bool
	seq  int
	// Its context had old tokens before its last pass, and end after it.
	old, end int
	pass     int64
}

// A window sums up what the running pass attends to, in a layer that sees so many tokens back, or all if 0.
type window struct {
	length int
	// Of the tokens read, old were there before the pass, on so many pages.
	tokens, old, pages int64
	// pairs counts each token that each token attends to.
	pairs float64
}

// startOf returns the first position that is in sight from the end of a context.
func (w *window) startOf(end int) int {
	if w.length == 0 {
		return 0
	}
	return max(0, end-w.length)
}

// pairsUpTo counts the pairs of all the positions before one.
func (w *window) pairsUpTo(position int) int64 {
	growing := int64(position - w.startOf(position))
	return growing*(growing+1)/2 + int64(w.startOf(position))*int64(w.length)
}

func (w *window) pairsOf(span *schedule.Span) float64 {
	return float64(w.pairsUpTo(span.Position+span.Tokens) - w.pairsUpTo(span.Position))
}

func (w *window) sum(spans []schedule.Span, pageTokens int, countPages bool) {
	*w = window{length: w.length}
	for i := range spans {
		span := &spans[i]
		end := span.Position + span.Tokens
		start := w.startOf(end)
		w.tokens += int64(end - start)
		w.pairs += w.pairsOf(span)
		if countPages && start < span.Position {
			w.old += int64(span.Position - start)
			w.pages += int64((span.Position-1)/pageTokens - start/pageTokens + 1)
		}
	}
}

func (p *Planner) startAttention() {
	for i := range p.layers {
		l := &p.layers[i]
		at := slices.IndexFunc(p.windows, func(w *window) bool { return w.length == l.Window })
		if at < 0 {
			at, p.windows = len(p.windows), append(p.windows, &window{length: l.Window})
		}
		l.window = p.windows[at]
		if s := &l.sites[traces.KV]; len(s.stores) > 0 && len(s.stores[0].Pools) > 0 {
			p.paged = append(p.paged, s)
		}
	}
	p.attentionLooksUp = p.Plan.Main.Kind != traces.Expert || p.Listed[traces.KV]
	for _, pool := range p.Plan.Pools {
		p.attentionLooksUp = p.attentionLooksUp || pool.Kind != traces.Expert
	}
	if len(p.paged) > 0 || p.elastic != nil {
		lanes := p.Plan.Objects[traces.KV].Lanes
		p.lanes, p.room = make([]lane, lanes), make([]int, lanes)
	}
}

// followSequences frees the pages that the pass has no more use for, and makes room for those that it adds.
func (p *Planner) followSequences() {
	size := p.PageTokens
	if p.Executor != nil || p.attentionLooksUp {
		for _, w := range p.windows {
			w.sum(p.pass.Spans, size, p.Plan.Main.Kind == traces.KV)
		}
	}
	if p.lanes == nil {
		return
	}
	resized := false
	for _, span := range p.pass.Spans {
		end := span.Position + span.Tokens
		before := p.lanes[span.Lane]
		same := before.pass == p.passes-1 && before.seq == span.Seq && before.old/size == span.Position/size && before.end-before.old == span.Tokens
		if !same || len(p.pass.Spans) != p.spans {
			p.epoch++
		}
		if before.used {
			p.freePages(span.Lane, before.end, end, before.seq != span.Seq)
		}
		p.lanes[span.Lane] = lane{true, span.Seq, span.Position, end, p.passes}
		if room := (end + size - 1) / size * size; room != p.room[span.Lane] {
			p.room[span.Lane], resized = room, true
		}
	}
	if p.spans = len(p.pass.Spans); resized && p.elastic != nil {
		p.elastic.chain.Resize(p.Plan.Elastic.Budgets(p.room))
	}
}

// freePages forgets a lane's pages that a window has left behind, or all of them if its sequence is over.
func (p *Planner) freePages(lane, oldEnd, newEnd int, over bool) {
	size := p.PageTokens
	for _, s := range p.paged {
		w := s.layer.window
		kept := (oldEnd + size - 1) / size
		if !over {
			kept = min(kept, w.startOf(newEnd)/size)
		}
		for page := w.startOf(oldEnd) / size; page < kept; page++ {
			s.stores[0].chain.Forget(s.key(s.PageID(s.number, lane, page)))
		}
	}
}
