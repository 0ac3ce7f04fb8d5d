package policies

import "tiersim/internal/occupancy"

// A textbookRule is a policy that is defined for one request at a time: on a
// miss it consults its history, evicts until the object fits, and then admits it.
type textbookRule interface {
	hit(object Object)
	// missed comes before the evictions that make room for an object, and admit after them.
	missed(object Object)
	admit(object Object)
	// evict passes over spared objects without changing them.
	evict(spared func(Object) bool) (victim Object, found bool)
	// remove reports whether the object was held.
	remove(object Object) bool
	resize(budget int64)
	// rewind comes before each round of evictions.
	rewind()
}

// textbook makes a Policy of a textbookRule. A pool admits first and evicts
// afterwards, which would change such a rule's choices. So a step's hits are
// applied at once, and its misses wait in line, each until Evict has made room
// for it. With one object a step, that is exactly the textbook's order.
// An object that is removed while it waits leaves no mark on the rule's history.
type textbook struct {
	rule textbookRule
	cost func(Object) int64
	// used leaves out the objects that wait.
	budget, used int64

	line []Object
	// first is the head of the line, and begun is whether the rule has been told that it missed.
	first int
	begun bool
	// waiting is false for an object in line that has since been removed.
	waiting []bool
}

func newTextbook(setup Setup, rule textbookRule) *textbook {
	rule.resize(setup.Budget)
	return &textbook{rule: rule, cost: setup.Cost, budget: setup.Budget, waiting: make([]bool, setup.Objects())}
}

func (p *textbook) Use(step *Step) []Object {
	p.admitAll()
	for _, object := range step.Misses {
		p.enqueue(object)
	}
	for _, object := range step.Objects {
		if !p.waiting[object] {
			p.rule.hit(object)
		}
	}
	return nil
}

func (p *textbook) HasGhost(object Object) bool {
	history, keepsOne := p.rule.(interface{ knows(Object) bool })
	return keepsOne && history.knows(object)
}

func (p *textbook) Add(object Object) bool {
	// Several objects may be added before any eviction, and then they wait in line too.
	if p.admit(false); p.first == len(p.line) {
		p.line, p.first = p.line[:0], 0
	}
	p.rule.rewind()
	p.enqueue(object)
	return true
}

func (p *textbook) Evict(spared func(Object) bool) (Object, bool) {
	p.admit(false)
	if victim, found := p.rule.evict(spared); found {
		p.used -= p.cost(victim)
		return victim, true
	}
	for _, object := range p.line[p.first:] {
		if p.waiting[object] && !spared(object) {
			p.waiting[object] = false
			return object, true
		}
	}
	return 0, false
}

func (p *textbook) Remove(object Object) {
	p.rule.rewind()
	if p.waiting[object] {
		p.waiting[object] = false
	} else if p.rule.remove(object) {
		p.used -= p.cost(object)
	}
}

func (p *textbook) Resize(budget int64) {
	p.admitAll()
	p.budget = budget
	p.rule.resize(budget)
}

func (p *textbook) enqueue(object Object) {
	p.line = append(p.line, object)
	p.waiting[object] = true
}

// admitAll ends the last round of evictions, which has made room for the whole line.
func (p *textbook) admitAll() {
	if len(p.line) > 0 {
		p.admit(true)
		p.line, p.first = p.line[:0], 0
	}
	p.rule.rewind()
}

// admit takes objects from the line while they fit, or else all of them.
func (p *textbook) admit(all bool) {
	for ; p.first < len(p.line); p.first, p.begun = p.first+1, false {
		object := p.line[p.first]
		if !p.waiting[object] {
			continue
		}
		if !p.begun {
			p.rule.missed(object)
			p.begun = true
		}
		cost := p.cost(object)
		if !all && cost > p.budget-p.used {
			return
		}
		p.rule.admit(object)
		p.used += cost
		p.waiting[object] = false
	}
}

func (p *textbook) UseEach(r *occupancy.Part, base int32, ids []int32) {
	p.admitAll()
	rule := p.rule
	for at, id := range ids {
		object := Object(base + id)
		if r.Holds(base + id) {
			rule.hit(object)
			continue
		}
		rule.missed(object)
		for r.Admit(at, base+id); r.Over(); {
			victim, _ := rule.evict(spareNothing)
			r.Evict(int32(victim))
		}
		rule.admit(object)
	}
	p.used = r.Used
}

func spareNothing(Object) bool { return false }
