package results

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/traces"
)

// recordFormat rises when pack changes. Older journals are then ignored, and their runs made again.
const recordFormat = 1

// A manifest is the preface of a journal: all that it takes to write the tables without the study.
type manifest struct {
	Format      int
	Fingerprint string
	// Edition is the fingerprint, and a digest of what else changes the files that the runs leave.
	Edition string
	// Build is the program's. Shards may differ in it, as they do on different processors.
	Build                 string
	Count                 int
	Columns               []table.Column
	Timed, Served, Seeded bool
	Scenario              []byte
}

func manifestOf(s *study.Study) (*manifest, error) {
	scenario, err := s.Resolved()
	if err != nil {
		return nil, err
	}
	m := &manifest{
		Format: recordFormat, Fingerprint: s.Fingerprint(), Count: s.Count, Columns: headerOf(columnsOf(s)),
		Timed: s.Timed, Served: s.Served, Seeded: s.Seeded,
	}
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, string(m.encode()), s.TimelineTokens, s.Pins)
	for _, d := range detailTables {
		_, _ = fmt.Fprintln(hash, d.name, d.columns)
	}
	m.Build, m.Scenario = buildOf(), scenario
	// Someone who is writing a policy must not get the figures of its last version.
	if s.Unversioned {
		_, _ = fmt.Fprintln(hash, m.Build)
	}
	m.Edition = fmt.Sprintf("%s-%x", m.Fingerprint, hash.Sum(nil)[:4])
	return m, nil
}

// buildOf tells this program from other builds by its start, where Go's linker puts a hash of
// the whole. If it cannot be read, then no earlier process passes for the same build.
var buildOf = sync.OnceValue(func() string {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return rand.Text()
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, _ = io.CopyN(hash, file, 1<<18)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
})

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

func (m *manifest) encode() []byte {
	data, _ := json.Marshal(m) // It holds only text and integers.
	return data
}

// pack returns a run's record, which is packed rows: that of runs; its group, and how many requests and passes
// follow; those of each detail table, and an empty one after each. Then come the numbers of the two logs.
func pack(r finished, cells []any, passes, requests *rowLog) (record io.Reader, length int64) {
	data := table.Pack(make([]byte, 0, 4096), cells...)
	data = table.Pack(data, groupOf(r.Run), requests.rows, passes.rows)
	for _, d := range detailTables {
		if d.rows != nil && r.Refusal == nil {
			d.rows(r, func(cells ...any) { data = table.Pack(data, cells...) })
		}
		data = table.Pack(data)
	}
	return io.MultiReader(bytes.NewReader(data), requests.reader(), passes.reader()), int64(len(data)) + requests.size() + passes.size()
}

var errRecord = errors.New("a finished run was stored by another version of tiersim: remove the folder \"unfinished\"")

// unpack reads a record, and adds it to the tables unless they are nil.
func unpack(record *bufio.Reader, l *layout, into *tables) (*Row, error) {
	cells, err := table.Unpack(record)
	if err != nil {
		return nil, err
	}
	head, err := table.Unpack(record)
	if err != nil || len(cells) != len(l.Columns) || len(head) != 3 {
		return nil, errors.Join(errRecord, err)
	}
	row := &Row{layout: l, Cells: cells}
	group, _ := head[0].(string)
	requests, _ := head[1].(int64)
	passes, _ := head[2].(int64)
	if err := into.addRun(row, group); err != nil {
		return nil, err
	}
	id := row.Cell("run_id")
	for _, d := range detailTables {
		for {
			if cells, err = table.Unpack(record); err != nil {
				return nil, err
			} else if len(cells) == 0 {
				break
			}
			if d.name == warningsTable.name {
				row.Warnings = append(row.Warnings, warningOf(cells))
			}
			if err := into.add(d, id, cells); err != nil {
				return nil, err
			}
		}
	}
	if into == nil {
		return row, nil
	}
	clocked := row.Cell("hits_only") == false
	err = readLog(record, requests, requestFields, func(f []int64) error { return into.add(requestsTable, id, requestCells(f, clocked)) })
	if err != nil {
		return nil, err
	}
	return row, readLog(record, passes, passFields, func(f []int64) error { return into.add(tokensTable, id, passCells(passOf(f))) })
}

// warningOf takes a row of warningsTable, with or without its run_id.
func warningOf(cells []any) (warning traces.Warning) {
	if len(cells) >= 2 {
		warning.Code, _ = cells[len(cells)-2].(string)
		warning.Detail, _ = cells[len(cells)-1].(string)
	}
	return warning
}
