package measured

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/sim/internal/study/settings"
)

// plainValue spells a value alike in all of llama-bench's formats.
func plainValue(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if whole, err := number.Int(text); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	return cmp.Or(map[string]string{"false": "0", "true": "1"}[text], text)
}

// resolve makes a path in a cell relative to the file.
func (r *record) resolve(key, text string) string {
	if !slices.Contains([]string{"trace", "model", "machine"}, key) || settings.IsPreset(key, text) {
		return text
	}
	return settings.Path(config.NewScalar(text, r.place))
}

var (
	noSpeed    = regexp.MustCompile(`(?i)^(|-+|n/?a|#n/a|nan|oom|null|none|failed)$`)
	afterSpeed = regexp.MustCompile(`(?i)^($|\+/?-|[^\x00-\x7f]|\?|t(ok(ens?)?)?/s)`)
)

// speed takes a unit or a deviation after the number, however the sign ± was mangled.
func (r *record) speed() (float64, error) {
	text := r.cells[speedColumn]
	digits, rest := number.Cut(text)
	if digits == "" || !afterSpeed.MatchString(rest) {
		digits = text
	}
	return r.rate(speedColumn, digits)
}

// groupedDecimal matches "1.250,5" and "1 250", which can be read in one way only.
var groupedDecimal = regexp.MustCompile(`^(\d{1,3}(?:[ '’\x{202f}]\d{3})+|\d{1,3}(?:\.\d{3})+,)[.,]?(\d*)$`)

// rate reads a speed or a bandwidth.
func (r *record) rate(column, text string) (float64, error) {
	const least, most = 1e-6, 1e9
	if parts := groupedDecimal.FindStringSubmatch(text); parts != nil {
		text = notInNames.ReplaceAllString(parts[1], "") + "." + cmp.Or(parts[2], "0")
	}
	exact, err := number.Exact(text)
	if err != nil {
		return 0, r.errorf("%s: %w", column, err)
	}
	value, _ := exact.Float64()
	if value < least || value > most {
		return 0, r.errorf("%s: %s cannot have been measured: correct it, or remove the row", column, text)
	}
	return value, nil
}

var grouped = regexp.MustCompile(`^\d{1,3}([, '’\x{202f}]\d{3})+$`)

// count leaves a count as it is if the cell is empty.
func (r *record) count(column string, into *int) error {
	const most = 1 << 30
	text := r.cells[column]
	if text == "" {
		return nil
	}
	if grouped.MatchString(text) {
		text = notInNames.ReplaceAllString(text, "")
	}
	value, err := number.Int(text)
	if err == nil && (value < 0 || value > most) {
		err = fmt.Errorf("%d is out of range: give a count from 0 to %d", value, most)
	}
	if err != nil {
		return r.errorf("%s: %w", column, err)
	}
	*into = int(value)
	return nil
}

// optionalCount returns 0 for a cell that holds no count, such as "auto".
func (r *record) optionalCount(column string) (count int) {
	_ = r.count(column, &count)
	return count
}
