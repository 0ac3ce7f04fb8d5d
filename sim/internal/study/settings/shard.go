package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one of several parts of a study. The zero value is the whole.
type Shard struct {
	// Number counts from 1.
	Number, Of int
}

// UnmarshalText reads "3/8".
func (s *Shard) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "/")
	number, numberErr := strconv.Atoi(strings.TrimSpace(first))
	of, ofErr := strconv.Atoi(strings.TrimSpace(second))
	switch {
	case numberErr != nil || ofErr != nil || of < 1:
		return fmt.Errorf("%q is no shard: write 3/8 for the third of eight", text)
	case number < 1 || number > of:
		return fmt.Errorf("there is no shard %d of %d: they are 1/%[2]d to %[2]d/%[2]d", number, of)
	}
	*s = Shard{number, of}
	return nil
}

// MarshalText writes nothing for the whole.
func (s Shard) MarshalText() ([]byte, error) {
	if s.IsWhole() {
		return nil, nil
	}
	return []byte(s.String()), nil
}

// String returns the canonical spelling.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Number, s.Of) }

// IsWhole reports whether no shard was asked for.
func (s Shard) IsWhole() bool { return s.Of == 0 }

// Has reports whether the run with an index is in the shard.
func (s Shard) Has(index int) bool { return s.IsWhole() || ShardOf(index, s.Of) == s.Number }

// ShardOf deals runs out like cards. Each round starts one shard further on,
// or else four shards of a sweep of four policies would leave the slowest policy to one.
func ShardOf(index, shards int) int { return (index+index/shards)%shards + 1 }
