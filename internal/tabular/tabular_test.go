package tabular

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"tiersim/internal/seeded"
)

func TestCellsAreWhatEncodingCSVWrote(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a1,\"\n é")), 0, 6, -1), 2, 5).Draw(t, "cells")
		var file strings.Builder
		if err := csv.NewWriter(&file).WriteAll([][]string{want}); err != nil {
			t.Fatal(err)
		}
		// The first cell keeps a row of only commas and quotes from being taken for a rule.
		table := NewTable(strings.NewReader("x," + file.String()))
		table.Header, table.Separator = make([]string, 1+len(want)), ','
		var got [][]byte
		for line := range table.Lines() {
			got = table.Row(line)[1:]
			break
		}
		err := table.Err()
		if err != nil || len(got) != len(want) {
			t.Fatalf("got %q and error %v", got, err)
		}
		for i := range got {
			if string(got[i]) != strings.TrimSpace(want[i]) {
				t.Fatalf("got %q", got)
			}
		}
	})
}

// FuzzJSON holds the scanner to the standard library: what is valid there must come through whole.
func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, -2.5e+3, {"b\"\u00e9": null}], "c": "\\"}`)
	f.Add(`[[], {}, true]`)
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.TrimSpace(strings.ReplaceAll(value, "\r", "\n"))
		scanner := NewJSON(iotest.OneByteReader(strings.NewReader(value)))
		got := scanner.Cell(nil)
		err := scanner.Err()
		shallow := strings.Count(value, "[")+strings.Count(value, "{") <= deepest
		if json.Valid([]byte(value)) && shallow && (err != nil || value[0] != '"' && string(got) != value) {
			t.Fatalf("got %q and error %v", got, err)
		}
	})
}

func TestJSONEscapes(t *testing.T) {
	if got := NewJSON(strings.NewReader(`"\u00e9\t\ud83d\ude00\/"`)).Cell(nil); string(got) != "é\t😀/" {
		t.Errorf("got %q", got)
	}
}

func TestJSONWords(t *testing.T) {
	for word, valid := range map[string]bool{
		"true": true, "None": true, "NaN": true, "-Infinity": true, "-1.5e+3": true,
		"tru3e": false, "nil": false, "12abc": false, "1null": false, "-": false,
	} {
		scanner := NewJSON(strings.NewReader("[" + word + ",]"))
		if scanner.Skip(); (scanner.Err() == nil) != valid {
			t.Errorf("%s: got error %v", word, scanner.Err())
		}
	}
}

// spell reads a table whose header starts with "a", and writes each row as its line and cells.
func spell(text string) string {
	table := NewTable(strings.NewReader(text))
	table.FindHeader(func(names []string, _ byte) bool { return len(names) > 1 && slices.Contains(names, "a") })
	var rows []string
	for line := range table.Lines() {
		if cells := table.Row(line); cells != nil {
			cells, err := table.Fit(cells)
			if err != nil {
				return fmt.Sprint(table.Line, ": ", err)
			}
			rows = append(rows, fmt.Sprintf("%d%q", table.Line, cells))
		}
	}
	if table.Err() != nil {
		return fmt.Sprint(table.Line, ": ", table.Err())
	}
	return strings.Join(rows, " ")
}

func TestTables(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"titles and blank rows", "Our table\n\na;b\n;\n1;2\n", `5["1" "2"]`},
		{"Markdown", "```\n| a | b |\n|---|--:|\n| 1 | 2 |\n```", `4["" "1" "2" ""]`},
		{"runs of blanks", "a  b\n 1 \t2", `2["1" "2"]`},
		{"joined files", "a,b\n1,2\n\ufeffa,b\n3,4", `2["1" "2"] 4["3" "4"]`},
		{"comments, and rows that look like them", "a,b\n# x,y\n#note\n#,1\n#N/A", `4["#" "1"] 5["#N/A" ""]`},
		{"a list with no quotes", "a,b\n[1, 2],3,,", `2["[1, 2]" "3"]`},
		{"a cell of two lines", "a,b\n\"\n\",1\n2,3", `2["" "1"] 4["2" "3"]`},
		{"quotes within a cell", "a,b\n\"hot\" day,15\" screen", `2["\"hot\" day" "15\" screen"]`},
		{"an open quote", "a,b\n1,\"x\n2,\"y\"\n", "2: a quote is never closed"},
		{"a cell too many", "a,b\n1,2,3", "2: the row has 3 cells under 2 columns"},
		{"endless comments", "a,b\n" + strings.Repeat("# \n", mostValues), "1048577: over a million lines"},
		{"a huge row", "a,b\n" + strings.Repeat("1", longestValue+1), "2: one row is over 24 MiB"},
	} {
		if got := spell(c.text); got != c.want && (!strings.Contains(c.want, ": ") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got %.200s, want %s", c.name, got, c.want)
		}
	}
}
