package traces

import (
	"errors"
	"io"
	"unsafe"

	"tiersim/internal/walk"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/trace"
)

// A checkedSource is the Source that this package makes, of tokens that it has checked.
type checkedSource struct {
	info Info
	open func() (trace.Reader, error)
	held bool
}

func newSource(name string, found *trace.Recording) *checkedSource {
	s, header := found.Summary, &found.Header
	info := Info{
		Name: name, Format: found.Format, Digest: s.Digest, Synthetic: header.Origin == trace.Synthetic, Model: header.Model,
		Layers: s.Layers, Experts: max(header.Experts, s.LargestExpert+1), ExpertsKnown: header.Experts > 0, TopK: s.TopK,
		Sequences: s.Sequences, DecodeTokens: s.DecodeTokens, PrefillTokens: s.PrefillTokens, LongestContext: s.LongestContext,
		HasWeights: s.Weights.Everywhere(), HasScores: s.Scores.Everywhere(), HasPredicted: s.Predicted.Any, HasHits: s.Hits.Any,
		ExpertBytes: header.ExpertBytes, DenseBytes: header.DenseBytes, Notes: found.Notes,
	}
	for kind, present := range s.Kinds {
		if present {
			info.Kinds = append(info.Kinds, Kind(kind))
		}
	}
	for _, warning := range s.Warnings {
		info.Warnings = append(info.Warnings, Warning(warning))
	}
	return &checkedSource{info: info, open: found.Open}
}

func (s *checkedSource) Info() Info { return s.info }

func (s *checkedSource) Open() (Reader, error) {
	tokens, err := s.open()
	if err != nil {
		return nil, input.Named(s.info.Name, err)
	}
	return &publicReader{tokens, s.info.Name}, nil
}

// A publicReader hands the tokens of a format's reader to a user, and names the trace in its errors.
type publicReader struct {
	trace.Reader
	name string
}

func (r *publicReader) Next() (*Token, error) {
	token, err := r.Reader.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		err = input.Named(r.name, err)
	}
	return toPublic(token), err
}

// eachToken hands the tokens of any Source to the internal packages.
func eachToken(source Source, visit func(*trace.Token) error) error {
	return walk.Each(source.Open, func(token *Token) error { return visit(toInternal(token)) })
}

// Token and trace.Token have the same fields, as TestInternalTypesAgree checks, so
// one is viewed as the other. Copying the rows would cost more than reading them.

func toPublic(token *trace.Token) *Token   { return (*Token)(unsafe.Pointer(token)) }
func toInternal(token *Token) *trace.Token { return (*trace.Token)(unsafe.Pointer(token)) }
