//go:build linux || darwin

package scratch

import (
	"errors"
	"os"
)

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
