// Package verify performs the misses of simulated runs as real reads, and sets measured stall beside simulated.
//
// Only the drive is real. Tasks, overheads and copies take their simulated time.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tiersim/sim/internal/study"
	"tiersim/sim/internal/tools/probe"
	"tiersim/sim/internal/tools/scratch"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// Options say how to measure.
type Options struct {
	// Dir gets a scratch file of Size.
	Dir  string
	Size units.Bytes
	// Duration is the simulated stall after which no more of a run's tokens are taken.
	Duration time.Duration
	Repeats  int
	// Probe has the drive measured first, and its figures put in place of the machine's.
	Probe bool
	// Say hears what is being done.
	Say func(string)
}

// A Result compares the stall of a run's first scored tokens.
type Result struct {
	Run           *study.Run
	Tokens, Reads int
	Bytes         units.Bytes
	// Simulated and Measured are in seconds. Measured is empty if the run read no drive.
	Simulated float64
	Measured  probe.Samples
}

// Run verifies the runs of a study.
func Run(ctx context.Context, s *study.Study, o Options) ([]Result, error) {
	samples, err := record(ctx, s, o.Duration)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(samples, func(s *sample) bool { return s.reads > 0 }) {
		return nil, errors.New("no run reads from a drive, so there is nothing to verify: " +
			"give a larger model, or keep it out of memory with --cache-tier dram --cache 2GiB")
	}
	o.Say(fmt.Sprintf("writing %s of scratch in %s", o.Size, o.Dir))
	file, err := scratch.Create(ctx, o.Dir, o.Size)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if o.Probe {
		if err := refit(ctx, file, samples, o); err != nil {
			return nil, err
		}
		if samples, err = record(ctx, s, o.Duration); err != nil {
			return nil, err
		}
	}
	return measure(ctx, file, samples, o)
}

// refit probes the drive at each size of read that the samples have, and gives their runs its figures.
func refit(ctx context.Context, file *scratch.File, samples []*sample, o Options) error {
	bySize := map[units.Bytes]probe.Fit{}
	for _, s := range samples {
		if s.reads == 0 {
			continue
		}
		size := nearestStep(s.request(s.bytes / units.Bytes(s.reads)))
		fit, known := bySize[size]
		if !known {
			rates, err := probe.Drive(ctx, file, []units.Bytes{size}, probe.Depths, 5*o.Duration)
			if err != nil {
				return err
			}
			fit = probe.FitTier(rates)
			bySize[size] = fit
			o.Say(fmt.Sprintf("the drive, at reads of %s: bandwidth %s, latency %s; the fit's worst error is %.0f%%",
				size.Rounded(), fit.Bandwidth, fit.Latency, 100*fit.Worst))
		}
		// Runs share their machine, but may differ in their size of read.
		plan := *s.run.Plan
		machine := plan.Machine.Clone()
		index := slices.IndexFunc(machine.Tiers, func(tier tiers.Tier) bool { return tier.Name == s.drive.Name })
		machine.Tiers[index].Bandwidth, machine.Tiers[index].Latency = fit.Bandwidth, fit.Latency
		plan.Machine, s.run.Plan = machine, &plan
	}
	return nil
}

// nearestStep rounds to whole blocks, in steps of at most an eighth, so that runs of one model share a probe.
func nearestStep(size units.Bytes) units.Bytes {
	step := scratch.Block
	for 16*step <= size {
		step *= 2
	}
	return max(step, (size+step/2)/step*step)
}

// measure goes through all the runs in each round, so that a busy moment does not fall on one alone.
func measure(ctx context.Context, file *scratch.File, samples []*sample, o Options) ([]Result, error) {
	results := make([]Result, len(samples))
	for i, s := range samples {
		results[i] = Result{Run: s.run, Tokens: s.tokens, Reads: s.reads, Bytes: s.bytes, Simulated: s.stall.Seconds()}
	}
	for round := range o.Repeats {
		o.Say(fmt.Sprintf("round %d of %d", round+1, o.Repeats))
		for i, s := range samples {
			if s.reads == 0 {
				continue
			}
			drive, err := openLanes(file, s.depth(), s.request(s.largest))
			if err != nil {
				return nil, err
			}
			enacted, err := enact(ctx, s.jobs, drive)
			if drive.close(); err != nil {
				return nil, err
			}
			results[i].Measured = append(results[i].Measured, stall(enacted).Seconds())
		}
	}
	return results, nil
}
