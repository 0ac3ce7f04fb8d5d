// Package spool keeps data in memory while it is small and in a temporary file
// after that, so that memory does not grow with the length of a trace.
package spool

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
)

// inMemory is the most bytes that a File keeps in memory.
const inMemory = 4 << 20

// A File is written from start to end, and can then be read by several
// goroutines at once. The zero value is empty. Its space is given back on
// Close, or when it is collected.
type File struct {
	memory []byte
	disk   *os.File
	size   int64
}

// Store returns a file with all that content yields.
func Store(content io.Reader) (*File, error) {
	f := new(File)
	_, err := io.Copy(f, content)
	if err != nil {
		f.Close()
	}
	return f, err
}

// Size returns the number of bytes written.
func (f *File) Size() int64 { return f.size }

// Write appends to the file.
func (f *File) Write(data []byte) (int, error) {
	if f.disk == nil && len(f.memory)+len(data) <= inMemory {
		f.memory = append(f.memory, data...)
		f.size += int64(len(data))
		return len(data), nil
	}
	if f.disk == nil {
		if err := f.spill(); err != nil {
			return 0, noRoom(err)
		}
	}
	n, err := f.disk.Write(data)
	f.size += int64(n)
	if err != nil {
		return n, noRoom(err)
	}
	return n, nil
}

func (f *File) spill() error {
	disk, err := os.CreateTemp("", "tiersim-*")
	if err != nil {
		return err
	}
	// Without a name, nothing is left behind however the process ends. Windows keeps the name of an open file.
	if os.Remove(disk.Name()) != nil {
		runtime.AddCleanup(f, func(disk *os.File) {
			_ = disk.Close()
			_ = os.Remove(disk.Name())
		}, disk)
	}
	_, err = disk.Write(f.memory)
	f.disk, f.memory = disk, nil
	return err
}

func noRoom(err error) error {
	return fmt.Errorf("cannot write a temporary file (set TMPDIR to a folder with room): %w", err)
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	if f.disk != nil {
		return f.disk.ReadAt(data, offset)
	}
	return bytes.NewReader(f.memory).ReadAt(data, offset)
}

// Section returns a reader of all that was written.
func (f *File) Section() *io.SectionReader { return io.NewSectionReader(f, 0, f.size) }

// Close empties the file.
func (f *File) Close() {
	if f.disk != nil {
		_ = f.disk.Close()
	}
	*f = File{}
}
