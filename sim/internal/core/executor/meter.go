package executor

import (
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A meter adds up the hardware's usage over the stretches in which it is on.
type meter struct {
	hardware  *tiers.Hardware
	resources []tiers.Resource
	on        bool
	// total is less the reading at which the meter was turned on, while it is.
	total, reading []tiers.Usage
	// repeated lists the outcomes whose repeats may be missing from total.
	repeated []*Outcome
}

func (m *meter) start(hardware *tiers.Hardware) {
	m.hardware, m.resources = hardware, hardware.Resources()
	m.total = make([]tiers.Usage, len(m.resources))
}

func (m *meter) read(into []tiers.Usage) []tiers.Usage {
	for resource := range m.resources {
		into = append(into, m.hardware.Usage(resource))
	}
	return into
}

// A use is what one resource did.
type use struct {
	resource int
	tiers.Usage
}

// readUses is read for only the resources that did anything.
func (m *meter) readUses(into []use) []use {
	for resource := range m.hardware.Used {
		into = append(into, use{resource, m.hardware.Usage(resource)})
	}
	return into
}

// Meter turns the measuring of usage on or off. It starts off.
func (e *Executor) Meter(on bool) {
	m := &e.meter
	if on == m.on {
		return
	}
	m.on, m.reading = on, m.read(m.reading[:0])
	if on {
		addUsage(m.total, m.reading, -1)
	} else {
		addUsage(m.total, m.reading, 1)
	}
}

// Usage turns the meter off, and returns what each resource did while it was on.
func (e *Executor) Usage() ([]tiers.Resource, []tiers.Usage) {
	e.Meter(false)
	for _, outcome := range e.meter.repeated {
		e.meter.collect(outcome)
	}
	return e.meter.resources, e.meter.total
}

// collect adds the repeats of an outcome to the total.
func (m *meter) collect(outcome *Outcome) {
	for i := 0; outcome.repeats > 0 && i < len(outcome.uses); i++ {
		addUse(&m.total[outcome.uses[i].resource], &outcome.uses[i].Usage, outcome.repeats)
	}
	outcome.repeats = 0
}

func addUsage(to, usage []tiers.Usage, times int64) {
	for i := range usage {
		addUse(&to[i], &usage[i], times)
	}
}

func addUse(to, u *tiers.Usage, times int64) {
	to.Bytes += u.Bytes * units.Bytes(times)
	to.Sent += u.Sent * units.Bytes(times)
	to.Busy += u.Busy * units.Nanoseconds(times)
	to.Waiting += u.Waiting * units.Nanoseconds(times)
	to.Limiting += u.Limiting * units.Nanoseconds(times)
}
