package policies

import "tiersim/internal/occupancy"

var fifoDefinition = Definition[Policy]{
	Name:    "fifo",
	Summary: "evicts the first admitted",
	Recency: true,
	Forgets: true,
	New:     func(setup Setup) (Policy, error) { return &fifo{newList(setup.Objects())}, nil },
}

// fifo has no ties: a step's misses are admitted in order. A spared object keeps its place.
type fifo struct{ order list }

func (p *fifo) Use(step *Step) []Object {
	p.order.rewind()
	p.order.touch(step.Misses...)
	return nil
}

func (p *fifo) Add(object Object) bool {
	p.order.rewind()
	p.order.touch(object)
	return true
}

func (p *fifo) Evict(spared func(Object) bool) (Object, bool) { return p.order.takeOldest(spared) }

func (p *fifo) Remove(object Object) {
	p.order.rewind()
	p.order.remove(object)
}

func (p *fifo) Resize(int64) { p.order.rewind() }

func (p *fifo) UseEach(r *occupancy.Part, base int32, ids []int32) {
	for at, id := range ids {
		if !r.Holds(base + id) {
			p.order.push(base + id)
			for r.Admit(at, base+id); r.Over(); {
				r.Evict(p.order.pop())
			}
		}
	}
}
