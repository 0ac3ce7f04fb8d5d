package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tiersim/internal/number"
	"tiersim/internal/tabular"
	"tiersim/tiers/units"
)

// FormatVersion is the version of our trace format that is written, and the newest that is read.
const FormatVersion = 1

// The origins of a trace.
const (
	Recorded  = "recorded"
	Synthetic = "synthetic"
)

// A Header is what a file says of itself, in a meta line, comments or metadata. A zero field was not given.
type Header struct {
	Version     int                 `json:"version"`
	Origin      string              `json:"origin"`
	Model       string              `json:"model,omitempty"`
	Layers      int                 `json:"layers,omitempty"`
	Experts     int                 `json:"experts,omitempty"`
	TopK        int                 `json:"top_k,omitempty"`
	ExpertBytes map[int]units.Bytes `json:"-"`
	DenseBytes  map[int]units.Bytes `json:"-"`
}

// set takes one key of a header. It ignores keys that it does not know.
func (h *Header) set(key, value string) error {
	count := func(to *int, most int64) error {
		n, err := number.Int(value)
		if err == nil && (n < 0 || n > most) {
			err = fmt.Errorf("%d is not between 0 and %d", n, most)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		*to = int(n)
		return nil
	}
	switch tabular.Simplify(key) {
	case "model", "modelid", "modelname":
		h.Model = value[strings.LastIndexAny(value, `/\`)+1:]
	case "origin":
		h.Origin = strings.ToLower(value)
	case "experts", "numexperts", "nexpert", "nexperts", "expertsperlayer", "numlocalexperts", "nroutedexperts":
		return count(&h.Experts, MaxExperts)
	case "topk", "nexpertused", "numexpertspertok":
		return count(&h.TopK, MaxExperts)
	case "layers", "numlayers", "nlayer", "nlayers", "nmoelayers":
		if _, err := number.Int(value); err != nil {
			return nil // The key may say which layers were logged: "0-7", "all".
		}
		return count(&h.Layers, MaxLayers)
	}
	return nil
}

// CheckVersion refuses a later version of our format.
func (h *Header) CheckVersion() error {
	if h.Version > FormatVersion {
		return fmt.Errorf("it has version %d of tiersim's trace format, and this tiersim reads up to %d: update tiersim", h.Version, FormatVersion)
	}
	return nil
}

// setSize takes one layer's size. It ignores other keys.
func (h *Header) setSize(key, layerText, value string) error {
	sizes := h.sizes(key)
	if sizes == nil {
		return nil
	}
	layer, err := strconv.Atoi(layerText)
	if err != nil || layer < 0 || layer >= MaxLayers {
		return fmt.Errorf("%s: %q is not a layer from 0 to %d", key, tabular.Clip(layerText), MaxLayers-1)
	}
	size, err := number.Int(value)
	if err != nil || size < 0 || size > 1<<40 {
		return fmt.Errorf("%s of layer %d: %q is not a number of bytes", key, layer, tabular.Clip(value))
	}
	if size == 0 {
		return nil // BigMoeOnEdge's way to say that it does not know.
	}
	if *sizes == nil {
		*sizes = map[int]units.Bytes{}
	}
	(*sizes)[layer] = units.Bytes(size)
	return nil
}

func (h *Header) sizes(key string) *map[int]units.Bytes {
	switch tabular.Simplify(key) {
	case "expertbytes":
		return &h.ExpertBytes
	case "densebytes":
		return &h.DenseBytes
	}
	return nil
}

// ReadComment takes the key=value pairs of a comment line. With layer=N, its sizes are that layer's.
func (h *Header) ReadComment(line string) (err error) {
	layer := ""
	for _, pair := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune("#,;\" \t", r) }) {
		key, value, ok := strings.Cut(pair, "=")
		switch {
		case !ok || err != nil:
		case key == "layer":
			layer = value
		case layer != "":
			err = h.setSize(key, layer, value)
		case strings.Trim(value, "0123456789") == "" && value != "" || key == "model" || key == "origin":
			// A comment is free text: "layers=0-7" is no count, and no error.
			err = h.set(key, value)
		}
	}
	return err
}

// ReadJSON takes the keys of a JSON object. It goes by their names, so that their order does not decide between two synonyms.
func (h *Header) ReadJSON(object string) error {
	json, cells := tabular.NewJSON(strings.NewReader(object)), map[string][]byte{}
	for key := range json.Object() {
		cells[string(key)] = json.Cell(nil)
	}
	err := json.Err()
	for _, key := range slices.Sorted(maps.Keys(cells)) {
		err = cmp.Or(err, h.SetCell(key, cells[key]))
	}
	h.Version, _ = strconv.Atoi(string(cells["version"])) // Other tools have versions such as "1.2", which are not ours.
	return err
}

// ReadMember takes the next value as that of a key, and does not hold one that no header could have.
func (h *Header) ReadMember(key string, json *tabular.JSON) error {
	if next := json.Peek(); next == '[' || next == '{' && h.sizes(key) == nil {
		json.Skip()
		return nil
	}
	return h.SetCell(key, json.Cell(nil))
}

// SetCell takes one key of a header from JSON: a number, the content of a string, or sizes by layer.
func (h *Header) SetCell(key string, cell []byte) (err error) {
	if tabular.Null(cell) || cell[0] == '[' {
		return nil
	}
	if cell[0] != '{' {
		return h.set(key, string(cell))
	}
	sizes := tabular.NewJSON(bytes.NewReader(cell))
	for layer := range sizes.Object() {
		err = cmp.Or(err, h.setSize(key, string(layer), string(sizes.Cell(nil))))
	}
	return err
}

// JSON spells the header as our files have it, with sizes as plain numbers.
func (h *Header) JSON() ([]byte, error) {
	plain := func(sizes map[int]units.Bytes) map[int]int64 {
		numbers := make(map[int]int64, len(sizes))
		for layer, size := range sizes {
			numbers[layer] = int64(size)
		}
		return numbers
	}
	return json.Marshal(struct {
		*Header
		ExpertBytes map[int]int64 `json:"expert_bytes,omitempty"`
		DenseBytes  map[int]int64 `json:"dense_bytes,omitempty"`
	}{h, plain(h.ExpertBytes), plain(h.DenseBytes)})
}

// merge adds what another part of the same workload says.
func (h *Header) merge(other Header) error {
	if h.Experts > 0 && other.Experts > 0 && h.Experts != other.Experts {
		return fmt.Errorf("it declares %d experts a layer, after %d: one workload takes traces of one model", other.Experts, h.Experts)
	}
	h.Model = cmp.Or(h.Model, other.Model)
	h.Layers, h.Experts, h.TopK = cmp.Or(other.Layers, h.Layers), cmp.Or(other.Experts, h.Experts), cmp.Or(other.TopK, h.TopK)
	if other.Origin == Synthetic {
		h.Origin = Synthetic
	}
	return cmp.Or(mergeSizes(&h.ExpertBytes, other.ExpertBytes), mergeSizes(&h.DenseBytes, other.DenseBytes))
}

func mergeSizes(into *map[int]units.Bytes, sizes map[int]units.Bytes) error {
	for _, layer := range slices.Sorted(maps.Keys(sizes)) {
		if known, ok := (*into)[layer]; ok && known != sizes[layer] {
			return fmt.Errorf("it declares %d bytes for layer %d, after %d: one workload takes traces of one model and quantisation",
				int64(sizes[layer]), layer, int64(known))
		}
		if *into == nil {
			*into = map[int]units.Bytes{}
		}
		(*into)[layer] = sizes[layer]
	}
	return nil
}
