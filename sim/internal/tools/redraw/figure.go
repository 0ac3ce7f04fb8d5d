package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"tiersim/sim/internal/present/chart"
)

const (
	gigabyte = 1e9
	mebibyte = 1 << 20

	summaryCaption = "The published figures come from a summary of the paper."
)

func (all runs) series(name string, x, y quantity) chart.Series {
	return chart.Series{Name: name, X: all.each(x), Y: all.each(y)}
}

// byVariant returns a series for each variant.
func (all runs) byVariant(x, y quantity, variants ...string) (series []chart.Series) {
	for _, variant := range variants {
		series = append(series, all.of(variant).series(variant, x, y))
	}
	return series
}

// A pair is a published bar, and a simulated one under it. Its label has a line for each.
type pair struct{ key, first, second string }

func sideBySide(bars chart.Bars, p published, simulated values, pairs ...pair) chart.Bars {
	theirs, ours := chart.Stack{Name: "published"}, chart.Stack{Name: "simulated"}
	for _, pair := range pairs {
		bars.Labels = append(bars.Labels, pair.first, pair.second)
		theirs.Values = append(theirs.Values, p.find(pair.key).number(), 0)
		ours.Values = append(ours.Values, 0, simulated[pair.key])
	}
	bars.Stacks = []chart.Stack{ours, theirs}
	return bars
}

var decimal = regexp.MustCompile(`\d+\.\d+`)

// digest covers a figure's words, and its numbers as far as an eye could tell them apart.
func digest(f figure) (string, error) {
	text, err := json.Marshal(f)
	if err != nil {
		return "", fmt.Errorf("the figure lacks a value: the scenario must have the runs that the study reads (%w)", err)
	}
	rounded := decimal.ReplaceAllFunc(text, func(number []byte) []byte {
		value, _ := strconv.ParseFloat(string(number), 64)
		return fmt.Appendf(nil, "%.3g", value)
	})
	return fmt.Sprintf("%.4x", sha256.Sum256(rounded)), nil
}
