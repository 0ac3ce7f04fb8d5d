package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"tiersim/internal/suggest"
)

// A recipe chooses an encoding for each tensor. Those of llama.cpp follow
// llama-quantize without an importance matrix.
type recipe struct {
	name string
	// embedding, if set, takes the place of base in the input embedding.
	base, embedding encoding
	// values and down raise the value and down projections of some layers; output, every attention output.
	values, down raise
	output       encoding
}

// A raise gives the encoding at a place, or the zero encoding for the recipe's base.
type raise func(at place) encoding

// A place is the position of a tensor among the n of its kind.
type place struct {
	i, n int
	// grouped says that four or more heads share their keys and values.
	grouped bool
}

var recipes = []recipe{
	{name: "f32", base: f32},
	{name: "f16", base: f16},
	{name: "bf16", base: bf16},
	{name: "fp8", base: fp8, embedding: bf16},
	{name: "q8_0", base: q8_0},
	{name: "q6_k", base: q6K},
	{name: "q5_k_m", base: q5K, values: sensitive, down: sensitive},
	{name: "q5_k_s", base: q5K},
	{name: "q5_1", base: q5_1},
	{name: "q5_0", base: q5_0},
	{name: "q4_k_m", base: q4K, values: sensitive, down: sensitive},
	{name: "q4_k_s", base: q4K, values: first(4, q5K, q4K), down: firstPart(8, q5K, q4K)},
	{name: "q4_1", base: q4_1},
	{name: "q4_0", base: q4_0},
	{name: "iq4_nl", base: iq4NL, values: ifGrouped(q5K, iq4NL), down: firstPart(8, q5K, iq4NL)},
	{name: "iq4_xs", base: iq4XS, values: ifGrouped(q5K, iq4XS), down: firstPart(8, q5K, iq4XS)},
	{name: "mxfp4", base: mxfp4, embedding: q8_0},
	{name: "q3_k_l", base: q3K, values: always(q5K), down: always(q5K), output: q5K},
	{name: "q3_k_m", base: q3K, values: first(2, q5K, q4K), down: firstPart(16, q5K, q4K), output: q4K},
	{name: "q3_k_s", base: q3K},
	{name: "q2_k", base: q2K, values: ifGrouped(q4K, q3K), down: always(q3K), output: q3K},
}

// sensitive raises the first and last eighth of the layers, and every third between.
func sensitive(at place) encoding {
	return pick(at.i < at.n/8 || at.i >= 7*at.n/8 || (at.i-at.n/8)%3 == 2, q6K, encoding{})
}

func always(e encoding) raise { return func(place) encoding { return e } }

func first(count int, e, rest encoding) raise {
	return func(at place) encoding { return pick(at.i < count, e, rest) }
}

func firstPart(parts int, e, rest encoding) raise {
	return func(at place) encoding { return pick(at.i < at.n/parts, e, rest) }
}

func ifGrouped(e, otherwise encoding) raise {
	return func(at place) encoding { return pick(at.grouped, e, otherwise) }
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

var quantAliases = map[string]string{
	"fp32": "f32", "float32": "f32", "fp16": "f16", "float16": "f16", "bfloat16": "bf16",
	"q5_k": "q5_k_m", "q4_k": "q4_k_m", "q3_k": "q3_k_m", "mxfp4_moe": "mxfp4",
}

func canonicalQuant(name string) string {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	return cmp.Or(quantAliases[name], name)
}

// Quants lists the weight formats in which Load can size a preset or a config.json, widest first.
func Quants() []string {
	names := make([]string, len(recipes))
	for i, r := range recipes {
		names[i] = r.name
	}
	return names
}

func recipeFor(s *shape, quant string) (recipe, error) {
	at := slices.Index(Quants(), quant)
	if at < 0 {
		return recipe{}, suggest.Unknown("quant", quant, Quants())
	}
	if recipes[at].base == mxfp4 && s.experts.count == 0 {
		return recipe{}, errors.New("quant mxfp4 packs only routed experts, and this model has none: try q4_0 or q4_k_m")
	}
	return recipes[at], nil
}

// ofEmbedding returns the encoding of the input embedding.
func (r recipe) ofEmbedding() encoding { return cmp.Or(r.embedding, r.base) }

// ofHead returns the encoding of the output matrix.
func (r recipe) ofHead() encoding {
	if e := r.ofEmbedding(); e.weights == 1 || e == q8_0 {
		return e
	}
	return q6K
}

// ofTensor returns the encoding of a tensor in a layer, before it is fitted to the rows.
func (r recipe) ofTensor(s *shape, layer int, t tensor) encoding {
	routed := strings.Contains(t.name, "_exps.")
	switch {
	case t.exact:
		return f32
	case r.base.weights == 1:
		return r.base
	case routed && s.experts.keepMXFP4:
		return mxfp4
	case r.base == mxfp4:
		// llama.cpp takes any stack of matrices for experts, and latent attention has one for each head.
		return pick(routed || t.name == "attn_k_b.weight" || t.name == "attn_v_b.weight", mxfp4, q8_0)
	}
	eightExperts := s.experts.count == 8
	at := place{i: layer, n: s.layers + s.draftLayers, grouped: s.latent.rank > 0 || s.heads >= 4*s.kvHeads}
	switch t.name {
	case "attn_v.weight", "attn_qkv.weight":
		e := r.raised(r.values, at)
		if s.is70B() && (e == q3K || e == q4K) {
			e = q5K
		}
		return pick(eightExperts, q8_0, e)
	case "attn_k.weight":
		return pick(eightExperts, q8_0, r.base)
	case "attn_output.weight":
		if eightExperts {
			return pick(slices.Contains([]encoding{q2K, q3K, q4K, iq4NL, iq4XS}, r.base) && r.name != "q3_k_l", q5K, r.base)
		}
		return cmp.Or(r.output, r.base)
	case "ffn_down.weight", "ffn_down_exps.weight", "ffn_down_shexp.weight":
		return r.raised(r.down, at)
	}
	return r.base
}

func (r recipe) raised(by raise, at place) encoding {
	if by == nil || by(at) == (encoding{}) {
		return r.base
	}
	return by(at)
}
