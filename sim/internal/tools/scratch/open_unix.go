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

func openUncached(path string) (file *os.File, direct bool, err error) {
	if file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, false, errors.Unwrap(err)
	}
	if err := os.Remove(path); err != nil {
		return nil, false, errors.Join(err, file.Close())
	}
	return file, bypassCache(file.Fd()), nil
}

// another returns the same file, since pread takes no lock.
func another(file *os.File) (*os.File, error) { return file, nil }
