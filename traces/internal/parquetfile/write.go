package parquetfile

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"tiersim/internal/walk"
	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// The keys of our Parquet metadata, and the writer's name there.
const (
	headerKey  = "tiersim"
	summaryKey = "tiersim.summary"
	writerName = "tiersim"
)

// parquetRow gives the schema. Values are written and read by column, never through it.
type parquetRow struct {
	Seq        int32     `parquet:"seq,dict"`
	Token      int32     `parquet:"token,dict"`
	Phase      string    `parquet:"phase,dict"`
	Layer      int32     `parquet:"layer,dict"`
	Kind       string    `parquet:"kind,dict"`
	IDs        []int32   `parquet:"ids,list" parquet-element:",dict"`
	Weights    []float32 `parquet:"weights,list"`
	Candidates []int32   `parquet:"candidates,list" parquet-element:",dict"`
	Scores     []float32 `parquet:"scores,list"`
	Predicted  []int32   `parquet:"predicted,list" parquet-element:",dict"`
	Hit        []bool    `parquet:"hit,list"`
}

// storedFields lists the fields of parquetRow.
var storedFields = [...]table.Field{
	table.SeqField, table.TokenField, table.PhaseField, table.LayerField, table.KindField,
	table.IDsField, table.WeightsField, table.CandidatesField, table.ScoresField, table.PredictedField, table.HitField,
}

// A storedSummary spares Open a pass over the file.
type storedSummary struct {
	trace.Summary
	Rows int64 `json:"rows"`
}

// Write writes the tokens that open yields, with the header and the warnings of the trace that name stands for.
func Write(w io.Writer, name string, declared trace.Header, warnings []trace.Warning, open func() (trace.Reader, error)) error {
	out := &writer{file: parquet.NewGenericWriter[parquetRow](w,
		parquet.Compression(&parquet.Zstd), parquet.CreatedBy(writerName, fmt.Sprint(trace.FormatVersion), "trace"))}
	// A reader believes the summary, so it is made from the tokens, and they are checked.
	var check trace.Checker
	check.SetLimit(declared.Experts, "by its own Info, the trace")
	counts := trace.NewSummarizer()
	err := walk.Each(open, func(token *trace.Token) error {
		if err := check.Token(token); err != nil {
			return fmt.Errorf("%s: %v: %w", name, trace.Place{Seq: token.Seq, Position: token.Position}, err)
		}
		own := trace.WithoutEmptyRows(token)
		counts.Add(&own)
		return out.add(&own)
	})
	if err != nil {
		return err
	}
	found := counts.Finish()
	if found.Sequences == 0 {
		return fmt.Errorf("%s: %w", name, trace.ErrEmpty)
	}
	for _, warning := range warnings {
		found.Warn(warning.Code, "%s", warning.Detail)
	}
	declared.Version, declared.Layers, declared.TopK = trace.FormatVersion, len(found.Layers), found.TopK
	return out.close(&declared, found)
}

// A writer hands values to the library a column at a time.
type writer struct {
	file    *parquet.GenericWriter[parquetRow]
	columns [len(storedFields)][]parquet.Value
	rows    int64
	// waiting counts the values in columns, and grouped those in the current row group.
	waiting, grouped int
	// idValues holds, by column, each of the usual ids as the first of a list and as a later one.
	idValues [len(storedFields)]*[2][usualIDs]parquet.Value
}

const usualIDs = 1024

var (
	phaseValues = [...]parquet.Value{textValue(trace.Decode, 2), textValue(trace.Prefill, 2)}
	kindValues  = [...]parquet.Value{textValue(trace.Expert, 4), textValue(trace.KV, 4), textValue(trace.Tile, 4)}
)

func textValue(name fmt.Stringer, column int) parquet.Value {
	return parquet.ValueOf(name.String()).Level(0, 0, column)
}

func (w *writer) add(token *trace.Token) error {
	const batchValues, groupValues = 8 << 10, 4 << 20
	rows := token.Rows
	if len(rows) == 0 {
		// An expert row with no ids keeps the token, and is dropped on reading.
		rows = make([]trace.Row, 1)
	}
	start := [...]parquet.Value{
		parquet.Int32Value(int32(token.Seq)).Level(0, 0, 0), parquet.Int32Value(int32(token.Position)).Level(0, 0, 1), phaseValues[token.Phase],
	}
	for i := range rows {
		row := &rows[i]
		for column := range start {
			w.columns[column] = append(w.columns[column], start[column])
		}
		w.columns[3] = append(w.columns[3], parquet.Int32Value(int32(row.Layer)).Level(0, 0, 3))
		w.columns[4] = append(w.columns[4], kindValues[row.Kind])
		w.writeIDs(5, row.IDs)
		writeList(w, 6, row.Weights, parquet.FloatValue)
		w.writeIDs(7, row.Candidates)
		writeList(w, 8, row.Scores, parquet.FloatValue)
		w.writeIDs(9, row.Predicted)
		writeList(w, 10, row.Hit, parquet.BooleanValue)
	}
	w.rows += int64(len(rows))
	if w.waiting < batchValues {
		return nil
	}
	if err := w.flushColumns(); err != nil || w.grouped < groupValues {
		return err
	}
	w.grouped = 0
	return w.file.Flush()
}

// writeIDs is writeList with the values of the usual ids made once, since making them is slow.
func (w *writer) writeIDs(column int, ids []int32) {
	if len(ids) == 0 || slices.Max(ids) >= usualIDs {
		writeList(w, column, ids, parquet.Int32Value)
		return
	}
	made := w.idValues[column]
	if made == nil {
		made = new([2][usualIDs]parquet.Value)
		for id := range int32(usualIDs) {
			made[0][id], made[1][id] = parquet.Int32Value(id).Level(0, 1, column), parquet.Int32Value(id).Level(1, 1, column)
		}
		w.idValues[column] = made
	}
	values := append(w.columns[column], made[0][ids[0]])
	for _, id := range ids[1:] {
		values = append(values, made[1][id])
	}
	w.columns[column] = values
	w.waiting += len(ids)
}

func writeList[T any](w *writer, column int, list []T, convert func(T) parquet.Value) {
	values := w.columns[column]
	if len(list) == 0 {
		values = append(values, parquet.NullValue().Level(0, 0, column))
	}
	for i, element := range list {
		values = append(values, convert(element).Level(min(i, 1), 1, column))
	}
	w.columns[column] = values
	w.waiting += max(1, len(list))
}

func (w *writer) flushColumns() error {
	for i, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(w.columns[i]); err != nil {
			return err
		}
		w.columns[i] = w.columns[i][:0]
	}
	w.grouped, w.waiting = w.grouped+w.waiting, 0
	return nil
}

func (w *writer) close(declared *trace.Header, found *trace.Summary) error {
	if err := w.flushColumns(); err != nil {
		return err
	}
	headerText, err := declared.JSON()
	if err != nil {
		return err
	}
	summaryText, err := json.Marshal(storedSummary{*found, w.rows})
	if err != nil {
		return err
	}
	w.file.SetKeyValueMetadata(headerKey, string(headerText))
	w.file.SetKeyValueMetadata(summaryKey, string(summaryText))
	return w.file.Close()
}
