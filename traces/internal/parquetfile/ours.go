package parquetfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tiersim/traces/internal/input"
	"tiersim/traces/internal/parquetfile/columnar"
	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// OpenOurs takes a file just as the writer left it, without a pass over its rows.
// It returns nil for any other, and where the options call for such a pass.
func OpenOurs(in *input.File, out *trace.Builder) (*trace.Recording, error) {
	file, declared, err := openParquet(in)
	if err != nil {
		return nil, err
	}
	stored := trustedSummary(file)
	if stored == nil || len(out.Options.Columns) > 0 {
		return nil, nil
	}
	// If an expert is beyond the model, reading the rows finds the one to refuse.
	if err := out.Declare(declared); err != nil || out.Check.Limit > 0 && stored.LargestExpert >= out.Check.Limit {
		return nil, err
	}
	return &trace.Recording{
		Format: "parquet", Summary: &stored.Summary, Header: out.Header, Notes: []string{fmt.Sprintf("tiersim Parquet, version %d", declared.Version)},
		Open: func() (trace.Reader, error) { return newReader(file, stored) },
	}, nil
}

// trustedSummary returns the file's summary if it still describes the rows. A
// tool that filters or sorts a table may carry metadata over, but it signs the file itself.
func trustedSummary(file *columnar.File) *storedSummary {
	var s storedSummary
	encoded, _ := file.Lookup(summaryKey)
	if !strings.HasPrefix(file.Metadata().CreatedBy, writerName+" ") || json.Unmarshal([]byte(encoded), &s) != nil {
		return nil
	}
	sameColumns := slices.EqualFunc(file.Names(), storedFields[:], func(name string, f table.Field) bool { return name == f.String() })
	within := func(value, least, most int64) bool { return least <= value && value <= most }
	for i, layer := range s.Layers {
		if layer < 0 || layer >= trace.MaxLayers || i > 0 && layer <= s.Layers[i-1] {
			return nil
		}
	}
	if !sameColumns || s.Rows != file.NumRows() || s.Rows > input.MostUnpacked(file.Size()) ||
		!within(s.DecodeTokens, 0, s.Rows) || !within(s.PrefillTokens, 0, s.Rows) || !within(int64(s.Sequences), 1, s.Rows) ||
		!within(int64(s.LargestExpert), -1, trace.MaxExperts-1) || !within(int64(s.TopK), 0, trace.MaxExperts) || !within(int64(s.LongestContext), 1, 1<<31) {
		return nil
	}
	return &s
}

// A reader replays our own file, and checks as it goes that the rows agree with the summary.
type reader struct {
	stored *storedSummary
	// columns holds the column of each field, or nil for a list that no row has. lists names the lists that are read.
	columns [table.FieldCount]*columnar.Column
	lists   []table.Field
	listed  [trace.MaxLayers]bool

	row int64
	// For each column of single values, at is the index of the current row among the loaded values.
	at, loaded [table.KindField + 1]int
	// ahead is the start of the row last read, which begins the next token.
	ahead   rowStart
	token   trace.Token
	rows    []trace.Row
	uniform uniformRows
	check   trace.Checker
	tokens  [2]int64
	err     error
}

// A rowStart is what comes before the lists of a row.
type rowStart struct {
	seq, position, layer int64
	phase                trace.Phase
	kind                 trace.Kind
}

func newReader(file *columnar.File, stored *storedSummary) (trace.Reader, error) {
	r := &reader{stored: stored}
	r.check.SetLimit(max(1, stored.LargestExpert+1), "by its own metadata, the trace")
	for _, layer := range stored.Layers {
		r.listed[layer] = true
	}
	unused := map[table.Field]bool{
		table.WeightsField: !stored.Weights.Any, table.CandidatesField: !stored.Scores.Any, table.ScoresField: !stored.Scores.Any,
		table.PredictedField: !stored.Predicted.Any, table.HitField: !stored.Hits.Any,
	}
	for index, f := range storedFields {
		if unused[f] {
			continue
		}
		column, err := file.Column(index)
		if err != nil {
			return nil, err
		}
		isText := f == table.PhaseField || f == table.KindField
		if column.List != f.IsList() || isText != (column.Type == columnar.Text) || !f.IsList() && (column.Type == columnar.Real || !column.Required()) {
			return nil, input.Damaged("Parquet", fmt.Sprintf("column %q has the wrong type", f))
		}
		switch r.columns[f] = column; {
		case f.IsList():
			r.lists = append(r.lists, f)
		case f == table.PhaseField:
			column.Enumerate(trace.Decode.String(), trace.Prefill.String())
		case f == table.KindField:
			column.Enumerate(trace.Expert.String(), trace.KV.String(), trace.Tile.String())
		}
	}
	if err := r.readStart(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *reader) Close() error {
	for _, column := range r.columns {
		if column != nil {
			column.Close()
		}
	}
	r.err = cmp.Or(r.err, errors.New("the reader is closed"))
	return nil
}

func (r *reader) Next() (*trace.Token, error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.row > r.stored.Rows {
		if r.err = io.EOF; r.tokens != [2]int64{r.stored.DecodeTokens, r.stored.PrefillTokens} || r.token.Seq+1 != r.stored.Sequences {
			r.err = errUnlikeSummary
		}
		return nil, r.err
	}
	if err := r.readToken(); err != nil {
		r.err = fmt.Errorf("row %d: %w", min(r.row, r.stored.Rows), err)
		return nil, r.err
	}
	return &r.token, nil
}

var errUnlikeSummary = input.Damaged("Parquet", "the rows are not what the metadata says")

func (r *reader) readToken() error {
	first, s := r.ahead, r.stored
	r.token = trace.Token{Seq: int(first.seq), Position: int(first.position), Phase: first.phase}
	if err := r.check.Order(&r.token); err != nil {
		return err
	}
	r.tokens[first.phase]++
	if first.seq >= int64(s.Sequences) || first.position < 0 || first.position >= int64(s.LongestContext) ||
		r.tokens[trace.Decode] > s.DecodeTokens || r.tokens[trace.Prefill] > s.PrefillTokens {
		return errUnlikeSummary
	}
	if r.readUniformRows() {
		return r.readStart()
	}
	count, last := 0, -1
	for r.row <= s.Rows && r.ahead.seq == first.seq && r.ahead.position == first.position {
		if count == len(r.rows) {
			r.rows = append(r.rows, trace.Row{})
		}
		row := &r.rows[count]
		if err := r.readRow(row); err != nil {
			return err
		}
		if row.SortKey() <= last || r.ahead.phase != first.phase {
			return errUnlikeSummary
		}
		if last = row.SortKey(); row.Kind != trace.Expert || len(row.IDs) > 0 {
			count++
		}
		if err := r.readStart(); err != nil {
			return err
		}
	}
	r.token.Rows = r.rows[:count]
	return nil
}

// readStart moves on to the next row.
func (r *reader) readStart() error {
	if r.row++; r.row > r.stored.Rows {
		return nil
	}
	c, at := &r.columns, &r.at
	for f := range at {
		if at[f]++; at[f] >= r.loaded[f] {
			if err := c[f].Page(); err != nil {
				return earlyEnd(err)
			}
			at[f], r.loaded[f] = 0, len(c[f].Ints)
		}
	}
	r.ahead.seq, r.ahead.position = c[table.SeqField].Ints[at[table.SeqField]], c[table.TokenField].Ints[at[table.TokenField]]
	r.ahead.layer = c[table.LayerField].Ints[at[table.LayerField]]
	phase, kind := c[table.PhaseField].Ints[at[table.PhaseField]], c[table.KindField].Ints[at[table.KindField]]
	if phase < 0 || kind < 0 {
		return errUnlikeSummary
	}
	r.ahead.phase, r.ahead.kind = trace.Phase(phase), trace.Kind(kind)
	if uint64(r.ahead.layer) >= trace.MaxLayers {
		return trace.BadLayer(r.ahead.layer)
	}
	return nil
}

// earlyEnd returns the error for a column that ends before the others.
func earlyEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return errUnlikeSummary
	}
	return err
}

func (r *reader) readRow(row *trace.Row) error {
	row.Layer, row.Kind = int(r.ahead.layer), r.ahead.kind
	row.Clear()
	for _, f := range r.lists {
		from, to, _, err := r.columns[f].Next()
		if err != nil {
			return earlyEnd(err)
		}
		if err := appendNumbers(row, f, r.columns[f], from, to); err != nil {
			return err
		}
	}
	s := r.stored
	if row.Kind == trace.Expert && len(row.IDs) == 0 {
		return nil
	}
	if !s.Kinds[row.Kind] || row.Kind == trace.Expert && (!r.listed[row.Layer] || len(row.IDs) > s.TopK) {
		return errUnlikeSummary
	}
	if row.Kind == trace.Expert && r.ahead.phase == trace.Decode &&
		(s.Weights.Everywhere() && len(row.Weights) == 0 || s.Scores.Everywhere() && len(row.Scores) == 0) {
		return errUnlikeSummary
	}
	return r.check.Row(row)
}
