package number

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// A Portion is a part of some whole: a count such as 100, or a percentage such
// as 13.4%. The zero value is a count of zero.
type Portion struct {
	count int64
	// percent is exact, because 29% of 100 in floating point rounds down to 28.
	percent *big.Rat
}

// UnmarshalText reads a count, or a percentage from 0% to 100%.
func (p *Portion) UnmarshalText(text []byte) error {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	if !isPercent {
		count, err := Int(digits)
		if err != nil {
			return fmt.Errorf("%w: write a count like 100 or a percentage like 20%%", err)
		}
		if count < 0 {
			return fmt.Errorf("%q is negative: a count is zero or more", text)
		}
		*p = Portion{count: count}
		return nil
	}
	percent, err := Exact(digits)
	if err != nil {
		return err
	}
	if percent.Sign() < 0 || percent.Cmp(big.NewRat(100, 1)) > 0 {
		return fmt.Errorf("%q is not between 0%% and 100%%", text)
	}
	*p = Portion{percent: percent}
	return nil
}

// Of returns the count, or the percentage of whole rounded down.
func (p Portion) Of(whole int64) int64 {
	if p.percent == nil {
		return p.count
	}
	part := new(big.Rat).Mul(p.percent, big.NewRat(whole, 100))
	return new(big.Int).Quo(part.Num(), part.Denom()).Int64()
}

// String returns the canonical spelling.
func (p Portion) String() string {
	if p.percent == nil {
		return strconv.FormatInt(p.count, 10)
	}
	decimals, _ := p.percent.FloatPrec()
	return p.percent.FloatString(decimals) + "%"
}

// MarshalText writes the canonical spelling.
func (p Portion) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Count returns a portion that is the same of any whole.
func Count(count int64) Portion { return Portion{count: count} }

// Percent returns a whole percentage.
func Percent(percent int64) Portion { return Portion{percent: big.NewRat(percent, 1)} }
