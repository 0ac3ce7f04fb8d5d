package results

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"tiersim/sim/internal/core/executor"
	"tiersim/sim/internal/core/replay"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A rowLog keeps a run's passes or requests, as numbers, until the run is over.
// Past a megabyte they go to a file, so memory does not grow with the trace.
type rowLog struct {
	dir     string
	pending []byte
	file    *os.File
	// spilled is the size of the file.
	rows, spilled int64
}

const (
	rowLogMemory  = 1 << 20
	rowLogPattern = ".passes-*.tmp"
)

const passFields = 10

func (l *rowLog) addPass(pass replay.PassRecord) error {
	return l.add(pass.Pass, int64(pass.Start), int64(pass.Phase), int64(pass.Tokens),
		int64(pass.Times.Compute), int64(pass.Times.Stall), int64(pass.Times.Overhead), pass.Lookups, pass.Hits, int64(pass.FetchedBytes))
}

func passOf(f []int64) replay.PassRecord {
	times := executor.Times{Compute: units.Nanoseconds(f[4]), Stall: units.Nanoseconds(f[5]), Overhead: units.Nanoseconds(f[6])}
	return replay.PassRecord{
		Pass: f[0], Start: units.Nanoseconds(f[1]), Phase: traces.Phase(f[2]), Tokens: int(f[3]),
		Times: times, Lookups: f[7], Hits: f[8], FetchedBytes: units.Bytes(f[9]),
	}
}

func (l *rowLog) add(fields ...int64) error {
	for _, field := range fields {
		l.pending = binary.AppendVarint(l.pending, field)
	}
	if l.rows++; len(l.pending) < rowLogMemory {
		return nil
	}
	var err error
	if l.file == nil {
		l.file, err = os.CreateTemp(l.dir, rowLogPattern)
	}
	if err == nil {
		_, err = l.file.Write(l.pending)
	}
	l.spilled += int64(len(l.pending))
	if l.pending = l.pending[:0]; err != nil {
		return fmt.Errorf("cannot write to %s: %w", l.dir, err)
	}
	return nil
}

func (l *rowLog) size() int64 { return l.spilled + int64(len(l.pending)) }

func (l *rowLog) reader() io.Reader {
	if l.file == nil {
		return bytes.NewReader(l.pending)
	}
	return io.MultiReader(io.NewSectionReader(l.file, 0, l.spilled), bytes.NewReader(l.pending))
}

// readLog calls visit for each of so many rows, of so many fields, from a log's reader.
func readLog(from io.ByteReader, rows int64, fields int, visit func([]int64) error) (err error) {
	f := make([]int64, fields)
	for range rows {
		for i := range f {
			if f[i], err = binary.ReadVarint(from); err != nil {
				return err
			}
		}
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

func (l *rowLog) close() {
	if l.file != nil {
		_ = l.file.Close()
		_ = os.Remove(l.file.Name())
	}
	*l = rowLog{}
}
