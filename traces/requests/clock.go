package requests

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"tiersim/internal/number"
	"tiersim/internal/tabular"
	"tiersim/tiers/units"
	"tiersim/traces/internal/requestfile"
)

// A clock reads the timestamps of one file: numbers, or dates.
type clock struct {
	absent bool
	// unit is 0 until it is known.
	unit units.Nanoseconds
	// decimalComma is set where the separator suggests it.
	decimalComma   bool
	numbers, dates bool
	// layout is that of the last date.
	layout string
}

var unitNames = map[units.Nanoseconds]string{
	units.Second: "seconds", units.Millisecond: "milliseconds", units.Microsecond: "microseconds", 1: "nanoseconds",
}

func newClock(layout *requestfile.Layout, format dialect, given units.Nanoseconds) clock {
	name := tabular.Fold(layout.Names[requestfile.Time])
	var named units.Nanoseconds
	for suffix, unit := range map[string]units.Nanoseconds{"ms": units.Millisecond, "us": units.Microsecond, "ns": 1} {
		if strings.HasSuffix(name, suffix) {
			named = unit
		}
	}
	return clock{absent: name == "", unit: cmp.Or(given, named, format.unit), decimalComma: layout.Separator == ';', layout: dateLayouts[0]}
}

// unitName says how numbers are read.
func (c *clock) unitName() string { return cmp.Or(unitNames[c.unit], "units of "+c.unit.String()) }

// dateLayouts leave out 01/02/2024, which may be in either month. A fraction of a second may follow in each.
var dateLayouts = []string{
	"2006-1-2 15:04:05", "2006-1-2 15:04:05Z07:00", "2006-1-2T15:04:05", "2006-1-2T15:04:05Z07:00",
	"2006-1-2 15:04:05Z07", "2006-1-2T15:04:05Z0700", "2006-1-2 15:04:05Z0700", "2006-1-2 15:04:05 Z07:00",
	"2006-1-2 15:04:05 UTC", "2006/1/2 15:04:05", "2.1.2006 15:04:05", "2 Jan 2006 15:04:05",
}

func (c *clock) read(cell []byte) (at units.Nanoseconds, err error) {
	const longest = 64
	switch {
	case c.absent:
		return 0, nil
	case len(cell) == 0:
		return 0, errors.New("it is empty: give the time of arrival, or remove the row")
	case len(cell) > longest:
		return 0, notTime(cell)
	case bytes.IndexByte(cell, ':') >= 0:
		c.dates = true
		at, err = c.date(cell)
	default:
		c.numbers = true
		at, err = c.number(cell)
	}
	if err == nil && c.dates && c.numbers {
		err = fmt.Errorf("%q mixes dates and numbers in one column: write all times one way", cell)
	}
	return at, err
}

func notTime(cell []byte) error {
	return fmt.Errorf("%q is no time: give a number from 0, or a date with its year first and its seconds, as in 2023-11-16 18:17:03.98", tabular.Clip(cell))
}

func (c *clock) date(cell []byte) (units.Nanoseconds, error) {
	parsed, err := time.Parse(c.layout, string(cell))
	for i := 0; err != nil && i < len(dateLayouts); i++ {
		c.layout = dateLayouts[i]
		parsed, err = time.Parse(c.layout, string(cell))
	}
	if err != nil || parsed.Unix() < 0 || parsed.Unix() >= math.MaxInt64/int64(units.Second) {
		return 0, notTime(cell)
	}
	return units.Nanoseconds(parsed.UnixNano()), nil
}

func (c *clock) number(cell []byte) (units.Nanoseconds, error) {
	if whole, ok := tabular.Digits(cell); ok && whole >= 0 && c.unit > 0 && whole < math.MaxInt64/int64(c.unit) {
		return units.Nanoseconds(whole) * c.unit, nil
	}
	spelt := string(cell)
	if c.decimalComma && !strings.Contains(spelt, ".") {
		spelt = strings.Replace(spelt, ",", ".", 1)
	}
	value, err := number.Exact(spelt)
	if err != nil && strings.Contains(spelt, ",") {
		return 0, err
	}
	if err != nil || value.Sign() < 0 {
		return 0, notTime(cell)
	}
	if c.unit == 0 {
		// Times since 1970 tell their unit by their size.
		const mostSeconds = 1e11
		size, _ := value.Float64()
		for c.unit = units.Second; c.unit > 1 && size*c.unit.Seconds() >= mostSeconds; {
			c.unit /= 1000
		}
	}
	value.Mul(value, big.NewRat(int64(c.unit), 1)).Add(value, big.NewRat(1, 2))
	nearest := new(big.Int).Quo(value.Num(), value.Denom())
	if !nearest.IsInt64() {
		return 0, fmt.Errorf("%s %s is centuries: set requests.time_unit, such as 1us", cell, c.unitName())
	}
	return units.Nanoseconds(nearest.Int64()), nil
}
