package policies

var lfruDefinition = Definition[Policy]{
	Name:    "lfru",
	Summary: "evicts the lowest count of uses over age",
	New: func(setup Setup) (Policy, error) {
		p := &lfru{counts: make([]float64, setup.Objects())}
		p.shortlist = newShortlist(setup, p)
		return p, nil
	},
}

// lfru evicts the lowest count / (age + 1), as in arXiv 2608.07911. The count is
// lfu's, and age is the pool's steps since the last use. Ties go to the least
// recently used. Add makes an object's age 0, and counts no use.
type lfru struct {
	shortlist
	counts []float64
	// held is what Evict scans, packed and in no order.
	held  []lfruEntry
	steps float64
}

type lfruEntry struct {
	count, step float64
	object      Object
}

func (p *lfru) Use(step *Step) []Object {
	p.discard()
	p.steps++
	for _, object := range step.Objects {
		p.counts[object]++
		p.enter(object)
	}
	return nil
}

func (p *lfru) Add(object Object) bool {
	p.discard()
	p.enter(object)
	return true
}

func (p *lfru) enter(object Object) {
	if p.touch(object, len(p.held)) {
		p.held = append(p.held, lfruEntry{})
	}
	p.held[p.objects[object].place-1] = lfruEntry{p.counts[object], p.steps, object}
}

func (p *lfru) scan(spared func(Object) bool) {
	next, limit := p.steps+1, p.limit
	for i := range p.held {
		// Most objects are ruled out without a division.
		if entry := &p.held[i]; entry.count <= limit*(next-entry.step) && !spared(entry.object) {
			p.offer(scored{entry.count / (next - entry.step), p.objects[entry.object].lastUse, entry.object})
			limit = p.limit * (1 + 1e-12) // so that rounding cannot hide a tie
		}
	}
}

func (p *lfru) drop(_ Object, place int32) Object {
	moved := p.held[len(p.held)-1]
	p.held[place-1], p.held = moved, p.held[:len(p.held)-1]
	return moved.object
}
