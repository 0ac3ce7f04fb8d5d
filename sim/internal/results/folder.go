package results

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"tiersim/internal/atomicfile"
	"tiersim/sim/internal/results/journal"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
)

// scenarioFile is the name of the resolved scenario.
const scenarioFile = "scenario.yaml"

const (
	timelinesFolder, pinsFolder = "timelines", "pins"
	runsName                    = "runs"
	// warningsFile lets a later command explain the warnings again.
	warningsFile = ".tiersim-warnings"
	// completionFile is written after the tables, and tells a later command that they are whole.
	completionFile = ".tiersim-complete"
)

var (
	detailTables = []detail{layersTable, poolsTable, resourcesTable, warningsTable, tokensTable, requestsTable}
	// runFiles are written for a run alone.
	runFiles = []string{timelinesFolder + "/????????????????.json", pinsFolder + "/????????????????.csv"}
)

// Files lists, as globs, the results that Store may write in a folder.
var Files = func() []string {
	files := []string{fileOf(runsName)}
	for _, d := range append(slices.Clip(detailTables), seedsTable) {
		if d.name != warningsTable.name {
			files = append(files, fileOf(d.name))
		}
	}
	return slices.Concat(files, []string{scenarioFile}, runFiles)
}()

func fileOf(table string) string {
	if table == warningsTable.name {
		return warningsFile
	}
	return table + ".parquet"
}

// tables are those of a study, as they are being written. A nil one takes rows and keeps none.
type tables struct {
	dir      string
	manifest *manifest
	writers  map[string]*table.Writer
	// names is in the order of committing: runs comes last, so a folder that has it has the others.
	names   []string
	seeds   Seeds
	verdict verdict
	cells   []any
}

func createTables(dir string, m *manifest) (*tables, error) {
	t := &tables{dir: dir, manifest: m, writers: map[string]*table.Writer{}}
	absent := map[string]bool{tokensTable.name: !m.Timed, requestsTable.name: !m.Served, seedsTable.name: !m.Seeded}
	for _, d := range append(slices.Clip(detailTables), seedsTable, detail{name: runsName}) {
		if absent[d.name] {
			continue
		}
		columns := m.Columns
		if d.name != runsName {
			columns = append([]table.Column{{Name: "run_id", Type: table.String}}, d.columns...)
		}
		writer, err := table.Create(filepath.Join(dir, fileOf(d.name)), d.name, columns)
		if err != nil {
			t.discard()
			return nil, err
		}
		t.writers[d.name], t.names = writer, append(t.names, d.name)
	}
	return t, nil
}

func (t *tables) addRun(row *Row, group string) error {
	if t == nil {
		return nil
	}
	if t.verdict.add(row); t.manifest.Seeded {
		t.seeds.add(row, group)
	}
	return t.writers[runsName].Append(row.Cells...)
}

func (t *tables) add(d detail, id any, cells []any) error {
	if t == nil {
		return nil
	}
	writer := t.writers[d.name]
	if writer == nil {
		return errRecord
	}
	t.cells = append(append(t.cells[:0], id), cells...)
	return writer.Append(t.cells...)
}

func (t *tables) commit() error {
	err := t.seeds.rows(func(id string, cells ...any) error { return t.add(seedsTable, id, cells) })
	if err == nil {
		err = writeFile(filepath.Join(t.dir, scenarioFile), t.manifest.Scenario)
	}
	for _, name := range t.names {
		if err == nil {
			err = t.writers[name].Commit()
		}
	}
	return err
}

func (t *tables) discard() {
	for _, writer := range t.writers {
		writer.Discard()
	}
}

func writeFile(path string, data []byte) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// A completion holds the size of each table, so that one which was removed or cut short is made again.
type completion struct {
	Edition string           `json:"edition"`
	Build   string           `json:"build"`
	Bytes   map[string]int64 `json:"bytes"`
}

// markComplete follows commit, and does away with the journals.
func (t *tables) markComplete() error {
	done := completion{t.manifest.Edition, t.manifest.Build, map[string]int64{}}
	for _, name := range t.names {
		info, err := os.Stat(filepath.Join(t.dir, fileOf(name)))
		if err != nil {
			return err
		}
		done.Bytes[info.Name()] = info.Size()
	}
	data, err := json.Marshal(done)
	if err == nil {
		err = writeFile(filepath.Join(t.dir, completionFile), data)
	}
	if err == nil {
		removeUnfinished(t.dir)
	}
	return err
}

// completionOf returns the zero value unless a folder's tables are all there.
func completionOf(dir string) completion {
	var done completion
	if data, err := os.ReadFile(filepath.Join(dir, completionFile)); err != nil || json.Unmarshal(data, &done) != nil {
		return completion{}
	}
	for name, size := range done.Bytes {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() != size {
			return completion{}
		}
	}
	return done
}

func isComplete(dir, edition string) bool { return completionOf(dir).Edition == edition }

func unmark(dir string) error {
	if err := os.Remove(filepath.Join(dir, completionFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Bookkeeping lists the hidden files that speak of a folder's results, and must go before them.
var Bookkeeping = []string{completionFile, warningsFile}

func removeUnfinished(dir string) { journal.Remove(dir, func(string) bool { return false }) }

// removeTemporaries clears away what a process that was killed was writing.
func removeTemporaries(dir string) {
	globs := []string{rowLogPattern}
	for _, name := range slices.Concat(Files, Bookkeeping) {
		folder, base := filepath.Split(name)
		globs = append(globs, folder+"."+base+".????????.tmp")
	}
	for _, glob := range globs {
		names, _ := fs.Glob(os.DirFS(dir), glob)
		for _, name := range names {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}

// recall gives the watchers the rows of tables that are complete.
func recall(ctx context.Context, s *study.Study, dir string, watchers Watchers) error {
	l := layoutOf(headerOf(columnsOf(s)))
	nextRun, stopRuns := iter.Pull2(table.Rows(filepath.Join(dir, fileOf(runsName))))
	defer stopRuns()
	nextWarning, stopWarnings := iter.Pull2(table.Rows(filepath.Join(dir, warningsFile)))
	defer stopWarnings()
	changed := func(err error) error {
		return errors.Join(fmt.Errorf("the tables in %s have changed since they were written: make them again with --force", dir), err)
	}
	return s.Each(ctx, func(int) bool { return true }, func(run *study.Run) error {
		cells, err, _ := nextRun()
		row := &Row{Run: run, layout: l, Cells: cells}
		if len(cells) != len(l.Columns) || row.Text("run_id") != run.ID {
			return changed(err)
		}
		codes, _ := row.Cell("warnings").([]string)
		for range codes {
			if cells, err, _ = nextWarning(); len(cells) == 0 || cells[0] != run.ID {
				return changed(err)
			}
			row.Warnings = append(row.Warnings, warningOf(cells))
		}
		if !s.Shard.Has(run.Index) {
			return nil
		}
		return watchers.row(row)
	})
}
