package spool

import (
	"cmp"
	"slices"
)

// A Key places a record: by High, then by Low.
type Key struct{ High, Low uint64 }

func (k Key) compare(other Key) int {
	if k.High != other.High {
		return cmp.Compare(k.High, other.High)
	}
	return cmp.Compare(k.Low, other.Low)
}

// Less reports whether k comes before other.
func (k Key) Less(other Key) bool { return k.compare(other) < 0 }

// runWords is how much is sorted in memory at a time.
const runWords = 2 << 20

// Sorted calls visit with the records of a log, none of them empty, by rising key, and
// equal ones in the log's order. It sorts a part at a time, and merges the parts.
func Sorted(log *Log, key func(record []int32) Key, visit func(record []int32) error) error {
	return sortInRuns(log, runWords, key, visit)
}

func sortInRuns(log *Log, runWords int, key func([]int32) Key, visit func([]int32) error) error {
	type entry struct {
		key        Key
		start, end int32
	}
	var (
		words   []int32
		entries []entry
		runs    Log
		// starts holds the first block of each run. An empty record ends a run.
		starts []int
	)
	defer runs.Close()
	drain := func(to func([]int32) error) error {
		slices.SortFunc(entries, func(a, b entry) int {
			if a.key == b.key {
				return cmp.Compare(a.start, b.start)
			}
			return a.key.compare(b.key)
		})
		for _, e := range entries {
			if err := to(words[e.start:e.end:e.end]); err != nil {
				return err
			}
		}
		words, entries = words[:0], entries[:0]
		return nil
	}
	endRun := func() error {
		starts = append(starts, len(runs.blocks))
		return cmp.Or(drain(runs.Append), runs.Append(nil), runs.endBlock())
	}
	err := log.Each(func(record []int32) error {
		if len(words) >= runWords {
			if err := endRun(); err != nil {
				return err
			}
		}
		entries = append(entries, entry{key(record), int32(len(words)), int32(len(words) + len(record))})
		words = append(words, record...)
		return nil
	})
	if err != nil {
		return err
	}
	if len(starts) == 0 {
		return drain(visit)
	}
	if err := endRun(); err != nil {
		return err
	}
	return merge(&runs, starts, key, visit)
}

// merge visits the records of the sorted runs that start at some blocks of a log.
func merge(runs *Log, starts []int, key func([]int32) Key, visit func([]int32) error) (err error) {
	type head struct {
		cursor *Cursor
		run    int
		record []int32
		key    Key
	}
	// heads holds the next record of each run, with the least one last. There are too few for a heap to be faster.
	var heads []*head
	advance := func(h *head) (err error) {
		if h.record, err = h.cursor.Next(); len(h.record) > 0 {
			h.key = key(h.record)
			at, _ := slices.BinarySearchFunc(heads, h, func(a, b *head) int { return cmp.Or(b.key.compare(a.key), b.run-a.run) })
			heads = slices.Insert(heads, at, h)
		}
		return err
	}
	for run, start := range starts {
		err = cmp.Or(err, advance(&head{cursor: &Cursor{log: runs, block: start}, run: run}))
	}
	for err == nil && len(heads) > 0 {
		least := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		err = cmp.Or(visit(least.record), advance(least))
	}
	return err
}
