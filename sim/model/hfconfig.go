package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
)

// Bounds on the dimensions of a shape, so that no product of them overflows.
const (
	mostHeads      = 1 << 12
	mostHeadDim    = 1 << 14
	mostWidth      = 1 << 20
	mostVocabulary = 1 << 24
	mostShared     = 1 << 8
)

const otherForms = "give a GGUF file, or the model's sizes in a YAML file"

// An hfConfig reads the keys of a Hugging Face config.json. It keeps the first
// fault and goes on with harmless values, so that a family reads as a plain list.
type hfConfig struct {
	// text holds the language model's keys: text_config, or else the whole file.
	root, text *config.Node
	modelType  string
	err        error
}

func isHFConfig(root *config.Node) bool {
	return cmp.Or(root.Get("model_type"), root.Get("architectures"), root.Get("text_config"), root.Get("num_hidden_layers")) != nil
}

func fromHFConfig(root *config.Node, name, quant string) (*Model, error) {
	c := &hfConfig{root: root, text: root}
	if nested := given(root, "text_config"); nested != nil && nested.Kind == config.Mapping {
		c.text = nested
	}
	family, err := c.family()
	if err != nil {
		return nil, err
	}
	s := c.common()
	family(c, s)
	c.finish(s)
	if quant == "" {
		s.quant = c.ownQuant()
	}
	if c.err != nil {
		return nil, c.err
	}
	return s.model(root.Place.Source, name, quant)
}

func (c *hfConfig) family() (func(*hfConfig, *shape), error) {
	modelType := c.inherited("model_type")
	if modelType == nil {
		return nil, c.root.Errorf("the key \"model_type\" is missing, so the architecture is unknown: add it, or %s", otherForms)
	}
	c.modelType = strings.ToLower(modelType.String())
	classes := given(c.root, "architectures")
	family, ok := families[strings.TrimSuffix(c.modelType, "_text")]
	if !ok {
		name := fmt.Sprintf("%q", modelType)
		if classes != nil {
			name += " " + classes.String()
		}
		return nil, modelType.Errorf("cannot size the architecture %s: give the model's sizes in a YAML file (known: %s)",
			name, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	// Classifiers, encoders and draft heads share a model_type with the decoder, but not its tensors.
	if classes != nil && len(classes.Items) > 0 {
		class := classes.Items[0].Text
		if !strings.HasSuffix(class, "ForCausalLM") && !strings.HasSuffix(class, "ForConditionalGeneration") || strings.HasPrefix(class, "Eagle") {
			return nil, classes.Errorf("cannot size %q, which is not a plain decoder: give the model's sizes in a YAML file", class)
		}
	}
	return family, nil
}

// ownQuant returns the format in which the checkpoint is stored.
func (c *hfConfig) ownQuant() string {
	const cure = "choose one with --quant, such as q4_k_m or f16"
	if packing := c.inherited("quantization_config", "quantization"); packing != nil {
		method := cmp.Or(given(packing, "quant_method"), packing).String()
		if method != "fp8" && method != "mxfp4" {
			c.fail(packing.Errorf("cannot size the checkpoint's own format, %.60q: %s", method, cure))
		}
		return method
	}
	dtype := c.inherited("dtype", "torch_dtype")
	if dtype == nil {
		c.fail(c.root.Errorf("it has no \"dtype\" or \"torch_dtype\", so the weight format is unknown: %s", cure))
		return ""
	}
	quant := canonicalQuant(dtype.String())
	if quant != "f32" && quant != "f16" && quant != "bf16" {
		c.fail(dtype.Errorf("cannot size the checkpoint's own format, %q: %s", dtype, cure))
	}
	return quant
}

// given returns the value of the first of keys that is there and not null.
func given(mapping *config.Node, keys ...string) *config.Node {
	for _, key := range keys {
		if value := mapping.Get(key); value != nil && value.Kind != config.Null {
			return value
		}
	}
	return nil
}

// inherited looks among the language model's keys, then among those of what wraps it.
func (c *hfConfig) inherited(keys ...string) *config.Node {
	return cmp.Or(given(c.text, keys...), given(c.root, keys...))
}

func (c *hfConfig) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *hfConfig) has(key string) bool { return given(c.text, key) != nil }

// need returns a count from 1 to most, under key or one of its synonyms.
func (c *hfConfig) need(most int, key string, synonyms ...string) int {
	for _, key := range append([]string{key}, synonyms...) {
		if value := given(c.text, key); value != nil {
			return c.whole(key, value, 1, most)
		}
	}
	c.missing(key)
	return 1
}

// stated requires a key whose null means "none", but whose absence means some other model's value.
func (c *hfConfig) stated(key string) {
	if c.text.Get(key) == nil {
		c.missing(key)
	}
}

func (c *hfConfig) missing(key string) {
	c.fail(c.text.Errorf("the key %q is missing, and a %s model cannot be sized without it: add it, or %s", key, c.modelType, otherForms))
}

// needOr is need for a key that may be left out.
func (c *hfConfig) needOr(most int, key string, otherwise int) int {
	if !c.has(key) {
		return otherwise
	}
	return c.need(most, key)
}

// optional returns a count from 0 to most, which is 0 if left out.
func (c *hfConfig) optional(most int, key string) int {
	if !c.has(key) {
		return 0
	}
	return c.whole(key, c.text.Get(key), 0, most)
}

func (c *hfConfig) whole(key string, value *config.Node, least, most int) int {
	count, err := number.Int(value.Text)
	if err != nil || count < int64(least) || count > int64(most) {
		c.fail(value.Errorf("%s: %.60q is not a whole number from %d to %d: correct it", key, value, least, most))
		return least
	}
	return int(count)
}

func (c *hfConfig) flag(key string, otherwise bool) bool {
	value := c.inherited(key)
	if value == nil {
		return otherwise
	}
	set, err := number.Bool(value.String())
	if err != nil {
		c.fail(value.Errorf("%s: %w", key, err))
	}
	return set
}

func (c *hfConfig) list(key string) []*config.Node {
	value := given(c.text, key)
	if value == nil {
		return nil
	}
	if value.Kind != config.List {
		c.fail(value.Errorf("%s: expected a list, not %.60q", key, value))
		return nil
	}
	return value.Items
}

// layerNumbers reads a list of layers. One beyond the model is harmless, as in a model cut short for tests.
func (c *hfConfig) layerNumbers(key string) layerSet {
	in := map[int]bool{}
	for _, value := range c.list(key) {
		in[c.whole(key, value, 0, mostWidth)] = true
	}
	return func(layer int) bool { return in[layer] }
}

// layersMarked reads a list with a word for each layer, and returns those marked
// special. Any word but these two is an architecture that we do not know.
func (c *hfConfig) layersMarked(key string, layers int, special, plain string, otherwise layerSet) layerSet {
	words := c.list(key)
	if len(words) == 0 {
		return otherwise
	}
	if len(words) != layers {
		c.fail(c.text.Get(key).Errorf("%s: %d values for %d layers: give one for each", key, len(words), layers))
		return otherwise
	}
	for _, word := range words {
		if word.Text == "" || word.Text != special && word.Text != plain {
			c.fail(word.Errorf("%s: cannot size a %s model with %q layers: give its sizes in a YAML file", key, c.modelType, word))
		}
	}
	return func(layer int) bool { return words[layer].Text == special }
}

// refuse fails if any of keys is in use, since it marks a variant with other tensors.
func (c *hfConfig) refuse(keys ...string) {
	for _, key := range keys {
		if value := given(c.text, key); value != nil && !slices.Contains([]string{"0", "false", "[]"}, strings.ToLower(value.String())) {
			c.fail(value.Errorf("cannot size a %s model with %q: give its sizes in a YAML file", c.modelType, key))
		}
	}
}
