// Package traces says what a model reads, and when.
//
// A trace is a series of tokens, each with a row for every layer and kind of
// object that it reads. A [Source] is a trace that can be replayed any number
// of times. Open reads one from a file, and WriteParquet stores one;
// docs/formats.md describes the files.
package traces

import (
	"tiersim/tiers/units"
	"tiersim/traces/internal/trace"
)

// Limits on any trace or model. Larger ones are refused before memory is spent on them.
const (
	MaxLayers  = 4096
	MaxExperts = 1 << 20
)

// Kind is the kind of an object: a thing that is cached and moved whole.
type Kind uint8

// The kinds of object.
const (
	// Expert is a routed expert of one layer.
	Expert Kind = iota
	// KV is a page of the keys and values of one sequence and layer.
	KV
	// Tile is a piece of a layer's dense weights.
	Tile
	// Prefix is a block of a prompt's KV, in all layers. Requests read these, and no Row does.
	Prefix
)

// String returns the name that files use.
func (k Kind) String() string { return trace.Kind(k).String() }

// Phase tells a generated token from a prompt's.
type Phase uint8

// The phases of a sequence.
const (
	Decode Phase = iota
	Prefill
)

// String returns the name that files use.
func (p Phase) String() string { return trace.Phase(p).String() }

// A Row is what one token reads of one kind in one layer. Optional slices are
// empty where the trace lacks them.
type Row struct {
	// Layer is the block number.
	Layer int
	Kind  Kind
	// IDs are the objects read, best first, none twice.
	IDs []int32
	// Weights, optional, are the mixing weights of IDs.
	Weights []float32
	// Candidates, optional, are the router's top choices, best first, and Scores their probabilities.
	Candidates []int32
	Scores     []float32
	// Predicted, optional, is a predictor's guess at IDs.
	Predicted []int32
	// Hit, optional, tells whether the recording engine found each of IDs in its cache.
	Hit []bool
}

// A Token is one position of one sequence.
type Token struct {
	// Seq numbers the sequences from 0, in the order that they are replayed.
	Seq int
	// Position is the number of tokens before this one in its sequence's context.
	Position int
	Phase    Phase
	// Rows are ordered by layer, then kind. A layer may have none.
	Rows []Row
}

// A Source is a trace that can be replayed again and again, also by several goroutines at once.
type Source interface {
	// Info describes the whole trace. The caller does not change its slices or maps.
	Info() Info
	// Open starts a replay.
	Open() (Reader, error)
}

// A Reader yields the tokens of a trace: one sequence after another, each by
// rising position. Every token is within what the Source's Info says.
type Reader interface {
	// Next returns the next token, or io.EOF after the last. The Reader owns
	// the token and its slices, and may reuse them on the next call.
	Next() (*Token, error)
	Close() error
}

// Info is what is known of a trace before it is replayed.
type Info struct {
	// Name stands for the trace in messages: for a file, its path.
	Name string
	// Format names the file format that was recognised.
	Format string
	// Digest changes whenever the tokens do. It does not depend on Name.
	Digest string
	// Synthetic is true of a generated trace, also after it was stored and read again.
	Synthetic bool
	// Model is the name of the traced model, where the trace gives it.
	Model string

	// Layers lists the blocks that have expert rows, in rising order.
	Layers []int
	// Experts is the number of experts in a layer. Unless ExpertsKnown, the
	// trace did not say, and it is one more than the largest id.
	Experts      int
	ExpertsKnown bool
	// TopK is the length of the longest expert row.
	TopK int
	// Kinds lists the kinds that have rows, in rising order.
	Kinds []Kind

	Sequences     int
	DecodeTokens  int64
	PrefillTokens int64
	// LongestContext is one more than the largest position.
	LongestContext int

	// HasWeights and HasScores hold if every decode row of experts has Weights, or
	// Candidates and Scores. HasPredicted and HasHits hold if any row has Predicted, or Hit.
	HasWeights, HasScores, HasPredicted, HasHits bool

	// ExpertBytes and DenseBytes give sizes by layer, where the trace has them.
	ExpertBytes, DenseBytes map[int]units.Bytes

	// Notes tell the user what was recognised or assumed, a line each.
	Notes []string
	// Warnings are signs of a faulty capture.
	Warnings []Warning
}

// A Warning is a reason to doubt a result.
type Warning struct {
	// Code is short and stable, such as "repeated-rows".
	Code string
	// Detail says what was seen, and where.
	Detail string
}
