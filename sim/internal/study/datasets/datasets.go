// Package datasets knows the public traces by name, and downloads them.
//
// Each is pinned to a commit, a size and a SHA-256. A file on disk is checked at
// every use and never rewritten, so the folder may be shared or read-only.
package datasets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/suggest"
	"tiersim/tiers/units"
)

// A Source is a GitHub repository at one commit.
type Source struct {
	Repository, Commit string
	// Licence is an SPDX identifier, and Credit names who made the data.
	Licence, Credit string
}

// A Dataset is one public trace.
type Dataset struct {
	Name, About string
	// Model is the preset that it was recorded on, if there is one and the trace gives no sizes of its own.
	Model  string
	Source Source
	Bytes  units.Bytes
	// upstream is its path in the repository, and local that under Dir.
	upstream, local string
	sha256          string
}

// All returns every dataset, those of one source together.
func All() []Dataset { return slices.Clone(catalogue) }

// Dir returns the folder that holds the datasets: TIERSIM_DATA, or one in the user's cache.
func Dir() (string, error) {
	if dir := os.Getenv("TIERSIM_DATA"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder for the public traces (%w): set TIERSIM_DATA to a folder", err)
	}
	return filepath.Join(cache, "tiersim", "data"), nil
}

// Path returns where the dataset is kept under dir.
func (d Dataset) Path(dir string) string { return filepath.Join(dir, filepath.FromSlash(d.local)) }

// Find returns the dataset of a name, in any letter case, with or without "data:" before it.
func Find(name string) (Dataset, error) {
	bare := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "data:")
	var names []string
	for _, d := range catalogue {
		if d.Name == bare {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return Dataset{}, suggest.Unknown("public trace", bare, names)
}

// Resolve returns the path of a verified copy of the named dataset, and downloads
// one if there is none. It writes to log only then: the credit, and on a terminal a progress bar.
func Resolve(ctx context.Context, name string, log io.Writer) (path string, err error) {
	d, err := Find(name)
	if err != nil {
		return "", err
	}
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	path = d.Path(dir)
	if err = d.verify(path); errors.Is(err, fs.ErrNotExist) {
		err = d.download(ctx, path, log)
	}
	if err != nil {
		return "", fmt.Errorf("data:%s: %w", d.Name, err)
	}
	return path, nil
}

func (d Dataset) verify(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: move it away, and try again", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := d.copyChecked(io.Discard, file); err != nil {
		return fmt.Errorf("%s: %w; delete it, and it will be downloaded again", path, err)
	}
	return nil
}

// copyChecked copies at most one byte more than the dataset has, and fails unless it was the dataset.
func (d Dataset) copyChecked(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	copied, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, int64(d.Bytes)+1))
	switch sum := hex.EncodeToString(hash.Sum(nil)); {
	case err != nil:
		return err
	case copied > int64(d.Bytes):
		return fmt.Errorf("not the published file: it has more than %d bytes", d.Bytes)
	case copied < int64(d.Bytes):
		return fmt.Errorf("not the published file: it has %d bytes, not %d", copied, d.Bytes)
	case sum != d.sha256:
		return fmt.Errorf("not the published file: its SHA-256 is %s, not %s", sum, d.sha256)
	}
	return nil
}
