package planner

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A pageStep is the KV that a layer reads in a pass. The step has the pages that
// were there before, as far as they are in sight. The pass's own tokens are at hand.
type pageStep struct {
	step
	// born lists the pages that the pass both makes and reads.
	born       []int32
	freshBytes units.Bytes
	freshFLOPs float64
	// like is a layer for which it was made in the pass numbered madeIn, from no rows.
	like   *layer
	madeIn int64
	// whole and filling divide the step between them, if it is parted.
	whole, filling step
	parted         bool
}

// readKV adds a layer's attention to the stage. It returns its step, unless it needed none.
func (p *Planner) readKV(l *layer) *step {
	s, w := &l.sites[traces.KV], l.window
	p.readState(l)
	if len(s.stores) == 0 {
		p.stage.work(p.worker(l.processor), traces.KV, 0, float64(l.AttentionFLOPs*w.pairs), 0)
		return nil
	}
	if p.pass.Spilled > 0 {
		p.readSpilledKV(l)
		return nil
	}
	st := s.stores[0]
	if !p.Listed[traces.KV] && p.atHand(s) {
		if s.inMain >= 0 {
			p.countHits(s, st, int(w.pages), l.KVBytes*units.Bytes(w.old))
		}
		p.stage.work(p.worker(st.Processor), traces.KV, l.KVBytes*units.Bytes(w.tokens), float64(l.AttentionFLOPs*w.pairs), 0)
		return nil
	}
	p.gatherRows(s)
	pages, pooled := p.pageStep(&p.pages, s, p.rows), len(st.Pools) > 0
	p.judgeGuesses(s, &pages.step)
	p.lookUp(s, st, &pages.step)
	last := &p.stage
	if pages.long && p.Executor != nil {
		last = &p.tail
	}
	last.work(p.worker(st.Processor), traces.KV, pages.freshBytes, pages.freshFLOPs, 0)
	if pooled {
		p.writeKV(last, s, st, pages.born)
	}
	return &pages.step
}

func (p *Planner) readState(l *layer) {
	p.stage.work(p.worker(l.processor), traces.KV, l.StateBytes*units.Bytes(len(p.pass.Spans)), 0, 0)
}

// pageStep fills a step with the pages that some rows list. A sequence with no rows reads all that are in sight.
func (p *Planner) pageStep(into *pageStep, s *site, rows []*traces.Row) *pageStep {
	l, size := s.layer, p.PageTokens
	if like := into.like; like != nil && into.madeIn == p.passes &&
		like.sites[traces.KV].stores[0] == s.stores[0] && like.Window == l.Window && like.KVBytes == l.KVBytes && like.AttentionFLOPs == l.AttentionFLOPs {
		return into
	}
	into.reset()
	into.born, into.freshBytes, into.freshFLOPs, into.parted = into.born[:0], 0, 0, false
	if !p.Listed[traces.KV] {
		into.like, into.madeIn = l, p.passes
	}
	first := 0
	for i := range p.pass.Spans {
		span := &p.pass.Spans[i]
		end := span.Position + span.Tokens
		var listed *step
		if p.Listed[traces.KV] && p.checkPages(s, rows, first, span.Tokens) {
			listed = p.merger.mergeRows(rows[first:first+span.Tokens], p.Plan.Objects[traces.KV].Pages)
		}
		if first += span.Tokens; listed != nil {
			for at, page := range listed.ids {
				into.add(s, span, int(page), listed.usesOf(int32(at)), size)
			}
			continue
		}
		start, flops := l.window.startOf(end), into.freshFLOPs
		for page := start / size; page*size < end; page++ {
			into.add(s, span, page, span.Tokens, size)
		}
		// Under the causal mask, the pass's own tokens get what the old ones leave of the work.
		old := max(0, span.Position-start)
		into.freshFLOPs = flops + float64(l.AttentionFLOPs*(l.window.pairsOf(span)-float64(old*span.Tokens)))
	}
	into.long = len(into.ids) > longStep && len(s.stores[0].Pools) > 0
	return into
}

// add notes that some tokens of a span read a page.
func (into *pageStep) add(s *site, span *schedule.Span, page, uses, size int) {
	l, end := s.layer, span.Position+span.Tokens
	from, to := max(page*size, l.window.startOf(end)), min((page+1)*size, end)
	old := max(0, min(to, span.Position)-from)
	fresh := max(0, to-from) - old
	if old > 0 {
		into.step.add(s.PageID(s.number, span.Lane, page), uses, l.KVBytes*units.Bytes(old))
	} else if fresh > 0 {
		into.born = append(into.born, s.PageID(s.number, span.Lane, page))
	}
	into.freshBytes += l.KVBytes * units.Bytes(fresh)
	into.freshFLOPs += float64(l.AttentionFLOPs * float64(fresh*(uses+1)) / 2)
}

// checkPages refuses a page that lies ahead of the token that reads it.
func (p *Planner) checkPages(s *site, rows []*traces.Row, first, count int) bool {
	for at := first; at < first+count; at++ {
		own := (p.pass.Tokens[at].Position + p.Context) / p.PageTokens
		if ids := rows[at].IDs; len(ids) > 0 && int(slices.Max(ids)) > own {
			if p.fault == nil {
				p.fault = fmt.Errorf("%s: it reads KV page %d, but its context ends on page %d, at %d tokens a page: "+
					"set page_tokens to the trace's, or give --context", p.describe(s, at), slices.Max(ids), own, p.PageTokens)
			}
			return false
		}
	}
	return true
}

// writeKV stores the pass's own tokens, and adds to a stage whatever that, or the lookups, sent down.
func (p *Planner) writeKV(stage *draft, s *site, st *store, born []int32) {
	l, size := s.layer, p.PageTokens
	for _, id := range born {
		st.chain.Admit(s.key(id))
	}
	for _, span := range p.pass.Spans {
		end := span.Position + span.Tokens
		start := l.window.startOf(end)
		for from := max(start, span.Position); from < end; {
			page := from / size
			to := min(end, (page+1)*size)
			st.chain.Grow(s.key(s.PageID(s.number, span.Lane, page)), l.KVBytes*units.Bytes(to-from), l.KVBytes*units.Bytes(to-max(start, page*size)))
			from = to
		}
	}
	for _, write := range st.chain.Writes() {
		to := st.TierAt(st.place(int32(write.To), int(write.Key.Layer), write.Key.ID))
		if from := st.TierAt(write.From); from != to {
			p.counts.WrittenBytes += write.Bytes
			if p.Executor != nil {
				stage.await(&executor.Need{Task: executor.NoTask, Bytes: write.Bytes, Path: p.pathBetween(st, from, to), ID: write.Key.ID}, p.Executor.Itemises())
			}
		}
	}
}
