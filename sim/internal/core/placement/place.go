package placement

import (
	"errors"
	"fmt"
	"slices"

	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

type placer struct {
	*Plan
	Request
	// promised holds, by tier, the sizes of the named pools that have yet to claim their room.
	promised []units.Bytes
}

// Place gives the first tier its dense weights, then KV, then experts, and the tiers below the rest.
func Place(machine *tiers.Machine, request Request) (*Plan, error) {
	plan := &Plan{
		Machine: machine, Host: hostOf(machine), Claims: make([][]Claim, len(machine.Tiers)),
		Main: Main{Kind: request.MainKind, Tier: -1}, drive: request.Drive,
	}
	plan.Objects = [...]*Objects{traces.Expert: request.experts(), traces.KV: request.pages(), traces.Tile: request.tiles()}
	p := &placer{plan, request, make([]units.Bytes, len(machine.Tiers))}
	p.findSpills()
	for _, step := range []func() error{p.startServing, p.shareWithHost, p.placeFixed, p.placeKinds, p.finishServing} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// hostOf prefers a processor on a DRAM tier below the first; on unified memory it is the second one.
func hostOf(machine *tiers.Machine) int {
	host := NoHost
	for processor := len(machine.Processors) - 1; processor > 0; processor-- {
		memory := machine.MemoryOf(processor)
		if memory > 0 && machine.Tiers[memory].Kind == tiers.DRAM {
			host = processor
		} else if memory == 0 && (host == NoHost || machine.MemoryOf(host) == 0) {
			host = processor
		}
	}
	return host
}

// ErrNoHost says what a machine lacks when work is asked of its host.
var ErrNoHost = errors.New("the machine has no host: add a processor on a dram tier, such as {name: cpu, memory: dram}")

// placeFixed places what never moves: the head, the state of linear attention, and the embedding.
func (p *placer) placeFixed() error {
	if err := p.claim(p.Machine.MemoryOf(p.ProcessorOf(len(p.Model.Layers))), "head", p.Model.Head.Bytes, smallerModel); err != nil {
		return err
	}
	for _, layer := range p.Layers {
		if err := p.claim(p.Machine.MemoryOf(p.ProcessorOf(layer)), "attention state", p.stateOf(layer), "lower --batch"); err != nil {
			return err
		}
	}
	// A token reads one row of the embedding, which costs next to nothing wherever it is.
	return p.claim(len(p.Claims)-1, "input embedding", p.Model.Embedding, smallerModel)
}

func (r *Request) stateOf(layer int) units.Bytes {
	return times(r.Model.Layers[layer].StateBytes, int64(r.Sequences))
}

// placeKinds finds every kind its top pool and its home before any gets the room left in between.
func (p *placer) placeKinds() error {
	var tenants []*tenant
	for _, kind := range []traces.Kind{traces.Tile, traces.KV, traces.Expert} {
		t, err := p.newTenant(p.Objects[kind])
		if err != nil {
			return err
		}
		if t != nil {
			tenants = append(tenants, t)
		}
	}
	var groups []*group
	memory, held := p.promiseHostKV()
	for _, t := range tenants {
		if t.Kind != traces.Tile {
			p.promised[memory], held = p.promised[memory]-held, 0
		}
		if err := p.settle(t); err != nil {
			return err
		}
		groups = append(groups, t.groups...)
	}
	for _, g := range groups {
		p.fillBetween(g)
	}
	p.addPageCache(groups)
	for _, g := range groups {
		p.finish(g)
	}
	for _, pool := range p.Pools {
		if err := pool.of.checkCount(); err != nil {
			return err
		}
	}
	p.findElastic(tenants)
	// Each store's pools stay in order, from the top down.
	slices.SortStableFunc(p.Pools, func(a, b *Pool) int { return int(a.Kind) - int(b.Kind) })
	return p.checkDenseShare()
}

func (p *placer) checkDenseShare() error {
	switch {
	case p.DenseShare == 0:
	case p.Host == NoHost || p.Machine.MemoryOf(p.Host) > 0:
		return fmt.Errorf("dense_share needs two processors on the first tier, as on unified memory, and %s lacks them: try --ngl", p.Machine.Name)
	case p.HostLayers > 0 || slices.ContainsFunc(p.Pools, func(pool *Pool) bool { return pool.Kind == traces.Tile }):
		return errors.New("dense_share splits dense weights that are all on the first tier, so it cannot go with --ngl or a pool of tiles")
	}
	return nil
}
