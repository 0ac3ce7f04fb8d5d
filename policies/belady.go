package policies

import "tiersim/internal/occupancy"

var beladyDefinition = Definition[Policy]{
	Name:        "belady",
	Summary:     "evicts what is needed farthest in the future: the bound for equal sizes",
	Params:      []Param{{Name: "bypass", Type: Bool, Default: "false"}},
	Clairvoyant: true,
	New: func(setup Setup) (Policy, error) {
		return &belady{nextUse: setup.NextUse, bypass: setup.Args.Bool("bypass"), held: newTournament(setup.Objects())}, nil
	},
}

// belady is the MIN algorithm (Belady, 1966). Only objects that are never used
// again can tie, and the lowest goes first.
type belady struct {
	nextUse func(Object) int64
	// bypass lets the running step's objects compete with the rest.
	bypass bool
	held   tournament
	// parked holds the entries of spared objects, so that a step's evictions pass each only once.
	parked []entrant
}

func (p *belady) entry(object Object) entrant {
	return entrant(p.nextUse(object))<<32 | entrant(^uint32(object))
}

func (p *belady) restore() {
	for _, entry := range p.parked {
		p.held.raise(entry)
	}
	p.parked = p.parked[:0]
}

func (p *belady) Use(step *Step) []Object {
	p.restore()
	for _, object := range step.Objects {
		p.held.raise(p.entry(object))
	}
	return nil
}

func (p *belady) Add(object Object) bool {
	p.restore()
	p.held.raise(p.entry(object))
	return true
}

func (p *belady) Evict(spared func(Object) bool) (Object, bool) {
	if len(p.parked) > 0 && !spared(p.parked[0].object()) {
		p.restore()
	}
	for entry := p.held.winner(); entry != 0; entry = p.held.winner() {
		if p.held.remove(entry.object()); p.bypass || !spared(entry.object()) {
			return entry.object(), true
		}
		p.parked = append(p.parked, entry)
	}
	return 0, false
}

func (p *belady) Remove(object Object) {
	p.restore()
	p.held.remove(object)
}

func (p *belady) Resize(int64) { p.restore() }

func (p *belady) UseEach(r *occupancy.Part, base int32, ids []int32) {
	p.restore()
	for at, id := range ids {
		entry := p.entry(Object(base + id))
		if r.Holds(base + id) {
			p.held.raise(entry)
			continue
		}
		if p.bypass {
			p.held.raise(entry)
		}
		for r.Admit(at, base+id); r.Over(); {
			victim := p.held.winner().object()
			p.held.remove(victim)
			r.Evict(int32(victim))
		}
		if !p.bypass {
			p.held.raise(entry)
		}
	}
}
