package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"tiersim/internal/seeded"
)

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func write(t failer, path string, columns []Column, rows [][]any) []byte {
	w, err := Create(path, "runs", columns)
	must(t, err)
	defer w.Discard()
	for _, row := range rows {
		must(t, w.Append(row...))
	}
	must(t, w.Commit())
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func drawCell(t *rapid.T, column Column) any {
	if column.Optional && rapid.Bool().Draw(t, "null") {
		return nil
	}
	count := rapid.Custom(func(t *rapid.T) Count {
		return Count{rapid.String().Draw(t, "key"), rapid.Int64().Draw(t, "count")}
	})
	return []*rapid.Generator[any]{
		rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.String().AsAny(),
		rapid.SliceOfN(rapid.String(), 0, 3).AsAny(),
		rapid.SliceOfNDistinct(count, 0, 3, func(c Count) string { return c.Name }).AsAny(),
	}[column.Type].Draw(t, "cell")
}

func TestAnyTableReadsBackAndRepeatsItsBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.parquet")
	seeded.Check(t, func(t *rapid.T) {
		var columns []Column
		for _, name := range rapid.SliceOfNDistinct(rapid.StringN(1, 6, -1), 1, 6, rapid.ID).Draw(t, "names") {
			columns = append(columns, Column{name, Type(rapid.IntRange(0, 5).Draw(t, "type")), rapid.Bool().Draw(t, "optional")})
		}
		var rows [][]any
		for range rapid.IntRange(0, 20).Draw(t, "rows") {
			var row []any
			for _, column := range columns {
				row = append(row, drawCell(t, column))
			}
			if line := AppendJSON(nil, columns, row); !json.Valid(line) {
				t.Fatalf("JSON %s", line)
			}
			rows = append(rows, row)
		}
		if first := write(t, path, columns, rows); !bytes.Equal(first, write(t, path, columns, rows)) {
			t.Fatal("the same rows gave other bytes")
		}
		gotColumns, gotRows, err := Read(path)
		must(t, err)
		if !reflect.DeepEqual(gotColumns, columns) || !reflect.DeepEqual(gotRows, rows) {
			t.Fatalf("read %v %#v, wrote %v %#v", gotColumns, gotRows, columns, rows)
		}
	})
}

func TestLongTablesAreCutIntoCompressedRowGroups(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.parquet")
	rows := make([][]any, rowGroupRows+5)
	for i := range rows {
		rows[i] = []any{int64(i), fmt.Sprint("run ", i%3), i%3 == 0}
	}
	data := write(t, path, []Column{{Name: "pass", Type: Int}, {Name: "run", Type: String}, {Name: "hit", Type: Bool}}, rows)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	groups := file.Metadata().RowGroups
	if len(groups) != 2 || groups[0].Columns[0].MetaData.Codec.String() != "ZSTD" {
		t.Errorf("%d row groups in %v", len(groups), groups[0].Columns[0].MetaData.Codec)
	}
	if name, _ := file.Lookup("tiersim.table"); name != "runs" {
		t.Errorf("the table is named %q", name)
	}
	if _, got, err := Read(path); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("the rows differ; error %v", err)
	}
}

func TestJSON(t *testing.T) {
	columns := []Column{
		{"z", Float, false}, {"a<\"", Int, true}, {"zero", Float, true}, {"tiny", Float, false}, {"nan", Float, false},
		{"ok", Bool, false}, {"path", String, false}, {"warnings", Strings, false}, {"tags", Strings, true}, {"served", Counts, false},
	}
	line := AppendJSON([]byte("> "), columns, []any{
		1250.0, nil, 0.0, 1e-9, math.NaN(), true, "caf\xe9\n", []string{}, []string(nil), []Count{{"vram", 3}, {"dram", 0}},
	})
	want := `> {"z":1250.0,"a<\"":null,"zero":0.0,"tiny":1e-09,"nan":null,"ok":true,"path":"caf�\n","warnings":[],"tags":[],"served":{"vram":3,"dram":0}}`
	if string(line) != want {
		t.Errorf("got  %s\nwant %s", line, want)
	}
}

func TestMistakesAreRefusedAndLeaveNoFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "t.parquet")
	_, err := Create(path, "t", []Column{{Name: "a"}, {Name: "a"}})
	wantError(t, err, `two columns are named "a"`)
	columns := []Column{{Name: "hits", Type: Int}, {Name: "served", Type: Counts}}
	w, err := Create(path, "t", columns)
	must(t, err)
	must(t, w.Append(int64(1), []Count{{"ssd", 1}}))
	w.Discard()
	wantError(t, w.Commit(), "closed")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestReadRefusesOtherFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.parquet")
	type narrow struct{ Hits int32 }
	named := parquet.KeyValueMetadata(nameKey, "runs")
	for part, options := range map[string][]parquet.WriterOption{
		"not a table of tiersim's": nil,
		"use a newer tiersim":      {named, parquet.KeyValueMetadata(versionKey, fmt.Sprint(FormatVersion+1))},
		`column "Hits" has a type`: {named, parquet.KeyValueMetadata(versionKey, "1")},
	} {
		must(t, parquet.WriteFile(path, []narrow{{1}}, options...))
		_, _, err := Read(path)
		wantError(t, err, part)
	}
	whole := write(t, path, []Column{{Name: "a", Type: Int}}, [][]any{{int64(1)}})
	must(t, os.WriteFile(path, whole[:len(whole)/2], 0o666))
	_, _, err := Read(path)
	wantError(t, err, "t.parquet: not a whole Parquet table")
}
