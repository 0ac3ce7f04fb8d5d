package policies

import "math"

var layeredLRUDefinition = Definition[Policy]{
	Name:    "layered-lru",
	Summary: "evicts the oldest in whole passes, from the layer whose turn is farthest off",
	New: func(setup Setup) (Policy, error) {
		layers := len(setup.Layers)
		return &layeredLRU{
			perLayer: Object(setup.PerLayer),
			lists:    newLists(setup.Objects(), layers),
			lastPass: make([]int64, setup.Objects()),
			layers:   newRanking(layers),
			pass:     -1,
			layer:    layers - 1,
		}, nil
	},
}

// layeredLRU follows the layered LRU of arXiv 2509.02408. An object's age is the
// number of its layer's turns that have come since its last use, the running one
// included. Ties go to the layer whose next turn is farthest off, starting with
// the running one, and within a layer to the least recently used. Add counts as
// a use in the layer's latest turn.
//
// Only a layer's oldest object can be the victim, and its rank changes only when
// the layer's turn comes. So the heap holds layers, not objects.
type layeredLRU struct {
	perLayer Object
	lists    []list
	lastPass []int64
	layers   ranking
	// skipped holds the spared objects that Evict has passed.
	skipped []Object
	// pass and layer are the running step's.
	pass  int64
	layer int
}

func (p *layeredLRU) Use(step *Step) []Object {
	p.rewind()
	count := len(p.lists)
	turns := (step.Pass-p.pass)*int64(count) + int64(step.Layer-p.layer)
	if turns > 0 {
		p.pass, p.layer = step.Pass, step.Layer
	}
	for _, object := range step.Objects {
		p.touch(object)
	}
	p.rank(step.Layer)
	// A lower pool is not asked in every layer's turn.
	for back := 1; back < int(min(turns, int64(count))); back++ {
		p.rank((p.layer - back + count) % count)
	}
	return nil
}

func (p *layeredLRU) Add(object Object) bool {
	p.rewind()
	p.touch(object)
	p.rank(p.layerOf(object))
	return true
}

func (p *layeredLRU) Evict(spared func(Object) bool) (Object, bool) {
	if len(p.skipped) > 0 && !spared(p.skipped[0]) {
		p.rewind()
	}
	for len(p.layers.entries) > 0 {
		layer := int(p.layers.entries[0].object)
		object, _ := p.lists[layer].next()
		if !spared(object) {
			p.lists[layer].remove(object)
			p.rank(layer)
			return object, true
		}
		p.skipped = append(p.skipped, object)
		p.lists[layer].skip(object)
		p.rank(layer)
	}
	return 0, false
}

func (p *layeredLRU) Remove(object Object) {
	p.rewind()
	p.lists[p.layerOf(object)].remove(object)
	p.rank(p.layerOf(object))
}

func (p *layeredLRU) Resize(int64) { p.rewind() }

func (p *layeredLRU) layerOf(object Object) int { return int(object / p.perLayer) }

// latestPass returns the pass in which a layer last had its turn.
func (p *layeredLRU) latestPass(layer int) int64 {
	if layer > p.layer {
		return p.pass - 1
	}
	return p.pass
}

func (p *layeredLRU) touch(object Object) {
	layer := p.layerOf(object)
	p.lists[layer].touch(object)
	p.lastPass[object] = p.latestPass(layer)
}

// rank files a layer under the age of its oldest object and the time of its latest turn, highest first.
func (p *layeredLRU) rank(layer int) {
	oldest, found := p.lists[layer].next()
	if !found {
		p.layers.remove(Object(layer))
		return
	}
	pass := p.latestPass(layer)
	age := uint32(min(pass-p.lastPass[oldest], math.MaxUint32))
	p.layers.set(ranked{class: ^age, key: -(pass*int64(len(p.lists)) + int64(layer)), object: Object(layer)})
}

func (p *layeredLRU) rewind() {
	for _, object := range p.skipped {
		if layer := p.layerOf(object); p.lists[layer].skipped != 0 {
			p.lists[layer].rewind()
			p.rank(layer)
		}
	}
	p.skipped = p.skipped[:0]
}
