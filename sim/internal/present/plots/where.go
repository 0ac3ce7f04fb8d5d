package plots

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/sim/internal/results"
)

// A condition is that a column has one of some values, written like policy=lru,static.
type condition struct {
	flag, text, column string
	wanted             []string
	numbers            []float64
}

func (d *Data) condition(flag, text string) (c condition, err error) {
	name, list, isPair := strings.Cut(text, "=")
	if !isPair {
		return c, fmt.Errorf("--%s %s: write column=value, such as policy=lru", flag, text)
	}
	c = condition{flag: flag, text: text}
	for _, want := range append(strings.Split(list, ","), list) {
		c.wanted, c.numbers = append(c.wanted, strings.TrimSpace(want)), append(c.numbers, results.Quantity(want))
	}
	c.column, err = d.column(flag, name)
	if slices.Contains(labelled, c.column) {
		for _, want := range c.wanted {
			if ext := filepath.Ext(want); ext == ".yaml" || ext == ".yml" || ext == ".json" {
				c.wanted = append(c.wanted, d.labelOfFile(c.column, want))
			}
		}
	}
	for path, shown := range d.traceNames {
		if c.column == "trace" && slices.Contains(c.wanted, shown) {
			c.wanted = append(c.wanted, path)
		}
	}
	return c, err
}

// labelled are the columns in which a name that several share is followed by a file or a number, as in "box (fast/box.yaml)".
var labelled = []string{system, "machine", "engine", "model"}

// labelOfFile returns what a column calls the thing that a file describes.
func (d *Data) labelOfFile(column, path string) string {
	whole, _ := filepath.Abs(path)
	for _, r := range d.rows {
		label := r.text(column)
		if at := strings.LastIndex(label, " ("); at >= 0 && strings.HasSuffix(filepath.ToSlash(whole)+")", "/"+label[at+2:]) {
			return label
		}
	}
	return nameInFile(path)
}

// nameInFile returns the name that results give to what a file describes. The file may be gone by now.
func nameInFile(path string) string {
	if keys, err := config.ReadFile(path); err == nil && keys.Get("name") != nil {
		return keys.Get("name").Text
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func (c condition) equals(r *row) bool {
	return slices.Contains(c.numbers, r.number(c.column)) ||
		slices.ContainsFunc(c.wanted, func(want string) bool { return strings.EqualFold(r.text(c.column), want) })
}

// holds also takes a policy or a shared name by the name alone, and a trace by the end of its path.
func (c condition) holds(r *row) bool {
	text := r.text(c.column)
	return c.equals(r) || slices.ContainsFunc(c.wanted, func(want string) bool {
		return slices.Contains(choices, c.column) && strings.HasPrefix(text, want+":") ||
			slices.Contains(labelled, c.column) && strings.HasPrefix(text, want+" (") ||
			c.column == "trace" && strings.HasSuffix(text, "/"+want)
	})
}

// among returns the rows for which it holds, which must be some.
func (c condition) among(rows []*row) ([]*row, error) {
	if kept := keep(rows, c.holds); len(kept) > 0 {
		return kept, nil
	}
	return nil, fmt.Errorf("--%s %s leaves no row; some values of %s: %s", c.flag, c.text, c.column, someValues(rows, c.column))
}

func someValues(rows []*row, column string) string {
	var values []string
	for _, r := range rows {
		if len(values) < 12 && !slices.Contains(values, withUnit(r, column)) {
			values = append(values, withUnit(r, column))
		}
	}
	return strings.Join(values, ", ")
}

// Where keeps the rows in which a column has one of some values, written like policy=lru,static.
func (d *Data) Where(text string) error {
	c, err := d.condition("where", text)
	if err == nil {
		d.rows, err = c.among(d.rows)
	}
	return err
}
