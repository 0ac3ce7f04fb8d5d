package scratch

import "golang.org/x/sys/unix"

func bypassCache(fd uintptr) bool {
	// tmpfs accepts O_DIRECT, but is memory all the same.
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(fd), &stat); err != nil || stat.Type == unix.TMPFS_MAGIC {
		return false
	}
	_, err := unix.FcntlInt(fd, unix.F_SETFL, unix.O_DIRECT)
	return err == nil
}
