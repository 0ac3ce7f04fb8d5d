// Package estimate gives the mean of a figure over seeds with its confidence interval, and quantiles.
package estimate

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Sample sums up values as they come, by Welford's method. The zero value has none.
type Sample struct {
	count         int
	mean, squares float64
}

// Add counts a value, unless it is NaN.
func (s *Sample) Add(value float64) {
	if math.IsNaN(value) {
		return
	}
	s.count++
	away := value - s.mean
	s.mean += away / float64(s.count)
	// The conversion forbids a fused multiply-add, which only some processors would make.
	s.squares += float64(away * (value - s.mean))
}

// Count returns the number of values.
func (s Sample) Count() int { return s.count }

// Mean is NaN if there is no value.
func (s Sample) Mean() float64 {
	if s.count == 0 {
		return math.NaN()
	}
	return s.mean
}

// StdDev is NaN with fewer than two values.
func (s Sample) StdDev() float64 {
	if s.count < 2 {
		return math.NaN()
	}
	return math.Sqrt(s.squares / float64(s.count-1))
}

// quantiles holds Student's t by the number of values, since it is slow to find.
var quantiles sync.Map

// Margin is the reach of the mean's 95% confidence interval to either side, by Student's t. It is NaN with fewer than two values.
func (s Sample) Margin() float64 {
	if s.count < 2 {
		return math.NaN()
	}
	t, known := quantiles.Load(s.count)
	if !known {
		t = distuv.StudentsT{Sigma: 1, Nu: float64(s.count - 1)}.Quantile(0.975)
		quantiles.Store(s.count, t)
	}
	return t.(float64) * s.StdDev() / math.Sqrt(float64(s.count))
}
