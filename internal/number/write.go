package number

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Counted writes a count with a noun whose plural ends in "s", as in "1 run" or "2 runs".
func Counted[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Ranges writes rising numbers as in "1-3,7".
func Ranges(numbers []int, separator string) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		part, first := strconv.Itoa(numbers[i]), i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if i > first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, separator)
}

// ThreeDigits writes a positive number to at least three significant digits, without an exponent.
func ThreeDigits(value float64) string {
	return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(value)))), 64)
}

// Rounded keeps three significant digits, which is more than any measurement determines.
func Rounded(value float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	return short
}
