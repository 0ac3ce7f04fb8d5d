// Package journal keeps the finished runs of a sweep until its tables are written.
//
// Each process appends to files of its own, so nothing depends on locks, or on
// appends being atomic, which they are not on a network file system. A record
// is its index and length, its bytes, and a checksum. One that is cut short or
// damaged does not count. Beside each journal is a file of JSON lines, for people.
package journal

import (
	"bufio"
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
	paths []string
	// places is by index. A length of 0 stands for no record.
	places []place
	count  int
}

type place struct {
	offset, length int64
	file           int
}

// Read finds the whole records of a name whose index is below count, and wanted.
func Read(dirs []string, name string, count int, wanted func(index int) bool) (*Journal, error) {
	j := &Journal{name: name, places: make([]place, count)}
	for _, dir := range dirs {
		paths, err := list(dir)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if nameOf(path) != name || filepath.Ext(path) != recordsSuffix {
				continue
			}
			if err := j.scan(path, wanted); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

func (j *Journal) scan(path string, wanted func(index int) bool) error {
	file, size, err := open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	j.paths = append(j.paths, path)
	buffer := make([]byte, 1<<16)
	for offset := int64(0); ; {
		index, length, err := readHead(file, offset, size)
		if length == 0 || err != nil {
			return err
		}
		if int64(index) < int64(len(j.places)) && wanted(int(index)) && !j.Has(int(index)) {
			if intact, err := verify(file, offset, length, buffer); err != nil {
				return err
			} else if intact {
				j.note(int(index), place{offset + headBytes, length, len(j.paths) - 1})
			}
		}
		offset += headBytes + length + sumBytes
	}
}

func open(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// readHead returns a length of 0 where no whole record starts.
func readHead(file io.ReaderAt, offset, size int64) (index uint32, length int64, err error) {
	left := size - offset - headBytes - sumBytes
	if left <= 0 {
		return 0, 0, nil
	}
	var head [headBytes]byte
	if _, err := file.ReadAt(head[:], offset); err != nil {
		return 0, 0, err
	}
	if claimed := binary.LittleEndian.Uint64(head[4:]); claimed <= uint64(left) {
		length = int64(claimed)
	}
	return binary.LittleEndian.Uint32(head[:]), length, nil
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

func (j *Journal) note(index int, at place) {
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
	path := j.paths[at.file]
	j.mutex.Unlock()
	// The shards of a study may be more than a process can keep open.
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read a finished run: %w", err)
	}
	defer func() { _ = file.Close() }()
	return read(bufio.NewReaderSize(io.NewSectionReader(file, at.offset, at.length), int(min(at.length, 1<<16))))
}

// Preface returns that of the journal in a folder that was written to last, or nil if there is none.
func Preface(dir string) (preface []byte, err error) {
	paths, err := list(dir)
	var newest fs.FileInfo
	for _, path := range paths {
		info, statErr := os.Stat(path)
		if statErr != nil || filepath.Ext(path) != recordsSuffix || newest != nil && !info.ModTime().After(newest.ModTime()) {
			continue
		}
		if found, err := prefaceOf(path); err != nil {
			return nil, err
		} else if found != nil {
			preface, newest = found, info
		}
	}
	return preface, err
}

func prefaceOf(path string) ([]byte, error) {
	file, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	index, length, err := readHead(file, 0, size)
	if length == 0 || index != prefaceIndex {
		return nil, err
	}
	if intact, err := verify(file, 0, length, nil); !intact {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, headBytes, length))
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
