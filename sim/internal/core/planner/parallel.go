package planner

import (
	"slices"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/pools"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// parallel is the state of a step that is spread over several GPUs.
type parallel struct {
	// shares holds each GPU's part of the step, and visitors the tokens that it gets.
	shares   []step
	visitors []int
	// owners holds, by id, the GPU that computes an expert in this step.
	owners []int32
	// there and back are the paths between the first GPU and each one.
	there, back []*executor.Path
	exchange    executor.Stage
}

func (p *Planner) replicate(keys []pools.Key) {
	for _, key := range keys {
		s := &p.byNumber[key.Layer].sites[traces.Expert]
		if s.replicas == nil {
			s.replicas = make([]bool, p.Model.Experts)
		}
		s.replicas[key.ID] = true
	}
}

// lookUpShares gives each expert to the GPU that has it, and each replicated one to the GPU with the least work.
func (p *Planner) lookUpShares(s *site, whole *step) {
	gpus := len(s.stores)
	if p.shares == nil {
		p.shares, p.visitors, p.owners = make([]step, gpus), make([]int, gpus), make([]int32, p.Model.Experts)
	}
	for gpu := range p.shares {
		p.shares[gpu] = step{ids: p.shares[gpu].ids[:0], uses: p.shares[gpu].uses[:0], weight: whole.weight}
	}
	for _, replicated := range []bool{false, true} {
		for at, id := range whole.ids {
			if (s.replicas != nil && s.replicas[id]) != replicated {
				continue
			}
			gpu := int(id) % gpus
			if replicated {
				gpu = p.idlest(s)
			}
			share, uses := &p.shares[gpu], whole.usesOf(int32(at))
			share.ids, share.uses, share.tokens = append(share.ids, id), append(share.uses, int32(uses)), share.tokens+uses
			p.owners[id] = int32(gpu)
		}
	}
	var busiest, total float64
	for gpu, st := range s.stores {
		p.lookUp(s, st, &p.shares[gpu])
		work := p.workOf(s, gpu)
		busiest, total = max(busiest, work), total+work
	}
	p.counts.BusiestGPU += busiest
	p.counts.MeanGPU += total / float64(gpus)
}

func (p *Planner) idlest(s *site) int {
	idlest := 0
	for gpu := range p.shares {
		if p.workOf(s, gpu) < p.workOf(s, idlest) {
			idlest = gpu
		}
	}
	return idlest
}

// workOf returns the seconds that a GPU's share takes: its reading or its arithmetic, whichever is longer.
func (p *Planner) workOf(s *site, gpu int) float64 {
	share, machine, processor := &p.shares[gpu], p.Plan.Machine, s.stores[gpu].Processor
	bandwidth := float64(machine.Tiers[s.stores[gpu].TierAt(0)].Bandwidth) * p.Engine.Efficiency
	work := float64(len(share.ids)) * float64(s.bytes) / bandwidth
	if rate := float64(machine.Processors[processor].FLOPs); rate > 0 {
		work = max(work, (float64(share.tokens)*share.weight*s.flops+float64(len(share.ids))*s.unpack)/rate)
	}
	return work
}

// runAcrossGPUs sends each token to the GPUs of its experts, runs the stage, and gathers the results.
func (p *Planner) runAcrossGPUs(s *site) {
	if p.there == nil {
		for _, st := range s.stores {
			p.there, p.back = append(p.there, p.pathBetween(st, 0, st.TierAt(0))), append(p.back, p.pathBetween(st, st.TierAt(0), 0))
		}
	}
	clear(p.visitors)
	for _, ids := range p.chosen {
		for i, id := range ids {
			// A token goes to a GPU once, however many of its experts are there.
			if !slices.ContainsFunc(ids[:i], func(earlier int32) bool { return p.owners[earlier] == p.owners[id] }) {
				p.visitors[p.owners[id]]++
			}
		}
	}
	p.exchangeTokens("dispatch", s, p.there)
	p.runStage()
	p.exchangeTokens("combine", s, p.back)
}

func (p *Planner) exchangeTokens(what string, s *site, paths []*executor.Path) {
	stage := &p.exchange
	stage.Label, stage.Needs = executor.Label{What: what, Layer: s.number}, stage.Needs[:0]
	for gpu, tokens := range p.visitors {
		if gpu > 0 && tokens > 0 {
			bytes := units.Bytes(float64(p.Model.ActivationBytes) * float64(tokens) * p.weight)
			stage.Needs = append(stage.Needs, executor.Need{Task: executor.NoTask, Bytes: bytes, Path: paths[gpu], ID: -1})
		}
	}
	p.Executor.Run(stage)
}
