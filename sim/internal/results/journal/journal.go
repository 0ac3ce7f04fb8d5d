// Package journal keeps the finished runs of a sweep until its tables are written.
//
// Each process appends to files of its own, so nothing depends on locks, or on
// appends being atomic, which they are not on a network file system. A record
// is its index and length, its bytes, and a checksum. One that is cut short or
// damaged does not count. Beside each journal is a file of JSON lines, for people.
package journal

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Folder is where journals are, within a folder of results.
const Folder = "unfinished"

const (
	recordsSuffix, linesSuffix = ".journal", ".jsonl"
	headBytes, sumBytes        = 12, 4
	// prefaceIndex marks a file's first record, which describes the others.
	prefaceIndex = math.MaxUint32
)

var checksums = crc32.MakeTable(crc32.Castagnoli)

// A Journal is the records of one name in some folders. Several goroutines may use it.
type Journal struct {
	name string

	mutex sync.Mutex
	// places is by index. A length of 0 stands for no record.
	places []place
	count  int
}

type place struct {
	path           string
	offset, length int64
}

// Read finds the whole records of a name whose index is below count, and wanted.
func Read(dirs []string, name string, count int, wanted func(index int) bool) (*Journal, error) {
	j := &Journal{name: name, places: make([]place, count)}
	isNew := func(index int64) bool { return index < int64(count) && wanted(int(index)) && !j.Has(int(index)) }
	for _, dir := range dirs {
		paths, err := list(dir)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if nameOf(path) != name || filepath.Ext(path) != recordsSuffix {
				continue
			}
			if err := scan(path, isNew, j.note); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("cannot read the finished runs: %w", err)
			}
		}
	}
	return j, nil
}

// list returns the paths of the files that any Writer made in a folder of results.
func list(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, Folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if fileName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, Folder, entry.Name()))
		}
	}
	return paths, err
}

func nameOf(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// scan reports the place of each record in a file that is wanted and intact.
func scan(path string, wanted func(index int64) bool, found func(index int64, at place)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	head, buffer := make([]byte, headBytes), make([]byte, 1<<16)
	for offset := int64(0); err == nil && offset+headBytes+sumBytes < size; {
		_, err = file.ReadAt(head, offset)
		index, length := int64(binary.LittleEndian.Uint32(head)), int64(binary.LittleEndian.Uint64(head[4:]))
		if err != nil || length <= 0 || length > size-offset-headBytes-sumBytes {
			break
		}
		if wanted(index) {
			var intact bool
			if intact, err = verify(file, offset, length, buffer); intact {
				found(index, place{path, offset + headBytes, length})
			}
		}
		offset += headBytes + length + sumBytes
	}
	return err
}

func verify(file io.ReaderAt, offset, length int64, buffer []byte) (intact bool, err error) {
	sum := crc32.New(checksums)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, offset, headBytes+length), buffer); err != nil {
		return false, err
	}
	var stored [sumBytes]byte
	_, err = file.ReadAt(stored[:], offset+headBytes+length)
	return binary.LittleEndian.Uint32(stored[:]) == sum.Sum32(), err
}

func (j *Journal) note(index int64, at place) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.places[index] = at
	j.count++
}

// Has reports whether there is a record with an index.
func (j *Journal) Has(index int) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.places[index].length > 0
}

// Count returns the number of records.
func (j *Journal) Count() int {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.count
}

// Visit lets read have the bytes of a record that the journal has.
func (j *Journal) Visit(index int, read func(io.Reader) error) error {
	j.mutex.Lock()
	at := j.places[index]
	j.mutex.Unlock()
	return at.visit(read)
}

func (at place) visit(read func(io.Reader) error) error {
	// The shards of a study may be more than a process can keep open.
	file, err := os.Open(at.path)
	if err != nil {
		return fmt.Errorf("cannot read a finished run: %w", err)
	}
	defer func() { _ = file.Close() }()
	return read(bufio.NewReaderSize(io.NewSectionReader(file, at.offset, at.length), int(min(at.length, 1<<16))))
}

// Preface returns that of the journal in a folder that was written to last, or nil if there is none.
func Preface(dir string) (preface []byte, err error) {
	paths, err := list(dir)
	var newest time.Time
	var first place
	for _, path := range paths {
		if info, statErr := os.Stat(path); statErr == nil && filepath.Ext(path) == recordsSuffix && info.ModTime().After(newest) {
			isPreface := func(index int64) bool { return index == prefaceIndex }
			err = cmp.Or(err, scan(path, isPreface, func(_ int64, at place) { first, newest = at, info.ModTime() }))
		}
	}
	if err != nil || first.length == 0 {
		return nil, err
	}
	err = first.visit(func(record io.Reader) (err error) { preface, err = io.ReadAll(record); return err })
	return preface, err
}

// Remove deletes the journals of a folder whose names are not wanted. What cannot be deleted does no harm.
func Remove(dir string, wanted func(name string) bool) {
	paths, _ := list(dir)
	removed := 0
	for _, path := range paths {
		if !wanted(nameOf(path)) && os.Remove(path) == nil {
			removed++
		}
	}
	if removed > 0 {
		_ = os.Remove(filepath.Join(dir, Folder))
	}
}
