package tracestats

// recency ranks objects by their last use, in logarithmic time. Each holds the
// tick of that use, and a Fenwick tree counts the ticks that are held (Bennett
// and Kruskal, 1975). When the ticks run out they are numbered afresh, so
// memory does not grow with the uses.
type recency struct {
	// tickOf is by object. Ticks start at 1.
	tickOf []int32
	// userOf is by tick, and includes the ticks that were given up.
	userOf []int32
	tree   []int32
}

// distance returns 1 for the object used last, 2 for the one before, and so on.
func (r *recency) distance(object int32) int {
	older := 0
	for i := r.tickOf[object] - 1; i > 0; i &= i - 1 {
		older += int(r.tree[i])
	}
	return len(r.tickOf) - older
}

// use makes an object the most recent. Objects are numbered from 0 in the order of their first use.
func (r *recency) use(object int32) {
	if len(r.userOf) == len(r.tree) {
		r.renumber()
	}
	if int(object) == len(r.tickOf) {
		r.tickOf = append(r.tickOf, 0)
	} else {
		r.change(r.tickOf[object], -1)
	}
	r.stamp(object)
}

func (r *recency) stamp(object int32) {
	r.tickOf[object] = int32(len(r.userOf))
	r.userOf = append(r.userOf, object)
	r.change(r.tickOf[object], 1)
}

func (r *recency) change(tick, by int32) {
	for i := int(tick); i < len(r.tree); i += i & -i {
		r.tree[i] += by
	}
}

func (r *recency) renumber() {
	old := r.userOf
	r.tree = append(r.tree[:0], make([]int32, 4*len(r.tickOf)+8)...)
	r.userOf = append(r.userOf[:0], -1)
	// This writes over old, but never ahead of where it reads.
	for tick := 1; tick < len(old); tick++ {
		if object := old[tick]; int(r.tickOf[object]) == tick {
			r.stamp(object)
		}
	}
}
