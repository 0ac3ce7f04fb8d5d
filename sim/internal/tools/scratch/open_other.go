//go:build !linux && !darwin && !windows

package scratch

import (
	"os"
)

// No way past the page cache is known on this system, so Create always fails.

func another(file *os.File) (*os.File, error) { return file, nil }

func openUncached(string) (file *os.File, direct bool, err error) {
	file, err = os.Open(os.DevNull)
	return file, false, err
}
