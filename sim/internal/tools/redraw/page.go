package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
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

// section leaves out the column of differences if it is empty, and that of bases if it only repeats the label.
func (r *report) section() string {
	var rows [][]string
	for _, result := range r.published {
		theirs, ours := r.cells(result)
		rows = append(rows, []string{result.what, theirs, ours, result.difference(r.simulated[result.key]), result.basis})
	}
	varies := func(column int, from string) bool {
		return slices.ContainsFunc(rows, func(row []string) bool { return row[column] != from })
	}
	hasDifferences, hasBases := varies(3, ""), varies(4, string(r.label))

	text := fmt.Sprintf("\nLabel: **[%s](%s)**.\n\n", r.label, indexFile)
	head := [][]string{{"result", "published", "simulated", "difference", "basis"}, {"---", "--:", "--:", "--:", "---"}}
	for _, row := range slices.Concat(head, rows) {
		if !hasBases {
			row = row[:4]
		}
		if !hasDifferences {
			row = slices.Delete(row, 3, 4)
		}
		text += tableRow(row...)
	}
	return withNote(text) + fmt.Sprintf("\n![%s](%s.png)\n<!-- Figure %s -->\n\n```console slow\n$ tiersim run %s/%[2]s.yaml\n```\n\n",
		r.page.title(), r.name, r.figureDigest, folder)
}

func withNote(table string) string {
	if strings.Contains(table, fromSummary) {
		return table + "\n" + summaryNote
	}
	return table
}
