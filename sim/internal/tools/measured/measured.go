// Package measured reads decode speeds that were measured on real machines: the
// output of llama-bench and llama-batched-bench, or a plain table. Each becomes
// the keys of the run that should predict it.
package measured

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/internal/suggest"
	"tiersim/internal/textfile"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A Row is one measurement.
type Row struct {
	Place config.Place
	// TokensPerSecond is the batch's total.
	TokensPerSecond float64
	// Machine and Model are names for people, and for holding rows out together.
	Machine, Model string
	// Engine is the row's own name for it, and Nearest the preset for its backend. Either may be empty.
	Engine, Nearest string
	// Tokens were generated, after Context tokens. It is 0 if the row does not say.
	Context, Tokens, Batch, NCPUMoE int
	// Hardware, if not nil, is the machine, in place of any that Keys names.
	Hardware *tiers.Machine
	// Keys holds the other keys of a scenario, as text.
	Keys map[string]string
}

// Options fill in what rows leave out, and choose among them.
type Options struct {
	Machine, Quant string
	Models         []string
	// Where holds conditions of the form "column=value", which a row must all meet.
	Where []string
}

type reader struct {
	Options
	note    func(string)
	library settings.Library
	// onlyModel is true if all the records are of one model.
	onlyModel bool
	models    map[string]*identity
}

// Read returns the rows of some files. note hears, once each, of whatever was assumed or left out.
func Read(paths []string, options Options, note func(string)) ([]*Row, error) {
	said := map[string]bool{}
	r := &reader{Options: options, models: map[string]*identity{}}
	r.note = func(text string) {
		if !said[text] {
			said[text] = true
			note(text)
		}
	}
	records, err := r.load(paths)
	if err != nil {
		return nil, err
	}
	r.onlyModel = !slices.ContainsFunc(records, func(other record) bool { return other.modelKey() != records[0].modelKey() })
	var rows []*Row
	var used []record
	// skipped holds the places of the rows that were left out, by reason.
	skipped := map[string][]config.Place{}
	for _, record := range records {
		row, err := r.rowOf(&record)
		switch {
		case err != nil:
			return nil, err
		case record.leftOut != "":
			skipped[record.leftOut] = append(skipped[record.leftOut], record.place)
		default:
			rows, used = append(rows, row), append(used, record)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		where := skipped[reason][0].String()
		if more := len(skipped[reason]) - 1; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		r.note(fmt.Sprintf("left out %s: %s", where, reason))
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: no row is left to fit: measure decoding, as \"llama-bench -p 0 -n 128\" does", strings.Join(paths, ", "))
	}
	r.noteMixtures(used)
	return rows, nil
}

func (r *reader) load(paths []string) (records []record, err error) {
	for _, path := range paths {
		data, err := textfile.Read(path)
		if err != nil {
			return nil, err
		}
		found, err := recordsOf(data, config.Place{Source: path, Dir: filepath.Dir(path)})
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	for _, condition := range r.Where {
		if records, err = choose(records, condition); err != nil {
			return nil, fmt.Errorf("--where %s: %w", condition, err)
		}
	}
	return records, nil
}

func choose(records []record, condition string) ([]record, error) {
	heading, want, ok := strings.Cut(condition, "=")
	if !ok {
		return nil, errors.New("write a column and its value, such as n_threads=8")
	}
	column := columnName(heading)
	values := valuesOf(records, column)
	if len(values) == 0 {
		return nil, suggest.Unknown("column", heading, slices.Sorted(maps.Keys(records[0].cells)))
	}
	records = slices.DeleteFunc(records, func(r record) bool { return plainValue(r.cells[column]) != plainValue(want) })
	if len(records) == 0 {
		return nil, suggest.Unknown(column, want, values)
	}
	return records, nil
}

func (r *reader) choosesBy(column string) bool {
	return slices.ContainsFunc(r.Where, func(condition string) bool {
		heading, _, _ := strings.Cut(condition, "=")
		return columnName(heading) == column
	})
}

// plainValue spells a value alike in all of llama-bench's formats.
func plainValue(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if whole, err := number.Int(text); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	return cmp.Or(map[string]string{"false": "0", "true": "1"}[text], text)
}

func valuesOf(records []record, column string) []string {
	var values []string
	for _, r := range records {
		if r.cells[column] != "" {
			values = append(values, plainValue(r.cells[column]))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// runColumns are the keys of a scenario that a plain table may give as they are.
var runColumns = []string{"trace", "cache", "cache_tier", "policy", "route", "prefetch", "miss", "lookup", "overlap", "warmup", "read"}

var ownColumns = []string{speedColumn, "machine", "memory", "memory_gb_s", "host_gb_s", "engine", "model", "quant", "context", "tokens", "batch", "n_cpu_moe"}

func isRead(column string) bool {
	return slices.Contains(ownColumns, column) || runKey(column) != ""
}

// runKey returns the key of a scenario that a column gives, or "".
func runKey(column string) string {
	switch {
	case column == "n_gpu_layers":
		return "ngl"
	case slices.Contains(runColumns, column):
		return column
	}
	return kvColumns[column]
}

var summary = regexp.MustCompile(`(?i)^(grand )?(total|sum|average|mean|median)s?:?$`)

// rowOf returns no usable row for a record that it leaves out.
func (r *reader) rowOf(from *record) (*Row, error) {
	for _, column := range []string{"machine", "model", "engine", "context", "batch"} {
		if summary.MatchString(from.cells[column]) {
			from.leftOut = "it sums up the others"
			return nil, nil
		}
	}
	row := &Row{Place: from.place, Engine: strings.ToLower(from.cells["engine"]), Keys: map[string]string{}}
	if noSpeed.MatchString(from.cells[speedColumn]) {
		from.leftOut = "it has no speed"
		return nil, nil
	}
	var err error
	if row.TokensPerSecond, err = from.speed(); err != nil {
		return nil, err
	}
	err = cmp.Or(from.count("context", &row.Context), from.count("tokens", &row.Tokens),
		from.count("batch", &row.Batch), from.count("n_cpu_moe", &row.NCPUMoE))
	if err != nil {
		return nil, err
	}
	if row.Batch == 0 && from.cells["batch"] != "" {
		return nil, from.errorf("batch: a batch of 0 decodes nothing: give 1 or more")
	}
	row.Batch = max(1, row.Batch)
	if from.isLlamaBench() {
		return row, r.readLlamaBench(from, row)
	}
	return row, r.readPlain(from, row)
}

func (r *reader) readPlain(from *record, row *Row) error {
	var unread []string
	for _, column := range slices.Sorted(maps.Keys(from.cells)) {
		if text := from.cells[column]; runKey(column) != "" && text != "" {
			row.Keys[runKey(column)] = from.resolve(column, text)
		} else if !isRead(column) && !from.has("n_kv") && !r.choosesBy(column) {
			unread = append(unread, column)
		}
	}
	if from.has("n_kv") && row.Keys["ngl"] != "" {
		// llama-batched-bench gives this even where there is no GPU.
		delete(row.Keys, "ngl")
	}
	if len(unread) > 0 {
		r.note(fmt.Sprintf("%s: columns that are not read: %s", from.place.Source, strings.Join(unread, ", ")))
	}
	switch name := from.cells["model"]; {
	case name != "":
		row.Keys["model"], row.Model = from.resolve("model", name), strings.TrimSuffix(strings.ToLower(name), ".yaml")
	case len(r.Models) == 1:
		row.Keys["model"], row.Model = r.Models[0], r.Models[0]
	default:
		return from.errorf("the row names no model: give it in a column \"model\", or give one --model")
	}
	if quant := cmp.Or(from.cells["quant"], r.Quant); quant != "" {
		row.Keys["quant"] = quant
	} else if settings.IsPreset("model", row.Keys["model"]) {
		r.note(fmt.Sprintf("%s: no quant is given, so it is taken as its makers published it; to change that, give --quant", row.Model))
	}
	return r.readMachine(from, row)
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

func (r *reader) readMachine(from *record, row *Row) error {
	name := from.cells["machine"]
	switch {
	case from.cells["memory_gb_s"] != "":
		return from.machineOfBandwidths(row)
	case name != "":
		row.Keys["machine"] = from.resolve("machine", name)
		if _, err := os.Stat(row.Keys["machine"]); err != nil && !settings.IsPreset("machine", name) {
			return from.errorf("%w; no file has that name, and the row has no memory_gb_s", suggest.Unknown("machine", name, tiers.Presets()))
		}
	case r.Machine != "":
		name, row.Keys["machine"] = r.Machine, r.Machine
	default:
		return from.errorf("the row's machine is not known: give --machine, a preset or a file such as \"tiersim probe\" writes")
	}
	row.Machine = strings.TrimSuffix(strings.ToLower(name), ".yaml")
	return nil
}

// machineOfBandwidths gives a row a machine of unlimited capacity.
func (r *record) machineOfBandwidths(row *Row) error {
	kind := tiers.VRAM
	if text := r.cells["memory"]; text != "" {
		if err := kind.UnmarshalText([]byte(text)); err != nil {
			return r.errorf("memory: %w", err)
		}
	}
	machine := &tiers.Machine{Name: "measured"}
	for _, part := range []struct {
		column, tier, processor string
		kind                    tiers.Kind
	}{{"memory_gb_s", "device", "gpu", kind}, {"host_gb_s", "host", "cpu", tiers.DRAM}} {
		if r.cells[part.column] == "" {
			continue
		}
		value, err := r.rate(part.column, strings.TrimSuffix(r.cells[part.column], "GB/s"))
		if err != nil {
			return err
		}
		machine.Tiers = append(machine.Tiers, tiers.Tier{Name: part.tier, Kind: part.kind, Capacity: units.Unlimited, Bandwidth: units.Bandwidth(math.Round(value * 1e9))})
		machine.Processors = append(machine.Processors, tiers.Processor{Name: part.processor, Memory: part.tier})
	}
	row.Machine, row.Hardware = cmp.Or(strings.ToLower(r.cells["machine"]), machine.Tiers[0].Bandwidth.String()), machine
	return nil
}
