package probe

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"tiersim/tiers/units"
)

// installedMemory returns the memory that the system has, or 0 if it is not known.
func installedMemory() units.Bytes {
	// This is MEMORYSTATUSEX.
	var status struct {
		length, load uint32
		total        uint64
		_            [6]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	if ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return 0
	}
	return units.Bytes(status.total)
}
