package prefix

import (
	"slices"

	"tiersim/sim/internal/core/pools"
)

// Rank lists all the ids of a store that never recycles one, by their use in the prompts that are not scored.
// Such a store numbers the blocks as they first appear, and that breaks ties too.
func Rank(prompts Prompts, ids int) ([]pools.Key, error) {
	numbers, uses := map[uint64]int{}, make([]int, ids)
	err := prompts(func(names []uint64, _ int, scored bool) {
		for i := 0; i < len(names) && !scored; i++ {
			if _, known := numbers[names[i]]; !known {
				numbers[names[i]] = len(numbers)
			}
			uses[numbers[names[i]]]++
		}
	})
	keys := make([]pools.Key, ids)
	for id := range keys {
		keys[id].ID = int32(id)
	}
	slices.SortStableFunc(keys, func(a, b pools.Key) int { return uses[b.ID] - uses[a.ID] })
	return keys, err
}
