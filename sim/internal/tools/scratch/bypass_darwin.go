package scratch

import "golang.org/x/sys/unix"

// bypassCache comes before any write: F_NOCACHE would still read what the cache had.
func bypassCache(fd uintptr) bool {
	_, err := unix.FcntlInt(fd, unix.F_NOCACHE, 1)
	return err == nil
}
