package executor

import "tiersim/tiers"

// An Outcome is how a stage goes on idle hardware. That is always the same, so it can be repeated without simulating.
type Outcome struct {
	Times Times
	usage []tiers.Usage
	// repeats counts those that the meter has yet to add up. It knows of the outcome once listed is true.
	repeats int64
	listed  bool
}

// CanRepeat reports whether a stage that started now would go as it does in a rehearsal, and nobody needs its events.
func (e *Executor) CanRepeat() bool { return e.hardware.Idle() && !e.Itemises() }

// Rehearse overwrites an outcome with that of a stage, which has no moves. The clock stands still.
func (e *Executor) Rehearse(stage *Stage, outcome *Outcome) {
	e.meter.collect(outcome)
	if e.twin == nil {
		e.twin = New(e.machine, e.plain)
	}
	twin := e.twin
	twin.times = Times{}
	twin.hardware.Reset()
	if !e.plain && isSerial(stage) {
		for i := range stage.Tasks {
			twin.hardware.RunAlone(&stage.Tasks[i].Task)
		}
		twin.times.Compute = twin.Now()
	} else {
		twin.Run(stage)
	}
	outcome.Times, outcome.usage = twin.times, twin.meter.read(outcome.usage[:0])
	if !twin.hardware.Idle() {
		// The stage outlasted the clock, and so will the run that repeats it.
		outcome.Times, e.twin = Times{Stall: tiers.Never}, nil
	}
}

// isSerial reports whether a stage is tasks that run one after another, and wait for nothing else.
func isSerial(stage *Stage) bool {
	for i := 1; i < len(stage.Tasks); i++ {
		if stage.Tasks[i].Operator == stage.Tasks[i-1].Operator {
			return false
		}
	}
	return len(stage.Needs) == 0
}

// Repeat is Run for a stage whose outcome is known. It may be called only if CanRepeat.
func (e *Executor) Repeat(outcome *Outcome) {
	e.hardware.Skip(outcome.Times.Total())
	e.times = e.times.Plus(outcome.Times)
	if e.meter.on {
		if outcome.repeats++; !outcome.listed {
			outcome.listed, e.meter.repeated = true, append(e.meter.repeated, outcome)
		}
	}
}
