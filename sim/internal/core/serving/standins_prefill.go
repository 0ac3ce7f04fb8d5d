package serving

import (
	"math/bits"

	"tiersim/traces"
)

// prefillStandIns gives every prefill of a fleet the start of the first sequence, condensed to Most tokens.
// Those reach the same experts as the whole chunk, as far as they have room: they are its
// first ones, in which each expert that comes later takes the place of a repeat.
type prefillStandIns struct {
	*StandIns
	// kept stands for the length tokens that have been read, and chunks for each rounded length up to that.
	reader traces.Reader
	length int
	kept   []*traces.Token
	chunks map[int][]*traces.Token
	// seen is by layer and expert. repeats has, by layer, the places in kept that may be given away.
	seen    map[[2]int32]bool
	repeats map[int][]*int32
}

func newPrefillStandIns(config *StandIns) *prefillStandIns {
	return &prefillStandIns{StandIns: config, chunks: map[int][]*traces.Token{}, seen: map[[2]int32]bool{}, repeats: map[int][]*int32{}}
}

// prefill appends the tokens that stand for a chunk of so many.
func (s *prefillStandIns) prefill(tokens []*traces.Token, count int) (_ []*traces.Token, err error) {
	if s.reader == nil {
		if s.reader, err = s.open(0); err != nil {
			return nil, err
		}
	}
	length := s.rounded(count)
	for s.length < length {
		if err := s.readToken(); err != nil {
			return nil, err
		}
		for i := 0; s.length == s.rounded(s.length) && i < s.Most; i++ {
			s.chunks[s.length] = append(s.chunks[s.length], copyOf(s.kept[i]))
		}
	}
	return append(tokens, s.chunks[length][:min(count, s.Most)]...), nil
}

// rounded lets few lengths serve all: the experts that a chunk reaches grow far more slowly than it does.
func (s *prefillStandIns) rounded(count int) int {
	const keptBits, longest = 3, 1 << 14
	dropped := max(0, bits.Len(uint(count))-keptBits)
	return max(s.Most, min(count>>dropped<<dropped, longest))
}

func (s *prefillStandIns) readToken() error {
	token, err := s.reader.Next()
	if err != nil {
		return err
	}
	keeps := s.length < s.Most
	if s.length++; keeps {
		token = copyOf(token)
		token.Phase = traces.Prefill
		s.kept = append(s.kept, token)
	}
	for _, row := range token.Rows {
		for i, id := range row.IDs {
			key := [2]int32{int32(row.Layer), id}
			if s.seen[key] {
				if keeps {
					s.repeats[row.Layer] = append(s.repeats[row.Layer], &row.IDs[i])
				}
				continue
			}
			s.seen[key] = true
			if places := s.repeats[row.Layer]; !keeps && len(places) > 0 {
				*places[len(places)-1], s.repeats[row.Layer] = id, places[:len(places)-1]
			}
		}
	}
	return nil
}

func (s *prefillStandIns) close() error {
	if s == nil || s.reader == nil {
		return nil
	}
	return s.reader.Close()
}
