package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tiersim/internal/publicdata"
	"tiersim/sim/internal/present/chart"
)

const docs = "../../../../" + folder

func TestPagesAreUpToDate(t *testing.T) {
	for _, s := range studies {
		t.Run(s.name, func(t *testing.T) {
			if scenario, _ := os.ReadFile(s.path(docs, ".yaml")); strings.Contains(string(scenario), "data:") {
				publicdata.Path(t, "traces of "+s.name)
				publicdata.SkipUnlessLong(t)
			}
			r, err := s.run(t.Context(), docs)
			if err != nil {
				t.Fatal(err)
			}
			if want := r.section(); r.page.section != want {
				t.Errorf("%s.md is out of date: run %q, and check that its prose still holds\nit has:%sthe runs give:%s", s.name, command, r.page.section, want)
			}
		})
	}
}

func TestTheIndexGivesEachStudyItsLabel(t *testing.T) {
	index, err := os.ReadFile(filepath.Join(docs, indexFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range studies {
		if want := "](" + s.name + ".md) | " + string(s.label) + " |"; !strings.Contains(string(index), want) {
			t.Errorf("the index lacks a row with %q", want)
		}
	}
}

func TestEveryFileBelongsToAStudy(t *testing.T) {
	want := []string{filepath.Join(docs, indexFile)}
	for _, s := range studies {
		want = append(want, s.path(docs, ".yaml"), s.path(docs, ".csv"), s.path(docs, ".md"), s.path(docs, ".png"))
	}
	slices.Sort(want)
	if got, _ := filepath.Glob(filepath.Join(docs, "[^.]*.*")); !slices.Equal(got, want) {
		t.Errorf("the files are %q, and should be %q", got, want)
	}
}

func TestOnlyCalibratedStudiesHaveFittedPoints(t *testing.T) {
	for _, s := range studies {
		p, err := readPublished(s.path(docs, ".csv"))
		if err != nil {
			t.Fatal(err)
		}
		has := func(basis string) bool {
			return slices.ContainsFunc(p, func(r result) bool { return r.basis == basis && r.text != "" })
		}
		if is := s.label == calibrated; has(fitted) != is || (is || s.label == predicted) && !has(predicted) {
			t.Errorf("%s is %s, but fits points: %t, and predicts others: %t", s.name, s.label, has(fitted), has(predicted))
		}
	}
}

// copyOfLeech returns a folder with one quick study, in whose scenario some text is replaced.
func copyOfLeech(t *testing.T, old, changed string) (study, string) {
	chosen, err := named([]string{"leech"})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, name := range []string{"leech.yaml", "leech.csv", "leech.md", indexFile} {
		text, err := os.ReadFile(filepath.Join(docs, name))
		if name == "leech.yaml" {
			text = []byte(strings.Replace(string(text), old, changed, 1))
		}
		if err != nil || os.WriteFile(filepath.Join(dir, name), text, 0o666) != nil {
			t.Fatalf("cannot copy %s: %v", name, err)
		}
	}
	return chosen[0], dir
}

func TestAChangeToOnlyTheFigureIsNoticedAndRedrawn(t *testing.T) {
	s, dir := copyOfLeech(t, "[0, 20,", "[0, 10,")
	stale, err := s.run(t.Context(), dir)
	if err != nil || stale.page.section == stale.section() {
		t.Fatalf("the change goes unnoticed: %v", err)
	}
	if err := redraw(t.Context(), dir, []string{s.name}); err != nil {
		t.Fatal(err)
	}
	fresh, err := readPage(s.path(dir, ".md"))
	if want := (page{stale.page.before, stale.section(), stale.page.after}); err != nil || fresh != want {
		t.Errorf("the page is %q, and should be %q: %v", fresh, want, err)
	}
	if _, err := os.Stat(s.path(dir, ".png")); err != nil {
		t.Error(err)
	}
}

func TestAScenarioThatNoLongerSuitsItsStudyIsRefused(t *testing.T) {
	for _, c := range []struct{ old, changed, want string }{
		{"efficiency: 0.7", "efficiency: 0.5", `"FP16" is fitted to 10.99`},
		{"name: FP16", "name: BF16", `no run gives "FP16"`},
		{"name: AWQ", "name: GPTQ", "the figure lacks a value"},
	} {
		s, dir := copyOfLeech(t, c.old, c.changed)
		if _, err := s.run(t.Context(), dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.changed, err, c.want)
		}
	}
}

func TestSpellingAndDifferences(t *testing.T) {
	for _, c := range []struct {
		text, basis       string
		value             float64
		spelt, difference string
	}{
		{"0.4741", string(reproduced), 0.47412, "0.4741", "none"},
		{"6.4 [s]", predicted, 4.8, "4.80", "−25.0%"},
		{"1152", string(reproduced), 1440.2, "1440", "+25.0%"},
		{"1.15–1.38", predicted, 1.5, "1.50", ""},
		{"2", string(directionOnly), 0.99999999, "1.00", ""},
		{"0", string(reproduced), 0, "0", "none"},
	} {
		r := result{text: c.text, basis: c.basis}
		if spelt, difference := r.spell(c.value), r.difference(c.value); spelt != c.spelt || difference != c.difference {
			t.Errorf("%g beside %s: got %q and %q, want %q and %q", c.value, c.text, spelt, difference, c.spelt, c.difference)
		}
	}
}

func TestReaches(t *testing.T) {
	knee := chart.Series{X: []float64{0, 10, 20}, Y: []float64{2, 2, 6}}
	if x, beyond := reaches(knee, 3), reaches(knee, 7); x != 12.5 || !math.IsNaN(beyond) {
		t.Errorf("got %g and %g, want 12.5 and NaN", x, beyond)
	}
}
