package policies

var s3fifoDefinition = Definition[Policy]{
	Name:    "s3fifo",
	Summary: "S3-FIFO: a small queue tries new objects out, and a main one keeps those that were hit twice",
	Forgets: true,
	New: func(setup Setup) (Policy, error) {
		return newTextbook(setup, &s3fifo{queues: newQueues(setup), hits: make([]uint8, setup.Objects())}), nil
	},
}

const (
	s3Small queue = iota + 1
	s3Main
	s3Ghost
)

const (
	s3HitsToPromote = 2
	s3MostHits      = 3
)

// s3fifo is S3-FIFO (Yang, Zhang, Qiu, Yue and Rashmi, SOSP 2023). It has no
// ties. Queues are measured in cost. A spared object keeps its place and its
// hits, and a queue with only spared objects counts as empty.
//
// The small queue's tenth only decides which queue gives the victim. So it takes
// any new object, even in a pool so small that a tenth of it holds none.
type s3fifo struct {
	queues
	hits                  []uint8
	mainShare, ghostShare int64
	// entry is the queue for the object that is being admitted.
	entry queue
}

func (p *s3fifo) hit(object Object) { p.hits[object] = min(p.hits[object]+1, s3MostHits) }

func (p *s3fifo) missed(object Object) {
	p.entry = s3Small
	if p.where[object] == s3Ghost {
		p.entry = s3Main
		p.move(object, nowhere)
	}
}

func (p *s3fifo) admit(object Object) {
	p.hits[object] = 0
	p.move(object, p.entry)
}

func (p *s3fifo) evict(spared func(Object) bool) (Object, bool) {
	if p.costs[s3Main] > p.mainShare {
		if victim, found := p.evictMain(spared); found {
			return victim, true
		}
	}
	if victim, found := p.evictSmall(spared); found {
		return victim, true
	}
	return p.evictMain(spared)
}

func (p *s3fifo) evictSmall(spared func(Object) bool) (Object, bool) {
	for {
		object, found := p.lists[s3Small].oldest(spared)
		if !found {
			return 0, false
		}
		if p.hits[object] < s3HitsToPromote {
			p.move(object, s3Ghost)
			for p.costs[s3Ghost] > p.ghostShare && p.forgetOldest(s3Ghost) {
			}
			return object, true
		}
		p.hits[object] = 0
		p.move(object, s3Main)
	}
}

func (p *s3fifo) evictMain(spared func(Object) bool) (Object, bool) {
	for {
		object, found := p.lists[s3Main].oldest(spared)
		if !found {
			return 0, false
		}
		if p.hits[object] == 0 {
			p.move(object, nowhere)
			return object, true
		}
		p.hits[object]--
		p.move(object, s3Main)
	}
}

func (p *s3fifo) resize(budget int64) {
	p.mainShare, p.ghostShare = budget-budget/10, budget/10*9+budget%10*9/10
}
