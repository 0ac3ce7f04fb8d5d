package probe

import (
	"context"
	"math"
	"slices"
	"time"

	"tiersim/internal/number"
	"tiersim/sim/internal/tools/scratch"
	"tiersim/tiers/units"
)

// A DriveRate is the bytes a second of random reads of one size, with so many in flight.
type DriveRate struct {
	Size  units.Bytes
	Depth int
	Rates Samples
}

// Seconds returns how long a read took.
func (r DriveRate) Seconds() float64 { return float64(r.Depth) * float64(r.Size) / r.Rates.Median() }

// Drive reads a file at each size and each queue depth, for about a duration in all.
func Drive(ctx context.Context, file *scratch.File, sizes []units.Bytes, depths []int, duration time.Duration) ([]DriveRate, error) {
	var readers []*scratch.Reader
	for range slices.Max(depths) {
		reader, err := file.NewReader(slices.Max(sizes))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		readers = append(readers, reader)
	}
	var rates []DriveRate
	for _, size := range sizes {
		for _, depth := range depths {
			rates = append(rates, DriveRate{Size: size, Depth: depth})
		}
	}
	for range rounds {
		for i, r := range rates {
			rate, err := throughput(ctx, r.Depth, r.Size, share(duration, len(rates)), func(lane int) error { return readers[lane].Read(r.Size) })
			if err != nil {
				return nil, err
			}
			rates[i].Rates = append(r.Rates, rate)
		}
	}
	return rates, nil
}

// A Fit is the tier that reads most like a drive.
type Fit struct {
	Bandwidth units.Bandwidth
	Latency   units.Nanoseconds
	// Depth is the least that reaches nine tenths of the best rate.
	Depth int
	// Worst is the largest relative error of a read's time.
	Worst float64
}

// FitTier fits the simulator's rule, that d reads of s bytes take latency + d s / bandwidth, by least relative squares.
func FitTier(rates []DriveRate) Fit {
	// Dividing by the time t, each rate says 1 = latency u + perByte v, with u = 1/t and v = d s/t.
	var uu, uv, vv, su, sv, best float64
	for _, r := range rates {
		u, v := 1/r.Seconds(), r.Rates.Median()
		uu, uv, vv, su, sv, best = uu+u*u, uv+u*v, vv+v*v, su+u, sv+v, max(best, v)
	}
	determinant := uu*vv - uv*uv
	latency, perByte := (su*vv-sv*uv)/determinant, (sv*uu-su*uv)/determinant
	switch {
	case determinant <= 1e-9*uu*vv || latency < 0:
		latency, perByte = 0, sv/vv
	case perByte < 0.5/best:
		// The reads came nowhere near a limit, and so cannot tell where it is.
		perByte = 0.5 / best
		latency = (su - perByte*uv) / uu
	}
	fit := Fit{Bandwidth: Rounded(1 / perByte), Latency: units.Nanoseconds(math.Round(latency*1e6)) * units.Microsecond, Depth: math.MaxInt}
	for _, r := range rates {
		fit.Worst = max(fit.Worst, math.Abs(latency/r.Seconds()+perByte*r.Rates.Median()-1))
		if r.Rates.Median() >= 0.9*best {
			fit.Depth = min(fit.Depth, r.Depth)
		}
	}
	return fit
}

// Rounded keeps three digits of a measured rate.
func Rounded(perSecond float64) units.Bandwidth { return units.Bandwidth(number.Rounded(perSecond)) }
