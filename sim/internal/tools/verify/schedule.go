package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tiersim/tiers/units"
)

// A job is one span of a simulation.
type job struct {
	kind                kind
	bytes               units.Bytes
	asked, began, ended time.Duration
}

type kind uint8

const (
	// work is a task or an overhead, in which a pass does not stall.
	work kind = iota
	// copying is a transfer that does not leave the drive.
	copying
	reading
)

// stall returns the time in which some transfer is under way and there is no work.
func stall(jobs []job) time.Duration {
	all := slices.SortedFunc(slices.Values(jobs), func(a, b job) int { return cmp.Compare(a.asked, b.asked) })
	return covered(all) - covered(slices.DeleteFunc(all, func(j job) bool { return j.kind != work }))
}

// covered returns the length of the union of jobs that are sorted by when they were asked for.
func covered(jobs []job) (total time.Duration) {
	var reached time.Duration
	for _, j := range jobs {
		total += max(0, j.ended-max(reached, j.asked))
		reached = max(reached, j.ended)
	}
	return total
}

// A drive does reads against a clock of its own.
type drive interface {
	// start asks for a read, no sooner than a time. If idle, every earlier read has been waited for, and the clock may jump.
	start(index int, read job, at time.Duration, idle bool)
	// wait returns when a read ended.
	wait(index int) (time.Duration, error)
}

// enact goes through the jobs again with their reads done by a drive, and returns them with their new times.
//
// A job starts once all those have ended that had ended when the simulation
// asked for it. Any job but a read then takes as long as it did there.
func enact(ctx context.Context, simulated []job, d drive) ([]job, error) {
	order := func(compare func(a, b job) int) []int {
		indices := make([]int, len(simulated))
		for i := range indices {
			indices[i] = i
		}
		slices.SortStableFunc(indices, func(a, b int) int { return compare(simulated[a], simulated[b]) })
		return indices
	}
	byStart := order(func(a, b job) int { return cmp.Or(cmp.Compare(a.asked, b.asked), cmp.Compare(a.began, b.began)) })
	byEnd := order(func(a, b job) int { return cmp.Compare(a.ended, b.ended) })

	enacted := slices.Clone(simulated)
	// The jobs that were taken from byEnd had all ended by then in the simulation, and by now here.
	var then, now time.Duration
	inFlight := 0
	awaitUntil := func(deadline time.Duration) (err error) {
		for ; len(byEnd) > 0 && simulated[byEnd[0]].ended <= deadline && err == nil; byEnd = byEnd[1:] {
			i := byEnd[0]
			if simulated[i].kind == reading {
				enacted[i].ended, err = d.wait(i)
				inFlight--
			}
			then, now = simulated[i].ended, max(now, enacted[i].ended)
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, i := range byStart {
		j := simulated[i]
		if err := awaitUntil(j.asked); err != nil {
			return nil, err
		}
		enacted[i].asked, enacted[i].ended = now+j.asked-then, now+j.ended-then
		if j.kind == reading {
			d.start(i, j, enacted[i].asked, inFlight == 0)
			inFlight++
		}
	}
	return enacted, awaitUntil(1<<63 - 1)
}
