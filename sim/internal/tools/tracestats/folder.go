package tracestats

import (
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"tiersim/sim/internal/present/chart"
	"tiersim/sim/internal/results/table"
)

// A tableOf is a table of some statistics. It is not written if it has no row.
type tableOf[S any] struct {
	name string
	rows func(S) rows
}

func (t tableOf[S]) file() string { return t.name + ".parquet" }

// A plotOf is a plot of some statistics. make returns nil if there is nothing to draw.
type plotOf[S any] struct {
	name string
	make func(S) chart.Chart
}

func (p plotOf[S]) file() string { return "plots/" + p.name + ".png" }

// Files lists what WriteTables and WritePlots put in a folder, separated by slashes.
func Files() []string { return filesOf(tables, plots) }

// RequestFiles is Files for a request trace.
func RequestFiles() []string { return filesOf(requestTables, requestPlots) }

// WriteTables writes the Parquet tables into dir.
func (s *Stats) WriteTables(dir string) error { return writeTables(dir, "stats_", s, tables) }

// WriteTables writes the Parquet tables into dir.
func (s *RequestStats) WriteTables(dir string) error {
	return writeTables(dir, "request_stats_", s, requestTables)
}

// WritePlots draws the plots into a folder within dir.
func (s *Stats) WritePlots(dir string) error { return writePlots(dir, s, plots) }

// WritePlots draws the plots into a folder within dir.
func (s *RequestStats) WritePlots(dir string) error { return writePlots(dir, s, requestPlots) }

func filesOf[S any](tables []tableOf[S], plots []plotOf[S]) (names []string) {
	for _, t := range tables {
		names = append(names, t.file())
	}
	for _, p := range plots {
		names = append(names, p.file())
	}
	return names
}

func writePlots[S any](dir string, stats S, plots []plotOf[S]) error {
	var group errgroup.Group
	for _, p := range plots {
		if figure := p.make(stats); figure != nil {
			group.Go(func() error { return chart.Save(figure, filepath.Join(dir, p.file()), chart.UsualWidth) })
		}
	}
	return group.Wait()
}

func writeTables[S any](dir, prefix string, stats S, tables []tableOf[S]) error {
	for _, t := range tables {
		if rows := t.rows(stats); len(rows) > 0 {
			if err := writeTable(filepath.Join(dir, t.file()), prefix+t.name, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeTable(path, name string, rows rows) error {
	columns, _ := split(rows[0])
	writer, err := table.Create(path, name, columns)
	if err != nil {
		return err
	}
	defer writer.Discard()
	for _, row := range rows {
		_, cells := split(row)
		if err := writer.Append(cells...); err != nil {
			return err
		}
	}
	return writer.Commit()
}
