package table

import "math"

// Number returns a cell of either numeric type, or NaN for any other and for a null.
func Number(cell any) float64 {
	switch cell := cell.(type) {
	case float64:
		return cell
	case int64:
		return float64(cell)
	}
	return math.NaN()
}
