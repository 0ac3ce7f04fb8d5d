package synth

import (
	"errors"
	"fmt"
	"math"

	"tiersim/traces"
)

// Tiles says which tiles of the dense weights a token reads, under activation sparsity.
type Tiles struct {
	// Read is the share of a layer's tiles that a token reads.
	Read float64 `yaml:"read"`
	// Hot is the share of the tiles that takes 80% of the reads.
	Hot float64 `yaml:"hot"`
}

// hotReads is the share of the reads that goes to the hot tiles.
const hotReads = 0.8

// SetDefaults gives every setting its default, within what is reported of ReLU models.
func (t *Tiles) SetDefaults() { *t = Tiles{Read: 0.4, Hot: 0.35} }

// String lists the settings, so that a printed [Settings] shows them and not an address.
func (t Tiles) String() string { return fmt.Sprint("tiles ", t.Read, t.Hot) }

// tiledLayers checks a shape's tiles, and returns the layers that have any.
func (s *Shape) tiledLayers() ([]int, error) {
	var layers []int
	total := 0
	for layer, tiles := range s.Tiles {
		if total += tiles; tiles < 0 || tiles > traces.MaxExperts || total > mostPerToken {
			return nil, fmt.Errorf("cannot generate %d tiles in layer %d, only %d a layer and %d in all: make the tiles larger",
				tiles, layer, traces.MaxExperts, mostPerToken)
		}
		if tiles > 0 {
			layers = append(layers, layer)
		}
	}
	if len(layers) == 0 {
		return nil, errors.New("cannot generate tiles without dense weights: give a model that has them")
	}
	return layers, checkLayers(layers)
}

// A tiler draws the tiles of one layer in one replay.
type tiler struct {
	read uint64
	// order holds the hot tiles, then the cold ones. Draws shuffle each part, and naming undoes that.
	order  []int32
	hot    int
	naming stream
}

func newTiler(t *Tiles, tiles int, naming stream) tiler {
	return tiler{read: uint64(t.Read * one), order: make([]int32, tiles), hot: int(math.Round(t.Hot * float64(tiles))), naming: naming}
}

// tiles appends what a token reads, which is at least one tile: the hot ones, then the cold.
func (t *tiler) tiles(ids []int32, first bool, random stream) []int32 {
	if first {
		t.naming.permute(t.order)
	}
	count := max(1, random.share(len(t.order), t.read))
	hot := random.share(count, uint64(math.Round(hotReads*one)))
	hot = max(min(hot, t.hot), count-(len(t.order)-t.hot))
	ids = append(ids, random.sample(t.order[:t.hot], hot)...)
	return append(ids, random.sample(t.order[t.hot:], count-hot)...)
}
