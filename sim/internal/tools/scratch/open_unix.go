//go:build linux || darwin

package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"tiersim/tiers/units"
)

func volumeOf(dir string) (Volume, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Volume{}, err
	}
	block := units.Bytes(stat.Bsize)
	return Volume{Size: block * units.Bytes(stat.Blocks), Free: block * units.Bytes(stat.Bavail)}, nil
}

func openUncached(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if err = os.Remove(path); err == nil && !bypassCache(file.Fd()) {
		err = ErrCached
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// another returns the same file, since pread takes no lock.
func another(file *os.File) (*os.File, error) { return file, nil }
