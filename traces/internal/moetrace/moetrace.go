// Package moetrace reads the binary form of llama-moe-trace. It has no header, and each
// record is little-endian int32s: the layer, the number of tokens, k, and then the ids.
package moetrace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"tiersim/traces/internal/input"
	"tiersim/traces/internal/table"
	"tiersim/traces/internal/trace"
)

// A record of llama-moe-trace's binary form holds one layer's ids for a batch of tokens.
type record struct{ layer, tokens, k int }

const recordBytes, largestK = 12, 1 << 10

func parseRecord(raw []byte) (r record, ok bool) {
	word := func(i int) int { return int(int32(binary.LittleEndian.Uint32(raw[4*i:]))) }
	r = record{word(0), word(1), word(2)}
	return r, r.layer >= 0 && r.layer < trace.MaxLayers && r.tokens >= 0 && r.tokens <= trace.MaxPosition && r.k > 0 && r.k <= largestK
}

// Match reports whether a file starts with a record. There is no magic number, but few other files start with three such numbers.
func Match(in *input.File) bool {
	if len(in.Head) < recordBytes {
		return false
	}
	first, ok := parseRecord(in.Head)
	return ok && first.tokens > 0
}

// eachRecord calls visit with each record, counted from 1. visit must read its ids.
func eachRecord(in *input.File, t *table.Table, visit func(number int, r record, ids *bufio.Reader) error) error {
	content := bufio.NewReaderSize(in.Stream(), 64<<10)
	var raw [recordBytes]byte
	for number := 1; ; number++ {
		_, err := io.ReadFull(content, raw[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if r, ok := parseRecord(raw[:]); err == nil && ok {
			err = visit(number, r, content)
		} else if err == nil {
			err = fmt.Errorf("layer %d, %d tokens and top %d cannot be right: the file is damaged, or not llama-moe-trace's", r.layer, r.tokens, r.k)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("it promises more ids than the file holds: the file is cut short; copy or record it again")
		}
		if err != nil {
			return t.ErrorAt(number, err)
		}
	}
}

// A batchPlan is what a first pass over the records tells.
type batchPlan struct {
	lastLayer int
	// layerMajor is set if one layer has records in a row, so that they do not come batch by batch.
	layerMajor bool
	// prompts holds the first record of each batch whose last layer has fewer tokens, as only a prompt's does.
	prompts map[int]bool
}

func planBatches(in *input.File, t *table.Table) (*batchPlan, error) {
	plan := &batchPlan{prompts: map[int]bool{}}
	var first, previous record
	start, batches := 0, 0
	err := eachRecord(in, t, func(number int, r record, ids *bufio.Reader) error {
		if number == 1 || r.layer <= previous.layer {
			plan.layerMajor = plan.layerMajor || number > 1 && r.layer == previous.layer
			first, start = r, number
			batches++
		} else if r.tokens < first.tokens {
			plan.prompts[start] = true
		}
		plan.lastLayer, previous = max(plan.lastLayer, r.layer), r
		_, err := ids.Discard(4 * r.tokens * r.k)
		return err
	})
	// If every batch is a prompt, the text was evaluated in place of being generated, and is read as decode.
	if plan.layerMajor || len(plan.prompts) == batches {
		clear(plan.prompts)
	}
	return plan, err
}

// Read adds the rows of a file. The records have no positions, so each layer counts its own tokens.
func Read(in *input.File, t *table.Table) error {
	t.SetUnit("record")
	t.WholeRows = true
	plan, err := planBatches(in, t)
	if err != nil {
		return err
	}
	if len(plan.prompts) == 0 {
		t.Out.Note("llama-moe-trace binary records, all read as decode")
	} else {
		t.Out.Note("llama-moe-trace binary records; a batch with a short last layer is read as prefill")
	}
	var next [trace.MaxLayers]int
	var raw [4 * largestK]byte
	var row table.Record
	var phase trace.Phase
	previous, end := trace.MaxLayers, 0
	return eachRecord(in, t, func(number int, r record, ids *bufio.Reader) error {
		if r.layer <= previous {
			if end, phase = next[r.layer]+r.tokens, trace.Decode; plan.prompts[number] {
				phase = trace.Prefill
			}
		} else if r.layer == plan.lastLayer && !plan.layerMajor {
			// Only the tokens that asked for logits reach the last layer, and those come last.
			next[r.layer] = max(next[r.layer], end-r.tokens)
		}
		previous = r.layer
		for range r.tokens {
			if _, err := io.ReadFull(ids, raw[:4*r.k]); err != nil {
				return err
			}
			row.Reset(number)
			row.Layer, row.Phase = r.layer, phase
			for i := range r.k {
				row.IDs = append(row.IDs, int32(binary.LittleEndian.Uint32(raw[4*i:])))
			}
			t.PlaceToken(&row, next[r.layer])
			next[r.layer]++
			if err := t.Add(&row); err != nil {
				return err
			}
		}
		return nil
	})
}
