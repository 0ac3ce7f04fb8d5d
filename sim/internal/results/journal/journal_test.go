package journal

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const name = "0123-abcd"

func all(int) bool { return true }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write adds a record for each text that is not empty, and returns the path of the new file.
func write(t *testing.T, dir string, texts ...string) string {
	t.Helper()
	j, err := Read(nil, name, len(texts), all)
	must(t, err)
	w := j.Writer(dir, []byte("preface"))
	for index, text := range texts {
		if text != "" {
			must(t, w.Append(index, strings.NewReader(text), int64(len(text)), []byte(text)))
		}
	}
	must(t, w.Close(false))
	return w.records.Name()
}

func read(t *testing.T, dir string, count int) []string {
	t.Helper()
	j, err := Read([]string{dir}, name, count, all)
	must(t, err)
	texts := make([]string, count)
	for index := range texts {
		if j.Has(index) {
			must(t, j.Visit(index, func(r io.Reader) error {
				data, err := io.ReadAll(r)
				texts[index] = string(data)
				return err
			}))
		}
	}
	return texts
}

func TestAJournalCutAnywhereKeepsItsWholeRecords(t *testing.T) {
	dir, texts := t.TempDir(), []string{"one", "two", "three"}
	path := write(t, dir, texts...)
	whole, err := os.ReadFile(path)
	must(t, err)
	// A record is 16 bytes longer than its text, and the preface comes first.
	ends := []int{23 + 19, 23 + 19 + 19, 23 + 19 + 19 + 21}
	for size := range len(whole) + 1 {
		want := slices.Clone(texts)
		for i, end := range ends {
			if size < end {
				want[i] = ""
			}
		}
		// After a power cut, a file may have its length and zeros in place of its end.
		for _, tail := range [][]byte{nil, make([]byte, 100)} {
			must(t, os.WriteFile(path, slices.Concat(whole[:size], tail), 0o666))
			if got := read(t, dir, 3); !slices.Equal(got, want) {
				t.Fatalf("cut at %d, with %d zeros: got %q, want %q", size, len(tail), got, want)
			}
		}
	}
}

func TestNoDamagedByteGivesAWrongRecord(t *testing.T) {
	dir, texts := t.TempDir(), []string{"one", "two", "three"}
	path := write(t, dir, texts...)
	whole, err := os.ReadFile(path)
	must(t, err)
	for at := 23; at < len(whole); at++ {
		damaged := slices.Clone(whole)
		damaged[at] ^= 1
		must(t, os.WriteFile(path, damaged, 0o666))
		got := read(t, dir, 3)
		for i := range got {
			if got[i] != "" && got[i] != texts[i] || slices.Equal(got, texts) {
				t.Fatalf("with byte %d damaged: got %q", at, got)
			}
		}
	}
}

func TestWritersShareAFolderAndRemoveLeavesOtherFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a", "b", "")
	write(t, dir, "", "b", "c")
	if got := read(t, dir, 3); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
	if preface, err := Preface(dir); string(preface) != "preface" {
		t.Errorf("got the preface %q (%v)", preface, err)
	}
	if other, err := Read([]string{dir}, "ffff", 3, all); err != nil || other.Count() != 0 {
		t.Errorf("a journal of another name has records (%v)", err)
	}
	must(t, os.WriteFile(filepath.Join(dir, Folder, "mine.jsonl"), nil, 0o666))
	Remove(dir, func(string) bool { return false })
	if left, err := os.ReadDir(filepath.Join(dir, Folder)); len(left) != 1 || left[0].Name() != "mine.jsonl" {
		t.Errorf("left %v (%v)", left, err)
	}
}
