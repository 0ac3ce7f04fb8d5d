package tiers_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

func between[T ~int | ~int64](t *rapid.T, name string, low, high T) T {
	return T(rapid.Int64Range(int64(low), int64(high)).Draw(t, name))
}

// Random machines move a few bytes a nanosecond, so that a job takes tens of steps.
func randomBandwidth(t *rapid.T) units.Bandwidth {
	if between(t, "limited", 0, 7) == 7 {
		return units.Bandwidth(math.Inf(1))
	}
	return units.Bandwidth(between(t, "bandwidth", 30, 400)) * 1e8
}

func randomMachine(t *rapid.T) *tiers.Machine {
	m := &tiers.Machine{}
	for i := range between(t, "tiers", 1, 5) {
		tier := tiers.Tier{
			Name: fmt.Sprint("t", i), Kind: tiers.DRAM, Capacity: units.GB, Bandwidth: randomBandwidth(t),
			Latency: between[units.Nanoseconds](t, "latency", 0, 12), QueueDepth: between[tiers.QueueDepth](t, "depth", 0, 3),
		}
		if i > 0 && between(t, "beside", 0, 2) == 2 {
			tier.Beside = m.Tiers[i-1].Name
		}
		for _, other := range m.Tiers {
			if rapid.Bool().Draw(t, "linked") {
				link := tiers.Link{From: tier.Name, To: other.Name, Bandwidth: randomBandwidth(t), Latency: between[units.Nanoseconds](t, "latency", 0, 6)}
				if rapid.Bool().Draw(t, "reversed") {
					link.From, link.To = link.To, link.From
				}
				m.Links = append(m.Links, link)
			}
		}
		m.Tiers = append(m.Tiers, tier)
	}
	for i := range between(t, "processors", 1, 3) {
		m.Processors = append(m.Processors, tiers.Processor{
			Name: fmt.Sprint("p", i), Memory: m.Tiers[between(t, "memory", 0, min(i, len(m.Tiers)-1))].Name,
			FLOPs: units.FLOPRate(between(t, "flops", 0, 9)) * 1e10,
		})
	}
	if err := m.Validate(); err != nil {
		t.Fatal(err)
	}
	return m
}

func randomTask(t *rapid.T, m *tiers.Machine) tiers.Task {
	return tiers.Task{
		Processor: between(t, "processor", 0, len(m.Processors)-1), Bytes: between[units.Bytes](t, "bytes", 0, 12) * 37,
		FLOPs: float64(between(t, "work", 0, 20) * 101), Efficiency: float64(between(t, "efficiency", 3, 10)) / 10,
		Fixed: between[units.Nanoseconds](t, "fixed", 0, 9),
	}
}

// A race gives the same random jobs to the hardware and to the naive simulator.
type race struct {
	*tiers.Hardware
	// stepped is given the same jobs, and is stopped at every nanosecond, so it never passes a task without events.
	stepped *tiers.Hardware
	twins   map[int]*tiers.Job
	naive   *naive
	history map[int]history
	open    map[int]*tiers.Job
}

func runRace(t *rapid.T) *race {
	m := randomMachine(t)
	r := &race{Hardware: tiers.NewHardware(m), naive: newNaive(m), history: map[int]history{}, open: map[int]*tiers.Job{}}
	r.stepped, r.twins = tiers.NewHardware(m), map[int]*tiers.Job{}
	r.Watch(func(a tiers.Activity) {
		r.history[a.Tag] = history{a.Began, a.Ended}
		delete(r.open, a.Tag)
	})
	for tag := range between(t, "actions", 10, 40) {
		if between(t, "pause", 0, 2) == 2 {
			r.pass(between[units.Nanoseconds](t, "gap", 0, 40))
		}
		r.act(t, m, tag)
	}
	for len(r.naive.active) > 0 {
		r.pass(50)
	}
	return r
}

func (r *race) pass(duration units.Nanoseconds) {
	until := r.Now() + duration
	for ended := true; ended; {
		_, ended = r.Next(until)
	}
	for now := r.stepped.Now(); now <= until; now++ {
		for ended := true; ended; {
			_, ended = r.stepped.Next(now)
		}
	}
	for r.naive.settle(); r.naive.now < until; {
		r.naive.step()
	}
}

func (r *race) act(t *rapid.T, m *tiers.Machine, tag int) {
	switch action := between(t, "action", 0, 9); {
	case action < 6:
		transfer := tiers.Transfer{
			From: between(t, "from", 0, len(m.Tiers)-1), To: between(t, "to", 0, len(m.Tiers)-1),
			Bytes: between[units.Bytes](t, "bytes", 0, 12) * 41, Requests: between(t, "requests", 0, 3), Background: rapid.Bool().Draw(t, "background"),
		}
		r.open[tag], r.twins[tag] = r.Send(transfer, tag), r.stepped.Send(transfer, tag)
		r.naive.send(transfer, tag)
	case action < 8:
		task := randomTask(t, m)
		if !slices.ContainsFunc(r.naive.active, func(job *naiveJob) bool { return job.processor == task.Processor }) {
			r.Run(task, tag)
			r.stepped.Run(task, tag)
			r.naive.run(task, tag)
		}
	case len(r.open) > 0:
		chosen := rapid.SampledFrom(slices.Sorted(maps.Keys(r.open))).Draw(t, "job")
		if action == 8 {
			r.Raise(r.open[chosen])
			r.stepped.Raise(r.twins[chosen])
			r.naive.raise(chosen)
		} else if got, want := r.Withdraw(r.open[chosen]), r.naive.withdraw(chosen) != nil; got != want {
			t.Fatalf("Withdraw(%d) = %t, want %t", chosen, got, want)
		} else if got {
			r.stepped.Withdraw(r.twins[chosen])
			delete(r.open, chosen)
		}
	}
}

func TestEveryJobBeginsAndEndsAsInANaiveSimulation(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := runRace(t)
		if !maps.Equal(r.history, r.naive.history) || !r.Idle() {
			t.Fatalf("began and ended, by job:\n got %v\nwant %v\nidle: %t", r.history, r.naive.history, r.Idle())
		}
	})
}

func TestUsageIsTheSameHoweverOftenTheClockStops(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := runRace(t)
		for i, resource := range r.Resources() {
			if got, want := r.Usage(i), r.stepped.Usage(i); got != want {
				t.Fatalf("%s: %+v in leaps, and %+v in steps", resource.Name, got, want)
			}
		}
	})
}

func TestNoResourceMovesMoreThanItsBandwidth(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := runRace(t)
		for i, resource := range r.Resources() {
			usage := r.Usage(i)
			if usage.Busy > r.Now() || usage.Limiting > usage.Busy {
				t.Fatalf("%s: %+v after %s", resource.Name, usage, r.Now())
			}
			if rate, shared := r.naive.capacity[resource.Name]; shared && float64(usage.Bytes) > rate*(float64(usage.Busy)+0.01) {
				t.Fatalf("%s moved %s in %s, at %g bytes a nanosecond", resource.Name, usage.Bytes, usage.Busy, rate)
			}
		}
	})
}

func TestRunAloneEqualsRun(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := randomMachine(t)
		short, plain := tiers.NewHardware(m), tiers.NewHardware(m)
		for range 10 {
			task := randomTask(t, m)
			task.Bytes *= between[units.Bytes](t, "scale", 1, 1e8)
			task.Efficiency = float64(between(t, "any efficiency", 0, 12)) / 10
			start := plain.Now()
			plain.Run(task, 0)
			// A deadline inside the task makes events of it.
			if _, ended := plain.Next(start); !ended {
				plain.Next(tiers.Never)
			}
			if took := short.RunAlone(&task); took != plain.Now()-start || short.Now() != plain.Now() {
				t.Fatalf("%+v took %s alone, and %s as an event", task, took, plain.Now()-start)
			}
		}
		for i, resource := range plain.Resources() {
			if short.Usage(i) != plain.Usage(i) {
				t.Fatalf("%s: %+v alone, and %+v with events", resource.Name, short.Usage(i), plain.Usage(i))
			}
		}
	})
}

func TestARouteJoinsItsEndsAndVisitsNoTierTwice(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := randomMachine(t)
		for from := range m.Tiers {
			for to := range m.Tiers {
				route := m.Route(from, to)
				distinct := slices.Compact(slices.Sorted(slices.Values(route)))
				if route[0] != from || route[len(route)-1] != to || len(distinct) != len(route) || len(route) != len(m.Route(to, from)) {
					t.Fatalf("from %d to %d: %v, and back: %v", from, to, route, m.Route(to, from))
				}
			}
		}
	})
}
