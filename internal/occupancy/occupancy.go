// Package occupancy lets the built-in policies take a whole row of objects in one
// call, while their pool still does the counting. Its methods are small enough
// to be inlined, which spares two calls through an interface for each access.
//
// It is a shortcut: a policy must decide exactly as its Use and Evict would.
package occupancy

import "tiersim/tiers/units"

// The states of an object. Any higher one is resident too.
const (
	Unseen uint32 = iota
	Absent
	Resident
)

// A Miss is an object that a pool lacked.
type Miss struct {
	// At is its position in the request, and Level where it was found.
	At, Level int32
	// More counts the objects that follow it in the request, and were found on the same level.
	More int32
}

// A Part is one budget of a pool. Every object fits it.
type Part struct {
	// State is by object.
	State        []uint32
	Budget, Used int64
	// Bytes and Costs are those of an object, by layer.
	Bytes    []units.Bytes
	Costs    []int64
	PerLayer uint32

	// The rest describes the running call, whose objects are all of one layer.
	Cost             int64
	Size, Held, Peak units.Bytes
	// Misses has a place for every object. Missed are filled, and of those Firsts were never seen before.
	Misses                    []Miss
	Missed, Firsts, Evictions int
}

// Sequential is a policy that can take each object of a row as a step of its own. Objects are base plus an id.
type Sequential interface {
	UseEach(r *Part, base int32, ids []int32)
}

// Simultaneous is a policy that can take a row as one step, evictions included.
type Simultaneous interface {
	UseAll(r *Part, base int32, ids []int32)
}

// Holds reports whether an object is a hit.
func (r *Part) Holds(object int32) bool { return r.State[object] >= Resident }

// Pass counts a miss at a position, which is not admitted.
func (r *Part) Pass(at int, object int32) {
	r.Firsts += int((uint64(r.State[object]) - uint64(Absent)) >> 63)
	r.Misses[r.Missed] = Miss{At: int32(at), Level: 1}
	r.Missed++
	r.State[object] = Absent
}

// Admit counts a miss at a position, which is admitted.
func (r *Part) Admit(at int, object int32) {
	r.Pass(at, object)
	r.State[object] = Resident
	r.Used += r.Cost
	r.Held += r.Size
}

// AdmitAll counts and admits the misses of a step. It has no branch that depends on them.
func (r *Part) AdmitAll(base int32, ids []int32) {
	state, misses := r.State, r.Misses
	var missed, firsts uint64
	for at, id := range ids {
		was := uint64(state[base+id])
		state[base+id], misses[missed] = Resident, Miss{At: int32(at), Level: 1}
		missed += (was - uint64(Resident)) >> 63
		firsts += (was - uint64(Absent)) >> 63
	}
	r.Missed, r.Firsts = int(missed), r.Firsts+int(firsts)
	r.Used += r.Cost * int64(missed)
	r.Held += r.Size * units.Bytes(missed)
}

// Over reports whether something must be evicted. It must be asked after every admission, until it is false.
func (r *Part) Over() bool {
	if r.Used > r.Budget {
		return true
	}
	r.Peak = max(r.Peak, r.Held)
	return false
}

// Evict counts a victim.
func (r *Part) Evict(object int32) {
	layer := uint32(object) / r.PerLayer
	r.State[object] = Absent
	r.Used -= r.Costs[layer]
	r.Held -= r.Bytes[layer]
	r.Evictions++
}
