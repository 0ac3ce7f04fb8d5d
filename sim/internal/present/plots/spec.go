package plots

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tiersim/internal/suggest"
	"tiersim/sim/internal/present/chart"
	"tiersim/sim/internal/results"
)

// A Spec asks for one figure. Its fields are the flags of "tiersim plot", and name columns.
type Spec struct {
	// X may be empty for the usual one. Y has several only if they share a unit.
	X string
	Y []string
	// Heat, if set, colours a cell for each X and Y.
	Heat          string
	Series, Facet []string
	// Log lists the scales that are logarithmic: x, y or heat.
	Log   []string
	Title string
}

var notForFiles = regexp.MustCompile(`[^\w.-]+`)

// FileName names the figure for its columns, without an ending.
func (s Spec) FileName() string {
	values, by := s.Y, []string{s.X}
	if s.Heat != "" {
		values, by = []string{s.Heat}, append(by, s.Y...)
	}
	by = slices.DeleteFunc(slices.Concat(by, s.Series, s.Facet), func(column string) bool { return column == "" })
	name := notForFiles.ReplaceAllString(strings.Join(values, "-")+"_by_"+cmp.Or(strings.Join(by, "-"), "run"), "_")
	return name[:min(len(name), 150)]
}

// column finds a column by its name, or by the key of the scenario that it holds.
func (d *Data) column(flag, name string) (string, error) {
	plain := strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(name)))
	for _, unit := range []string{"", "_bytes_per_s", "_flops_per_s", "_s", "_bytes"} {
		if at := slices.IndexFunc(d.Columns, func(column string) bool { return column == name || strings.EqualFold(column, plain+unit) }); at >= 0 {
			return d.Columns[at], nil
		}
	}
	hint := ""
	if near := suggest.Nearest(plain, d.Columns); near != "" {
		hint = fmt.Sprintf("did you mean %q? ", near)
	}
	return "", fmt.Errorf("--%s: the table %s has no column %q: %s--list shows them all", flag, d.name, name, hint)
}

// resolve checks a spec, and spells its columns as the table does.
func (d *Data) resolve(s Spec) (Spec, error) {
	var errs []error
	find := func(flag string, names ...string) (columns []string) {
		for _, name := range names {
			column, err := d.column(flag, name)
			columns, errs = append(columns, column), append(errs, err)
		}
		return columns
	}
	s.Y, s.Series, s.Facet = find("y", s.Y...), find("series", s.Series...), find("facet", s.Facet...)
	if s.X != "" {
		s.X = find("x", s.X)[0]
	}
	values := s.Y
	if s.Heat != "" {
		values = find("heat", s.Heat)
		s.Heat = values[0]
	}
	if err := errors.Join(errs...); err != nil {
		return s, err
	}
	switch {
	case s.Heat != "" && (s.X == "" || len(s.Y) != 1 || len(s.Series) > 0):
		return s, errors.New("a heat map takes one --x and one --y, and no --series")
	case len(s.Y) == 0:
		return s, errors.New("give --y, the column to draw")
	}
	_, first := unitsOf(values[0])
	for _, column := range values {
		if !d.numeric[column] {
			return s, fmt.Errorf("%s holds no numbers: use it as --x, --series or --facet", column)
		}
		if _, other := unitsOf(column); !slices.Equal(first, other) {
			return s, fmt.Errorf("%s and %s have different units: draw them one at a time", values[0], column)
		}
	}
	scales := []string{"x", "y"}
	if s.Heat != "" {
		scales = []string{"heat"}
	}
	for _, name := range s.Log {
		if !slices.Contains(scales, name) {
			return s, fmt.Errorf("--log %s: this figure has the scales %s", name, strings.Join(scales, " and "))
		}
	}
	return s, nil
}

// Where keeps the rows in which a column has one of some values, written like policy=lru,static.
func (d *Data) Where(condition string) error {
	name, list, isPair := strings.Cut(condition, "=")
	if !isPair {
		return fmt.Errorf("--where %s: write column=value, such as policy=lru", condition)
	}
	column, err := d.column("where", name)
	if err != nil {
		return err
	}
	wanted := append(strings.Split(list, ","), list)
	numbers := make([]float64, len(wanted))
	for i, text := range wanted {
		numbers[i] = results.Quantity(text)
	}
	var kept []*row
	var known []string
	for _, r := range d.rows {
		text := r.text(column)
		if slices.Contains(numbers, r.number(column)) || slices.ContainsFunc(wanted, func(want string) bool {
			want = strings.TrimSpace(want)
			return strings.EqualFold(text, want) || slices.Contains(choices, column) && strings.HasPrefix(text, want+":") ||
				column == "trace" && strings.HasSuffix(text, "/"+want)
		}) {
			kept = append(kept, r)
		} else if len(known) < 12 && !slices.Contains(known, withUnit(r, column)) {
			known = append(known, withUnit(r, column))
		}
	}
	if d.rows = kept; len(kept) == 0 {
		return fmt.Errorf("--where %s leaves no row; some values of %s: %s", condition, column, strings.Join(known, ", "))
	}
	return nil
}

// Figure draws what a spec asks for. Settings that the spec leaves out still
// tell rows apart, as series or facets: runs are averaged only over seeds.
func (d *Data) Figure(s Spec) (chart.Chart, error) {
	s, err := d.resolve(s)
	if err != nil {
		return nil, err
	}
	if s.X == "cache" && s.Heat == "" && len(having(d.rows, "cache_slots")) > 0 {
		s.X = cacheColumn(d.rows)
	}
	f := d.newFigure(s, d.rows)
	if s.Heat != "" {
		f.facet = append(f.facet, f.leftOver([]string{s.X, s.Y[0]})...)
	}
	const mostPanels = 24
	if panels := distinct(f.rows, f.facet...); panels > mostPanels {
		return nil, fmt.Errorf("the values of %s make %d panels, and %d is the most: choose some with --where", strings.Join(f.facet, " and "), panels, mostPanels)
	}
	switch {
	case s.Heat != "":
		return f.assemble(f.heatMap()), nil
	case d.numeric[f.X] || len(f.rows) == 0:
		return f.assemble(f.lines()), nil
	case len(s.Log) > 0:
		return nil, errors.New("bars start at zero, so they have no log scale: give an --x that holds numbers, or remove --log")
	}
	return f.assemble(f.bars()), nil
}
