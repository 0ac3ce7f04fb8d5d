package tracestats

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"tiersim/sim/internal/present/terminal"
)

// Text words the figures for a terminal. The overall ones and the verdict come last, where they stay in sight.
func (s *Stats) Text() string {
	info := s.info
	text := fmt.Sprintf("%s: %s of %s, top %d; %s, %s, %s\n\n", terminal.Escape(info.Name),
		counted(len(s.layers), "layer"), counted(info.Experts, "expert"), info.TopK, counted(info.Sequences, "sequence"),
		counted(info.DecodeTokens, "decode token"), counted(info.PrefillTokens, "prefill token"))
	for _, lines := range [][][]string{s.layerLines(), s.unionLines(), s.poolLines(), s.overallLines()} {
		text += terminal.Table(lines[0], lines[1:]) + "\n"
	}
	return text + strings.Join(append(s.caveats(), s.verdict()), "\n") + "\n"
}

func (s *Stats) layerLines() [][]string {
	lines := [][]string{{"layer", "reuse", "chance", "shuffled", "carry 95%", "used", "median distance", "hit ceiling"}}
	for _, f := range s.layers {
		lines = append(lines, []string{
			strconv.Itoa(f.layer), percent(f.reuse.value()), percent(f.chance.value()), percent(f.shuffled.value()),
			percent(f.carrying(95)), whole(f.used), decimal(f.distance(50), 0), percent(f.hitCeiling()),
		})
	}
	return lines
}

func (s *Stats) unionLines() [][]string {
	lines := [][]string{{"tokens", "experts a layer if adjacent", "if independent", "with uniform routing"}}
	for level, u := range s.overall.unions {
		// Past the usual batches, every other size shows the working set well enough.
		if u.tokens <= 64 || level%2 == 0 {
			lines = append(lines, []string{whole(u.tokens), decimal(u.adjacent, 1), decimal(u.independent, 1), decimal(u.uniform, 1)})
		}
	}
	return lines
}

func (s *Stats) poolLines() [][]string {
	lines := [][]string{{"slots a layer", "share", "LRU hits", "static hits, in hindsight"}}
	all, used := s.overall, len(s.overall.lruHits)
	var sizes []int
	for _, sixteenths := range []int{1, 2, 4, 8, 12} {
		sizes = append(sizes, min(used, (s.info.Experts*sixteenths+15)/16))
	}
	for _, slots := range slices.Compact(sizes) {
		lines = append(lines, []string{
			whole(slots), percent(float64(slots) / float64(s.info.Experts)), percent(all.lruHitRate(slots)), percent(all.staticHitRate(slots)),
		})
	}
	return lines
}

func (s *Stats) overallLines() [][]string {
	all := s.overall
	workingSet := fmt.Sprintf("%s of %s experts are used", whole(all.used), whole(all.experts))
	if size := s.usedBytes(s.layers...); size >= 1<<30 {
		workingSet += ", " + decimal(size/(1<<30), 1) + " GiB"
	} else if size > 0 {
		workingSet += ", " + decimal(size/(1<<20), 1) + " MiB"
	}
	return [][]string{
		{"all layers", "figure", "meaning"},
		{"next-token reuse", percent(all.reuse.value()), "of a token's experts were also the last token's"},
		{"  by chance", percent(all.chance.value()), "if tokens drew experts by popularity alone"},
		{"  shuffled", percent(all.shuffled.value()), "if each sequence's tokens came in random order"},
		{"skew", percent(all.carrying(95)), "of the experts carry 95% of the lookups"},
		{"", percent(all.carrying(50)), "carry half"},
		{"working set", percent(all.shareOfExperts(all.used)), workingSet},
		{"reuse distance", decimal(all.distance(50), 0), "slots a layer let LRU catch half of all reuses"},
		{"", decimal(all.distance(90), 0), "catch 90%"},
		{"hit ceiling", percent(all.hitCeiling()), "for a pool that starts empty and never evicts"},
	}
}

var english = message.NewPrinter(language.English)

func whole[N int | int64](n N) string { return english.Sprint(n) }

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}

func decimal(value float64, decimals int) string {
	if math.IsNaN(value) {
		return "-"
	}
	return english.Sprintf("%."+strconv.Itoa(decimals)+"f", value)
}

// percent never rounds a part to none or all.
func percent(fraction float64) string {
	switch {
	case math.IsNaN(fraction):
		return "-"
	case fraction > 0 && fraction < 0.0005:
		return "<0.1%"
	case fraction >= 0.9995 && fraction < 1-1e-12:
		return ">99.9%"
	}
	return decimal(100*fraction, 1) + "%"
}
