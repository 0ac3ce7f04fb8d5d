package policies

var sieveDefinition = Definition[Policy]{
	Name:    "sieve",
	Summary: "SIEVE: a hand sweeps from oldest to newest, and evicts what has not been hit since it last passed",
	Forgets: true,
	New: func(setup Setup) (Policy, error) {
		order := newList(setup.Objects())
		return newTextbook(setup, &sieve{order: order, hand: order.ring, visited: make([]bool, setup.Objects())}), nil
	},
}

// sieve is SIEVE (Zhang, Yang, Yue, Vigfusson and Rashmi, NSDI 2024). It has no
// ties, and ignores sizes. The hand passes a spared object without clearing its bit.
type sieve struct {
	order   list
	visited []bool
	count   int
	// hand is a node of order. At the ring, it starts again with the oldest.
	hand int32
}

func (p *sieve) hit(object Object) { p.visited[object] = true }

func (p *sieve) admit(object Object) {
	p.order.touch(object)
	p.visited[object] = false
	p.count++
}

func (p *sieve) evict(spared func(Object) bool) (Object, bool) {
	nodes := p.order.nodes
	for at, sparedInARow := p.hand, 0; sparedInARow < p.count; at = nodes[at].newer {
		switch object := Object(at - firstNode); {
		case at == p.order.ring:
		case spared(object):
			sparedInARow++
		case p.visited[object]:
			p.visited[object], sparedInARow = false, 0
		default:
			p.hand = at
			p.remove(object)
			return object, true
		}
	}
	return 0, false
}

func (p *sieve) remove(object Object) bool {
	at := int32(object) + firstNode
	newer := p.order.nodes[at].newer
	if newer == 0 {
		return false
	}
	if p.hand == at {
		p.hand = newer
	}
	p.order.remove(object)
	p.count--
	return true
}

func (*sieve) missed(Object) {}
func (*sieve) resize(int64)  {}
func (*sieve) rewind()       {}
