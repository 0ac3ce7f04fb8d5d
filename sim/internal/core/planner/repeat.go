package planner

import (
	"math/bits"
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A decode is mostly the same few stages. The planner drafts each once, and
// then repeats it: attention for the like layers of a pass, and the experts of
// a token whenever as many come from each level in the same order.

type repeats struct {
	// These tell what the running pass may repeat.
	repeatsAttention, repeatsExperts bool
	// missed, by site of main, is nil unless a token's lookups in one pool are all that a pass does.
	missed []int
}

func (p *Planner) startRepeats() {
	usual := p.pass.Phase == traces.Decode && (p.Executor == nil || !p.Executor.Itemises())
	p.repeatsAttention, p.repeatsExperts = usual && p.pass.Spilled == 0, usual && p.size == 1 && len(p.pass.Tokens) == 1
	if p.repeatsExperts {
		p.rows, p.chosen = append(p.rows[:0], nil), append(p.chosen[:0], nil)
		p.request = pools.Request{Pass: p.passes, Rows: p.rows}
	}
}

// A repeat is a stage that was run before: a task alone, or else an outcome, which is nil if it was not remembered.
type repeat struct {
	alone, onHost bool
	task          tiers.Task
	outcome       *executor.Outcome
}

// remember notes the stage that has just run.
func (p *Planner) remember(r *repeat) {
	stage := &p.stage
	*r = repeat{onHost: slices.ContainsFunc(stage.Tasks, func(task tiers.Task) bool { return task.Processor == p.Plan.Host })}
	if len(stage.Tasks) == 1 && len(stage.Needs) == 0 {
		r.task, r.alone = stage.Tasks[0], true
	} else {
		r.outcome = p.Executor.Remembered(&stage.Stage)
	}
}

// again reports whether it could run a stage again.
func (p *Planner) again(r *repeat) bool {
	ran := false
	if r.outcome != nil {
		ran = p.Executor.Repeat(r.outcome)
	} else if r.alone {
		ran = p.Executor.RunAlone(&r.task)
	}
	if ran && r.onHost {
		p.hostWorked, p.counts.HostWorked = true, true
	}
	return ran
}

// sameAttention is shared by the layers whose attention is at hand and costs the same.
type sameAttention struct {
	repeat
	pass int64
}

// sameExperts is shared by the layers whose experts are alike and come from one store.
type sameExperts struct {
	// steps is indexed by a bit for each miss, set if it lay under both pools, after a leading one.
	steps []knownStep
	// ways lead from the two levels under the top pool.
	ways [2]way
}

type knownStep struct {
	repeat
	experts int
	moved   units.Bytes
}

// mostRepeated is the most experts in a step that is repeated.
const mostRepeated = 12

func (p *Planner) findRepeats() {
	if p.Plain || p.Engine.Tally != nil {
		return
	}
	for i := range p.layers {
		l, earlier := &p.layers[i], p.layers[:i]
		if l.steady = p.findSteady(l); p.attentionIsAtHand(l) {
			l.same = &sameAttention{pass: -1}
			if at := slices.IndexFunc(earlier, func(other layer) bool { return other.same != nil && isLike(l, &other) }); at >= 0 {
				l.same = earlier[at].same
			}
		}
		if s := &l.sites[traces.Expert]; p.expertsArePlain(s) {
			at := slices.IndexFunc(earlier, func(other layer) bool {
				return other.Expert == l.Expert && slices.Equal(other.sites[traces.Expert].stores, s.stores)
			})
			if at >= 0 {
				s.same = earlier[at].sites[traces.Expert].same
				continue
			}
			ways := p.waysTo(s.stores[0], s.stores[0].Processor)
			s.same = &sameExperts{}
			copy(s.same.ways[:], ways[1:])
		}
	}
	if p.Executor == nil && !p.attentionLooksUp && len(p.Plan.Pools) == 1 && len(p.main) > 0 && p.main[0].same != nil && len(p.main[0].stores[0].Pools) == 1 {
		p.missed = make([]int, len(p.main))
	}
}

func isLike(a, b *layer) bool {
	return *a.Layer == *b.Layer && a.processor == b.processor &&
		slices.Equal(a.sites[traces.Tile].stores, b.sites[traces.Tile].stores) && slices.Equal(a.sites[traces.KV].stores, b.sites[traces.KV].stores)
}

func (p *Planner) attentionIsAtHand(l *layer) bool {
	for _, kind := range []traces.Kind{traces.Tile, traces.KV} {
		if s := &l.sites[kind]; p.Listed[kind] || len(s.stores) > 0 && (len(s.stores[0].Pools) > 0 || s.inMain >= 0 && kind == traces.KV) {
			return false
		}
	}
	return true
}

func (p *Planner) expertsArePlain(s *site) bool {
	if len(s.stores) != 1 || p.Router != nil || p.Prefetcher != nil || p.Miss[traces.Expert] != Fetch || p.CompareHits {
		return false
	}
	st := s.stores[0]
	return len(st.Pools) <= 2 && len(st.Home) == 1 && (st.MainLevel == 0 || st.MainLevel == placement.NotMain) &&
		p.waysTo(st, st.Processor)[0].path == nil
}

// repeatAttention is runAttention in a pass that repeats.
func (p *Planner) repeatAttention(l *layer) {
	if l.same.pass != p.passes || !p.again(&l.same.repeat) {
		p.runAttention(l)
		if l.same.pass, l.same.repeat = p.passes, (repeat{}); len(p.stage.Needs) == 0 {
			p.remember(&l.same.repeat)
		}
	} else if s := &l.sites[traces.Tile]; s.inMain >= 0 {
		p.countHits(s, s.stores[0], s.Counts[l.number], l.Dense.Bytes)
	}
}

// repeatExperts is runExperts for one token. It reports false, having done nothing, if the step is too long.
func (p *Planner) repeatExperts(s *site) bool {
	var row *traces.Row
	row, p.cursors[0] = rowOf(p.pass.Tokens[0], p.cursors[0], s)
	st, ids := s.stores[0], row.IDs
	if len(ids) == 0 || len(ids) > mostRepeated {
		return len(ids) == 0
	}
	p.rows[0], p.request.Layer, p.request.IDs, p.request.Passing = row, s.number, ids, nil
	misses := st.chain.Lookup(&p.request)
	shape := uint(1) << len(misses)
	if len(st.Pools) > 1 {
		for i, miss := range misses {
			shape |= uint(miss.Level-1) << i
		}
	}
	far := bits.OnesCount(shape) - 1
	if s.inMain >= 0 {
		p.countHits(s, st, len(ids)-len(misses), s.bytes*units.Bytes(len(ids)-len(misses)))
		p.countMisses(s, &s.same.ways[0], len(misses)-far)
		if far > 0 {
			p.countMisses(s, &s.same.ways[1], far)
		}
	}
	if p.Executor == nil {
		return true
	}
	for int(shape) >= len(s.same.steps) {
		s.same.steps = append(s.same.steps, knownStep{})
	}
	if known := &s.same.steps[shape]; known.experts != len(ids) || !p.again(&known.repeat) {
		p.draftExperts(s, ids, misses, known)
	} else {
		p.counts.MovedBytes[traces.Expert] += known.moved
	}
	return true
}

// countToken runs a whole pass that has no clock. It reports false, having done nothing, unless the token has a row for just each layer of main.
func (p *Planner) countToken() bool {
	rows := p.pass.Tokens[0].Rows
	if len(rows) != len(p.main) {
		return false
	}
	for i, s := range p.main {
		if rows[i].Layer != s.layer.inTrace || rows[i].Kind != traces.Expert {
			return false
		}
	}
	st, from := p.main[0].stores[0], &p.main[0].same.ways[0]
	if !st.chain.LookupToken(rows, p.missed) {
		return false
	}
	var lookups, misses int64
	var asked, lacked units.Bytes
	for i, s := range p.main {
		own, missed := int64(len(rows[i].IDs)), int64(p.missed[i])
		lookups, misses, asked, lacked = lookups+own, misses+missed, asked+s.bytes*units.Bytes(own), lacked+s.bytes*units.Bytes(missed)
		if p.scored {
			s.layer.counts.Lookups += own
			s.layer.counts.Hits += own - missed
		}
	}
	counts := &p.counts
	counts.Lookups, counts.Hits, counts.LookupBytes, counts.HitBytes = lookups, lookups-misses, asked, asked-lacked
	counts.Served[st.mainTier] += lookups - misses
	if counts.Served[from.from] += misses; from.fetches {
		counts.FetchedBytes = lacked
	}
	return true
}

func (p *Planner) countMisses(s *site, from *way, misses int) {
	counts, bytes := &p.counts, s.bytes*units.Bytes(misses)
	counts.Lookups += int64(misses)
	counts.LookupBytes += bytes
	counts.Served[from.from] += int64(misses)
	if from.fetches {
		counts.FetchedBytes += bytes
	}
	if p.scored {
		s.layer.counts.Lookups += int64(misses)
	}
}

func (p *Planner) draftExperts(s *site, ids []int32, misses []pools.Miss, known *knownStep) {
	p.stage.begin("experts", s.number, 1)
	p.assign(&p.stage, &p.tail, s, s.stores[0], &step{ids: ids, tokens: len(ids), weight: 1}, misses, nil)
	known.experts, known.moved = len(ids), p.stage.moved[traces.Expert]
	p.runStage()
	p.remember(&known.repeat)
}
