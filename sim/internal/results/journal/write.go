package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"tiersim/internal/atomicfile"
)

var fileName = regexp.MustCompile(`^[0-9a-f-]+\.[A-Z2-7]{12}\.(journal|jsonl)$`)

// What was written survives the end of the process at once, and that of the machine after a sync.
const syncEvery = 2 * time.Second

// A Writer adds to a Journal. It makes its files with the first record. Several goroutines may use it.
type Writer struct {
	journal *Journal
	dir     string
	preface []byte

	mutex          sync.Mutex
	records, lines *os.File
	buffer         *bufio.Writer
	copying        []byte
	// The sizes are of what was written whole.
	recordsSize, linesSize int64
	syncing                *time.Timer
	// stopped is why no more can be written.
	stopped error
}

// Writer starts to add to the journal in a folder of results. The journal's name must be hexadecimal digits and dashes.
func (j *Journal) Writer(dir string, preface []byte) *Writer {
	return &Writer{journal: j, dir: filepath.Join(dir, Folder), preface: preface}
}

// Append adds a record of a length, and its line of JSON.
func (w *Writer) Append(index int, record io.Reader, length int64, line []byte) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.stopped == nil && w.records == nil {
		_ = w.stop(w.create())
	}
	if w.stopped != nil {
		return w.stopped
	}
	at := place{w.records.Name(), w.recordsSize + headBytes, length}
	err := w.write(uint32(index), record, length)
	if err == nil {
		_, err = w.lines.Write(append(line, '\n'))
	}
	if err != nil {
		// On a full disk, half a line would trip up other programs.
		_ = w.lines.Truncate(w.linesSize)
		_ = w.records.Truncate(at.offset - headBytes)
		return w.stop(err)
	}
	w.linesSize += int64(len(line) + 1)
	w.journal.note(int64(index), at)
	if w.syncing == nil {
		w.syncing = time.AfterFunc(syncEvery, w.sync)
	}
	return nil
}

func (w *Writer) create() (err error) {
	stem := filepath.Join(w.dir, w.journal.name+"."+rand.Text()[:12])
	const fresh = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	// Another process removes the folder if it finds it empty.
	for try := 0; try == 0 || try < 3 && errors.Is(err, fs.ErrNotExist); try++ {
		if err = os.MkdirAll(w.dir, 0o777); err == nil {
			w.records, err = os.OpenFile(stem+recordsSuffix, fresh, 0o666)
		}
	}
	if err != nil {
		return err
	}
	if w.lines, err = os.OpenFile(stem+linesSuffix, fresh, 0o666); err != nil {
		return err
	}
	w.buffer, w.copying = bufio.NewWriterSize(w.records, 1<<16), make([]byte, 1<<16)
	return w.write(prefaceIndex, bytes.NewReader(w.preface), int64(len(w.preface)))
}

func (w *Writer) write(index uint32, record io.Reader, length int64) error {
	sum := crc32.New(checksums)
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, index), uint64(length))
	// The limit also hides any WriteTo, which would make a buffer of its own for each record.
	all := io.LimitReader(io.MultiReader(bytes.NewReader(head), record), headBytes+length)
	copied, err := io.CopyBuffer(io.MultiWriter(w.buffer, sum), all, w.copying)
	if err == nil && copied < headBytes+length {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	_, _ = w.buffer.Write(binary.LittleEndian.AppendUint32(nil, sum.Sum32())) // Flush has its error.
	w.recordsSize += copied + sumBytes
	return w.buffer.Flush()
}

func (w *Writer) stop(err error) error {
	if err != nil && w.stopped == nil {
		w.stopped = fmt.Errorf("cannot write to %s: %w", w.dir, atomicfile.Cause(err))
	}
	return w.stopped
}

// sync holds up no Append. A network file system may tell only now that the disk is full.
func (w *Writer) sync() {
	w.mutex.Lock()
	w.syncing = nil
	w.mutex.Unlock()
	if err := cmp.Or(w.records.Sync(), w.lines.Sync()); err != nil && !errors.Is(err, os.ErrClosed) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		_ = w.stop(err)
	}
}

// Close ends the files. They need not be durable if the tables have been written.
func (w *Writer) Close(durable bool) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.syncing != nil {
		w.syncing.Stop()
	}
	for _, file := range []*os.File{w.records, w.lines} {
		if file == nil {
			continue
		}
		if durable {
			_ = w.stop(file.Sync())
		}
		if _ = w.stop(file.Close()); w.linesSize == 0 {
			_ = os.Remove(file.Name())
			_ = os.Remove(w.dir)
		}
	}
	return w.stopped
}
