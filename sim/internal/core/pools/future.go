package pools

import (
	"fmt"

	"tiersim/policies"
)

// A Future tells when each object will next be asked of one pool.
//
// A first replay records it, at four bytes a lookup, and after Rewind a second
// replay of the same steps reads it. Recording what the pool is asked, and not
// the trace, makes it right for any scheduler, and for a pool under others.
type Future struct {
	// next holds, for each lookup, the next one of the same object. Blocks spare the copying as it grows.
	next []*[futureBlock]uint32
	// first and upcoming are by object. While recording, upcoming holds its latest lookup.
	first, upcoming []uint32
	cursor, length  int64
	recorded        bool
}

const (
	futureBlock = 1 << 16
	never       = uint32(policies.NeverAgain)
)

// NewFuture returns a Future that is ready to record.
func NewFuture(config Config) *Future {
	objects := len(config.Layers) * config.PerLayer
	f := &Future{first: make([]uint32, objects), upcoming: make([]uint32, objects)}
	for object := range objects {
		f.first[object], f.upcoming[object] = never, never
	}
	return f
}

// Rewind ends the recording, and starts reading from the first lookup.
func (f *Future) Rewind() error {
	if !f.recorded {
		f.recorded, f.length = true, f.cursor
	}
	if f.length+futureBlock >= policies.NeverAgain {
		return fmt.Errorf("a policy can see at most %d lookups ahead: shorten the trace", policies.NeverAgain-futureBlock-1)
	}
	f.cursor = 0
	copy(f.upcoming, f.first)
	return nil
}

// pass moves past some lookups, whose objects are base plus an id.
func (f *Future) pass(base int, ids []int32) {
	for len(ids) > 0 {
		offset := int(f.cursor % futureBlock)
		some := ids[:min(len(ids), futureBlock-offset)]
		switch {
		case !f.recorded && f.cursor+futureBlock < policies.NeverAgain:
			f.record(base, some, offset)
		case f.recorded && f.cursor < f.length:
			upcoming, next := f.upcoming[base:], f.next[f.cursor/futureBlock][offset:]
			for i, id := range some {
				upcoming[id] = next[i]
			}
		}
		f.cursor, ids = f.cursor+int64(len(some)), ids[len(some):]
	}
}

// record notes lookups that lie within one block.
func (f *Future) record(base int, ids []int32, offset int) {
	if offset == 0 {
		f.next = append(f.next, new([futureBlock]uint32))
	}
	now, latest, own := uint32(f.cursor), f.upcoming[base:], f.next[len(f.next)-1][offset:]
	for i, id := range ids {
		own[i] = never
		if before := latest[id]; before == never {
			f.first[base+int(id)] = now
		} else {
			f.next[before/futureBlock][before%futureBlock] = now
		}
		latest[id] = now
		now++
	}
}
