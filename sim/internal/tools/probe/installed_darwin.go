package probe

import (
	"golang.org/x/sys/unix"

	"tiersim/tiers/units"
)

// installedMemory returns the memory that the system has, or 0 if it is not known.
func installedMemory() units.Bytes {
	size, _ := unix.SysctlUint64("hw.memsize")
	return units.Bytes(size)
}
