package policies

var pinnedLRUDefinition = Definition[Policy]{
	Name:    "pinned-lru",
	Summary: "pins a share of the pool as static does, and runs the rest as lru",
	Params:  []Param{{Name: "share", Type: Number, Default: "50%", Max: 1, Knob: true}, profileParam},
	New: func(setup Setup) (Policy, error) {
		p := &pinnedLRU{share: setup.Args.Number("share"), rest: newList(setup.Objects())}
		p.quota = shareOf(setup.Budget, p.share)
		p.pins = newStatic(setup, p.quota)
		return p, nil
	},
}

// pinnedLRU gives its LRU part whatever room the pins leave. Each part breaks
// ties as it does alone. A step that is too large for the LRU part loses its
// own objects, never a pin.
type pinnedLRU struct {
	share float64
	// quota is the pins' share of the budget.
	quota int64
	pins  *static
	rest  list
}

// shareOf rounds down, except where only the binary form of share falls short, as in 29% of 100.
func shareOf(budget int64, share float64) int64 {
	if part := float64(budget) * share * (1 + 1e-15); part < float64(budget) {
		return int64(part)
	}
	return budget
}

func (p *pinnedLRU) Preload() []Object { return p.pins.Preload() }

func (p *pinnedLRU) Use(step *Step) []Object {
	p.pins.Use(step)
	p.rest.rewind()
	for _, object := range step.Objects {
		if !p.pins.held.has(object) {
			p.rest.touch(object)
		}
	}
	return nil
}

func (p *pinnedLRU) Add(object Object) bool {
	p.pins.held.restore()
	p.rest.rewind()
	if !p.pins.Add(object) {
		p.rest.touch(object)
	}
	return true
}

func (p *pinnedLRU) Evict(spared func(Object) bool) (Object, bool) {
	if p.pins.used > p.quota {
		if victim, found := p.pins.Evict(spared); found {
			return victim, true
		}
	}
	return p.rest.takeOldest(spared)
}

func (p *pinnedLRU) Remove(object Object) {
	p.pins.Remove(object)
	p.rest.rewind()
	p.rest.remove(object)
}

func (p *pinnedLRU) Resize(budget int64) {
	p.quota = shareOf(budget, p.share)
	p.pins.Resize(p.quota)
	p.rest.rewind()
}
