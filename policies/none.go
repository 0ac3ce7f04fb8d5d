package policies

import "tiersim/internal/occupancy"

var noneDefinition = Definition[Policy]{
	Name:    "none",
	Summary: "keeps nothing",
	Fixed:   true,
	Forgets: true,
	New:     func(Setup) (Policy, error) { return none{}, nil },
}

type none struct{}

func (none) Use(step *Step) []Object                { return step.Misses }
func (none) Add(Object) bool                        { return false }
func (none) Evict(func(Object) bool) (Object, bool) { return 0, false }
func (none) Remove(Object)                          {}
func (none) Resize(int64)                           {}

func (none) UseEach(r *occupancy.Part, base int32, ids []int32) {
	for at, id := range ids {
		r.Pass(at, base+id)
	}
}

func (p none) UseAll(r *occupancy.Part, base int32, ids []int32) { p.UseEach(r, base, ids) }
