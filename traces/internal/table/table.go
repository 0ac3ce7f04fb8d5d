// Package table makes tokens of rows that come in any order, under any usual column names.
//
// A format finds its [Columns], and passes each row to [Table.Add] as a [Record], which is
// logged. After the last, an ordering works out which sequence and token each record belongs
// to and sorts the log, and an assembler joins the records into tokens and checks them.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/spool"
	"tiersim/traces/internal/trace"
)

// A Record is one row of a file, as it stands there.
type Record struct {
	trace.Row
	line int
	// label numbers the file's name for the sequence; it is 0 if there is none.
	label          int32
	position, rank int64
	Phase          trace.Phase
	// positioned and phased are set if the file gave a position and a phase.
	positioned, phased bool
	// word is a hash of the token's text, in a file that has the text in place of a position.
	word int32
}

// Reset empties the record, and keeps the memory of its lists.
func (r *Record) Reset(line int) {
	r.Clear()
	r.Layer, r.Kind = 0, trace.Expert
	*r = Record{line: line, Row: r.Row}
}

// The words of a logged record. Its packed row comes last.
const (
	atFile = iota
	atLine
	atSeq
	atPosition
	atPhase
	atRank
	atRow
)

// A Table gathers rows in the order of a file, and then makes tokens of them. Every tabular format goes through it.
type Table struct {
	Out   *trace.Builder
	log   *spool.Log
	words []int32
	files []tableFile
	Rows  int

	// ignored lists the simplified names of the columns that an earlier reading found to hold no positions.
	ignored []string
	points  points
	// tokenColumn names the column of positions, if it might hold the tokens themselves.
	tokenColumn string
	// phaseColumn is the simplified name of the column of phases, which says what its flags mean.
	// phaseGuessed is set if only its values showed what it is.
	phaseColumn  string
	phaseGuessed bool
	// chosenPhases lists the words that the user gave for each phase.
	chosenPhases [2][]string
	// hasPositions is set if a column holds them, and Headerless if the columns have no names, and are taken for llama-moe-trace's.
	hasPositions, Headerless bool
	// optional marks the lists that are left out if they do not fit the ids, and unfit those that did not.
	optional, unfit [FieldCount]bool
	tally           tallyCheck
	// events holds, for each that was seen, whether its rows are replayed.
	events map[string]bool
	// batches is nil unless the rows hold several tokens each.
	batches *batches
	// WholeRows is set if the ids are known to be whole rows, even where each has only one. pluralName is
	// set if their column's name suggests so, which is no proof: pandas keeps the name of a list that it explodes.
	WholeRows, pluralName bool

	labels     map[string]int32
	labelNames []string
	lastLabel  int32
	// firstRecord is the first record, less its lists.
	firstRecord Record
	// TextTokens counts the positions that were no number, and firstText is the error for the first.
	TextTokens int
	firstText  error

	extent Extent
	// samePlace counts the consecutive records that had the same position and layer.
	samePlace int
	// longestList counts the ids of the longest record of experts, and LongestOfAnyKind those of any record.
	longestList, LongestOfAnyKind int
	ranksVary, hasNegative        bool
	// rankColumns counts the columns of ids.
	rankColumns int
	// firstPositions holds, by label and phase, a bit for each of the positions 0 and 1 that was seen.
	firstPositions [][2]uint8
}

type tableFile struct{ name, unit string }

// A RowReader adds the rows of one file to a table.
type RowReader func(*input.File, *Table) error

// Read adds the tokens of the rows that fill gives, and returns what those cover.
// It calls fill again if the rows show that a column was misunderstood.
func Read(out *trace.Builder, fill func(*Table) error) (*Extent, error) {
	last := new(Table)
	for notes := len(out.Notes); ; out.Notes = out.Notes[:notes] {
		t := &Table{Out: out, log: new(spool.Log), labels: map[string]int32{}, labelNames: []string{""}, events: map[string]bool{}}
		t.ignored, t.points.thousands = last.ignored, last.points.thousands
		for phase := range t.chosenPhases {
			t.chosenPhases[phase] = t.chosenWords(trace.Phase(phase).String())
		}
		again, err := false, fill(t)
		if errors.Is(err, input.ErrStartEnds) {
			out.Cut, err = true, nil
		}
		if err == nil {
			again, err = t.finish()
		}
		if t.log.Close(); !again {
			return new(t.extent), err
		}
		last = t
	}
}

// ReadFile adds the rows of one file.
func (t *Table) ReadFile(in *input.File, rows RowReader) error {
	t.files = append(t.files, tableFile{in.Name, "line"})
	return input.Named(in.Name, rows(in, t))
}

// SetUnit says what the current file's records are counted in, if not lines.
func (t *Table) SetUnit(unit string) { t.files[len(t.files)-1].unit = unit }

// ErrorAt names a place in the current file.
func (t *Table) ErrorAt(line int, err error) error { return t.errorIn(len(t.files)-1, line, err) }

func (t *Table) errorIn(file, line int, err error) error {
	if err == nil || input.IsNamed(err) {
		return err
	}
	return input.Named(t.files[file].name, fmt.Errorf("%s %d: %w", t.files[file].unit, line, err))
}

// errorFor names the place of a logged record.
func (t *Table) errorFor(words []int32, err error) error {
	return t.errorIn(int(words[atFile]), int(words[atLine]), err)
}

// MapColumns maps a file's columns as the user and earlier attempts say.
func (t *Table) MapColumns(names []string) (*Columns, error) {
	return t.MapColumnsAs(names, t.Out.Options.Columns)
}

// MapColumnsAs is MapColumns with another mapping in place of the user's.
func (t *Table) MapColumnsAs(names []string, byHand map[string]string) (*Columns, error) {
	return MapColumns(names, byHand, t.ignored...)
}

// UseColumns takes note of the columns that the next rows come from. first, the first of those rows, may show more about them.
func (t *Table) UseColumns(columns *Columns, first [][]byte) {
	t.phaseGuessed = columns.findPhases(first) || t.phaseGuessed
	if t.Rows == 0 {
		t.tally.useColumns(columns, first)
		t.Describe(columns, first)
	}
	t.hasPositions = columns.Has(TokenField)
	t.optional[WeightsField] = columns.loose[WeightsField]
	if hit := columns.Indexes[HitField]; len(hit) == 1 && !columns.Chosen[HitField] && hit[0] < len(first) {
		// A lone number may count the hits of its row, or of all rows so far.
		_, t.optional[HitField] = tabular.Digits(first[hit[0]])
	}
	if name := columns.Name(TokenField); !columns.Chosen[TokenField] && (name == "token" || name == "tok" || name == "tokenid") {
		t.tokenColumn = name
	}
	t.WholeRows = t.WholeRows || len(columns.Indexes[IDsField]) > 1
	t.phaseColumn = columns.Name(PhaseField)
	t.rankColumns = len(columns.Indexes[IDsField])
	t.pluralName = strings.HasSuffix(columns.Name(IDsField), "s")
}

// Describe keeps the role of each column, and its value in the first row if that is known, to show the user.
func (t *Table) Describe(columns *Columns, first [][]byte) {
	if !t.Out.Glance {
		return
	}
	t.Out.Columns = nil
	for i, name := range columns.Names {
		column := trace.Column{Name: name}
		if f := columns.fieldOf(i); f >= 0 {
			column.Role = f.String()
		}
		if i < len(first) {
			column.First = string(first[i][:min(len(first[i]), 400)])
		}
		t.Out.Columns = append(t.Out.Columns, column)
	}
}

// MayHoldText reports whether the column of positions may turn out to hold the text of tokens.
func (t *Table) MayHoldText() bool { return t.Rows == 0 || t.TextTokens > 0 }

// Forgive reports whether a fault in a field only shows that its column holds something else. The column is then left out.
func (t *Table) Forgive(f Field) bool {
	if t.optional[f] && !t.unfit[f] {
		t.unfit[f] = true
		if at := slices.IndexFunc(t.Out.Columns, func(c trace.Column) bool { return c.Role == f.String() }); at >= 0 {
			t.Out.Columns[at].Role = ""
		}
		t.Out.Note("the column that was taken for %v does not have one for each id, and is left out", f)
	}
	return t.unfit[f]
}

// dropUnfit empties the lists that are left out.
func (t *Table) dropUnfit(row *trace.Row) {
	if t.unfit[WeightsField] {
		row.Weights = nil
	}
	if t.unfit[HitField] {
		row.Hit = nil
	}
}

// Add logs a record.
func (t *Table) Add(r *Record) error {
	if t.Rows == 0 {
		t.firstRecord = *r
		t.extent.first, t.extent.firstSeq, t.extent.firstLayer = r.position, t.labelNames[r.label], r.Layer
	}
	t.tally.add(r, t.Rows > 0 && r.position == t.extent.last && r.Layer == t.extent.lastLayer)
	if t.samePlace++; r.position != t.extent.last || r.Layer != t.extent.lastLayer || !r.positioned {
		t.samePlace = 0
	}
	t.extent.last, t.extent.lastSeq, t.extent.lastLayer = r.position, t.labelNames[r.label], r.Layer
	t.extent.layers[r.Layer/64] |= 1 << (r.Layer % 64)
	switch {
	case r.position < -trace.MaxPosition || r.position > trace.MaxPosition:
		return fmt.Errorf("position %d is over the limit of %d: is this the right column?", r.position, trace.MaxPosition)
	case r.rank < 0 || r.rank > trace.MaxExperts:
		return fmt.Errorf("rank %d is not between 0 and %d: if that column is no rank, add --columns rank=none", r.rank, trace.MaxExperts)
	case (r.label == 0) != (t.firstRecord.label == 0):
		return errors.New("some rows name their sequence and some do not: fill it in, or add --columns seq=none")
	case r.positioned != t.firstRecord.positioned && t.TextTokens == 0:
		return errors.New("some rows have a position and some do not: fill it in")
	case t.samePlace > trace.MaxExperts:
		return errors.New("over a million rows in a row have this position and layer: the capture is broken, or this is the wrong column")
	case r.line > math.MaxInt32:
		return errors.New("too many rows for one file: split it")
	}
	// BigMoeOnEdge writes NaN for the weights of a model that shows none.
	if !slices.ContainsFunc(r.Weights, func(weight float32) bool { return !math.IsNaN(float64(weight)) }) {
		r.Weights = r.Weights[:0]
	}
	if len(r.Weights) > 0 && len(r.Weights) != len(r.IDs) {
		t.Forgive(WeightsField)
	}
	if len(r.Hit) > 0 && len(r.Hit) != len(r.IDs) {
		t.Forgive(HitField)
	}
	// Rows are checked once they are whole. Checking the first ones here too spares reading all of a broken file.
	if t.Rows < 1<<10 && !t.Out.Options.FileOrder {
		if err := t.Out.Check.IDs(r.IDs, r.Kind); err != nil {
			return t.explainWide(err)
		}
	}
	if r.position < 0 && !r.phased {
		r.Phase = trace.Prefill
	}
	if uint64(r.position) < 2 && r.positioned {
		for len(t.firstPositions) <= int(r.label) {
			t.firstPositions = append(t.firstPositions, [2]uint8{})
		}
		t.firstPositions[r.label][r.Phase] |= 1 << r.position
	}
	if r.Kind == trace.Expert {
		t.longestList = max(t.longestList, len(r.IDs))
	}
	t.LongestOfAnyKind = max(t.LongestOfAnyKind, len(r.IDs))
	t.ranksVary = t.ranksVary || r.rank != t.firstRecord.rank
	t.hasNegative = t.hasNegative || r.position < 0
	t.Rows++
	position := int32(r.position)
	if !r.positioned {
		position = r.word
	}
	t.words = append(t.words[:0], int32(len(t.files)-1), int32(r.line), r.label, position, int32(r.Phase), int32(r.rank))
	t.words = trace.PackRow(t.words, &r.Row)
	return t.log.Append(t.words)
}

// finish puts the rows in order and adds their tokens, unless it finds that the table must be read again.
func (t *Table) finish() (again bool, err error) {
	if t.Rows == 0 {
		return false, trace.ErrEmpty
	}
	// A few words among numbers are faulty cells. Many are the text of tokens, of which some are numbers.
	if t.TextTokens > 0 {
		if t.TextTokens*2 <= t.Rows && (t.TextTokens*4 <= t.Rows || t.Rows < 32) {
			if !t.hasNegative { // Negative positions may be all that marks a prompt.
				return false, fmt.Errorf("%w; if the column holds tokens, not positions, add --columns token=none", t.firstText)
			}
			return false, t.firstText
		}
		return t.ignoreTokenColumn()
	}
	if t.points.misread() {
		t.points.thousands = true
		return true, nil
	}
	if err := t.refuseTally(); err != nil {
		return false, err
	}
	if t.rankColumns > t.LongestOfAnyKind && t.longestList > 0 {
		t.Out.Summarizer.Warn(trace.MissingRows, "there are columns for %d ranks, but no row fills more than %d: it is replayed as top %[2]d", t.rankColumns, t.longestList)
	}
	holdsLists := cmp.Or(t.longestList, t.LongestOfAnyKind) > 1
	t.WholeRows = t.WholeRows || holdsLists
	if t.Out.Options.FileOrder {
		return false, t.addInFileOrder()
	}
	order := &ordering{Table: t, ranked: t.ranksVary && !holdsLists}
	return order.run()
}

// ignoreTokenColumn has the table read again without tokenColumn, which turned out to hold tokens and not positions.
func (t *Table) ignoreTokenColumn() (again bool, err error) {
	t.ignored = append(t.ignored, t.tokenColumn)
	return true, nil
}

// rewrite replaces the log with one whose records went through change, which may alter the words before the row.
func (t *Table) rewrite(change func(words []int32)) error {
	changed := new(spool.Log)
	err := t.log.Each(func(words []int32) error {
		t.words = append(t.words[:0], words...)
		change(t.words)
		return changed.Append(t.words)
	})
	t.log.Close()
	t.log = changed
	return err
}

// PlaceToken puts a record at the nth token of ids that have no positions.
func (t *Table) PlaceToken(r *Record, n int) {
	cut := t.Out.Options.SequenceLength()
	if n == cut {
		t.Out.NoteCut()
	}
	r.label, r.position, r.positioned = t.numberedLabel(n/cut), int64(n%cut), true
}
