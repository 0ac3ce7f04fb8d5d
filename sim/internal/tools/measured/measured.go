// Package measured reads speeds that were measured on real machines: the
// output of llama-bench and llama-batched-bench, or a plain table. Each becomes
// the keys of the run that should predict it.
package measured

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/internal/suggest"
	"tiersim/internal/textfile"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers"
)

// A Row is one measurement.
type Row struct {
	Place config.Place
	Phase Phase
	// TokensPerSecond is the batch's total.
	TokensPerSecond float64
	// Machine and Model are names for people, and for holding rows out together.
	Machine, Model string
	// Engine is the row's own name for it, and Nearest the preset for its backend. Either may be empty.
	Engine, Nearest string
	// After Context tokens, each sequence had Tokens generated, or PromptTokens prefilled. Both are 0 if the row does not say.
	Context, Tokens, PromptTokens, Batch, NCPUMoE int
	// UBatch is the most tokens in a pass of prefill. It and Threads are 0 if the row does not say.
	UBatch, Threads int
	// FlashAttention is nil if the row does not say, or left it to the engine.
	FlashAttention *bool
	// Hardware, if not nil, is the machine, in place of any that Keys names.
	Hardware *tiers.Machine
	// Scenario, if not empty, is the file that has all the keys which the row does not give. Machine and Model may then be empty.
	Scenario string
	// Keys holds the other keys of a scenario, as text.
	Keys map[string]string
}

// Options fill in what rows leave out, and choose among them.
type Options struct {
	Machine, Quant string
	Models         []string
	// Machines is a table of the facts of those that the rows name, or empty.
	Machines string
	// Where holds conditions of the form "column=value", which a row must all meet.
	Where []string
	// Context, if set, can interrupt the download of a model.
	Context context.Context
}

type reader struct {
	Options
	note    func(string)
	library settings.Library
	// onlyModel is true if all the records are of one model.
	onlyModel bool
	models    map[string]*identity
	// facts holds the table of machines by name, and machines those that were made from facts.
	facts    map[string]record
	machines map[string]*tiers.Machine
}

// Read returns the rows of some files. note hears, once each, of whatever was assumed or left out.
func Read(paths []string, options Options, note func(string)) ([]*Row, error) {
	said := map[string]bool{}
	r := &reader{Options: options, models: map[string]*identity{}, library: settings.Library{Context: cmp.Or(options.Context, context.Background())}}
	r.facts, r.machines = map[string]record{}, map[string]*tiers.Machine{}
	r.note = func(text string) {
		if !said[text] {
			said[text] = true
			note(text)
		}
	}
	records, err := r.load(paths)
	if err = cmp.Or(err, r.readFacts()); err != nil {
		return nil, err
	}
	r.onlyModel = !slices.ContainsFunc(records, func(other record) bool { return other.modelKey() != records[0].modelKey() })
	var rows []*Row
	used := map[Phase][]record{}
	// skipped holds the places of the rows that were left out, by reason.
	skipped := map[string][]string{}
	for _, record := range records {
		row := &Row{Place: record.place, Engine: strings.ToLower(record.cells["engine"]), Keys: map[string]string{}}
		switch err := r.readRow(&record, row); {
		case err != nil && row.Phase == Prefill:
			// An engine can be fitted without its prompts.
			r.note("left out " + err.Error())
		case err != nil:
			return nil, err
		case record.leftOut != "":
			skipped[record.leftOut] = append(skipped[record.leftOut], record.place.String())
		default:
			rows, used[row.Phase] = append(rows, row), append(used[row.Phase], record)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		r.note(leftOut(slices.Compact(skipped[reason]), reason))
	}
	if len(rows) == 0 {
		return nil, noRows(paths)
	}
	r.noteMixtures(used[Decode])
	r.noteMixtures(used[Prefill])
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
var runColumns = []string{"trace", "cache", "cache_tier", "policy", "route", "prefetch", "miss", "lookup", "overlap", "warmup", "read", "pinned", "hit_rate"}

var ownColumns = []string{speedColumn, "machine", "memory", "memory_gb_s", "host_gb_s", "engine", "model", "quant", "context", "tokens", "batch", "n_cpu_moe", "scenario"}

// detailColumns may be missing from the end of a row.
var detailColumns = []string{"phase", "prompt_tokens", "n_ubatch", "n_threads", "flash_attn", "gpus", "parallel"}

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

// readRow fills a row, unless it leaves the record out.
func (r *reader) readRow(from *record, row *Row) (err error) {
	for _, column := range []string{"machine", "model", "engine", "context", "prompt_tokens", "batch"} {
		if summary.MatchString(from.cells[column]) {
			from.leftOut = "it sums up the others"
			return nil
		}
	}
	if noSpeed.MatchString(from.cells[speedColumn]) {
		from.leftOut = "it has no speed"
		return nil
	}
	if err := from.readPhase(row); err != nil || from.leftOut != "" {
		return err
	}
	if row.TokensPerSecond, err = from.speed(); err != nil {
		return err
	}
	if err := cmp.Or(from.count("batch", &row.Batch), from.count("n_cpu_moe", &row.NCPUMoE)); err != nil {
		return err
	}
	if row.Batch == 0 && from.cells["batch"] != "" {
		return from.errorf("batch: a batch of 0 decodes nothing: give 1 or more")
	}
	// llama-batched-bench may run one prompt for the whole batch, and then its KV holds fewer tokens than the batch has.
	held := from.optionalCount("n_kv")
	if row.Batch == 0 || row.Phase == Prefill && held > 0 && held == row.PromptTokens+row.Batch*from.optionalCount("tokens") {
		row.Batch = 1
	}
	row.UBatch, row.Threads = from.optionalCount("n_ubatch"), from.optionalCount("n_threads")
	if on, err := number.Bool(plainValue(from.cells["flash_attn"])); err == nil {
		row.FlashAttention = &on
	}
	if from.isLlamaBench() {
		return r.readLlamaBench(from, row)
	}
	return r.readPlain(from, row)
}

func (r *reader) readPlain(from *record, row *Row) error {
	var unread []string
	for _, column := range slices.Sorted(maps.Keys(from.cells)) {
		if text := from.cells[column]; runKey(column) != "" && text != "" {
			row.Keys[runKey(column)] = from.resolve(column, text)
		} else if !isRead(column) && !slices.Contains(detailColumns, column) && !slices.Contains(factColumns, column) && column != from.testColumn && !from.has("n_kv") && !r.choosesBy(column) {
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
	if file := from.cells["scenario"]; file != "" {
		row.Scenario = settings.Path(config.NewScalar(file, from.place))
	}
	switch name := from.cells["model"]; {
	case name != "":
		row.Keys["model"], row.Model = from.resolve("model", name), strings.TrimSuffix(strings.ToLower(name), ".yaml")
	case row.Scenario != "":
	case len(r.Models) == 1:
		row.Keys["model"], row.Model = r.Models[0], r.Models[0]
	default:
		return from.errorf("the row names no model: give it in a column \"model\", or give one --model")
	}
	if quant := cmp.Or(from.cells["quant"], r.Quant); quant != "" && (row.Scenario == "" || from.cells["quant"] != "") {
		row.Keys["quant"] = quant
	} else if row.Scenario == "" && settings.IsPreset("model", row.Keys["model"]) {
		r.note(fmt.Sprintf("%s: no quant is given, so it is taken as its makers published it; to change that, give --quant", row.Model))
	}
	return r.readMachine(from, row)
}
