// Package probe measures the memory and a drive of the computer that it runs on.
//
// Each figure is taken in several rounds, with all the others in between, so
// that a busy moment widens the spread of each rather than spoiling one.
package probe

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"tiersim/sim/internal/results/estimate"
	"tiersim/tiers/units"
)

const rounds = 5

// Samples are repeated measurements of one thing. There is at least one.
type Samples []float64

// Median returns the middle one, or the mean of the two there.
func (s Samples) Median() float64 { return estimate.Quantile(s, 0.5) }

// Spread returns the range as a share of the median.
func (s Samples) Spread() float64 { return (slices.Max(s) - slices.Min(s)) / s.Median() }

// throughput has each worker move so many bytes again and again, at least once, and returns their bytes a second together.
func throughput(ctx context.Context, workers int, size units.Bytes, duration time.Duration, move func(worker int) error) (float64, error) {
	var group errgroup.Group
	var moves atomic.Int64
	start := time.Now()
	for worker := range workers {
		group.Go(func() error {
			for done := int64(1); ; done++ {
				if err := move(worker); err != nil {
					return err
				}
				if time.Since(start) >= duration || ctx.Err() != nil {
					moves.Add(done)
					return ctx.Err()
				}
			}
		})
	}
	err := group.Wait()
	return float64(moves.Load()) * float64(size) / time.Since(start).Seconds(), err
}

// share divides a duration among all the rounds of so many figures. The floor is for coarse clocks.
func share(duration time.Duration, figures int) time.Duration {
	return max(time.Millisecond, duration/time.Duration(rounds*figures))
}
