package workload

import (
	"fmt"
	"maps"
	"slices"

	"tiersim/internal/walk"
	"tiersim/sim/model"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// An Extent gives, by kind and then by the trace's layer, the largest id in its rows of KV pages and of tiles.
type Extent [3]map[int]int32

// Extent reads the trace to find its extent, once, if it has such rows.
func (t *Trace) Extent() (Extent, error) {
	if t.extent != nil {
		return *t.extent, nil
	}
	extent := Extent{traces.KV: {}, traces.Tile: {}}
	if !slices.ContainsFunc(t.Info.Kinds, func(kind traces.Kind) bool { return kind != traces.Expert }) {
		return extent, nil
	}
	err := walk.Each(t.Source.Open, func(token *traces.Token) error {
		for i := range token.Rows {
			if row := &token.Rows[i]; row.Kind != traces.Expert && len(row.IDs) > 0 {
				extent[row.Kind][row.Layer] = max(extent[row.Kind][row.Layer], slices.Max(row.IDs))
			}
		}
		return nil
	})
	if err == nil {
		t.extent = &extent
	}
	return extent, err
}

// standInFor gives a model that was made from a trace the KV and the tiles that its rows need.
func (b *Binding) standInFor(extent Extent, tileBytes units.Bytes) {
	layerOf := func(number int) *model.Layer {
		b.Sized = false
		b.Model.Layers = append(b.Model.Layers, make([]model.Layer, max(0, number+1-len(b.Model.Layers)))...)
		return &b.Model.Layers[number]
	}
	for number := range extent[traces.KV] {
		layerOf(number).KVBytes = 1
	}
	for number, last := range extent[traces.Tile] {
		layerOf(number).Dense.Bytes = tileBytes * units.Bytes(last+1)
	}
}

// bindOtherRows numbers every block as the trace does, and checks that the model has what its rows list.
// blocks are those of the trace's layers of experts.
func (b *Binding) bindOtherRows(info traces.Info, blocks []int, options BindOptions) error {
	m, shift := b.Model, 0
	for i, block := range blocks {
		if shift = info.Layers[0] - blocks[0]; info.Layers[i]-block != shift {
			return fmt.Errorf("%s numbers only its layers of experts, so its other rows cannot be matched to %s: use block numbers", info.Name, m.Name)
		}
	}
	pages, tiles := options.Extent[traces.KV], options.Extent[traces.Tile]
	all := slices.Concat(slices.Collect(maps.Keys(pages)), slices.Collect(maps.Keys(tiles)))
	if len(blocks) == 0 && len(all) > 0 && slices.Min(all) > 0 && slices.Max(all) == len(m.Layers) {
		shift, b.Notes = 1, append(b.Notes, info.Name+": its layers are taken to count from 1")
	}
	for block := range b.TraceLayers {
		b.TraceLayers[block] = block + shift
	}
	slices.Sort(all)
	for _, number := range all {
		block := number - shift
		if block < 0 || block >= len(m.Layers) {
			return fmt.Errorf("%s has rows for layer %d, but %s has %d layers: check --model", info.Name, number, m.Name, len(m.Layers))
		}
		layer := &m.Layers[block]
		if _, listed := pages[number]; listed && layer.KVBytes == 0 {
			return fmt.Errorf("%s lists KV pages in layer %d, where %s keeps no KV: check --model, or give it kv_bytes", info.Name, number, m.Name)
		}
		if last, listed := tiles[number]; listed && float64(last)*float64(options.TileBytes) >= float64(layer.Dense.Bytes) {
			return fmt.Errorf("%s lists tile %d in layer %d, whose %s of dense weights make %d tiles of %s: set tile_bytes to the trace's",
				info.Name, last, number, layer.Dense.Bytes.Rounded(), layer.Tiles(options.TileBytes), options.TileBytes)
		}
	}
	return nil
}
