// Package planner turns each pass into stages for the executor. It looks a layer's
// tiles, KV pages and experts up in their pools, and decides who computes them and what must move.
package planner

import (
	"tiersim/policies"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/pools"
	"tiersim/sim/internal/core/schedule"
	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// Options say how a model's passes are run.
type Options struct {
	Model *model.Model
	// Layers lists the blocks to replay. TraceLayers gives, by block, its number in the trace.
	Layers, TraceLayers []int
	// Listed tells, by kind, whether the trace has rows of it.
	Listed [3]bool
	Plan   *placement.Plan
	Engine *engine.Engine

	// Sequential makes each object a step of its own.
	Sequential bool
	// Overlap lets a processor work before all that it reads has arrived.
	Overlap bool
	// PrefillAdmits is false if a prefill leaves the pools of weights as they are.
	// PrefillStreams sends the host's work to the first processor for a prefill.
	PrefillAdmits, PrefillStreams bool
	// DenseShare is the part of the dense work that the host does.
	DenseShare float64
	// Context is added to the position of every token, and a page of KV has PageTokens.
	Context, PageTokens int

	// Guesses are made Ahead layers early, and travel in Chunks.
	Ahead, Chunks int
	// Miss is by kind.
	Miss [3]MissAction
	// Uploads is how many of a layer's misses may be on their way up to main while the host computes them.
	Uploads int
	// Replicated lists the experts that are on every GPU.
	Replicated []pools.Key
	// CompareHits asks for the trace's hit flags to be checked.
	CompareHits bool
	// Plain turns the shortcuts off, to test them.
	Plain bool
}

// A MissAction is what becomes of an object that the top pool lacks.
type MissAction uint8

// The miss actions.
const (
	Fetch MissAction = iota
	OnHost
	Split
)

// Config is what a planner works with.
type Config struct {
	Options
	Pools map[*placement.Pool]*pools.Pool
	// Executor is nil for a run with no clock.
	Executor *executor.Executor
	// Router and Prefetcher may be nil. Their layers are those of main.
	Router     policies.Router
	Prefetcher policies.Prefetcher
}

// A Planner runs passes, one after another.
type Planner struct {
	Config
	layers []layer
	// byNumber finds a layer by its block, and main lists the sites that main serves.
	byNumber []*layer
	main     []*site
	paths    int
	costs    *engine.Costs

	passes int64
	pass   *schedule.Pass
	// size is the number of tokens in the pass, and weight how many of them each of its Tokens stands for.
	size   int
	weight float64
	// streams is true while a prefill sends the host's work to the first processor.
	streams, scored bool
	counts          Counts
	fault           error
	// disagreement describes the first lookup that the trace's hit flag contradicts.
	disagreement string

	// cursors holds, for each token of the pass, the first row that no layer has passed.
	cursors []int
	rows    []*traces.Row
	chosen  [][]int32
	routed  [][]int32
	merger  merger
	request pools.Request
	located []pools.Miss
	passing []bool
	// stage is being drafted. tail follows it, with what would keep a long stage from ever coming again.
	stage, tail draft
	// hostWorked is true if the host has had work in this layer.
	hostWorked bool

	// routing is the site whose experts resident tells about.
	routing  *site
	resident func(int32) bool

	attention
	repeats
	background
	parallel
	splitter
	spill
}

type layer struct {
	*model.Layer
	number, inTrace int
	// processor runs attention and the dense weights. keepsOn is true if it is the host, and runs the next block too.
	processor int
	keepsOn   bool
	// sites is by kind.
	sites  [3]site
	window *window
	// same and steady are nil unless the layer's attention can be repeated.
	same   *sameAttention
	steady *steady
	counts LayerCounts
}

// New returns a planner whose pools are as Config has them.
func New(config Config) *Planner {
	plan := config.Plan
	p := &Planner{Config: config, layers: make([]layer, len(config.Layers)), byNumber: make([]*layer, len(config.Model.Layers))}
	p.costs = config.Engine.Costs(plan.Machine, plan.Host, config.Model)
	p.counts.Served = make([]int64, len(plan.Machine.Tiers))
	p.stage.Overlap, p.tail.Overlap = config.Overlap, config.Overlap
	p.resident = func(id int32) bool { return p.routing.storeOf(id).holdsInMain(p.routing.number, id) }
	p.noteArrival = p.arrive
	for i, number := range config.Layers {
		l := &p.layers[i]
		*l = layer{
			Layer: &config.Model.Layers[number], number: number, inTrace: config.TraceLayers[number],
			processor: plan.ProcessorOf(number), keepsOn: number+1 < plan.HostLayers,
		}
		p.addSites(l)
		p.byNumber[number] = l
	}
	for _, planned := range plan.Stores {
		p.addStore(planned)
	}
	p.startAttention()
	p.findRepeats()
	p.replicate(config.Replicated)
	return p
}

// Run plans and executes a pass, and returns what it counted, which is valid
// until the next one. Only a scored pass adds to the layers' counts.
func (p *Planner) Run(pass *schedule.Pass, scored bool) (*Counts, error) {
	p.pass, p.scored, p.size = pass, scored, pass.Size()
	p.weight = float64(p.size) / float64(max(1, len(pass.Tokens)))
	p.streams = pass.Phase == traces.Prefill && p.PrefillStreams
	p.counts.reset()
	p.cursors = append(p.cursors[:0], make([]int, len(pass.Tokens))...)
	p.followSequences()
	p.startRepeats()

	switch {
	case p.missed != nil && p.repeatsExperts && p.countToken():
	case p.Executor == nil:
		for i := range p.layers {
			if p.attentionLooksUp {
				p.runAttention(&p.layers[i])
			}
			p.runExperts(&p.layers[i].sites[traces.Expert])
		}
	default:
		p.Executor.Spend("draft", pass.Overhead)
		p.Executor.Spend("token overhead", p.costs.Pass(p.size))
		for i := range p.layers {
			p.runLayer(&p.layers[i])
		}
		p.runHead()
	}
	p.passes++
	return &p.counts, p.fault
}

func (p *Planner) runLayer(l *layer) {
	start := p.Executor.Times()
	p.hostWorked = false
	p.Executor.Spend("layer overhead", p.costs.Layer(l.number, p.worker(l.processor), p.size))
	switch {
	case l.same != nil && p.repeatsAttention:
		p.repeatAttention(l)
	case l.steady != nil && p.repeatsAttention && p.runSteady(l):
	default:
		p.runAttention(l)
	}
	p.runExperts(&l.sites[traces.Expert])
	if p.hostWorked && !l.keepsOn {
		p.Executor.Spend("handoff", p.costs.Handoff(p.size))
	}
	if p.scored {
		l.counts.Times = l.counts.Times.Plus(p.Executor.Times().Minus(start))
	}
}

// runAttention reads the dense weights once and each sequence's KV once, and fetches what is missing of them.
func (p *Planner) runAttention(l *layer) {
	p.noteArrivals()
	p.stage.begin("attention", l.number, p.size)
	tiles := p.readDense(l)
	pages := p.readKV(l)
	if p.Executor == nil {
		return
	}
	if p.Prefetcher != nil {
		p.guessAfter(&l.sites[traces.Tile], tiles)
		p.guessAfter(&l.sites[traces.KV], pages)
	}
	p.runStage()
}

// runExperts routes, looks up, requests the misses and then any guesses, and computes.
func (p *Planner) runExperts(s *site) {
	if len(s.stores) == 0 || s.same != nil && p.repeatsExperts && p.repeatExperts(s) {
		return
	}
	p.gatherRows(s)
	p.noteArrivals()
	p.choose(s)
	step := p.merger.merge(p.chosen, s.PerLayer)
	step.weight = p.weight
	if p.Executor != nil {
		p.stage.begin("experts", s.number, p.size)
	}
	p.judgeGuesses(s, step)
	if len(s.stores) == 1 {
		p.lookUp(s, s.stores[0], step)
	} else {
		p.lookUpShares(s, step)
	}
	if p.Executor == nil {
		return
	}
	if p.Prefetcher != nil && p.pass.Phase == traces.Decode {
		p.guessAfter(s, step)
	}
	if len(s.stores) == 1 {
		p.runStage()
	} else {
		p.runAcrossGPUs(s)
	}
}

// runHead computes logits: for every token of a decode, but only the last of a prompt's chunk.
func (p *Planner) runHead() {
	tokens, head := p.size, p.Model.Head
	if p.pass.Phase == traces.Prefill {
		tokens = len(p.pass.Spans)
	}
	p.stage.begin("head", -1, tokens)
	flops := float64(head.FLOPs*float64(tokens)) + p.unpacking(head)
	p.stage.work(p.Plan.ProcessorOf(len(p.Model.Layers)), traces.Tile, head.Bytes, flops, 0)
	p.runStage()
}

// unpacking returns the FLOPs that it takes to decode some weights.
func (p *Planner) unpacking(weights model.Weights) float64 {
	const flopsPerWeight = 2
	return float64(p.Model.UnpackFLOPs * weights.FLOPs / flopsPerWeight)
}

// worker returns who does a processor's work in this pass.
func (p *Planner) worker(processor int) int {
	if p.streams && processor == p.Plan.Host {
		return 0
	}
	return processor
}

// runStage runs the drafted stage, and then its tail.
func (p *Planner) runStage() {
	p.stage.pace(p.costs)
	p.run(&p.stage)
	if len(p.tail.Tasks)+len(p.tail.Needs) > 0 {
		p.tail.paceLike(&p.stage, p.costs)
		p.run(&p.tail)
		p.tail.begin("", 0, 0)
	}
	if len(p.waitingUploads) > 0 {
		p.releaseUploads()
	}
}

func (p *Planner) run(d *draft) {
	for i := range d.Tasks {
		if d.Tasks[i].Processor == p.Plan.Host {
			p.hostWorked, p.counts.HostWorked = true, true
		}
	}
	if len(d.Needs) > 0 {
		for kind, bytes := range d.moved {
			p.counts.MovedBytes[kind] += bytes
		}
		d.moved = [3]units.Bytes{}
	}
	p.Executor.Run(&d.Stage)
}
