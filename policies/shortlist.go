package policies

import (
	"math"
	"slices"
)

// A shortlist serves a policy whose scores all change with time, so that no
// heap can hold them. One scan of the pool finds every victim that a step needs.
// The policy embeds it, and so gets Evict, Remove and Resize.
type shortlist struct {
	policy  scanner
	objects []listed
	clock   int64
	cost    func(Object) int64
	// cheapest is the lowest cost so far, which bounds how many victims it takes to fit the budget.
	budget, used, cheapest int64

	wanted int
	// limit is the highest score that is still worth offering.
	limit float64
	// victims has the next one last.
	victims []scored
}

// listed is what a shortlist knows of an object.
type listed struct {
	lastUse int64
	// place is one more than the object's index among the policy's entries, or 0 if it is absent.
	place int32
}

// A scanner is a policy with a shortlist.
type scanner interface {
	// scan offers the shortlist each object that is not spared, or at least those within its limit.
	scan(spared func(Object) bool)
	// drop puts the last of the entries that an object is among in its place, and returns whose that was.
	drop(object Object, place int32) (moved Object)
}

// scored objects are evicted lowest score first, then earliest last use.
type scored struct {
	score   float64
	lastUse int64
	object  Object
}

func newShortlist(setup Setup, policy scanner) shortlist {
	return shortlist{policy: policy, objects: make([]listed, setup.Objects()), cost: setup.Cost, budget: setup.Budget, cheapest: math.MaxInt64}
}

// touch makes an object the most recent, and reports whether it is new. A new one takes the place after so many entries.
func (s *shortlist) touch(object Object, entries int) (isNew bool) {
	state := &s.objects[object]
	s.clock++
	if state.lastUse, isNew = s.clock, state.place == 0; isNew {
		cost := s.cost(object)
		state.place, s.used, s.cheapest = int32(entries+1), s.used+cost, min(s.cheapest, max(cost, 1))
	}
	return isNew
}

func (s *shortlist) Remove(object Object) {
	if s.discard(); s.objects[object].place != 0 {
		s.remove(object)
	}
}

func (s *shortlist) remove(object Object) {
	place := s.objects[object].place
	s.objects[s.policy.drop(object, place)].place = place
	s.objects[object].place = 0
	s.used -= s.cost(object)
}

func (s *shortlist) Resize(budget int64) {
	s.discard()
	s.budget = budget
}

// discard forgets the victims that were found. A policy calls it in every method but Evict.
func (s *shortlist) discard() { s.victims = s.victims[:0] }

func (s *shortlist) Evict(spared func(Object) bool) (Object, bool) {
	if len(s.victims) == 0 {
		s.wanted, s.limit = 1, math.Inf(1)
		if excess := s.used - s.budget; excess > 0 {
			s.wanted += int((excess - 1) / s.cheapest)
		}
		s.policy.scan(spared)
		s.trim()
		slices.Reverse(s.victims)
	}
	last := len(s.victims) - 1
	if last < 0 {
		return 0, false
	}
	victim := s.victims[last].object
	s.victims = s.victims[:last]
	s.remove(victim)
	return victim, true
}

func (s *shortlist) offer(candidate scored) {
	s.victims = append(s.victims, candidate)
	if len(s.victims) == 2*s.wanted {
		s.trim()
		s.limit = s.victims[s.wanted-1].score
	}
}

func (s *shortlist) trim() {
	slices.SortFunc(s.victims, func(a, b scored) int {
		if a.score < b.score || a.score == b.score && a.lastUse < b.lastUse {
			return -1
		}
		return 1
	})
	s.victims = s.victims[:min(len(s.victims), s.wanted)]
}
