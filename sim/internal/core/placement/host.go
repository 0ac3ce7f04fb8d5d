package placement

import (
	"fmt"
	"slices"

	"tiersim/tiers/units"
	"tiersim/traces"
)

// shareWithHost decides which blocks the host computes whole, and of which it computes the experts.
func (p *placer) shareWithHost() error {
	p.HostLayers = p.MinHostLayers
	p.HostExpertLayers = min(len(p.Model.Layers), max(p.MinHostExpertLayers, p.HostLayers))
	switch hosted, _ := cut(p.ExpertLayers, p.HostExpertLayers); {
	case p.Host == NoHost && p.HostLayers > 0:
		return fmt.Errorf("--ngl: %w", ErrNoHost)
	case p.Host == NoHost && len(hosted) > 0:
		return fmt.Errorf("--n-cpu-moe: %w", ErrNoHost)
	case p.WholeLayers && p.Host != NoHost && p.Machine.MemoryOf(p.Host) > 0:
		p.keepWholeLayers()
	}
	return nil
}

// keepWholeLayers gives the host more experts, and then whole blocks, until the rest fits on the first tier.
func (p *placer) keepWholeLayers() {
	blocks := len(p.Model.Layers)
	for p.onFirstTier() > p.room(0) && p.HostLayers <= blocks {
		if p.HostExpertLayers < blocks && len(p.ExpertLayers) > 0 {
			p.HostExpertLayers++
		} else {
			p.HostLayers++
		}
		p.Refitted = true
	}
}

// onFirstTier returns the size of all that the host is not given.
func (p *placer) onFirstTier() units.Bytes {
	_, own := cut(p.Layers, p.HostLayers)
	_, experts := cut(p.Layers, p.HostExpertLayers)
	total := plus(p.Objects[traces.Expert].total(experts), plus(p.Objects[traces.Tile].total(own), p.Objects[traces.KV].total(own)))
	for _, layer := range own {
		total = plus(total, p.stateOf(layer))
	}
	if p.HostLayers <= len(p.Model.Layers) {
		total = plus(total, p.Model.Head.Bytes)
	}
	return total
}

// promiseHostKV keeps room in the host's memory for the KV of its layers, which an engine allocates before it pages weights in.
func (p *placer) promiseHostKV() (memory int, promised units.Bytes) {
	hosted, _ := cut(p.Layers, p.HostLayers)
	if len(hosted) == 0 {
		return 0, 0
	}
	memory = p.Machine.MemoryOf(p.Host)
	if needed := p.Objects[traces.KV].total(hosted); needed <= p.unpromised(memory) {
		p.promised[memory], promised = p.promised[memory]+needed, needed
	}
	return memory, promised
}

// cut parts the layers below a block from the rest.
func cut(layers []int, block int) (below, rest []int) {
	at, _ := slices.BinarySearch(layers, block)
	return layers[:at], layers[at:]
}
