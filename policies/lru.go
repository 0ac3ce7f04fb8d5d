package policies

import "tiersim/internal/occupancy"

var lruDefinition = Definition[Policy]{
	Name:    "lru",
	Summary: "evicts the least recently used",
	Recency: true,
	Forgets: true,
	New:     func(setup Setup) (Policy, error) { return &lru{fifo{newList(setup.Objects())}}, nil },
}

// lru is fifo, but for a hit making an object the newest. It has no ties: within a step, later objects are more recent.
type lru struct{ fifo }

func (p *lru) Use(step *Step) []Object {
	p.order.rewind()
	p.order.touch(step.Objects...)
	return nil
}

func (p *lru) UseEach(r *occupancy.Part, base int32, ids []int32) {
	for at, id := range ids {
		if p.order.push(base + id); !r.Holds(base + id) {
			for r.Admit(at, base+id); r.Over(); {
				r.Evict(p.order.pop())
			}
		}
	}
}

func (p *lru) UseAll(r *occupancy.Part, base int32, ids []int32) {
	p.order.pushAll(base, ids)
	for r.AdmitAll(base, ids); r.Over(); {
		r.Evict(p.order.pop())
	}
}
