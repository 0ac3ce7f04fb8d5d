package serving

import (
	"errors"
	"slices"

	"tiersim/sim/internal/core/schedule"
	"tiersim/traces"
)

// StandIns makes up the experts that a request trace does not give.
type StandIns struct {
	// Sequence returns the nth of any number of endless sequences of one generator.
	Sequence func(n int) (traces.Source, error)
	// Most is the number of tokens that may stand for a pass.
	Most int
	// Sample is Sequence with only a few of the layers. If it is not nil, their Statistics may take the place of tokens.
	Sample func(n int) (traces.Source, error)
}

// standIns lends each decoding request of a replica a sequence, while there are any.
type standIns struct {
	*StandIns
	opened, free []traces.Reader
}

func (s *StandIns) open(n int) (traces.Reader, error) {
	source, err := s.Sequence(n)
	if err != nil {
		return nil, err
	}
	return source.Open()
}

func copyOf(token *traces.Token) *traces.Token {
	copied := &traces.Token{Phase: token.Phase}
	for _, row := range token.Rows {
		copied.Rows = append(copied.Rows, traces.Row{Layer: row.Layer, Kind: row.Kind, IDs: slices.Clone(row.IDs)})
	}
	return copied
}

// decode appends the tokens that stand for a batch, whose spans are in its order.
func (s *standIns) decode(tokens []*traces.Token, batch []*job, spans []schedule.Span) ([]*traces.Token, error) {
	for i, j := range batch {
		if j.standIn == nil && len(s.free) == 0 && len(s.opened) < s.Most {
			reader, err := s.open(1 + len(s.opened))
			if err != nil {
				return nil, err
			}
			s.opened, s.free = append(s.opened, reader), append(s.free, reader)
		}
		if last := len(s.free) - 1; j.standIn == nil && last >= 0 {
			j.standIn, s.free = s.free[last], s.free[:last]
		}
		for n := 0; j.standIn != nil && n < spans[i].Tokens && len(tokens) < s.Most; n++ {
			if n > 0 {
				// The reader is about to reuse the last one.
				tokens[len(tokens)-1] = copyOf(tokens[len(tokens)-1])
			}
			token, err := j.standIn.Next()
			if err != nil {
				return nil, err
			}
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

func (s *standIns) close() (err error) {
	for _, reader := range s.opened {
		err = errors.Join(err, reader.Close())
	}
	return err
}
