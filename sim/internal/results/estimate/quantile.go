package estimate

import (
	"math"
	"slices"
)

// Quantile returns the value that a share of some values lie below. It lies between the
// nearest ranks, as spreadsheets and NumPy have it; gonum's quantiles are defined otherwise.
func Quantile(values []float64, share float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	rank, part := math.Modf(share * float64(len(sorted)-1))
	if part == 0 {
		return sorted[int(rank)]
	}
	return sorted[int(rank)]*(1-part) + sorted[int(rank)+1]*part
}
