package chart

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func twice(t *testing.T, c Chart, name string) []byte {
	t.Helper()
	var files [2][]byte
	for i := range files {
		path := filepath.Join(t.TempDir(), name)
		err := Save(c, path, OneColumn)
		if err == nil {
			files[i], err = os.ReadFile(path)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Errorf("%s differs from one time to the next", name)
	}
	return files[0]
}

func TestVectorFilesHaveTheWidthAndKeepTextAsText(t *testing.T) {
	heat := HeatMap{Title: "<b>µ & −1</b>", Columns: []string{"a"}, Rows: []string{"b"}, Values: [][]float64{{1}}}
	var svg struct {
		Width string   `xml:"width,attr"`
		Texts []string `xml:"g>text"`
	}
	// 3.25 inches are 234 points.
	if err := xml.Unmarshal(twice(t, heat, "a.svg"), &svg); err != nil || svg.Width != "234pt" || !slices.Contains(svg.Texts, heat.Title) {
		t.Errorf("%+v, %v", svg, err)
	}
	if pdf := twice(t, heat, "a.PDF"); !bytes.HasPrefix(pdf, []byte("%PDF")) || !bytes.Contains(pdf, []byte("/MediaBox [0 0 234.00")) {
		t.Errorf("%.300q", pdf)
	}
	if err := Save(heat, filepath.Join(t.TempDir(), "a.jpg"), UsualWidth); err == nil || !strings.Contains(err.Error(), ".png, .svg, .pdf") {
		t.Errorf("a JPEG: %v", err)
	}
}

func TestPanelsShareTheirAxesAndOneLegend(t *testing.T) {
	panel := func(first, second float64) Chart {
		return Lines{Series: []Series{{Name: "lru", X: []float64{1}, Y: []float64{first}}, {Name: "fifo", X: []float64{1}, Y: []float64{second}}}}
	}
	svg := string(twice(t, Grid{Panels: []Chart{panel(3, nan), panel(nan, 590)}}, "a.svg"))
	for text, want := range map[string]int{">600<": 2, ">lru<": 1, ">fifo<": 1, "no data": 0, "Helvetica,sans-serif;": strings.Count(svg, "<text")} {
		if got := strings.Count(svg, text); got != want {
			t.Errorf("%s is there %d times, not %d", text, got, want)
		}
	}
}

func TestAHeatMapNamesEveryColumnThatIsAWord(t *testing.T) {
	names := []string{"layered-lru", "pinned-lru", "forecast", "belady", "s3fifo", "sieve"}
	svg := twice(t, HeatMap{Columns: names, Rows: []string{""}, Values: [][]float64{make([]float64, len(names))}}, "a.svg")
	for _, name := range names {
		if !bytes.Contains(svg, []byte(">"+name+"<")) {
			t.Errorf("%s is missing", name)
		}
	}
}
