package policies

import (
	"fmt"
	"math"
)

var forecastDefinition = Definition[Policy]{
	Name:    "forecast",
	Summary: "evicts the expert that is least likely to be chosen soon, by its recent use and by what has followed the current ones",
	New: func(setup Setup) (Policy, error) {
		if tooManyPairs(setup) {
			return nil, fmt.Errorf("it counts pairs of a layer's objects, and %d layers of %d have too many: use lfru", len(setup.Layers), setup.PerLayer)
		}
		p := &forecast{outlook: newOutlook(setup), layers: make([]forecastLayer, len(setup.Layers))}
		p.shortlist = newShortlist(setup, p)
		return p, nil
	},
}

// forecast is tiersim's own policy. It evicts the lowest chance / (1 + wait),
// where chance comes from an outlook and wait is the share of a pass until the
// object's layer has its next turn. Ties go to the least recently used. Add
// makes an object recent, and counts no use.
//
// A layer's chances change only in its turn, so Evict works them out once a
// turn, and skips the layers whose lowest chance is too high to matter.
type forecast struct {
	shortlist
	outlook outlook
	layers  []forecastLayer
	running int
}

type forecastLayer struct {
	// held is in no order. Unless stale, its chances are current and none is below lowest.
	held   []forecastEntry
	lowest float64
	stale  bool
}

type forecastEntry struct {
	chance float64
	object Object
}

func (p *forecast) Use(step *Step) []Object {
	p.discard()
	p.running = step.Layer
	p.outlook.observe(step)
	for _, object := range step.Objects {
		p.enter(&p.layers[step.Layer], object)
	}
	return nil
}

func (p *forecast) Add(object Object) bool {
	p.discard()
	p.enter(p.layerOf(object), object)
	return true
}

func (p *forecast) layerOf(object Object) *forecastLayer {
	return &p.layers[int(object)/p.outlook.perLayer]
}

func (p *forecast) enter(layer *forecastLayer, object Object) {
	if layer.stale = true; p.touch(object, len(layer.held)) {
		layer.held = append(layer.held, forecastEntry{object: object})
	}
}

func (p *forecast) scan(spared func(Object) bool) {
	count := len(p.layers)
	// The layers that wait longest come first, as they are the likeliest to have the victims.
	for back, at := 0, p.running; back < count; back, at = back+1, at-1 {
		if at < 0 {
			at += count
		}
		layer, urgency := &p.layers[at], float64(count)/float64(2*count-back)
		if layer.stale {
			p.outlook.assess(at, layer.held)
		} else if layer.lowest*urgency > p.limit {
			continue
		}
		layer.lowest, layer.stale = math.Inf(1), false
		for _, entry := range layer.held {
			if entry.chance < layer.lowest {
				layer.lowest = entry.chance
			}
			if score := entry.chance * urgency; score <= p.limit && !spared(entry.object) {
				p.offer(scored{score, p.objects[entry.object].lastUse, entry.object})
			}
		}
	}
}

func (p *forecast) drop(object Object, place int32) Object {
	layer := p.layerOf(object)
	moved := layer.held[len(layer.held)-1]
	layer.held[place-1], layer.held = moved, layer.held[:len(layer.held)-1]
	return moved.object
}
