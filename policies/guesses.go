package policies

import "slices"

// crossing makes a prefetcher a PassCrosser, by its parameter nextPass.
type crossing bool

var nextPass = Param{Name: "next_pass", Type: Bool, Default: "false"}

func crossingOf(setup Setup) crossing { return setup.Args[nextPass.Name] == true }

func (c crossing) CrossesPasses() bool { return bool(c) }

// appendByRank appends every token's first choice, then every token's second,
// and so on, which is best first for a pass of several tokens.
func appendByRank(guesses []int32, tokens [][]int32) []int32 {
	if len(tokens) == 1 {
		return append(guesses, tokens[0]...)
	}
	for rank, more := 0, true; more; rank++ {
		more = false
		for _, ids := range tokens {
			if rank < len(ids) {
				guesses, more = append(guesses, ids[rank]), true
			}
		}
	}
	return guesses
}

// emptyLists returns count empty lists, reusing the memory of lists.
func emptyLists(lists [][]int32, count int) [][]int32 {
	lists = slices.Grow(lists[:0], count)[:count]
	for i := range lists {
		lists[i] = lists[i][:0]
	}
	return lists
}
