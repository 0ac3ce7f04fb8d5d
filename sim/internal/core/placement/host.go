package placement

import (
	"errors"
	"fmt"
	"slices"

	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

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

// shareWithHost decides which blocks the host computes whole, and of which it computes the experts.
func (p *placer) shareWithHost() error {
	p.HostLayers = p.MinHostLayers
	p.HostExpertLayers = min(len(p.Model.Layers), max(p.MinHostExpertLayers, p.HostLayers))
	switch hosted, _ := cut(p.ExpertLayers, p.HostExpertLayers); {
	case p.Host == NoHost && p.HostLayers > 0:
		return fmt.Errorf("--ngl: %w", ErrNoHost)
	case p.Host == NoHost && len(hosted) > 0:
		return fmt.Errorf("--n-cpu-moe: %w", ErrNoHost)
	case p.DenseShare > 0 && (p.Host == NoHost || p.Machine.MemoryOf(p.Host) > 0):
		return fmt.Errorf("dense_share needs two processors on the first tier, as on unified memory, and %s lacks them: try --ngl", p.Machine.Name)
	case p.WholeLayers && p.Host != NoHost && p.Machine.MemoryOf(p.Host) > 0:
		p.keepWholeLayers()
	}
	return nil
}

// keepWholeLayers gives the host more experts, and then whole blocks, until the rest fits on the first tier.
func (p *placer) keepWholeLayers() {
	blocks := len(p.Model.Layers)
	for p.onFirstTier() > p.free(0) && p.HostLayers <= blocks {
		if p.HostExpertLayers < blocks && len(p.ExpertLayers) > 0 {
			p.HostExpertLayers++
		} else if p.kvPushesLayers() {
			p.HostLayers++
		} else {
			return
		}
		p.Refitted = true
	}
}

// onFirstTier returns the size of all that the host is not given.
func (p *placer) onFirstTier() units.Bytes {
	_, own := cut(p.Layers, p.HostLayers)
	_, experts := cut(p.Layers, p.HostExpertLayers)
	kv := units.Bytes(float64(p.Objects[traces.KV].total(own)) * min(1, p.kvAskedFor()))
	total := plus(p.Objects[traces.Expert].total(experts), plus(p.denseOf(own), kv))
	if p.HostLayers <= len(p.Model.Layers) {
		total = plus(total, p.Model.Head.Bytes)
	}
	return total
}

// cut parts the layers below a block from the rest.
func cut(layers []int, block int) (below, rest []int) {
	at, _ := slices.BinarySearch(layers, block)
	return layers[:at], layers[at:]
}
