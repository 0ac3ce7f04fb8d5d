package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A result is a line of a study's CSV file.
type result struct {
	key, what string
	// text is the figure as published, with "[s]" after one from a summary. It is empty if there is none.
	text  string
	basis string
}

type published []result

var csvHeader = []string{"key", "result", "published", "basis"}

// A fitted result has had an input chosen to match it, and a quoted one is not simulated.
const fitted, predicted, quoted = "fitted", "predicted", "quoted"

var bases = []string{string(reproduced), fitted, predicted, string(directionOnly), quoted}

// fitTolerance is how far a fitted result may drift before its input must be fitted again.
const fitTolerance = 0.005

const fromSummary = "[s]"

func readPublished(path string) (published, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(lines) == 0 || !slices.Equal(lines[0], csvHeader) {
		return nil, fmt.Errorf("%s: start it with the line %s", path, strings.Join(csvHeader, ","))
	}
	var p published
	for _, line := range lines[1:] {
		r := result{key: line[0], what: line[1], text: line[2], basis: line[3]}
		if !slices.Contains(bases, r.basis) {
			return nil, fmt.Errorf("%s: %s has the basis %q: give one of %q", path, r.key, r.basis, bases)
		}
		p = append(p, r)
	}
	return p, nil
}

// number returns the figure, or NaN if it is a range or has words.
func (r result) number() float64 {
	value, err := strconv.ParseFloat(strings.TrimSuffix(r.text, " "+fromSummary), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// numbers returns the figures of some keys.
func (p published) numbers(keys ...string) []float64 {
	numbers := make([]float64, len(keys))
	for i, key := range keys {
		numbers[i] = p.find(key).number()
	}
	return numbers
}

func (p published) find(key string) result {
	if at := slices.IndexFunc(p, func(r result) bool { return r.key == key }); at >= 0 {
		return p[at]
	}
	return result{}
}

// check finds a result that the runs do not give, or whose fit no longer holds.
func (p published) check(simulated values) error {
	for _, r := range p {
		value, known := simulated[r.key]
		switch {
		case r.basis == quoted:
		case !known || math.IsNaN(value) || math.IsInf(value, 0):
			return fmt.Errorf("no run gives %q: the scenario must have the runs that the study reads", r.key)
		case r.basis == fitted && !(math.Abs(value/r.number()-1) <= fitTolerance):
			return fmt.Errorf("%q is fitted to %s, but comes out as %.4g: fit the marked value in the scenario again", r.key, r.text, value)
		}
	}
	return nil
}

var fraction = regexp.MustCompile(`\.(\d+)`)

// spell writes a simulated value to three digits, or to as many decimals as the published figure has.
func (r result) spell(value float64) string {
	decimals := 0
	if value != 0 {
		decimals = max(0, 2-int(math.Floor(math.Log10(math.Abs(value))+1e-4)))
	}
	if match := fraction.FindStringSubmatch(r.text); match != nil {
		decimals = max(decimals, len(match[1]))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// difference compares the two numbers as they are printed. It is empty where agreement would mean nothing.
func (r result) difference(value float64) string {
	ours, theirs := result{text: r.spell(value)}.number(), r.number()
	switch {
	case r.basis != predicted && r.basis != string(reproduced) || math.IsNaN(theirs):
		return ""
	case ours == theirs:
		return "none"
	case theirs == 0:
		return ""
	}
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(ours/theirs-1)), "-", "−", 1)
}
