package model

import (
	"cmp"
	"slices"
	"strings"

	"tiersim/tiers/units"
)

// A tensor is a matrix of a model known by its shape, under its name in a GGUF file.
type tensor struct {
	name string
	// row is the length of a row, along which weights are packed in blocks.
	row, rows int64
	// exact tensors are never quantised: norms, biases, routers and convolutions.
	exact bool
}

func matrix(name string, row, rows int) tensor {
	return tensor{name: name + ".weight", row: int64(row), rows: int64(rows)}
}

func exactMatrix(name string, row, rows int) tensor {
	return tensor{name: name + ".weight", row: int64(row), rows: int64(rows), exact: true}
}

func vector(name string, length int) tensor {
	return tensor{name: name, row: int64(length), rows: 1, exact: true}
}

// An encoding packs so many weights of a row into a block of so many bytes.
type encoding struct {
	name           string
	bytes, weights int64
}

var (
	f32   = encoding{"f32", 4, 1}
	f16   = encoding{"f16", 2, 1}
	bf16  = encoding{"bf16", 2, 1}
	fp8   = encoding{"fp8", 1, 1}
	q8_0  = encoding{"q8_0", 34, 32}
	q5_1  = encoding{"q5_1", 24, 32}
	q5_0  = encoding{"q5_0", 22, 32}
	q4_1  = encoding{"q4_1", 20, 32}
	q4_0  = encoding{"q4_0", 18, 32}
	iq4NL = encoding{"iq4_nl", 18, 32}
	mxfp4 = encoding{"mxfp4", 17, 32}
	q6K   = encoding{"q6_k", 210, 256}
	q5K   = encoding{"q5_k", 176, 256}
	q4K   = encoding{"q4_k", 144, 256}
	iq4XS = encoding{"iq4_xs", 136, 256}
	q3K   = encoding{"q3_k", 110, 256}
	q2K   = encoding{"q2_k", 84, 256}
)

// shortBlocks gives what llama.cpp uses for a row that blocks of 256 do not divide.
var shortBlocks = map[encoding]encoding{q6K: q8_0, q5K: q5_1, q4K: q5_0, iq4XS: iq4NL, q3K: q4_0, q2K: q4_0}

// in returns the size of t in e, or in the encoding that stands in for e in rows of its length.
func (t tensor) in(e encoding) Weights {
	for t.row%e.weights != 0 {
		e = cmp.Or(shortBlocks[e], f16)
	}
	bytes := t.row / e.weights * e.bytes * t.rows
	if e == fp8 {
		const side = 128 // each square of weights has an f32 scale
		bytes += f32.bytes * ((t.row + side - 1) / side) * ((t.rows + side - 1) / side)
	}
	return Weights{Bytes: units.Bytes(bytes), FLOPs: 2 * float64(t.row*t.rows)}
}

func (w *Weights) add(more Weights) {
	w.Bytes += more.Bytes
	w.FLOPs += more.FLOPs
}

// precedesAttention reports whether a layer reads a tensor, by its name in GGUF, before it can attend.
func precedesAttention(name string) bool {
	name, _, _ = strings.Cut(name, ".")
	return (strings.HasPrefix(name, "attn_") || strings.HasPrefix(name, "ssm_")) &&
		!slices.Contains([]string{"attn_output", "attn_v_b", "ssm_norm", "ssm_out"}, name)
}
