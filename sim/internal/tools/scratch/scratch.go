// Package scratch makes a temporary file to be read past the page cache.
//
// The file has no name from the moment it is open, or on Windows is marked for
// deletion, so the system takes it back however the process ends.
package scratch

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/shirou/gopsutil/v4/disk"

	"tiersim/tiers/units"
)

// Block is what offsets, lengths and addresses must be multiples of.
const Block = 4 * units.KiB

// A Volume is the file system that a folder is on.
type Volume struct {
	Size, Free units.Bytes
	// Direct is false if reads there cannot bypass the page cache, and so would measure memory.
	Direct bool
}

// Inspect describes the volume of a folder. It makes an empty file there for a moment.
func Inspect(dir string) (Volume, error) {
	file, volume, err := openIn(dir)
	if err != nil {
		return volume, fmt.Errorf(cannotMake, dir, err)
	}
	return volume, file.Close()
}

const cannotMake = "cannot make a scratch file in %s: %w; choose another --dir"

func openIn(dir string) (file *os.File, volume Volume, err error) {
	usage, err := disk.Usage(dir)
	if err == nil {
		volume.Size, volume.Free = units.Bytes(usage.Total), units.Bytes(usage.Free)
		file, volume.Direct, err = openUncached(filepath.Join(dir, "tiersim-scratch-"+rand.Text()[:8]))
	}
	return file, volume, err
}

// A File is full of random bytes, which no drive can compress or skip.
type File struct {
	Size units.Bytes
	file *os.File
}

// Create writes a file of at least 1MiB, rounded down to whole MiB, in a folder.
func Create(ctx context.Context, dir string, size units.Bytes) (*File, error) {
	f, err := create(ctx, dir, size/units.MiB*units.MiB)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf(cannotMake, dir, err)
	}
	return f, err
}

func create(ctx context.Context, dir string, size units.Bytes) (*File, error) {
	file, volume, err := openIn(dir)
	if err != nil {
		return nil, err
	}
	f := &File{Size: size, file: file}
	switch {
	case size > volume.Free/2:
		// Other programs must not find the disk full.
		err = fmt.Errorf("it would take more than half of the %s that is free there: lower --size", volume.Free.Rounded())
	case !volume.Direct:
		err = errors.New("its file system cannot bypass the page cache")
	default:
		err = f.fill(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *File) fill(ctx context.Context) error {
	buffer, random := aligned(4*units.MiB), mathrand.NewPCG(1, 2)
	for left := int(f.Size); left > 0 && ctx.Err() == nil; left -= len(buffer) {
		for at := 0; at < len(buffer); at += 8 {
			binary.LittleEndian.PutUint64(buffer[at:], random.Uint64())
		}
		if _, err := f.file.Write(buffer[:min(left, len(buffer))]); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return f.file.Sync()
}

// Close frees the file's space. Its readers must be closed first.
func (f *File) Close() error { return f.file.Close() }

func wholeBlocks(size units.Bytes) units.Bytes { return (size + Block - 1) / Block * Block }

// aligned returns memory that starts on a block, and whose pages the system has already supplied.
func aligned(size units.Bytes) []byte {
	memory := make([]byte, size+Block)
	for at := 0; at < len(memory); at += int(Block) {
		memory[at] = 1
	}
	skip := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(Block)
	return memory[skip:][:size]
}

// A Reader makes one read at a time. Several can be at work at once.
type Reader struct {
	of     *File
	file   *os.File
	buffer []byte
	random *mathrand.Rand
}

// largestRequest bounds a reader's memory. Longer requests go in pieces, by which the latency is nothing.
const largestRequest = 32 * units.MiB

// NewReader returns a reader whose requests are at most so long.
func (f *File) NewReader(request units.Bytes) (*Reader, error) {
	file, err := another(f.file)
	if err != nil {
		return nil, err
	}
	// An unseeded choice of places keeps one measurement from warming a drive's own cache for the next.
	random := mathrand.New(mathrand.NewPCG(mathrand.Uint64(), 0))
	return &Reader{f, file, aligned(min(wholeBlocks(max(1, request)), largestRequest, f.Size)), random}, nil
}

// Read reads so many bytes, rounded up to whole blocks, from a random place onwards.
func (r *Reader) Read(size units.Bytes) error {
	size = wholeBlocks(size)
	at := Block * units.Bytes(r.random.Int64N(int64(max(0, r.of.Size-size)/Block)+1))
	for size > 0 {
		piece := min(size, units.Bytes(len(r.buffer)), r.of.Size-at)
		if _, err := r.file.ReadAt(r.buffer[:piece], int64(at)); err != nil {
			return fmt.Errorf("cannot read the scratch file: %w", err)
		}
		size, at = size-piece, (at+piece)%r.of.Size
	}
	return nil
}

// Close ends the reader.
func (r *Reader) Close() {
	if r.file != r.of.file {
		_ = r.file.Close()
	}
}
