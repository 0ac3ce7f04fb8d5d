package pools

// A Recall keeps the last lookup of a step that comes again and again, such as all of a layer's tiles.
// Pools that hold only pins give the same answer until their content changes, so they need not be asked.
type Recall struct {
	asked   question
	misses  []Miss
	counted []Counts
}

// A question is all that the answer of pinned pools depends on.
type question struct {
	version, changes int64
	passing          int
}

func (c *Chain) question(version int64, passing int) question {
	asked := question{version: version, passing: passing}
	for _, pool := range c.pools {
		asked.changes += pool.changes
	}
	return asked
}

// recall is Lookup for a request that has a Recall.
func (c *Chain) recall(request *Request) []Miss {
	last := request.Recall
	asked := c.question(request.Version, request.Passing)
	if last.asked == asked {
		for i, pool := range c.pools {
			pool.counts.Lookups += last.counted[i].Lookups
			pool.counts.Hits += last.counted[i].Hits
			pool.counts.LookupBytes += last.counted[i].LookupBytes
		}
		return last.misses
	}
	last.asked, last.counted, request.Version = asked, last.counted[:0], 0
	for _, pool := range c.pools {
		last.counted = append(last.counted, *pool.counts)
	}
	last.misses = appendJoined(last.misses[:0], c.Lookup(request))
	for i, pool := range c.pools {
		before, after := last.counted[i], pool.counts
		last.counted[i] = Counts{Lookups: after.Lookups - before.Lookups, Hits: after.Hits - before.Hits, LookupBytes: after.LookupBytes - before.LookupBytes}
	}
	return last.misses
}

// appendJoined appends misses, with neighbours that were found on the same level as one.
func appendJoined(joined, misses []Miss) []Miss {
	for _, miss := range misses {
		if last := len(joined) - 1; last >= 0 && joined[last].Level == miss.Level && joined[last].At+joined[last].More+1 == miss.At {
			joined[last].More++
		} else {
			joined = append(joined, miss)
		}
	}
	return joined
}
