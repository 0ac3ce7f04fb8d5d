package spool

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"tiersim/internal/walk"
)

// blockWords is the usual size of a block: small enough to stay in the processor's cache.
const blockWords = 16 << 10

// A Log is a series of records, each a few 32-bit words. It is appended to, and
// can then be read by several cursors at once. The zero value is empty.
type Log struct {
	// Hold keeps the whole log in memory, where cursors read it in place.
	Hold bool

	file   File
	blocks []block
	// last is the block being filled. In a block, each record follows its length.
	last []int32
}

// A block is either held or in the file.
type block struct {
	held   []int32
	offset int64
	words  int
}

// Append adds a copy of record.
func (l *Log) Append(record []int32) error {
	if len(l.last) > 0 && len(l.last)+1+len(record) > blockWords {
		if err := l.endBlock(); err != nil {
			return err
		}
	}
	l.last = append(append(l.last, int32(len(record))), record...)
	return nil
}

func (l *Log) endBlock() error {
	if l.Hold {
		l.blocks = append(l.blocks, block{held: slices.Clone(l.last)})
	} else {
		l.blocks = append(l.blocks, block{offset: l.file.Size(), words: len(l.last)})
		if _, err := l.file.Write(View[byte](l.last)); err != nil {
			return err
		}
	}
	l.last = l.last[:0]
	return nil
}

// Close empties the log.
func (l *Log) Close() {
	l.file.Close()
	l.blocks, l.last = nil, nil
}

// A Cursor reads the records of a Log in order.
type Cursor struct {
	log          *Log
	block        int
	rest, buffer []int32
}

// Cursor returns a cursor at the first record.
func (l *Log) Cursor() *Cursor { return &Cursor{log: l} }

// Next returns the next record, which is valid until the next call, or io.EOF.
func (c *Cursor) Next() ([]int32, error) {
	for len(c.rest) == 0 {
		if err := c.load(); err != nil {
			return nil, err
		}
	}
	end := 1 + int(c.rest[0])
	record := c.rest[1:end:end]
	c.rest = c.rest[end:]
	return record, nil
}

func (c *Cursor) load() error {
	switch blocks := c.log.blocks; {
	case c.block > len(blocks):
		return io.EOF
	case c.block == len(blocks):
		c.rest = c.log.last
	case blocks[c.block].held != nil:
		c.rest = blocks[c.block].held
	default:
		next := blocks[c.block]
		c.buffer = slices.Grow(c.buffer[:0], next.words)[:next.words]
		if _, err := c.log.file.ReadAt(View[byte](c.buffer), next.offset); err != nil {
			// Its end must not pass for the log's.
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return fmt.Errorf("cannot read a temporary file: %w", err)
		}
		c.rest = c.buffer
	}
	c.block++
	return nil
}

// Close does nothing, since a cursor holds nothing open.
func (c *Cursor) Close() error { return nil }

// Each calls visit with every record, and stops at its first error.
func (l *Log) Each(visit func(record []int32) error) error {
	return walk.Each(func() (*Cursor, error) { return l.Cursor(), nil }, visit)
}

// View returns the memory of some numbers as values of another type, in the machine's byte order.
// A byte that is viewed as a bool must be 0 or 1.
func View[To, From any](values []From) []To {
	size := uintptr(len(values)) * unsafe.Sizeof(*new(From))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), size/unsafe.Sizeof(*new(To)))
}
