package policies

var profileParam = Param{Name: "profile", Type: Profile, Default: "20%"}

var staticDefinition = Definition[Policy]{
	Name:    "static",
	Summary: "pins the objects that a profile uses most, and never changes",
	Params:  []Param{profileParam},
	Fixed:   true,
	New:     func(setup Setup) (Policy, error) { return newStatic(setup, setup.Budget), nil },
}

// static pins the profile's objects, most used first, while they fit the budget.
// It admits nothing else, and gives up a pin only if its pool shrinks, the least
// used first. A pin that it lacks, after Remove or in a pool that grew, is admitted.
type static struct {
	profile []Object
	cost    func(Object) int64
	// places holds one more than each object's index in profile.
	places []int32
	// The first pins objects of profile are pinned. pinned is their cost, and used the cost of what is held.
	pins         int32
	pinned, used int64
	held         ranking
	declined     []Object
}

func newStatic(setup Setup, budget int64) *static {
	p := &static{profile: setup.Ranking, cost: setup.Cost, places: make([]int32, setup.Objects()), held: newRanking(setup.Objects())}
	for i, object := range p.profile {
		p.places[object] = int32(i + 1)
	}
	p.Resize(budget)
	for _, object := range p.Preload() {
		p.Add(object)
	}
	return p
}

func (p *static) Preload() []Object { return p.profile[:p.pins] }

func (p *static) Use(step *Step) []Object {
	p.held.restore()
	p.declined = p.declined[:0]
	for _, object := range step.Misses {
		if !p.Add(object) {
			p.declined = append(p.declined, object)
		}
	}
	return p.declined
}

func (p *static) Add(object Object) bool {
	place := p.places[object]
	if place == 0 || place > p.pins {
		return false
	}
	p.held.restore()
	p.held.set(ranked{key: -int64(place), object: object})
	p.used += p.cost(object)
	return true
}

func (p *static) Evict(spared func(Object) bool) (Object, bool) {
	lowest, found := p.held.lowest(spared)
	if found {
		p.held.remove(lowest.object)
		p.used -= p.cost(lowest.object)
	}
	return lowest.object, found
}

func (p *static) Remove(object Object) {
	p.held.restore()
	if p.held.has(object) {
		p.held.remove(object)
		p.used -= p.cost(object)
	}
}

func (p *static) Resize(budget int64) {
	p.held.restore()
	for p.pins > 0 && p.pinned > budget {
		p.pins--
		p.pinned -= p.cost(p.profile[p.pins])
	}
	for int(p.pins) < len(p.profile) && p.cost(p.profile[p.pins]) <= budget-p.pinned {
		p.pinned += p.cost(p.profile[p.pins])
		p.pins++
	}
}
