package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

const (
	indexFile = "README.md"
	// What lies between these two lines is generated. The rest of a page is written by hand.
	opening = "<!-- Made by \"" + command + "\". -->\n"
	closing = "<!-- End of what is made. -->\n"

	summaryNote = fromSummary + " From a summary of the paper, not from the paper itself.\n"
)

type page struct{ before, section, after string }

func readPage(path string) (page, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return page{}, err
	}
	before, rest, opens := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), opening)
	section, after, closes := strings.Cut(rest, closing)
	if !opens || !closes {
		return page{}, fmt.Errorf("%s has no place for its results: add the lines\n%s%s", path, opening, closing)
	}
	return page{before, section, after}, nil
}

func (p page) with(section string) string { return p.before + opening + section + closing + p.after }

func (p page) title() string {
	first, _, _ := strings.Cut(p.before, "\n")
	return strings.TrimPrefix(first, "# ")
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// cells returns a result's published and simulated figures.
func (r *report) cells(of result) (theirs, ours string) {
	if of.basis == quoted {
		return of.text, "–"
	}
	return cmp.Or(of.text, "–"), of.spell(r.simulated[of.key])
}

func (r *report) section() string {
	text := fmt.Sprintf("\nLabel: **[%s](%s)**.\n\n", r.label, indexFile) +
		tableRow("result", "published", "simulated", "difference", "basis") + "|---|--:|--:|--:|---|\n"
	for _, result := range r.published {
		theirs, ours := r.cells(result)
		text += tableRow(result.what, theirs, ours, result.difference(r.simulated[result.key]), result.basis)
	}
	return withNote(text) + fmt.Sprintf("\n![%s](%s.png)\n<!-- Figure %s -->\n\n```console slow\n$ tiersim run %s/%[2]s.yaml\n```\n\n",
		r.page.title(), r.name, r.figureDigest, folder)
}

func (r *report) indexRows() (rows string) {
	name, label := fmt.Sprintf("[%s](%s.md)", r.page.title(), r.name), string(r.label)
	for _, result := range r.published {
		if result.inIndex {
			theirs, ours := r.cells(result)
			what := result.what
			if result.basis != string(r.label) && result.basis != predicted {
				what += " (" + result.basis + ")"
			}
			rows += tableRow(name, label, what, theirs, ours)
			name, label = "", ""
		}
	}
	return rows
}

var rowsOfStudy = regexp.MustCompile(`(?m)^\| \[.*?\]\((.*?)\.md\) .*\n(?:\|  \|.*\n)*`)

// rowsByStudy parts the rows that an index has.
func rowsByStudy(section string) map[string]string {
	rows := map[string]string{}
	for _, match := range rowsOfStudy.FindAllStringSubmatch(section, -1) {
		rows[match[1]] = match[0]
	}
	return rows
}

func indexSection(rows string) string {
	return withNote("\n"+tableRow("study", "label", "result", "published", "simulated")+"|---|---|---|--:|--:|\n"+rows) + "\n"
}

func withNote(table string) string {
	if strings.Contains(table, fromSummary) {
		return table + "\n" + summaryNote
	}
	return table
}
