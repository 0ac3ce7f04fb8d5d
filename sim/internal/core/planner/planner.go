// Package planner takes each pass through the model's operators. For each it looks up what is read,
// counts the hits, has the engine price the work, and has the executor run it.
//
// This file is that loop. It does not know an expert from a page of KV: compile.go says what each
// operator reads, and a [selector] which of those objects a pass wants.
package planner

import (
	"cmp"

	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/core/schedule"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A Planner runs passes, one after another.
type Planner struct {
	Config
	costs *engine.Costs
	// layers holds the blocks that are replayed, and then the head.
	layers []layer
	// launches counts those of a whole pass, first if it has one token and then if it has several.
	launches [2]engine.Launches
	handoff  units.Nanoseconds
	// main lists the sets that main serves, by layer.
	main []*objectSet
	// memories holds the tier of each processor, and bandwidths what it can draw from that.
	memories   []int
	bandwidths []float64
	// paths holds the plain ones between tiers, by source and then destination. They are made on first use.
	paths []*executor.Path
	// operatorRows has the place of each name in the counts.
	operatorRows map[string]int
	// numbered counts the paths and locations that have been given an id.
	numbered int

	// The running pass has size tokens. Each of its Tokens stands for weight of them.
	pass   *schedule.Pass
	passes int64
	size   int
	weight float64
	// decodesOne is true in the commonest pass: one decode token, which has rows.
	decodesOne bool
	// streams is true while a prefill sends the host's work to the first processor.
	streams bool
	// itemises is true if each object must be told from the others in its run.
	itemises bool
	// hostWorked is true once the host has had work in the running layer.
	hostWorked bool
	// rehearsing is true while a decision is tried out, and defers from one that leaves work for later until that has started.
	rehearsing, defers bool
	// prefilled is true if the last pass was a prefill.
	prefilled bool
	// fault is the first thing that was wrong with the trace or a policy.
	fault error

	// counts is scored during a pass that is, and else unscored.
	counts           *Counts
	scored, unscored Counts

	rows    rowFinder
	request pools.Request
	priced  pricedStage
	// later is what the priced stage defers, and deferred what an earlier one did.
	later, deferred *pricedStage
	// copies and lacked are memory for gatheredRuns and withLate.
	copies    []run
	lacked    []pools.Miss
	deciding  deciding
	outcomes  outcomes
	sequences sequences
	routing   routing
	gpus      gpus
	background
}

// New compiles the model. The pools are as Config has them.
func New(config Config) *Planner {
	p := &Planner{Config: config, costs: config.Engine.Costs(config.Setup), later: new(pricedStage), deferred: new(pricedStage)}
	p.scored, p.unscored, p.operatorRows = p.newCounts(), p.newCounts(), map[string]int{}
	p.noteArrival, p.routing.resident = p.arrive, p.isResident
	for processor := range config.Plan.Machine.Processors {
		p.memories = append(p.memories, config.Plan.Machine.MemoryOf(processor))
		p.bandwidths = append(p.bandwidths, float64(config.Plan.Machine.BandwidthOf(processor)))
	}
	p.paths = make([]*executor.Path, len(p.Plan.Machine.Tiers)*len(p.Plan.Machine.Tiers))
	if p.Executor != nil {
		p.deciding.time = p.timeDecision
	}
	p.startGuessers()
	p.watchSequences()
	p.compile()
	p.startPipeline()
	return p
}

// Run takes a pass through the model, and returns what it did in main. Only a scored pass adds to Counts.
func (p *Planner) Run(pass *schedule.Pass, scored bool) (MainCounts, error) {
	p.begin(pass, scored)
	before := p.counts.MainCounts
	if p.Executor != nil {
		p.Executor.Spend("draft", pass.Overhead)
		p.Executor.Spend("token overhead", p.costs.Overhead(&engine.Launches{Passes: 1}))
		p.counts.Work.Add(&p.launches[min(1, p.size-1)])
		p.chargePrompt()
	}
	for i := range p.layers {
		p.runLayer(&p.layers[i])
	}
	return p.counts.minus(before), p.fault
}

func (p *Planner) begin(pass *schedule.Pass, scored bool) {
	p.passes++
	p.pass, p.size = pass, pass.Size()
	p.weight = float64(p.size) / float64(max(1, len(pass.Tokens)))
	p.decodesOne = pass.Phase == traces.Decode && p.size == 1 && len(pass.Tokens) == 1
	p.streams = pass.Phase == traces.Prefill && p.PrefillStreams || p.StreamFrom > 0 && p.size >= p.StreamFrom
	p.itemises = p.Plain || p.CompareHits || p.Uploads > 0 || p.Executor != nil && p.Executor.Itemises()
	if p.counts = &p.unscored; scored {
		p.counts = &p.scored
	}
	p.rows.begin(pass.Tokens)
	p.request = pools.Request{Pass: p.passes - 1, Phase: pass.Phase, Rows: p.rows.found}
	if p.MissPolicy != nil && p.Router == nil && len(p.main) > 0 {
		p.counts.Choices += int64(len(pass.Tokens) * len(p.main[0].Layers))
	}
	p.announceSequences()
	p.sequences.follow(p)
	p.followGPUs()
}

// chargePrompt spends the engine's cost of taking a prompt in. That of one which follows another is hidden behind its prefill.
func (p *Planner) chargePrompt() {
	prefill := p.pass.Phase == traces.Prefill
	if prefill && !p.prefilled && !p.pass.Packed {
		launches := engine.Launches{Prompts: 1}
		p.counts.Work.Add(&launches)
		p.Executor.Spend("prompt overhead", p.costs.Overhead(&launches))
	}
	p.prefilled = prefill
}

// runLayer looks up, counts, prices and runs each stage. With no clock, it stops after counting.
func (p *Planner) runLayer(l *layer) {
	counts := &p.counts.Layers[l.index]
	var start executor.Times
	if p.Executor != nil {
		start, p.hostWorked = p.Executor.Times(), false
		p.Executor.Spend("layer overhead", l.overhead[min(1, p.size-1)])
	}
	for i := range l.stages {
		s := &l.stages[i]
		if s.asksMain && p.deferred.Running() {
			p.Executor.Finish(&p.deferred.Stage)
		}
		for _, set := range s.guessAfter {
			p.payForGuesses(set)
		}
		for _, r := range s.lookups {
			p.lookUp(s, r)
		}
		for _, set := range s.guessAfter {
			p.guessAfter(set)
		}
		o, run := p.outcomeOf(s)
		p.count(o, counts)
		if p.Executor != nil && s.collective {
			p.communicate(o, run)
		} else if p.Executor != nil {
			p.execute(o, run)
		}
	}
	if p.Executor != nil {
		if p.hostWorked && l.handsOff {
			p.counts.Work.Handoffs++
			p.Executor.Spend("handoff", p.handoff)
		}
		counts.Times = counts.Times.Plus(p.Executor.Times().Minus(start))
	}
}

// execute repeats a stage that was rehearsed, if run is nil. Any other is run event by event, beside whatever else is under way.
func (p *Planner) execute(o *outcome, run *executor.Stage) {
	stall, overlapped := o.Times.Stall, o.Times.Overlapped
	if p.hostWorked = p.hostWorked || o.hostWorks; run == nil {
		p.Executor.Repeat(&o.Outcome)
	} else {
		before := p.Executor.Times()
		run.Background, p.leaving = p.leaving, p.leaving[:0]
		if p.Executor.Start(run); p.defers {
			p.later, p.deferred, p.defers = p.deferred, p.later, false
			p.Executor.Start(&p.deferred.Stage)
		}
		p.Executor.Finish(run)
		took := p.Executor.Times().Minus(before)
		stall, overlapped = took.Stall, took.Overlapped
	}
	if len(p.waitingUploads) > 0 {
		p.releaseUploads()
	}
	if o.pays {
		stall += p.payForMisses(o, overlapped)
	}
	if p.counts == &p.scored {
		o.stalled += stall
	}
	if p.hasArrivals {
		p.payForArrivals()
	}
}

// communicate runs a collective. What the engine takes beyond the links' own time is overhead.
func (p *Planner) communicate(o *outcome, run *executor.Stage) {
	start := p.Executor.Now()
	p.execute(o, run)
	launches := engine.Launches{Collectives: 1, LinkTime: p.Executor.Now() - start}
	p.counts.Work.Add(&launches)
	p.Executor.Spend("collective overhead", p.costs.Overhead(&launches))
}

// worker returns who does a processor's work in this pass.
func (p *Planner) worker(processor int) int {
	if p.streams && processor == p.Plan.Host {
		return 0
	}
	return processor
}

func (p *Planner) fail(err error) { p.fault = cmp.Or(p.fault, err) }
