//go:build !linux && !darwin && !windows

package scratch

import "os"

func volumeOf(string) (Volume, error)       { return Volume{}, ErrCached }
func openUncached(string) (*os.File, error) { return nil, ErrCached }
func another(*os.File) (*os.File, error)    { return nil, ErrCached }
