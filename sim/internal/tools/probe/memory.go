package probe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"tiersim/tiers/units"
)

// A MemoryRate is the bytes a second that so many threads read together.
type MemoryRate struct {
	Threads int
	Rates   Samples
}

// Memory reads a buffer of a size with 1, 2, 4 and so on up to all threads, for about a duration in all.
func Memory(ctx context.Context, size units.Bytes, threads int, duration time.Duration) ([]MemoryRate, error) {
	var rates []MemoryRate
	for n := 1; n < 2*threads; n *= 2 {
		rates = append(rates, MemoryRate{Threads: min(n, threads)})
	}
	// Each thread first touches its own part, which puts that near it on a machine with several sockets.
	const piece = units.MiB
	parts := make([][]byte, threads)
	if _, err := throughput(ctx, threads, 0, 0, func(thread int) error {
		parts[thread] = bytes.Repeat([]byte{1}, int(max(1, size/units.Bytes(threads)/piece)*piece))
		return nil
	}); err != nil {
		return nil, err
	}
	for range rounds {
		for i := range rates {
			n := rates[i].Threads
			// A thread goes through every nth part, so that together they read far more than a cache holds.
			next := make([]struct{ part, at int }, n)
			for thread := range next {
				next[thread].part = thread
			}
			rate, err := throughput(ctx, n, piece, share(duration, len(rates)), func(thread int) error {
				place := &next[thread]
				// IndexByte is the widest vector read that pure Go has.
				if bytes.IndexByte(parts[place.part][place.at:][:piece], 0) >= 0 {
					return errors.New("the memory does not hold what was written to it")
				}
				if place.at += int(piece); place.at == len(parts[0]) {
					if place.at, place.part = 0, place.part+n; place.part >= threads {
						place.part = thread
					}
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
			rates[i].Rates = append(rates[i].Rates, rate)
		}
	}
	return rates, nil
}

// fastest returns the rate with the highest median.
func fastest(rates []MemoryRate) MemoryRate {
	return slices.MaxFunc(rates, func(a, b MemoryRate) int { return cmp.Compare(a.Rates.Median(), b.Rates.Median()) })
}

// installedMemory returns the memory that the system has, or a Linux container's limit, or 0 if it is not known.
func installedMemory() units.Bytes {
	system, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return units.Bytes(min(system.Total, limit))
	}
	return units.Bytes(system.Total)
}
