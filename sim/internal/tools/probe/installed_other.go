//go:build !linux && !darwin && !windows

package probe

import "tiersim/tiers/units"

// installedMemory returns 0: it is not known on this system.
func installedMemory() units.Bytes { return 0 }
