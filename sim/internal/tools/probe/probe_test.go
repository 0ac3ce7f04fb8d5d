package probe

import (
	"slices"
	"testing"
	"time"

	"tiersim/tiers/units"
)

// reads returns the rates of a drive on which 1 MB reads take so many milliseconds at depths 1, 2, 4 and on.
func reads(milliseconds ...float64) (rates []DriveRate) {
	for i, ms := range milliseconds {
		rate := float64(int(1)<<i) * 1e9 / ms
		rates = append(rates, DriveRate{Size: units.MB, Depth: 1 << i, Rates: Samples{rate / 9, rate, 2 * rate}})
	}
	return rates
}

func TestFitTier(t *testing.T) {
	for name, c := range map[string]struct {
		rates []DriveRate
		want  Fit
	}{
		// The rates are 1.54, 1.74, 1.86 and 1.93 GB/s, and nine tenths of the last is 1.735.
		"latency and bandwidth": {reads(0.65, 1.15, 2.15, 4.15), Fit{Bandwidth: 2e9, Latency: 150 * units.Microsecond, Depth: 2}},
		"a throttle":            {reads(2, 4, 8), Fit{Bandwidth: 5e8, Depth: 1}},
		"one measurement":       {reads(0.25), Fit{Bandwidth: 4e9, Depth: 1}},
	} {
		got := FitTier(c.rates)
		if got.Worst < 1e-9 {
			got.Worst = 0
		}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAFitStaysPhysicalAndOwnsUpToItsError(t *testing.T) {
	for name, rates := range map[string][]DriveRate{"deeper is slower": reads(1, 3, 9), "no limit in sight": reads(1, 0.9, 0.8)} {
		if fit := FitTier(rates); fit.Latency < 0 || fit.Bandwidth < 0.4e9 || fit.Bandwidth > 10e9 || fit.Worst < 0.2 {
			t.Errorf("%s: %+v", name, fit)
		}
	}
}

func TestSamples(t *testing.T) {
	if s := (Samples{5, 1, 3, 9}); s.Median() != 4 || s.Spread() != 2 {
		t.Errorf("median %g, spread %g", s.Median(), s.Spread())
	}
}

func TestMemoryIsReadWithEveryNumberOfThreads(t *testing.T) {
	rates, err := Memory(t.Context(), 6*units.MiB, 3, time.Millisecond)
	var threads []int
	for _, r := range rates {
		if threads = append(threads, r.Threads); len(r.Rates) != rounds || !(slices.Min(r.Rates) > 0) {
			t.Errorf("%+v", r)
		}
	}
	if err != nil || !slices.Equal(threads, []int{1, 2, 3}) {
		t.Errorf("threads %v, %v", threads, err)
	}
}
