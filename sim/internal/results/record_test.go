package results

import (
	"bytes"
	"io"
	"math"
	"reflect"
	"testing"

	"tiersim/sim/internal/results/journal"
	"tiersim/sim/internal/results/table"
)

func TestARecordLosesNothingAndIsRefusedIfCutShort(t *testing.T) {
	rows := Tables{
		Runs: []RunRow{{
			Settings:   Settings{Trace: "caf\xe9", Seed: math.MinInt64, Overlap: true},
			Parameters: map[string]any{"bandwidth": math.Inf(1), "tau": 1.0, "name": ""},
			Figures:    Figures{Hits: new(int64(0)), HitRate: new(0.1), UpperBound: new(false), Served: []table.Count{{Name: "vram", Value: -1}}},
		}},
		Layers: []LayerRow{{Layer: 1 << 40}},
	}
	encoded, _, err := (&record{chunk: chunk{Tables: rows}}).encode()
	if err != nil {
		t.Fatal(err)
	}
	whole, _ := io.ReadAll(encoded)
	kept, err := journal.Read(nil, "0", len(whole)+1, nil)
	if err != nil {
		t.Fatal(err)
	}
	writer := kept.Writer(t.TempDir(), []byte("{}"))
	defer func() { _ = writer.Close(false) }()
	for size := 1; size <= len(whole); size++ {
		if err := writer.Append(size, bytes.NewReader(whole), int64(size), nil); err != nil {
			t.Fatal(err)
		}
		got, err := (&manifest{Format: recordFormat}).readRecord(kept, size, nil, true)
		if size < len(whole) && err == nil {
			t.Errorf("%d of %d bytes passed for a record", size, len(whole))
		} else if size == len(whole) && (err != nil || !reflect.DeepEqual(*got, rows)) {
			t.Errorf("got %+v (%v)", got, err)
		}
	}
}
