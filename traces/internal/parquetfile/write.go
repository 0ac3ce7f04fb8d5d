package parquetfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// The keys of our Parquet metadata, and the writer's name there.
const (
	headerKey  = "tiersim"
	summaryKey = "tiersim.summary"
	writerName = "tiersim"
)

// parquetRow is a row of our files. They are read by column, never through it.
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

// A Writer writes one of our files, a token at a time.
type Writer struct {
	file     *parquet.GenericWriter[parquetRow]
	name     string
	declared trace.Header
	// A reader believes the summary, so it is made from the tokens, and they are checked.
	check  trace.Checker
	counts *trace.Summarizer
	batch  []parquetRow
	rows   int64
	// grouped counts the values in the current row group, which the library holds in memory.
	grouped int
}

// NewWriter starts a file with a header. name stands for the trace in errors.
func NewWriter(to io.Writer, name string, declared trace.Header) *Writer {
	w := &Writer{name: name, declared: declared, counts: trace.NewSummarizer()}
	w.file = parquet.NewGenericWriter[parquetRow](to,
		parquet.Compression(&parquet.Zstd), parquet.CreatedBy(writerName, fmt.Sprint(trace.FormatVersion), "trace"))
	w.check.SetLimit(declared.Experts, "by its own Info, the trace")
	return w
}

// Add checks the next token and writes it.
func (w *Writer) Add(token *trace.Token) error {
	const groupValues = 4 << 20
	if err := w.check.Token(token); err != nil {
		return fmt.Errorf("%s: %v: %w", w.name, trace.Place{Seq: token.Seq, Position: token.Position}, err)
	}
	own := trace.WithoutEmptyRows(token)
	w.counts.Add(&own)
	rows := own.Rows
	if len(rows) == 0 {
		// An expert row with no ids keeps the token, and is dropped on reading.
		rows = make([]trace.Row, 1)
	}
	w.batch = w.batch[:0]
	for i := range rows {
		row := &rows[i]
		w.batch = append(w.batch, parquetRow{
			Seq: int32(token.Seq), Token: int32(token.Position), Phase: token.Phase.String(), Layer: int32(row.Layer), Kind: row.Kind.String(),
			IDs: row.IDs, Weights: row.Weights, Candidates: row.Candidates, Scores: row.Scores, Predicted: row.Predicted, Hit: row.Hit,
		})
		for _, length := range [...]int{len(row.IDs), len(row.Weights), len(row.Candidates), len(row.Scores), len(row.Predicted), len(row.Hit)} {
			w.grouped += max(1, length)
		}
	}
	w.rows += int64(len(rows))
	if _, err := w.file.Write(w.batch); err != nil || w.grouped < groupValues {
		return err
	}
	w.grouped = 0
	return w.file.Flush()
}

// Close ends the file, and keeps the warnings of the trace that it was made from.
func (w *Writer) Close(warnings []trace.Warning) error {
	found := w.counts.Finish()
	if found.Sequences == 0 {
		return fmt.Errorf("%s: %w", w.name, trace.ErrEmpty)
	}
	for _, warning := range warnings {
		found.Warn(warning.Code, "%s", warning.Detail)
	}
	w.declared.Version, w.declared.Layers, w.declared.TopK = trace.FormatVersion, len(found.Layers), found.TopK
	headerText, headerErr := w.declared.JSON()
	summaryText, summaryErr := json.Marshal(storedSummary{*found, w.rows})
	if err := cmp.Or(headerErr, summaryErr); err != nil {
		return err
	}
	w.file.SetKeyValueMetadata(headerKey, string(headerText))
	w.file.SetKeyValueMetadata(summaryKey, string(summaryText))
	return w.file.Close()
}
