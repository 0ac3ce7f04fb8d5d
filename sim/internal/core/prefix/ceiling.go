package prefix

// Prompts calls visit with every prompt of a trace, in order, and says whether it is scored.
type Prompts func(visit func(names []uint64, tokens int, scored bool)) error

// A Ceiling is what a cache of unlimited size would do.
type Ceiling struct {
	// Hits are those of the scored prompts.
	Hits Amount
	// Distinct counts the blocks that it would end up with.
	Distinct int64
}

// Finding a ceiling must remember every block, but not all at once: each of
// several readings of the trace takes one share of the names.
const (
	namesAtOnce  = 1 << 19
	mostReadings = 64
)

// FindCeiling is exact. It holds 2^19 names, about 10 MB, for a trace of up to
// 2^25 blocks, and a 64th of the distinct blocks of a longer one.
func FindCeiling(prompts Prompts, blocks int64, blockTokens int) (Ceiling, error) {
	return findCeiling(prompts, uint64(min((blocks+namesAtOnce-1)/namesAtOnce, mostReadings)), blockTokens)
}

func findCeiling(prompts Prompts, readings uint64, blockTokens int) (ceiling Ceiling, err error) {
	seen := map[uint64]struct{}{}
	for reading := uint64(0); reading < readings && err == nil; reading++ {
		clear(seen)
		err = prompts(func(names []uint64, tokens int, scored bool) {
			for i, name := range names {
				if name%readings != reading {
					continue
				}
				// A name stands for its whole prefix, so the parents of a block that was seen were too.
				if _, hit := seen[name]; !hit {
					seen[name] = struct{}{}
				} else if scored {
					ceiling.Hits.Add(Amount{1, int64(tokensOf(i, tokens, blockTokens))})
				}
			}
		})
		ceiling.Distinct += int64(len(seen))
	}
	return ceiling, err
}
