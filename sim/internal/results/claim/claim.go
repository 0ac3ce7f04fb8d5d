// Package claim marks and locks a folder, so that one command's results neither mix with other files nor replace them.
// It knows nothing of what goes in the folder.
package claim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/atomicfile"
)

// markerName is the hidden file that holds the fingerprint of a folder's results.
const markerName = ".tiersim"

// Folder makes dir ready for the results that fingerprint stands for. It accepts
// a folder that is new, empty or claimed with the same fingerprint. Any other
// it refuses, unless force: then it removes the files that match ours, which
// are slash-separated globs within dir, and leaves everything else.
func Folder(dir, fingerprint string, force bool, ours []string) error {
	state, err := inspect(dir, fingerprint, force)
	if err != nil || state == claimed {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return unusable(dir, err)
	}
	if state == occupied {
		if err := removeStale(dir, ours); err != nil {
			return unusable(dir, err)
		}
	}
	return atomicfile.WriteBytes(filepath.Join(dir, markerName), []byte(fingerprint+"\n"))
}

// Check returns the error with which Folder would refuse a folder, and changes nothing.
func Check(dir, fingerprint string, force bool) error {
	_, err := inspect(dir, fingerprint, force)
	return err
}

type state int

const (
	vacant state = iota
	claimed
	occupied
)

func inspect(dir, fingerprint string, force bool) (state, error) {
	// The marker is read last, since another process writes it before any other file.
	others, err := othersIn(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, unusable(dir, err)
	}
	marker, err := os.ReadFile(filepath.Join(dir, markerName))
	switch {
	case string(marker) == fingerprint+"\n":
		return claimed, nil
	case len(others) == 0:
		return vacant, nil
	case force:
		return occupied, nil
	case err == nil:
		return 0, fmt.Errorf("%s holds other results; their inputs, settings or version of tiersim differ: "+
			"choose another --out, or replace them with --force", dir)
	}
	return 0, fmt.Errorf("%s holds other files, such as %q; choose another --out, or write there anyway with --force", dir, others[0].Name())
}

// othersIn leaves out the marker, one that was left half written, the lock, and what macOS puts in a folder that was looked at.
func othersIn(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return name == markerName || strings.HasPrefix(name, "."+markerName+".") || name == lockName || name == ".DS_Store"
	}), err
}

func removeStale(dir string, globs []string) error {
	// A root keeps a link to another folder from leading the removal out of dir.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, glob := range globs {
		names, err := fs.Glob(root.FS(), glob)
		if err != nil {
			return err
		}
		for _, name := range names {
			info, err := root.Lstat(name)
			if err == nil && !info.IsDir() {
				err = root.Remove(name)
			}
			if err != nil {
				return fmt.Errorf("cannot remove %s: %w", name, atomicfile.Cause(err))
			}
		}
	}
	return nil
}

func unusable(dir string, err error) error {
	return fmt.Errorf("cannot put results in %s: %w; choose another --out", dir, atomicfile.Cause(err))
}

// IsAmong reports whether a path leads to the same file or folder as any of some others.
func IsAmong(path string, others []string) bool {
	target, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(info, target)
	})
}
