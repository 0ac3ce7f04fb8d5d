package planner

import (
	"cmp"
	"fmt"
	"slices"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/executor"
	"tiersim/tiers/units"
)

// MainCounts is what went through main.
type MainCounts struct {
	Lookups, Hits int64
	// FetchedBytes are those that arrived at main's tier.
	FetchedBytes units.Bytes
}

func (t MainCounts) minus(earlier MainCounts) MainCounts {
	return MainCounts{t.Lookups - earlier.Lookups, t.Hits - earlier.Hits, t.FetchedBytes - earlier.FetchedBytes}
}

// Counts is what happened during some passes. Its lookups are those of main.
type Counts struct {
	MainCounts
	LookupBytes, HitBytes units.Bytes
	// Served counts the lookups by the tier where the object was found.
	Served []int64
	// Layers has an entry for each layer that is replayed.
	Layers []LayerCounts
	// Disagreements counts the lookups that the trace's own hit flag contradicts, and Disagreement describes the first.
	Disagreements int64
	Disagreement  string

	// MovedBytes holds, by kind, what was sent towards a processor, and WrittenBytes the KV that was sent down.
	MovedBytes   [3]units.Bytes
	WrittenBytes units.Bytes
	HostWorked   bool
	// Work is all that the engine priced.
	Work engine.Work

	// MassLost adds up, over the Choices that tokens made in layers, the share of router mass that each lost.
	Choices, Swaps, Drops int64
	MassLost              float64
	// LowPrecision and Deferred are the other prices of a miss policy. Unweighed is true if the trace lacked the weight of a use that was spoilt.
	LowPrecision, Deferred Losses
	Unweighed              bool

	// Operators is in the order of their first use.
	Operators []OperatorCounts

	// Guesses has an entry for each of Config.Guessers.
	Guesses []GuessCounts

	// BusiestGPU and MeanGPU add up, over the steps spread across GPUs, the seconds of work that each had.
	BusiestGPU, MeanGPU float64
}

// LayerCounts is what happened in one layer.
type LayerCounts struct {
	Layer         int
	Lookups, Hits int64
	Times         executor.Times
}

func (p *Planner) newCounts() Counts {
	machine := p.Plan.Machine
	c := Counts{Served: make([]int64, len(machine.Tiers)), Layers: make([]LayerCounts, len(p.Layers)+1), Guesses: make([]GuessCounts, len(p.Guessers))}
	c.Work.Loads = make([]engine.Load, len(machine.Processors))
	for i, number := range p.Layers {
		c.Layers[i].Layer = number
	}
	return c
}

// Counts returns a copy of what the scored passes have counted.
func (p *Planner) Counts() Counts {
	for _, o := range p.outcomes.slots {
		if o != nil {
			p.collect(o)
		}
	}
	p.collect(&p.outcomes.passing)
	c := p.scored
	c.Served, c.Layers, c.Work.Loads = slices.Clone(c.Served), slices.Clone(c.Layers[:len(p.Layers)]), slices.Clone(c.Work.Loads)
	c.Guesses, c.Operators = slices.Clone(c.Guesses), slices.Clone(c.Operators)
	for i := range c.Operators {
		c.Operators[i].On = slices.Clone(c.Operators[i].On)
	}
	return c
}

// Add adds what another planner of the same model counted.
func (c *Counts) Add(other *Counts) {
	c.Lookups, c.Hits, c.FetchedBytes = c.Lookups+other.Lookups, c.Hits+other.Hits, c.FetchedBytes+other.FetchedBytes
	c.LookupBytes, c.HitBytes, c.WrittenBytes = c.LookupBytes+other.LookupBytes, c.HitBytes+other.HitBytes, c.WrittenBytes+other.WrittenBytes
	for tier, lookups := range other.Served {
		c.Served[tier] += lookups
	}
	for i, layer := range other.Layers {
		own := &c.Layers[i]
		own.Lookups, own.Hits, own.Times = own.Lookups+layer.Lookups, own.Hits+layer.Hits, own.Times.Plus(layer.Times)
	}
	for kind, bytes := range other.MovedBytes {
		c.MovedBytes[kind] += bytes
	}
	c.Work.Add(&other.Work.Launches)
	c.addOperators(other)
	for processor := range other.Work.Loads {
		c.Work.Loads[processor].Add(&other.Work.Loads[processor], 1)
	}
	for medium := range other.Work.Fetches {
		c.Work.Fetches[medium].Add(&other.Work.Fetches[medium], 1)
	}
	c.Choices, c.Swaps, c.Drops, c.MassLost = c.Choices+other.Choices, c.Swaps+other.Swaps, c.Drops+other.Drops, c.MassLost+other.MassLost
	c.LowPrecision, c.Deferred = c.LowPrecision.plus(other.LowPrecision), c.Deferred.plus(other.Deferred)
	for i, g := range other.Guesses {
		own := &c.Guesses[i]
		*own = GuessCounts{own.Issued + g.Issued, own.Useful + g.Useful, own.Late + g.Late, own.Wasted + g.Wasted}
	}
	c.HostWorked, c.Unweighed = c.HostWorked || other.HostWorked, c.Unweighed || other.Unweighed
	c.BusiestGPU, c.MeanGPU = c.BusiestGPU+other.BusiestGPU, c.MeanGPU+other.MeanGPU
}

// stageCounts is what one stage adds to Counts.
type stageCounts struct {
	MainCounts
	lookupBytes, hitBytes units.Bytes
	// served is by tier, and loads by processor.
	served    []int64
	loads     []engine.Load
	moved     [3]units.Bytes
	hostWorks bool
	work      []taskWork
	awaited   []awaitedBytes
	// pays is true if the engine may add to its time: missOverhead, and a part of the overlap on the medium that it waits for longest.
	fetches      fetches
	pays         bool
	medium       engine.Medium
	missOverhead units.Nanoseconds
}

// countHits adds a read of main, which has been located. Nothing else in the planner counts a hit.
func (c *stageCounts) countHits(r *read) {
	main := r.store.MainLevel
	// What the pools above main have is no lookup.
	var lookups, asked, missed, lacked int64
	if main == 0 {
		lookups, asked = int64(r.step.objects), r.step.asked
	}
	for i := range r.runs {
		run := &r.runs[i]
		count, size := int64(run.count), int64(run.count)*run.each.units
		if main > 0 && run.found.level >= main {
			lookups, asked = lookups+count, asked+size
		}
		if run.found.level > main {
			missed, lacked = missed+count, lacked+size
			if c.served[cmp.Or(run.found.tier, r.store.top)] += count; run.taken.fetches {
				c.FetchedBytes += r.bytesOf(run.each.times(run.count))
			}
		}
	}
	c.Lookups, c.Hits = c.Lookups+lookups, c.Hits+lookups-missed
	c.served[cmp.Or(r.store.mainTier, r.store.top)] += lookups - missed
	c.lookupBytes += r.unit.bytes * units.Bytes(asked)
	c.hitBytes += r.unit.bytes * units.Bytes(asked-lacked)
}

// count adds a stage to the figures of its pass and its layer. The others can wait for collect.
func (p *Planner) count(o *outcome, layer *LayerCounts) {
	c := p.counts
	c.Lookups, c.Hits, c.FetchedBytes = c.Lookups+o.Lookups, c.Hits+o.Hits, c.FetchedBytes+o.FetchedBytes
	layer.Lookups, layer.Hits = layer.Lookups+o.Lookups, layer.Hits+o.Hits
	if c == &p.scored {
		o.scored++
	}
}

// collect adds the rest of an outcome's counts, for each time that it was scored.
func (p *Planner) collect(o *outcome) {
	c, times := &p.scored, o.scored
	if o.scored = 0; times == 0 {
		return
	}
	c.LookupBytes += o.lookupBytes * units.Bytes(times)
	c.HitBytes += o.hitBytes * units.Bytes(times)
	for tier, lookups := range o.served {
		c.Served[tier] += lookups * times
	}
	for processor := range o.loads {
		c.Work.Loads[processor].Add(&o.loads[processor], float64(times))
	}
	for kind, bytes := range o.moved {
		c.MovedBytes[kind] += bytes * units.Bytes(times)
	}
	for medium := range o.fetches {
		c.Work.Fetches[medium].Add(&o.fetches[medium], times)
	}
	c.HostWorked = c.HostWorked || o.hostWorks
	c.collectOperators(o, times)
	o.stalled = 0
}

// compareHits checks each lookup against the flag of the first token that made it.
func (p *Planner) compareHits(r *read) {
	if r.store == nil || r.set.inMain < 0 || p.counts != &p.scored {
		return
	}
	p.locate(r)
	runs := r.runs
	for at, id := range r.step.ids {
		hit := true
		if len(runs) > 0 && int(runs[0].at) == at {
			hit, runs = runs[0].found.level <= r.store.MainLevel, runs[1:]
		}
		for token, row := range p.rows.found {
			rank := slices.Index(row.IDs, id)
			if rank < 0 || rank >= len(row.Hit) {
				continue
			}
			if row.Hit[rank] != hit {
				if p.counts.Disagreements++; p.counts.Disagreement == "" {
					words := map[bool]string{true: "hit", false: "miss"}
					p.counts.Disagreement = fmt.Sprintf("%s, %s %d: a %s in the trace, a %s here",
						p.rows.describe(r.set, token), r.set.Kind, id, words[!hit], words[hit])
				}
			}
			break
		}
	}
}
