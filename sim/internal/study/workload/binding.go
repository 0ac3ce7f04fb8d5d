package workload

import (
	"fmt"
	"slices"

	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A Binding matches a trace's layers to a model's, and says which of them are replayed.
type Binding struct {
	Model *model.Model
	// Sized is false if the model stands in for one of unknown sizes, with experts of one byte.
	Sized bool
	// Layers lists the blocks that are replayed, and ExpertLayers those of them whose experts are.
	Layers, ExpertLayers []int
	// TraceLayers gives, by block, its number in the trace, or -1.
	TraceLayers []int
	// Listed tells, by kind, whether the trace has rows of it.
	Listed [3]bool
	Notes  []string
}

// BindOptions say how a trace is to be replayed.
type BindOptions struct {
	// Only, if not nil, selects blocks.
	Only settings.Ranges
	// A Timed run needs rows for every layer that has experts.
	Timed     bool
	TileBytes units.Bytes
	// Extent is checked against the model. A synthetic trace, which was made for it, needs none.
	Extent Extent
}

// Bind fits a trace to a model, or with a nil one makes a model from the trace.
func Bind(info traces.Info, m *model.Model, options BindOptions) (*Binding, error) {
	b, only, timed := &Binding{Model: m, Sized: true}, options.Only, options.Timed
	for _, kind := range info.Kinds {
		b.Listed[kind] = true
	}
	if m == nil {
		b.modelFrom(info)
		b.standInFor(options.Extent, options.TileBytes)
		if timed && (!b.Sized || len(info.DenseBytes) == 0) {
			return nil, fmt.Errorf("%s gives no sizes, so timing it needs --model; or add --hits-only", info.Name)
		}
	}
	blocks, err := b.blocksOf(info)
	if err != nil {
		return nil, err
	}
	b.TraceLayers = slices.Repeat([]int{-1}, len(b.Model.Layers))
	for i, block := range blocks {
		b.TraceLayers[block] = info.Layers[i]
	}
	for block, layer := range b.Model.Layers {
		traced := b.TraceLayers[block] >= 0
		switch {
		case only != nil && !only.Overlap(block, block):
		case layer.Expert.Bytes > 0 && len(blocks) == 0 && timed:
			return nil, fmt.Errorf("%s has no rows of experts, so those of %s would cost nothing: add such rows, check --model, or add --hits-only",
				info.Name, b.Model.Name)
		case layer.Expert.Bytes > 0 && !traced && timed:
			return nil, fmt.Errorf("%s covers %d layers, but %s has experts in %d, and layer %d would cost too little: "+
				"check --model, or time a part with --only-layers", info.Name, len(blocks), b.Model.Name, len(b.Model.ExpertLayers()), block)
		case traced:
			b.ExpertLayers = append(b.ExpertLayers, block)
			fallthrough
		default:
			b.Layers = append(b.Layers, block)
		}
	}
	if only != nil && (only[len(only)-1].Last >= len(b.Model.Layers) || len(b.ExpertLayers) == 0 && len(blocks) > 0 && !timed) {
		return nil, fmt.Errorf("--only-layers %s: %s has %s: choose among those", only, b.Model.Name, describeLayers(b.Model, blocks))
	}
	if b.Listed[traces.KV] || b.Listed[traces.Tile] {
		return b, b.bindOtherRows(info, blocks, options)
	}
	return b, nil
}

func describeLayers(m *model.Model, traced []int) string {
	if len(traced) == 0 {
		return fmt.Sprintf("layers 0 to %d", len(m.Layers)-1)
	}
	return fmt.Sprintf("%d traced layers, from %d to %d", len(traced), traced[0], traced[len(traced)-1])
}

func (b *Binding) modelFrom(info traces.Info) {
	b.Sized = len(info.Layers) > 0 && !slices.ContainsFunc(info.Layers, func(layer int) bool { return info.ExpertBytes[layer] <= 0 })
	layers := 0
	for _, layer := range info.Layers {
		layers = max(layers, layer+1)
	}
	for layer := range info.DenseBytes {
		layers = max(layers, layer+1)
	}
	b.Model = &model.Model{Name: info.Name, Experts: info.Experts, TopK: info.TopK, Layers: make([]model.Layer, layers)}
	for layer, bytes := range info.DenseBytes {
		b.Model.Layers[layer].Dense.Bytes = bytes
	}
	for _, layer := range info.Layers {
		b.Model.Layers[layer].Expert.Bytes = units.Bytes(1)
		if b.Sized {
			b.Model.Layers[layer].Expert.Bytes = info.ExpertBytes[layer]
		}
	}
	if b.Sized {
		b.Notes = append(b.Notes, info.Name+": with no --model, the sizes are the trace's own; they leave out the head and KV")
	}
}

// blocksOf returns the model's block for each layer of the trace.
func (b *Binding) blocksOf(info traces.Info) ([]int, error) {
	m := b.Model
	withExperts := m.ExpertLayers()
	switch {
	case len(info.Layers) == 0:
		return nil, nil
	case len(withExperts) == 0:
		return nil, fmt.Errorf("%s is a trace of experts, but %s has none: check --model", info.Name, m.Name)
	case info.Experts > m.Experts || info.ExpertsKnown && info.Experts != m.Experts:
		return nil, fmt.Errorf("%s has %d experts a layer, but %s has %d: check --model", info.Name, info.Experts, m.Name, m.Experts)
	}
	if info.TopK != m.TopK {
		b.Notes = append(b.Notes, fmt.Sprintf("%s: replayed at its own top %d, not the model's %d", info.Name, info.TopK, m.TopK))
	}
	stray := slices.IndexFunc(info.Layers, func(layer int) bool {
		_, found := slices.BinarySearch(withExperts, layer)
		return !found
	})
	if stray < 0 {
		return info.Layers, nil
	}
	if len(info.Layers) != len(withExperts) {
		return nil, fmt.Errorf("%s has experts in layer %d, where %s has none; the trace has %d such layers, the model %d: check --model",
			info.Name, info.Layers[stray], m.Name, len(info.Layers), len(withExperts))
	}
	b.Notes = append(b.Notes, fmt.Sprintf("%s: its layers %d to %d are taken as the model's %d to %d", info.Name,
		info.Layers[0], info.Layers[len(info.Layers)-1], withExperts[0], withExperts[len(withExperts)-1]))
	return withExperts, nil
}
