package probe

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"tiersim/tiers/units"
)

// installedMemory returns the memory that the system has, or a container's limit, or 0 if it is not known.
func installedMemory() units.Bytes {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	total := units.Bytes(info.Totalram) * units.Bytes(info.Unit)
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(total, units.Bytes(limit))
	}
	return total
}
