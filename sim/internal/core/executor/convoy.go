package executor

import (
	"errors"

	"tiersim/tiers/units"
)

// ErrEndless is the error of a run whose clock reaches tiers.Never.
var ErrEndless = errors.New("the simulated time passed 146 years: check the units of the bandwidths and sizes")

// A Convoy is objects that travel while stages run, and that no stage waits for.
type Convoy struct {
	// Background makes them wait behind demand.
	Background bool
	// Bytes have yet to arrive. Ended is when the last object did.
	Bytes units.Bytes
	Ended units.Nanoseconds
}

// Arrived reports whether all that was sent has.
func (c *Convoy) Arrived() bool { return c.Bytes == 0 }

// Send starts an object of a convoy on its way. The convoy must stay where it is until it has arrived.
func (e *Executor) Send(convoy *Convoy, path *Path, bytes units.Bytes, label Label) {
	if bytes == 0 {
		return
	}
	move := e.NewMove(path, bytes, 1, label)
	move.convoy, move.background, move.ours = convoy, convoy.Background, true
	convoy.Bytes += bytes
	e.sendHop(move)
}

// Wait moves the clock on between stages, to the next end of a transfer or else to a deadline.
// It is no part of Times.
func (e *Executor) Wait(deadline units.Nanoseconds) {
	if tag, ended := e.hardware.Next(deadline); ended {
		e.ended(tag)
	}
}
