package placement

import (
	"fmt"
	"strings"

	"tiersim/internal/number"
	"tiersim/tiers/units"
)

// A Size is the size of a pool: bytes, slots, a percentage of the objects, or auto.
type Size struct {
	// Auto leaves the size to placement.
	Auto bool
	// InBytes tells whether Bytes or Slots gives the size.
	InBytes bool
	Bytes   units.Bytes
	Slots   number.Portion
	// PerLayer asks for one such pool for each layer.
	PerLayer bool
}

// UnmarshalText reads a size such as 4000MiB, 816, 13.4% or auto, perhaps followed by /layer.
func (s *Size) UnmarshalText(text []byte) error {
	amount, per, perLayer := strings.Cut(string(text), "/")
	if perLayer && !strings.EqualFold(strings.TrimSpace(per), "layer") {
		return fmt.Errorf("%q: only \"/layer\" may follow a size, as in 17/layer", text)
	}
	*s = Size{PerLayer: perLayer}
	digits, unit := number.Cut(amount)
	switch unit = strings.ToLower(unit); {
	case digits == "" && unit == "auto":
		s.Auto = true
	case digits == "" && unit == "unlimited":
		s.Slots = number.Percent(100)
	case digits == "":
		return fmt.Errorf("%q is no size: write bytes (4GiB), slots (816), a percentage (13.4%%) or auto, perhaps with /layer", text)
	case unit == "" || unit == "%":
		return s.Slots.UnmarshalText([]byte(digits + unit))
	default:
		s.InBytes = true
		return s.Bytes.UnmarshalText([]byte(strings.TrimSpace(amount)))
	}
	return nil
}

// String returns the canonical spelling.
func (s Size) String() string {
	amount := s.Slots.String()
	if s.Auto {
		amount = "auto"
	} else if s.InBytes {
		amount = s.Bytes.String()
	}
	if s.PerLayer {
		return amount + "/layer"
	}
	return amount
}

// MarshalText writes the canonical spelling.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
