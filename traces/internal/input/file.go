// Package input opens the files of a trace: one, a pipe, a folder or a glob, packed or not.
// It knows no format, and words the errors that name a file.
package input

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"tiersim/internal/textfile"
	"tiersim/traces/internal/spool"
)

const (
	// HeadBytes is how much of a file its format is told from.
	HeadBytes = 64 << 10
	// largestWindow is that of zstd --long, and of its highest level.
	largestWindow = 128 << 20
)

// An File is a file that can be read any number of times, as it is when unpacked.
type File struct {
	Name string
	// Head is the start of the content, and textHead the same as text, or nil if it is binary.
	Head, TextHead []byte
	Stored         *io.SectionReader
	Compression    string
	Close          func()
	// Piped is set if the content came from a pipe, which cannot be opened again.
	Piped bool
}

// open opens a file, or standard input for "-". A pipe is stored, unless screen refuses its start.
func open(path string, screen func(*File) error) (*File, error) {
	if path == "-" {
		return copyInput("standard input", os.Stdin, screen)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, WithoutPath(err)
	}
	closeFile := func() { _ = file.Close() }
	stat, err := file.Stat()
	if err != nil || !stat.Mode().IsRegular() {
		defer closeFile()
		return copyInput(path, file, screen)
	}
	return New(path, io.NewSectionReader(file, 0, stat.Size()), closeFile)
}

// copyInput stores a pipe, which can be read only once.
func copyInput(name string, pipe io.Reader, screen func(*File) error) (*File, error) {
	stored := new(spool.File)
	_, err := io.CopyN(stored, pipe, HeadBytes)
	if err == nil {
		// An endless stream of something else must not fill the disk.
		if start, err := New(name, stored.Section(), func() {}); err == nil && start.Compression == "" {
			if err := screen(start); err != nil {
				return nil, err
			}
		}
		_, err = io.Copy(stored, pipe)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		stored.Close()
		return nil, WithoutPath(err)
	}
	in, err := New(name, stored.Section(), stored.Close)
	if err == nil {
		in.Piped = true
	}
	return in, err
}

// New makes a file of stored bytes. It calls closeFile when it is closed, or fails.
func New(name string, stored *io.SectionReader, closeFile func()) (*File, error) {
	in := &File{Name: name, Stored: stored, Close: closeFile}
	var magic [4]byte
	_, _ = stored.ReadAt(magic[:], 0) // A file too short for it is not compressed.
	switch {
	case bytes.HasPrefix(magic[:], []byte("\x1f\x8b\x08")):
		in.Compression = "gzip"
	case string(magic[:]) == "\x28\xb5\x2f\xfd", string(magic[:]) == "\x50\x2a\x4d\x18":
		in.Compression = "zstd"
	}
	content, err := in.Stream()
	if err == nil {
		in.Head, err = io.ReadAll(io.LimitReader(content, HeadBytes))
	}
	if err != nil {
		closeFile()
		return nil, WithoutPath(err)
	}
	in.TextHead = textfile.Decode(in.Head)
	return in, nil
}

// Stream returns a new reader of the content.
func (in *File) Stream() (io.Reader, error) {
	var content io.Reader = io.NewSectionReader(in.Stored, 0, in.Stored.Size())
	var err error
	switch in.Compression {
	case "":
		return content, nil
	case "gzip":
		content, err = gzip.NewReader(content)
	case "zstd":
		// With a concurrency of 1 the decoder starts no goroutine, and so needs no closing.
		content, err = zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	}
	if err != nil {
		return nil, Damaged(in.Compression, err)
	}
	return Decoded{content, in.Compression}, nil
}

// Text returns a new reader of the content as UTF-8 with plain line ends.
func (in *File) Text() (io.Reader, error) {
	content, err := textfile.NewReader(in.Stream)
	return &boundedReader{content, MostUnpacked(in.Stored.Size())}, err
}

// A boundedReader refuses content that swells without end.
type boundedReader struct {
	content io.Reader
	left    int64
}

func (b *boundedReader) Read(data []byte) (int, error) {
	n, err := b.content.Read(data)
	if b.left -= int64(n); b.left < 0 {
		return 0, errors.New("it unpacks to over 200 times its size: if it is a real trace, unpack it first")
	}
	return n, err
}

// Whole returns the content for reading in any order.
func (in *File) Whole() (*io.SectionReader, error) {
	if in.Compression == "" {
		return in.Stored, nil
	}
	content, err := in.Stream()
	if err != nil {
		return nil, err
	}
	unpacked := new(spool.File)
	if _, err := io.Copy(unpacked, &boundedReader{content, MostUnpacked(in.Stored.Size())}); err != nil {
		unpacked.Close()
		return nil, err
	}
	in.Close()
	in.Stored, in.Compression, in.Close = unpacked.Section(), "", unpacked.Close
	return in.Stored, nil
}

// MostUnpacked bounds what a file may unpack to. Real routing is too varied to shrink 200-fold.
func MostUnpacked(packed int64) int64 { return 64<<20 + 200*packed }

// An Decoded words the errors of a decompressor.
type Decoded struct {
	io.Reader
	Encoding string
}

func (u Decoded) Read(data []byte) (int, error) {
	n, err := u.Reader.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = Damaged(u.Encoding, err)
	}
	return n, err
}
