package calibrate

import (
	"maps"
	"math"
	"slices"

	"tiersim/internal/number"
)

// An Estimate is the value of a key, and how much of it is owed to the rows.
type Estimate struct {
	Key, Value string
	Status     Status
	// Low and High are one standard deviation away. They are empty for a value that was kept.
	Low, High string
}

// Status tells how much the rows say about a parameter.
type Status string

// The statuses.
const (
	Fitted Status = "fitted"
	// Undetermined is for a parameter whose prior the rows hardly narrow.
	Undetermined Status = "undetermined"
	// Borrowed is for one that no row depends on, or that was not to change.
	Borrowed Status = "borrowed"
)

func (f *fit) estimates() []Estimate {
	// A parameter counts as fitted if the rows at least halve its prior's variance.
	const mostSpread = math.Sqrt2 / 2
	final := f.engine()
	var estimates []Estimate
	all := slices.Clone(parameters)
	for _, family := range slices.Sorted(maps.Keys(final.Families)) {
		all = append(all, factorsOf(family)...)
	}
	for _, p := range all {
		value := p.get(final)
		if value == 0 || p.family != "" && value == 1 {
			continue
		}
		estimate := Estimate{Key: p.key, Value: p.format(value), Status: Borrowed}
		if at := slices.IndexFunc(f.free, func(free *parameter) bool { return free.key == p.key }); at >= 0 {
			low, high := p.value(p.coordinate(value)-f.spread[at]*f.free[at].priorSD), p.value(p.coordinate(value)+f.spread[at]*f.free[at].priorSD)
			if f.free[at].additive {
				a, b := f.valueAt(at, f.at[at]-f.spread[at]), f.valueAt(at, f.at[at]+f.spread[at])
				low, high = min(a, b), max(a, b)
			}
			estimate.Low, estimate.High = p.format(number.Rounded(low)), p.format(number.Rounded(high))
			if estimate.Status = Fitted; f.spread[at] > mostSpread {
				estimate.Status = Undetermined
			}
		}
		estimates = append(estimates, estimate)
	}
	return estimates
}
