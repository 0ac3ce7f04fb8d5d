// Package output puts a study's tables and its plots together in one folder. It is the only
// package that knows both, since results, which writes the tables, may not import plots.
package output

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/sim/internal/present/plots"
	"tiersim/sim/internal/results"
	"tiersim/sim/internal/results/claim"
	"tiersim/sim/internal/study"
)

// partialFolder is where the tables of an unfinished study go, within its folder.
const partialFolder = "partial"

// MostPlotted is the number of runs up to which plots are drawn unasked. More would fill the memory, and make no picture.
const MostPlotted = 5000

var shown = slices.Concat(results.Files, plots.Files)

// filesOf says what goes when other results take a folder's place, and what the new ones need.
func filesOf(tables []string, plotted bool, runs int) claim.Files {
	ours := slices.Concat(results.Bookkeeping, shown)
	if plotted && runs <= MostPlotted {
		tables = slices.Concat(tables, plots.Drawn)
	}
	return claim.Files{Ours: slices.Concat(ours, inPartial(ours)), Wrote: wrote, Needed: tables}
}

func inPartial(names []string) (within []string) {
	for _, name := range names {
		within = append(within, path.Join(partialFolder, name))
	}
	return within
}

// wrote spares the results of a study that was given partialFolder for its own.
func wrote(dir, name string) bool {
	return results.Wrote(dir, name) && (!strings.HasPrefix(name, partialFolder+"/") || !results.IsComplete(filepath.Join(dir, partialFolder)))
}

// Check says why a study's folder must not be used, if it must not. It changes nothing.
func Check(s *study.Study) error {
	_, err := check(s)
	return err
}

func check(s *study.Study) (claim.Files, error) {
	tables, err := results.ToWrite(s)
	files := filesOf(tables, s.Plots, s.Count)
	if files.Inputs = s.Inputs; err == nil {
		err = claim.Check(s.Folder(), s.Fingerprint, s.Force, files)
	}
	if err != nil && results.IsUnfinished(s.Folder()) {
		err = fmt.Errorf("%w; it has finished runs that are in no table yet, which \"tiersim merge\" still joins", err)
	}
	return files, err
}

// Take makes a study's folder ready, and holds it. say hears why there is a wait, and may be nil.
func Take(ctx context.Context, s *study.Study, say func(string)) (*claim.Hold, error) {
	files, err := check(s)
	if err != nil {
		return nil, err
	}
	return claim.Take(ctx, s.Folder(), claim.Terms{Fingerprint: s.Fingerprint, Force: s.Force, Files: files, Shared: !s.Shard.IsWhole(), Say: say})
}

// Produce makes the runs that a folder lacks. Unless they are a shard's, it then writes the tables and the plots.
func Produce(ctx context.Context, s *study.Study, folder *claim.Hold, watchers results.Watchers) error {
	// The terminal shows the shares of a model of operators, which are in no column of the runs.
	watchers.AllTables = watchers.AllTables || s.OfOperators
	err := results.Store(ctx, s, folder, watchers)
	switch {
	case !s.Shard.IsWhole():
		return err
	case err != nil:
		folder.RemoveIfEmpty()
		return err
	}
	removePartial(folder.Dir, s.Inputs)
	return draw(folder.Dir, s.Plots, s.Count)
}

func draw(dir string, wanted bool, runs int) error {
	if !wanted || runs > MostPlotted {
		return nil
	}
	return plots.Draw(dir)
}

func removePartial(dir string, inputs []string) {
	partial := filepath.Join(dir, partialFolder)
	// A link would lead to someone else's files.
	if info, err := os.Lstat(partial); err == nil && info.IsDir() {
		_ = claim.Files{Ours: inPartial(slices.Concat(shown, results.Bookkeeping)), Wrote: wrote, Inputs: inputs}.Remove(dir)
		for _, empty := range []string{plots.Folder + "/", ""} {
			_ = os.Remove(partial + "/" + empty)
		}
	}
}

// Files lists the results in a folder, with a folder's name for many files of one sort.
func Files(dir string) (files []string) {
	for _, pattern := range shown {
		switch matches, _ := fs.Glob(os.DirFS(dir), pattern); {
		case len(matches) > 1:
			files = append(files, path.Dir(pattern)+"/")
		case len(matches) == 1 && results.Wrote(dir, matches[0]):
			files = append(files, matches[0])
		}
	}
	return files
}

// A Merge joins shards.
type Merge struct {
	Out          string
	Force, Plots bool
	// Partial writes what there is so far to partialFolder.
	Partial bool
	// Say hears why there is a wait.
	Say func(string)
}

// Do returns the folder that has the tables.
func (m Merge) Do(ctx context.Context, shards *results.Shards, watchers results.Watchers) (dir string, err error) {
	files := filesOf(shards.ToWrite(), m.Plots, shards.Count())
	if m.Partial {
		// It takes no lock, so that a sweep can be looked at while it runs.
		if dir = filepath.Join(m.Out, partialFolder); results.IsComplete(dir) {
			return "", fmt.Errorf("%s holds other results: move them, or choose another --out", dir)
		}
		files.Needed = inPartial(files.Needed)
		if err := files.Check(m.Out, false); err != nil {
			return "", err
		}
		if err := shards.Snapshot(ctx, dir, watchers); err != nil {
			return "", err
		}
		return dir, draw(dir, m.Plots, shards.Count())
	}
	folder, err := claim.Take(ctx, m.Out, claim.Terms{Fingerprint: shards.Fingerprint(), Force: m.Force, Files: files, Say: m.Say})
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := shards.Merge(ctx, folder, watchers); err != nil {
		folder.RemoveIfEmpty()
		return "", err
	}
	removePartial(m.Out, nil)
	return m.Out, draw(m.Out, m.Plots, shards.Count())
}
