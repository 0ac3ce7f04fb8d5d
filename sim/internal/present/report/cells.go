package report

import (
	"fmt"
	"math"

	"tiersim/internal/number"
)

const missing = "-"

func percent(share float64) string {
	if math.IsNaN(share) {
		return missing
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// digits gives at least three significant digits, without an exponent.
func digits(value float64) string {
	switch {
	case math.IsNaN(value):
		return missing
	case value == 0:
		return "0"
	}
	return number.ThreeDigits(value)
}

func duration(seconds float64) string {
	switch {
	case math.IsNaN(seconds):
		return missing
	case seconds >= 1:
		return digits(seconds) + " s"
	case seconds > 0 && seconds < 1e-6:
		return "<0.001 ms"
	}
	return digits(1e3*seconds) + " ms"
}

func between(word func(float64) string, low, high float64) string {
	if math.IsNaN(low + high) {
		return missing
	}
	return word(low) + " to " + word(high)
}
