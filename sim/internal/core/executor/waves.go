package executor

import (
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A long run of like objects leaves its tier in waves, one for each filling of the queue. Once a wave ends with
// nothing else under way, the next starts from the same state, and so do all after it. A rehearsal therefore
// sends only the first few waves, and if it sees them repeat, adds the others by arithmetic.
type waves struct {
	// A wave has size objects. Of the run's, sent are simulated and ended have left their tier. It omits some whole waves.
	size, sent, ended, omitted int
	// The last so many left at one time, and if alone is true, with nothing else under way.
	together int
	time     units.Nanoseconds
	alone    bool
	// marks holds the readings at the ends of the last waves, as long as each was alone.
	marks []mark
}

type mark struct {
	// open is the stage's, and ended the run's.
	open, ended int
	times       Times
	usage       []tiers.Usage
}

// sent returns how many objects of a need are simulated.
func (s *Stage) sent(need int) int {
	if len(s.waves) > 0 {
		return s.waves[need].sent
	}
	return 1 + s.Needs[need].More
}

// wavesOf plans to send no more than some waves of a need, unless that would save little.
func (e *Executor) wavesOf(need *Need) waves {
	w, most := waves{sent: 1 + need.More}, e.mostWaves
	if need.More > 0 && need.Peers == 0 && need.Path.Hops[0].Parts == nil {
		if w.size = int(e.machine.Tiers[need.Path.Hops[0].From].QueueDepth); need.Path.Hops[0].Faults() {
			w.size = 1
		}
	}
	if w.size > 0 && w.sent/w.size >= 2*most {
		w.omitted = w.sent/w.size - most
		w.sent -= w.omitted * w.size
	}
	return w
}

// beforeDeparture is told of each object of a run that has left its tier, before anything is done about that.
func (e *Executor) beforeDeparture(stage *Stage, need int) {
	w, task := &stage.waves[need], stage.Needs[need].Task
	if w.time != e.Now() || w.together == 0 {
		w.time, w.together = e.Now(), 0
		w.alone = e.hardware.Active() == w.size && (task == NoTask || stage.progress[task].readyBytes == 0)
	}
	w.together, w.ended = w.together+1, w.ended+1
}

// afterDeparture adds the omitted waves, once three in a row have ended alone and another has begun.
func (e *Executor) afterDeparture(stage *Stage, need int) {
	w := &stage.waves[need]
	if w.together < w.size || !w.alone || w.ended+w.size > w.sent {
		return
	}
	// The wave since the last mark must have arrived whole.
	if n := len(w.marks); n > 0 && (w.marks[n-1].ended != w.ended-w.size || w.marks[n-1].open != stage.open+w.size) {
		w.marks = w.marks[:0]
	}
	if w.marks = append(w.marks, mark{stage.open, w.ended, e.times, e.meter.read(nil)}); len(w.marks) < 3 {
		return
	}
	first, second, third, count := w.marks[0], w.marks[1], w.marks[2], int64(w.omitted)
	period := third.times.Minus(second.times)
	if float64(period.Total())*float64(count) >= float64(tiers.Never-e.Now()-e.omitted.times.Total()) {
		return
	}
	times := units.Nanoseconds(count)
	e.omitted.times = e.omitted.times.Plus(Times{Compute: period.Compute * times, Stall: period.Stall * times, Overlapped: period.Overlapped * times})
	// Each wave waits a period longer than the last, and all else is the same: the sum needs the second difference.
	growth := count * (count + 1) / 2
	if e.omitted.usage == nil {
		e.omitted.usage = make([]tiers.Usage, len(third.usage))
	}
	addUsage(e.omitted.usage, third.usage, count+growth)
	addUsage(e.omitted.usage, second.usage, -count-2*growth)
	addUsage(e.omitted.usage, first.usage, growth)
	e.hardware.AddWaiting(period.Total() * times)
	w.omitted = 0
}
