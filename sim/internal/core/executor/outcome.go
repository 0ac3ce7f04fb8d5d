package executor

import (
	"slices"

	"tiersim/tiers"
)

// An Outcome is how a stage goes on idle hardware. That is always the same, so it can be repeated without simulating.
type Outcome struct {
	Times Times
	uses  []use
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
	switch twin.hardware.Reset(); {
	case !e.plain && isSerial(stage):
		for i := range stage.Tasks {
			twin.hardware.RunAlone(&stage.Tasks[i].Task)
		}
		outcome.Times, outcome.uses = Times{Compute: twin.Now()}, twin.meter.readUses(outcome.uses[:0])
	case !twin.runAfresh(stage, outcome):
		// The stage outlasted the clock, and so will the run that repeats it.
		outcome.Times, e.twin = Times{Stall: tiers.Never}, nil
	}
}

// runAfresh runs a stage on a twin, with more and more waves of its long runs until all were seen to repeat. It reports whether the stage ended.
func (e *Executor) runAfresh(stage *Stage, outcome *Outcome) bool {
	const firstWaves, growth = 8, 4
	if !e.plain {
		e.mostWaves = firstWaves
	}
	for ; ; e.mostWaves *= growth {
		e.hardware.Reset()
		e.times, e.omitted = Times{}, mark{}
		if e.Run(stage); !e.hardware.Idle() {
			return false
		}
		if !slices.ContainsFunc(stage.waves, func(w waves) bool { return w.omitted > 0 }) {
			outcome.Times, outcome.uses = e.times.Plus(e.omitted.times), e.meter.readUses(outcome.uses[:0])
			for i := 0; e.omitted.usage != nil && i < len(outcome.uses); i++ {
				addUse(&outcome.uses[i].Usage, &e.omitted.usage[outcome.uses[i].resource], 1)
			}
			return true
		}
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
