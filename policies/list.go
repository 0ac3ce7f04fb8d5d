package policies

// A list orders objects from oldest to newest, in one array. Lists that are
// made together share the array, so an object is in at most one of them.
//
// An absent object's links are zero and point at a node that nothing reads, so
// it can be unlinked like any other. That spares LRU a branch on hit or miss,
// which the processor cannot predict.
type list struct {
	nodes []node
	// ring is the node that joins the newest object to the oldest.
	ring int32
	// skipped is the last of the spared nodes that oldest has passed, or 0.
	skipped int32
}

type node struct{ older, newer int32 }

// firstNode is object 0's. Node 0 is the one that nothing reads, and the rings follow the objects.
const firstNode = 1

func newLists(objects, count int) []list {
	nodes := make([]node, firstNode+objects+count)
	lists := make([]list, count)
	for i := range lists {
		ring := int32(firstNode + objects + i)
		nodes[ring] = node{ring, ring}
		lists[i] = list{nodes: nodes, ring: ring}
	}
	return lists
}

func newList(objects int) list { return newLists(objects, 1)[0] }

// touch makes each object the newest in turn, adding it if it is absent or in a sister list.
func (l *list) touch(objects ...Object) {
	for _, object := range objects {
		l.push(int32(object))
	}
}

// push is touch for one object.
func (l *list) push(object int32) {
	nodes, at := l.nodes, object+firstNode
	links := nodes[at]
	nodes[links.older].newer, nodes[links.newer].older = links.newer, links.older
	newest := nodes[l.ring].older
	nodes[at] = node{older: newest, newer: l.ring}
	nodes[newest].newer, nodes[l.ring].older = at, at
}

// pushAll is touch for distinct objects, each base plus an id. Unlinking them all first lets the steps overlap.
func (l *list) pushAll(base int32, ids []int32) {
	nodes, ring := l.nodes, l.ring
	base += firstNode
	for _, id := range ids {
		links := nodes[base+id]
		nodes[links.older].newer, nodes[links.newer].older = links.newer, links.older
	}
	at, newest := nodes[ring].older, &nodes[nodes[ring].older]
	for _, id := range ids {
		next := &nodes[base+id]
		newest.newer, next.older = base+id, at
		at, newest = base+id, next
	}
	newest.newer, nodes[ring].older = ring, at
}

// pop removes and returns the oldest object of a list that has one.
func (l *list) pop() int32 {
	nodes := l.nodes
	at := nodes[l.ring].newer
	next := nodes[at].newer
	nodes[l.ring].newer, nodes[next].older, nodes[at] = next, l.ring, node{}
	return at - firstNode
}

func (l *list) remove(object Object) {
	at := int32(object) + firstNode
	links := l.nodes[at]
	l.nodes[links.older].newer, l.nodes[links.newer].older = links.newer, links.older
	l.nodes[at] = node{}
}

// takeOldest removes and returns what oldest does.
func (l *list) takeOldest(spared func(Object) bool) (Object, bool) {
	object, found := l.oldest(spared)
	if found {
		l.remove(object)
	}
	return object, found
}

// oldest returns the oldest object that is not spared. It resumes after the
// spared objects that it has passed, so that a step's evictions pass each only
// once. Its caller must rewind before a new round of evictions.
func (l *list) oldest(spared func(Object) bool) (Object, bool) {
	if l.skipped != 0 && !spared(Object(l.skipped-firstNode)) {
		l.rewind()
	}
	for {
		object, found := l.next()
		if !found || !spared(object) {
			return object, found
		}
		l.skip(object)
	}
}

// next returns the oldest object that has not been skipped.
func (l *list) next() (Object, bool) {
	at := l.nodes[l.ring].newer
	if l.skipped != 0 {
		at = l.nodes[l.skipped].newer
	}
	return Object(at - firstNode), at != l.ring
}

// skip passes over the object that next returned.
func (l *list) skip(object Object) { l.skipped = int32(object) + firstNode }
func (l *list) rewind()            { l.skipped = 0 }
