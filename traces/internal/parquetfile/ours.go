package parquetfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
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

	// read counts the rows that were read, and tokens the tokens of each phase.
	read   int64
	tokens [2]int64
	token  trace.Token
	// joined holds each list of all the token's rows, end to end.
	joined trace.Row
	check  trace.Checker
	err    error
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
		if column.List != f.IsList() || isText != (column.Type == columnar.Text) || f <= table.IDsField && column.Type == columnar.Real || !f.IsList() && !column.Required() {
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
	if r.read == r.stored.Rows {
		if r.err = io.EOF; r.tokens != [2]int64{r.stored.DecodeTokens, r.stored.PrefillTokens} || r.token.Seq+1 != r.stored.Sequences {
			r.err = errUnlikeSummary
		}
		return nil, r.err
	}
	if err := r.readToken(); err != nil {
		r.err = fmt.Errorf("row %d: %w", r.read+1, err)
		return nil, r.err
	}
	return &r.token, nil
}

var errUnlikeSummary = input.Damaged("Parquet", "the rows are not what the metadata says")

// readToken reads rows until their position changes. Each turn of its loop takes those within the loaded pages.
func (r *reader) readToken() error {
	for last := int64(-1); r.read < r.stored.Rows; {
		var values [table.KindField + 1][]int64
		loaded := int(min(r.stored.Rows-r.read, math.MaxInt32))
		for f := range values {
			var err error
			if values[f], err = r.columns[f].Loaded(); err != nil {
				return earlyEnd(err)
			}
			loaded = min(loaded, len(values[f]))
		}
		seqs, positions, phases := values[table.SeqField][:loaded], values[table.TokenField][:loaded], values[table.PhaseField][:loaded]
		layers, kinds := values[table.LayerField][:loaded], values[table.KindField][:loaded]
		if last < 0 {
			if err := r.startToken(seqs[0], positions[0], phases[0]); err != nil {
				return err
			}
		}
		i := 0
		for ; i < loaded && positions[i] == int64(r.token.Position) && seqs[i] == int64(r.token.Seq); i++ {
			// An unknown kind is -1, and so is its key.
			key := layers[i]<<2 | kinds[i]
			if uint64(layers[i]) >= trace.MaxLayers || key <= last || phases[i] != int64(r.token.Phase) {
				r.read += int64(i)
				return errUnlikeSummary
			}
			last = key
		}
		if err := r.readRows(layers[:i], kinds[:i]); err != nil {
			return err
		}
		for f := range values {
			r.columns[f].Skip(i)
		}
		if i < loaded {
			break
		}
	}
	return nil
}

func (r *reader) startToken(seq, position, phase int64) error {
	s := r.stored
	r.token = trace.Token{Seq: int(seq), Position: int(position), Phase: trace.Phase(phase), Rows: r.token.Rows[:0]}
	r.joined.Clear()
	if err := r.check.Order(&r.token); err != nil {
		return err
	}
	if phase < 0 || seq >= int64(s.Sequences) || position < 0 || position >= int64(s.LongestContext) {
		return errUnlikeSummary
	}
	if r.tokens[phase]++; r.tokens[trace.Decode] > s.DecodeTokens || r.tokens[trace.Prefill] > s.PrefillTokens {
		return errUnlikeSummary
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

// readRows adds rows to the token. Where all their lists have one length, as is usual, it reads them a column at a time.
func (r *reader) readRows(layers, kinds []int64) error {
	count := len(layers)
	if count > 1 && slices.ContainsFunc(r.lists, func(f table.Field) bool { return !r.columns[f].Uniform(count) }) {
		count = 1
	}
	for done := 0; done < len(layers); done += count {
		if err := r.readUniform(layers[done:][:count], kinds[done:]); err != nil {
			return err
		}
	}
	return nil
}

// readUniform adds one row, or several whose lists are Uniform.
func (r *reader) readUniform(layers, kinds []int64) error {
	s, joined, count := r.stored, &r.joined, len(layers)
	var lengths [table.FieldCount]int
	var ids []int64
	for _, f := range r.lists {
		from, to, err := r.columns[f].Lists(count)
		if lengths[f] = (to - from) / count; err == nil && f == table.IDsField {
			ids = r.columns[f].Ints[from:to]
		} else if err == nil {
			err = appendNumbers(joined, f, r.columns[f], from, to)
		}
		if err != nil {
			return earlyEnd(err)
		}
	}
	length, start := lengths[table.IDsField], len(joined.IDs)
	if length == 0 && trace.Kind(kinds[0]) == trace.Expert {
		r.read++ // Such a row only stands for a token with none.
		return nil
	}
	joined.IDs = slices.Grow(joined.IDs, len(ids))[:start+len(ids)]
	narrow := joined.IDs[start:]
	r.token.Rows = slices.Grow(r.token.Rows, count)[:len(r.token.Rows)+count]
	rows, kinds := r.token.Rows[len(r.token.Rows)-count:][:count], kinds[:count]
	for i, layer := range layers {
		row, kind := &rows[i], trace.Kind(kinds[i])
		row.Layer, row.Kind, row.IDs = int(layer), kind, narrow[i*length:][:length:length]
		if !s.Kinds[kind] || kind == trace.Expert && (!r.listed[layer] || length > s.TopK) {
			r.read += int64(i)
			return errUnlikeSummary
		}
	}
	for i := 0; i < count; i++ {
		if len(r.lists) == 1 && length > 0 {
			// Most rows need no more than this.
			if i += narrowDistinct(narrow[i*length:], ids[i*length:], length, uint64(r.check.Limit)) / length; i == count {
				break
			}
		}
		if err := r.complete(&rows[i], ids[i*length:][:length], count-i, &lengths); err != nil {
			r.read += int64(i)
			return err
		}
	}
	r.read += int64(count)
	return nil
}

// complete gives the nth last row its ids and other lists, and checks them.
func (r *reader) complete(row *trace.Row, ids []int64, n int, lengths *[table.FieldCount]int) error {
	for i, id := range ids {
		if row.IDs[i] = int32(id); uint64(id) >= trace.MaxExperts {
			return trace.BadID(id)
		}
	}
	if len(r.lists) == 1 {
		return r.check.IDs(row.IDs, row.Kind)
	}
	s, joined := r.stored, &r.joined
	row.Weights, row.Hit = fromEnd(joined.Weights, n, lengths[table.WeightsField]), fromEnd(joined.Hit, n, lengths[table.HitField])
	row.Candidates, row.Scores = fromEnd(joined.Candidates, n, lengths[table.CandidatesField]), fromEnd(joined.Scores, n, lengths[table.ScoresField])
	row.Predicted = fromEnd(joined.Predicted, n, lengths[table.PredictedField])
	if row.Kind == trace.Expert && r.token.Phase == trace.Decode &&
		(s.Weights.Everywhere() && len(row.Weights) == 0 || s.Scores.Everywhere() && len(row.Scores) == 0) {
		return errUnlikeSummary
	}
	return r.check.Row(row)
}

// fromEnd returns the nth last list of a length.
func fromEnd[T any](joined []T, n, length int) []T {
	return joined[len(joined)-n*length:][:length:length]
}

// narrowDistinct fills ids from values up to the first row that may have an id twice or out of range, and returns where that starts.
// It converts and checks in one loop, which is where most of a replay's time goes.
func narrowDistinct(ids []int32, values []int64, length int, bound uint64) int {
	var low, high uint64
	values, end := values[:len(ids)], length-1
	for i, id := range values {
		if uint64(id) >= bound {
			return end + 1 - length
		}
		set := &trace.LowBits[id&127]
		ids[i], low, high = int32(id), low|set[0], high|set[1]
		if i == end {
			if bits.OnesCount64(low)+bits.OnesCount64(high) != length {
				return end + 1 - length
			}
			low, high, end = 0, 0, end+length
		}
	}
	return len(ids)
}
