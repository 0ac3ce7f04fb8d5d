package results

import (
	"path/filepath"

	"tiersim/internal/atomicfile"
	"tiersim/sim/internal/results/stamp"
	"tiersim/sim/internal/results/table"
)

// tableFiles are the tables of a study, as they are being written.
type tableFiles struct {
	dir      string
	manifest *manifest
	// writers and layouts are by name, and have only the tables that the study has.
	writers map[string]*table.Writer
	layouts map[string]*table.Layout
	seeds   Seeds
	verdict verdict
}

func createTables(dir string, m *manifest) (*tableFiles, error) {
	t := &tableFiles{dir: dir, manifest: m, writers: map[string]*table.Writer{}, layouts: map[string]*table.Layout{}}
	for name, rows := range new(Tables).all() {
		if !m.has(name) {
			continue
		}
		columns := m.Columns
		if name != runsTable {
			columns = table.ColumnsOf(rows.Type().Elem())
		}
		writer, err := table.Create(filepath.Join(dir, fileOf(name)), name, columns)
		if err != nil {
			t.discard()
			return nil, err
		}
		t.writers[name], t.layouts[name] = writer, table.NewLayout(rows.Type().Elem(), columns)
	}
	return t, nil
}

func (t *tableFiles) add(c *chunk) error {
	for i := range c.Runs {
		if t.verdict.add(&c.Runs[i]); t.manifest.Seeded {
			t.seeds.add(&c.Runs[i], c.Group)
		}
	}
	for name, rows := range c.all() {
		if writer := t.writers[name]; writer != nil && rows.Len() > 0 {
			if err := writer.AppendAll(t.layouts[name], rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// commit makes the table of runs appear last, so a folder that has it has the others.
func (t *tableFiles) commit() error {
	for row := range t.seeds.Rows {
		if err := t.add(&chunk{Tables: Tables{Seeds: []SeedRow{row}}}); err != nil {
			return err
		}
	}
	if err := atomicfile.WriteBytes(filepath.Join(t.dir, scenarioFile), stamp.Add(scenarioFile, t.manifest.Scenario)); err != nil {
		return err
	}
	for name, writer := range t.writers {
		if name == runsTable {
			continue
		}
		if err := writer.Commit(); err != nil {
			return err
		}
	}
	return t.writers[runsTable].Commit()
}

func (t *tableFiles) discard() {
	for _, writer := range t.writers {
		writer.Discard()
	}
}
