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

// ours has all that goes when other results take a folder's place.
var ours = func() []string {
	globs := slices.Concat(results.Bookkeeping, shown)
	for _, glob := range slices.Clone(globs) {
		globs = append(globs, path.Join(partialFolder, glob))
	}
	return globs
}()

// Check says why a study's folder must not be used, if it must not. It changes nothing.
func Check(s *study.Study) error {
	dir := s.Folder()
	for _, name := range results.Files {
		if path := filepath.Join(dir, name); s.Force && claim.IsAmong(path, s.Inputs) {
			return fmt.Errorf("--force would replace %s, which is an input: choose another --out", path)
		}
	}
	err := claim.Check(dir, s.Fingerprint, s.Force)
	if err != nil && results.IsUnfinished(dir) {
		return fmt.Errorf("%w; it has finished runs that are in no table yet, which \"tiersim merge\" still joins", err)
	}
	return err
}

// Take makes a study's folder ready, and holds it. say hears why there is a wait, and may be nil.
func Take(ctx context.Context, s *study.Study, say func(string)) (*claim.Hold, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	return claim.Take(ctx, s.Folder(), claim.Terms{Fingerprint: s.Fingerprint, Force: s.Force, Ours: ours, Shared: !s.Shard.IsWhole(), Say: say})
}

// Produce makes the runs that a folder lacks. Unless they are a shard's, it then writes the tables and the plots.
func Produce(ctx context.Context, s *study.Study, folder *claim.Hold, watchers results.Watchers) error {
	err := results.Store(ctx, s, folder, watchers)
	switch {
	case !s.Shard.IsWhole():
		return err
	case err != nil:
		folder.RemoveIfEmpty()
		return err
	}
	removePartial(folder.Dir)
	return draw(folder.Dir, s.Plots, s.Count)
}

func draw(dir string, wanted bool, runs int) error {
	if !wanted || runs > MostPlotted {
		return nil
	}
	return plots.Draw(dir)
}

func removePartial(dir string) {
	partial := filepath.Join(dir, partialFolder)
	// A link would lead to someone else's files.
	if info, err := os.Lstat(partial); err == nil && info.IsDir() && !results.IsComplete(partial) {
		for _, name := range slices.Concat(shown, results.Bookkeeping, []string{plots.Folder, ""}) {
			_ = os.Remove(filepath.Join(partial, name))
		}
	}
}

// Files lists the results in a folder, with a folder's name for many files of one sort.
func Files(dir string) (files []string) {
	for _, pattern := range shown {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		if len(matches) > 1 {
			matches = []string{path.Dir(pattern) + "/"}
		}
		files = append(files, matches...)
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
	if m.Partial {
		// It takes no lock, so that a sweep can be looked at while it runs.
		if dir = filepath.Join(m.Out, partialFolder); results.IsComplete(dir) {
			return "", fmt.Errorf("%s holds other results: move them, or choose another --out", dir)
		}
		if err := shards.Snapshot(ctx, dir, watchers); err != nil {
			return "", err
		}
		return dir, draw(dir, m.Plots, shards.Count())
	}
	folder, err := claim.Take(ctx, m.Out, claim.Terms{Fingerprint: shards.Fingerprint(), Force: m.Force, Ours: ours, Say: m.Say})
	if err != nil {
		return "", err
	}
	defer folder.Close()
	if err := shards.Merge(ctx, folder, watchers); err != nil {
		folder.RemoveIfEmpty()
		return "", err
	}
	removePartial(m.Out)
	return m.Out, draw(m.Out, m.Plots, shards.Count())
}
