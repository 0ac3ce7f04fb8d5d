package schedule

import (
	"math/rand/v2"

	"tiersim/tiers/units"
)

// Speculation describes speculative decoding. Drafts tokens are verified with each decode token. Each is
// accepted, if those before it were, with a chance of Acceptance, and costs DraftTime.
type Speculation struct {
	Drafts     int
	Acceptance float64
	DraftTime  units.Nanoseconds
	Seed       uint64
}

// A Drafter draws which drafts are accepted.
type Drafter struct {
	Speculation
	random *rand.Rand
}

// NewDrafter returns one that starts from the seed.
func NewDrafter(s Speculation) *Drafter {
	// The stream keeps these random numbers apart from others of the same seed.
	const stream = 0x5bec
	return &Drafter{s, rand.New(rand.NewPCG(s.Seed, stream))}
}

// Draft returns how many of the tokens that a sequence has left go through a decode pass, and how many of those
// are kept. It adds the time of drafting them, which all the sequences of the pass spend together.
func (d *Drafter) Draft(pass *Pass, left int) (tokens, committed int) {
	tokens, committed = min(left, 1+d.Drafts), 1
	for committed < tokens && d.random.Float64() < d.Acceptance {
		committed++
	}
	pass.Overhead = max(pass.Overhead, d.DraftTime*units.Nanoseconds(tokens-1))
	return tokens, committed
}
