package traces

import (
	"fmt"

	"tiersim/traces/internal/input"
	"tiersim/traces/internal/spool"
	"tiersim/traces/internal/trace"
)

// FromTokens returns a trace of a copy of tokens. They must be in the order of
// a replay: sequences numbered from 0, each by rising position.
func FromTokens(name string, tokens []Token) (Source, error) {
	out := trace.NewBuilder(trace.Options{})
	out.Log.Hold = true
	for i := range tokens {
		token := toInternal(&tokens[i])
		err := out.Check.Token(token)
		if err == nil {
			err = out.Add(token)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: token %d: %w", name, i, err)
		}
	}
	found, err := out.Finish("memory")
	if err != nil {
		return nil, input.Named(name, err)
	}
	made := newSource(name, found)
	made.held = true
	return made, nil
}

// Hold returns the same trace, held in memory at a little over four bytes an id,
// where it replays fastest. Its readers share that memory: they must not write
// to the slices of a Row.
func Hold(source Source) (Source, error) {
	if ours, ok := source.(*checkedSource); ok && ours.held {
		return source, nil
	}
	log := &spool.Log{Hold: true}
	var words []int32
	err := eachToken(source, func(token *trace.Token) error {
		// Packing would silently wrap these.
		if err := trace.CheckPlaces(token); err != nil {
			return fmt.Errorf("%s: %w", source.Info().Name, err)
		}
		words = trace.PackToken(words[:0], token)
		return log.Append(words)
	})
	if err != nil {
		return nil, err
	}
	return &checkedSource{info: source.Info(), open: trace.OpenPacked(log), held: true}, nil
}
