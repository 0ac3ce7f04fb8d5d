package estimate

import (
	"math"
	"testing"
)

func TestSample(t *testing.T) {
	// The tables give t = 12.706 for one degree of freedom, and 2.776 for four.
	for _, c := range []struct {
		values       []float64
		mean, margin float64
	}{
		{[]float64{1, math.NaN(), 3}, 2, 12.706},
		{[]float64{1e9 + 2, 1e9 + 4, 1e9 + 4, 1e9 + 4, 1e9 + 6}, 1e9 + 4, 2.776 * math.Sqrt(2.0/5)},
		{[]float64{0.1, 0.1, 0.1}, 0.1, 0},
	} {
		var s Sample
		for _, value := range c.values {
			s.Add(value)
		}
		if !(math.Abs(s.Mean()-c.mean) < 1e-6 && math.Abs(s.Margin()-c.margin) < 1e-3) {
			t.Errorf("%v: got %v ± %v, want %v ± %v", c.values, s.Mean(), s.Margin(), c.mean, c.margin)
		}
	}
	var one Sample
	if one.Add(5); one.Mean() != 5 || !math.IsNaN(one.Margin()) {
		t.Errorf("one value gives %v ± %v", one.Mean(), one.Margin())
	}
}
