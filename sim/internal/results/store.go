package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tiersim/internal/atomicfile"
	"tiersim/sim/internal/results/claim"
	"tiersim/sim/internal/results/journal"
	"tiersim/sim/internal/results/timeline"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/workload"
)

// Progress is how far a folder has got with a study, or with its shard.
type Progress struct {
	// Runs includes the Missing ones, which have Tokens to replay.
	Runs, Missing int
	Tokens        int64
	// Complete is true if the tables are written.
	Complete bool
	// OtherBuild is true if they were, but by a program whose figures may differ.
	OtherBuild bool

	manifest *manifest
	journal  *journal.Journal
}

// Survey finds what a folder has of a study, and changes nothing. With force, tables that are complete do not count.
func Survey(s *study.Study, dir string) (p *Progress, err error) {
	p = &Progress{}
	if p.manifest, err = manifestOf(s); err != nil {
		return nil, err
	}
	dirs := []string{dir}
	if done := completionOf(dir); done.Edition == p.manifest.Edition {
		p.OtherBuild = done.Build != p.manifest.Build
		p.Complete, dirs = !s.Force && !p.OtherBuild, nil
	}
	if p.journal, err = journal.Read(dirs, p.manifest.Edition, s.Count, s.Shard.Has); err != nil {
		return nil, err
	}
	p.Runs, _ = s.Size(s.Shard.Has)
	p.Missing, p.Tokens = s.Size(func(index int) bool { return s.Shard.Has(index) && !p.Has(index) })
	return p, nil
}

// Has reports whether the run with an index was made.
func (p *Progress) Has(index int) bool { return p.Complete || p.journal.Has(index) }

// Resume is Survey for a folder that is held. It clears away what is in the way of the runs that are missing.
func Resume(s *study.Study, folder *claim.Hold) (*Progress, error) {
	p, err := Survey(s, folder.Dir)
	if err != nil {
		return nil, err
	}
	if s.Shard.IsWhole() {
		removeTemporaries(folder.Dir)
		if isComplete(folder.Dir, p.manifest.Edition) {
			removeUnfinished(folder.Dir)
		}
	}
	journal.Remove(folder.Dir, func(name string) bool { return strings.HasPrefix(name, s.Fingerprint) })
	if !p.Complete {
		return p, os.RemoveAll(filepath.Join(folder.Dir, completionFile))
	}
	return p, nil
}

// Store makes those of a study's runs that a folder lacks. Unless it is of one shard, it then writes the tables.
func Store(ctx context.Context, s *study.Study, folder *claim.Hold, watchers Watchers) error {
	p, err := Resume(s, folder)
	if err != nil {
		return err
	}
	if watchers.Start != nil {
		watchers.Start(p)
	}
	if p.Complete {
		return recall(ctx, s, folder.Dir, watchers)
	}
	st := &store{rowMaker: newRowMaker(s), study: s, dir: folder.Dir, watchers: watchers, progress: p}
	if s.Shard.IsWhole() {
		if st.files, err = createTables(folder.Dir, p.manifest); err != nil {
			return err
		}
		defer st.files.discard()
	}
	st.writer = p.journal.Writer(folder.Dir, p.manifest.encode())
	err = s.Execute(ctx, p.Has, st.work)
	if err == nil {
		err = folder.Check()
	}
	if err == nil && st.files != nil {
		if err = st.files.verdict.err(); err != nil {
			// Runs that are all infeasible are not worth carrying on from.
			_ = st.writer.Close(false)
			removeUnfinished(folder.Dir)
			return err
		}
		if err = st.files.commit(); err == nil {
			_ = st.writer.Close(false)
			return st.files.markComplete()
		}
	}
	if err = cmp.Or(err, st.writer.Close(true)); errors.Is(err, fs.ErrNotExist) && isComplete(folder.Dir, p.manifest.Edition) {
		return fmt.Errorf("another tiersim has finished %s meanwhile, unseen by its lock: the same command shows the results", folder.Dir)
	}
	return err
}

// A store passes every run through the journal, also those that it has just made,
// so that the tables cannot tell an unbroken sweep from one that was resumed or merged.
type store struct {
	rowMaker
	study    *study.Study
	dir      string
	watchers Watchers
	progress *Progress
	writer   *journal.Writer
	// files is nil for a shard.
	files *tableFiles
}

// work saves a run as soon as it is over, so that a quick one is not lost with a slow one before it.
func (st *store) work(run *study.Run, measure study.Measure) (finish func() error, err error) {
	if measure != nil {
		err = st.save(run, measure)
	}
	return func() error {
		rows, err := st.progress.manifest.readRecord(st.progress.journal, run.Index, st.files, st.watchers.AllTables)
		if err != nil {
			return err
		}
		return st.watchers.row(run, rows, st.layout)
	}, err
}

func (st *store) save(run *study.Run, measure study.Measure) error {
	rows, spans := &record{dir: st.dir}, &timeline.Timeline{}
	defer rows.clear()
	observers := rows.observers(run, rows.spillIfFull)
	observers.Tokens = st.watchers.Tokens
	if tokens := st.study.TimelineTokens; tokens != nil {
		observers.Watched, observers.Span = tokens.Overlap, spans.Add
	}
	outcome, err := measure(observers)
	if outcome == nil {
		// A run may turn out infeasible only after some passes.
		rows.clear()
	} else {
		err = st.writeOwnFiles(finished{run, outcome}, spans)
	}
	if err != nil {
		return err
	}
	st.addRun(&rows.Tables, run, outcome)
	rows.Group = groupOf(run)
	line := (&Row{RunRow: &rows.Runs[0], layout: st.layout}).AppendJSON(make([]byte, 0, 4096))
	record, length, err := rows.encode()
	if err != nil {
		return err
	}
	if err = st.writer.Append(run.Index, record, length, line); err == nil && st.watchers.Kept != nil {
		st.watchers.Kept()
	}
	return err
}

func (st *store) writeOwnFiles(done finished, spans *timeline.Timeline) (err error) {
	if st.study.TimelineTokens != nil && !done.HitsOnly {
		err = atomicfile.Write(filepath.Join(st.dir, timelinesFolder, done.ID+".json"), func(w io.Writer) error {
			return spans.Write(w, done.Plan.Machine, done.Point.Label())
		})
	}
	if err == nil && len(done.Pins) > 0 {
		err = atomicfile.Write(filepath.Join(st.dir, pinsFolder, done.ID+".csv"), func(w io.Writer) error {
			return workload.WritePins(w, done.Pins)
		})
	}
	return err
}
