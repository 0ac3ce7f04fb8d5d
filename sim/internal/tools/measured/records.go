package measured

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tiersim/internal/config"
)

// A record is a row of a table, or a JSON object, with its cells by the canonical names of their columns.
type record struct {
	place config.Place
	cells map[string]string
}

func (r *record) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", r.place, fmt.Errorf(format, args...))
}

func (r *record) has(column string) bool {
	_, found := r.cells[column]
	return found
}

const speedColumn = "tokens_per_s"

// aliases holds the names of llama-bench's Markdown and of llama-batched-bench, and those that people type.
var aliases = map[string]string{
	"avg_ts": speedColumn, "t_per_s": speedColumn, "s_tg_t_per_s": speedColumn, "speed_tg": speedColumn, "tps": speedColumn,
	"tok_s": speedColumn, "tok_per_s": speedColumn, "tok_per_sec": speedColumn, "tokens_s": speedColumn,
	"tokens_per_sec": speedColumn, "tokens_per_second": speedColumn, "memory_gb_per_s": "memory_gb_s", "host_gb_per_s": "host_gb_s",
	"n_depth": "context", "depth": "context", "ctx": "context", "pp": "context",
	"n_gen": "tokens", "tg": "tokens",
	"b": "batch", "pl": "batch", "batch_size": "batch",
	"ncmoe": "n_cpu_moe", "quantization": "quant", "quantisation": "quant",
	"backend": "backends", "ngl": "n_gpu_layers", "threads": "n_threads", "fa": "flash_attn",
	"nkvo": "no_kv_offload", "ot": "tensor_buft_overrides", "embd": "embeddings",
	"size": "model_size", "params": "model_n_params",
}

var notInNames = regexp.MustCompile(`[^\pL\pN]+`)

// columnName returns the canonical name of a column: "Tokens/s" is "tokens_per_s".
func columnName(heading string) string {
	name := strings.ReplaceAll(strings.ToLower(heading), "/", " per ")
	name = strings.Trim(notInNames.ReplaceAllString(name, "_"), "_")
	if alias, found := aliases[name]; found {
		return alias
	}
	return name
}

var (
	lineEnds     = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u200b", "", "\ufeff", "", "\x1a", "")
	colours      = regexp.MustCompile(`\x1b\[[\d;]*m`)
	startsAsJSON = regexp.MustCompile(`(?m)^[\s\[]*\{\s*"`)
)

// recordsOf reads JSON or tables, among whatever else the terminal showed.
func recordsOf(data []byte, from config.Place) ([]record, error) {
	text, read := colours.ReplaceAllString(lineEnds.Replace(string(data)), ""), tableRecords
	if startsAsJSON.MatchString(text) {
		read = jsonRecords
	}
	records, err := read(text, from)
	if err == nil && len(records) == 0 {
		err = fmt.Errorf("%s: it has no measurements: give the output of llama-bench, or a table with rows under a column %s", from, speedColumn)
	}
	return records, err
}

// jsonRecords reads objects one by one, so that arrays, lines, and the output of several runs are all alike.
func jsonRecords(text string, from config.Place) ([]record, error) {
	var records []record
	for from.Line = 1; text != ""; {
		used := 1
		switch text[0] {
		case ' ', '\t', '\n', '[', ']', ',':
		case '{':
			var object map[string]any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&object); err != nil {
				return nil, fmt.Errorf("%s: the object that starts here is not valid JSON (%w): complete it, or remove it", from, err)
			}
			found, err := objectRecords(object, from)
			if err != nil {
				return nil, err
			}
			records, used = append(records, found...), int(decoder.InputOffset())
		default:
			line, _, _ := strings.Cut(text, "\n")
			used = len(line)
		}
		from.Line += strings.Count(text[:used], "\n")
		text = text[used:]
	}
	return records, nil
}

// objectRecords returns an object that has a speed, or else those that it lists.
func objectRecords(object map[string]any, at config.Place) ([]record, error) {
	own, keys := record{at, map[string]string{}}, slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		if own.cells[columnName(key)] = ""; object[key] != nil {
			own.cells[columnName(key)] = strings.TrimSpace(fmt.Sprint(object[key]))
		}
	}
	if own.has(speedColumn) {
		return []record{own}, nil
	}
	var records []record
	for _, key := range keys {
		items, _ := object[key].([]any)
		for _, item := range items {
			if inner, isObject := item.(map[string]any); isObject {
				found, err := objectRecords(inner, at)
				if err != nil {
					return nil, err
				}
				records = append(records, found...)
			}
		}
	}
	if len(records) == 0 {
		return nil, own.errorf("the object has no speed: give it the key %s, or llama-bench's avg_ts", speedColumn)
	}
	return records, nil
}

// A table is the heading that the next rows stand under.
type table struct {
	columns   []string
	separator rune
}

// tableRecords reads CSV and Markdown. A file may hold several tables.
func tableRecords(text string, from config.Place) ([]record, error) {
	var records []record
	var current *table
	lines := strings.Split(text, "\n")
	for at := 0; at < len(lines); at++ {
		from.Line = at + 1
		line := strings.Trim(lines[at], " ")
		// A quoted cell may hold line breaks.
		for end := at + 1; current != nil && current.endsInQuotes(line) && end < min(len(lines), from.Line+mostLinesInRow); end++ {
			line, at = line+" "+lines[end], end
		}
		next, err := tableUnder(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", from, err)
		case next != nil:
			current = next
		case current != nil:
			cells, err := current.row(line)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", from, err)
			}
			if cells != nil {
				records = append(records, record{from, cells})
			}
		}
	}
	return records, nil
}

const mostLinesInRow = 20

func (t *table) endsInQuotes(line string) bool {
	opens := strings.HasPrefix(line, `"`) || strings.Contains(line, string(t.separator)+`"`)
	return t.separator != '|' && opens && strings.Count(line, `"`)%2 == 1
}

// tableUnder returns nil unless a line is a heading, which has a column of speeds.
func tableUnder(line string) (*table, error) {
	if strings.HasPrefix(line, "# ") {
		return nil, nil
	}
	for _, separator := range "|,;\t" {
		t := &table{separator: separator}
		headings := t.split(line)
		for _, heading := range headings {
			t.columns = append(t.columns, columnName(heading))
		}
		// A row may have a unit in a cell, but then it has a number in another.
		if !slices.Contains(t.columns, speedColumn) || slices.ContainsFunc(headings, isNumber.MatchString) {
			continue
		}
		for i, name := range t.columns {
			if first := slices.Index(t.columns, name); first < i && name != "" {
				return nil, fmt.Errorf("the columns %q and %q are both %s: remove or rename one", headings[first], headings[i], name)
			}
		}
		return t, nil
	}
	return nil, nil
}

var (
	isNumber = regexp.MustCompile(`^[\d.,]+$`)
	isRule   = regexp.MustCompile(`^[-:=+|,;"\s]*$`)
)

func (t *table) split(line string) (cells []string) {
	if t.separator == '|' {
		cells = strings.Split(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|"), "|")
	} else {
		reader := csv.NewReader(bytes.NewBufferString(line))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = t.separator, true, t.separator != '\t'
		cells, _ = reader.Read() // With lazy quotes, only an empty line fails.
	}
	for i, cell := range cells {
		cells[i] = strings.Trim(cell, " \t\"'`*")
	}
	return cells
}

// row returns nil for a line that is no row: a rule, a comment, or what llama.cpp logs around its table.
func (t *table) row(line string) (map[string]string, error) {
	cells := t.split(line)
	isLog := len(cells) < len(t.columns)/2 && slices.Contains(t.columns, "backends") && !strings.ContainsAny(line[:min(1, len(line))], `"|`)
	isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, `"#`)
	if isRule.MatchString(line) || isComment || isLog || t.separator == '|' && !strings.Contains(line, "|") {
		return nil, nil
	}
	for len(cells) > len(t.columns) && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) > len(t.columns) {
		return nil, fmt.Errorf("the row has %d cells under %d columns: put a cell that holds %q in quotes", len(cells), len(t.columns), t.separator)
	}
	if len(cells) > 1 && len(cells) < len(t.columns) && slices.ContainsFunc(t.columns[len(cells):], isRead) {
		return nil, errors.New("the row has fewer cells than the table has columns: complete it, or remove it")
	}
	row := map[string]string{}
	for i, name := range t.columns {
		if row[name] = ""; i < len(cells) {
			row[name] = cells[i]
		}
	}
	delete(row, "")
	return row, nil
}
