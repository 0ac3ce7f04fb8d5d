package policies

var arcDefinition = Definition[Policy]{
	Name:    "arc",
	Summary: "ARC: balances what was used once against what was used again, learning from its own evictions",
	Forgets: true,
	New:     func(setup Setup) (Policy, error) { return newTextbook(setup, &arc{queues: newQueues(setup)}), nil },
}

// ARC's lists, as its paper names them. T1 holds what was used once and T2 what
// was used again; B1 and B2 remember what left them.
const (
	arcT1 queue = iota + 1
	arcT2
	arcB1
	arcB2
)

// arc is ARC (Megiddo and Modha, FAST 2003). With T1 exactly at its target, T1
// gives the victim on a hit in B2, and T2 otherwise. Lists and the target are
// measured in cost, and the target moves in units of the missed object's cost.
// A list with only spared objects counts as empty.
type arc struct {
	queues
	budget int64
	// target is the paper's p: the share of the budget that T1 should have.
	target float64
	// ghost is the list that remembered the object that is being admitted.
	ghost queue
}

func (p *arc) hit(object Object) { p.move(object, arcT2) }

func (p *arc) missed(object Object) {
	b1, b2 := float64(p.costs[arcB1]), float64(p.costs[arcB2])
	switch p.ghost = p.where[object]; p.ghost {
	case nowhere:
		return
	case arcB1:
		p.target = min(p.target+p.stride(object, b2, b1), float64(p.budget))
	case arcB2:
		p.target = max(p.target-p.stride(object, b1, b2), 0)
	}
	p.move(object, nowhere)
}

// stride returns how far the target moves on a hit in a ghost list of size own.
func (p *arc) stride(object Object, other, own float64) float64 {
	// The conversion keeps a fused multiply-add from changing results between platforms.
	return float64(float64(p.cost(object)) * max(other/max(own, 1), 1))
}

func (p *arc) admit(object Object) {
	if p.ghost == nowhere {
		p.move(object, arcT1)
	} else {
		p.move(object, arcT2)
	}
	p.ghost = nowhere
	// The paper trims its ghosts before it evicts. The same ones go either way.
	for p.costs[arcT1]+p.costs[arcB1] > p.budget && p.forgetOldest(arcB1) {
	}
	for p.costs[arcT1]+p.costs[arcT2]+p.costs[arcB1]+p.costs[arcB2]-p.budget > p.budget && p.forgetOldest(arcB2) {
	}
}

func (p *arc) evict(spared func(Object) bool) (Object, bool) {
	order := [2]queue{arcT2, arcT1}
	if t1 := float64(p.costs[arcT1]); t1 > p.target || t1 == p.target && p.ghost == arcB2 {
		order = [2]queue{arcT1, arcT2}
	}
	for _, from := range order {
		if victim, found := p.lists[from].oldest(spared); found {
			p.move(victim, from+arcB1-arcT1)
			return victim, true
		}
	}
	return 0, false
}

func (p *arc) resize(budget int64) {
	p.budget, p.target, p.ghost = budget, min(p.target, float64(budget)), nowhere
}
