package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"tiersim/internal/number"
	"tiersim/sim/internal/study/workload"
	"tiersim/traces"
	"tiersim/traces/synth"
)

// A twinComparison sets a twin beside the tokens it was fitted on, and beside any that were held out.
type twinComparison struct {
	fitted traces.Source
	// names and figures are those of the fitted part, then of the rest if there is one.
	names   []string
	figures []synth.Figures
	title   string
}

func newTwinComparison(ctx context.Context, source traces.Source, first number.Portion) (*twinComparison, error) {
	info := source.Info()
	phase, tokens := traces.Decode, info.DecodeTokens
	if tokens == 0 {
		phase, tokens = traces.Prefill, info.PrefillTokens
	}
	cut := first.Of(tokens)
	if cut > tokens {
		return nil, fmt.Errorf("--first is %s, but %s has only %d %s tokens: give fewer", first, info.Name, tokens, phase)
	}
	c := &twinComparison{
		fitted: partOf(ctx, source, phase, 0, cut, ""),
		names:  []string{"trace"},
		title:  fmt.Sprintf("%s: fitted on %d %s tokens", info.Name, cut, phase),
	}
	parts := []traces.Source{c.fitted}
	if cut < tokens {
		c.fitted = partOf(ctx, source, phase, 0, cut, ", up to --first")
		c.names, c.title = []string{"fitted", "held out"}, fmt.Sprintf("%s, with %d held out", c.title, tokens-cut)
		parts = []traces.Source{c.fitted, partOf(ctx, source, phase, cut, tokens, ", after --first")}
	}
	for _, part := range parts {
		figures, err := synth.Measure(part)
		if err != nil {
			return nil, err
		}
		c.figures = append(c.figures, figures)
	}
	return c, nil
}

func (c *twinComparison) write(report *bytes.Buffer, settings synth.Settings, seed uint64) error {
	info := c.fitted.Info()
	shape := synth.Shape{
		Layers: info.Layers, Experts: info.Experts, TopK: info.TopK,
		Sequences: info.Sequences, Tokens: (int(info.DecodeTokens+info.PrefillTokens) + info.Sequences - 1) / info.Sequences,
	}
	source, err := synth.New(shape, settings, seed)
	if err != nil {
		return err
	}
	twin, err := synth.Measure(source)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "%s\n\n%-30s %8s", c.title, "", "twin")
	for _, name := range c.names {
		fmt.Fprintf(report, " %9s %6s", name, "error")
	}
	// row prints one figure in percent, and returns the size of the twin's error against each part.
	row := func(label string, figure func(synth.Figures) float64) (misses []float64) {
		fmt.Fprintf(report, "\n%-30s %7.1f%%", label, 100*figure(twin))
		for _, figures := range c.figures {
			miss := 100 * (figure(twin) - figure(figures))
			fmt.Fprintf(report, " %8.1f%% %+6.1f", 100*figure(figures), miss)
			misses = append(misses, math.Abs(miss))
		}
		return misses
	}
	row("next-token reuse", func(f synth.Figures) float64 { return f.Reuse })
	row("reuse by chance", func(f synth.Figures) float64 { return f.Chance })
	var largest []string
	for _, policy := range []struct {
		name  string
		rates func(synth.Figures) []float64
	}{
		{"lru", func(f synth.Figures) []float64 { return f.LRU }},
		{"static", func(f synth.Figures) []float64 { return f.Static }},
	} {
		worst := make([]float64, len(c.figures))
		for i, slots := range twin.Slots {
			label := fmt.Sprintf("%s, %d/layer (%.0f%%)", policy.name, slots, 100*float64(slots)/float64(info.Experts))
			for part, miss := range row(label, func(f synth.Figures) float64 { return policy.rates(f)[i] }) {
				worst[part] = max(worst[part], miss)
			}
		}
		line := fmt.Sprintf("%-39s", "largest error, "+policy.name)
		for _, miss := range worst {
			line += fmt.Sprintf(" %16.1f", miss)
		}
		largest = append(largest, line)
	}
	fmt.Fprintf(report, "\n%s\n\n", strings.Join(largest, "\n"))
	return nil
}

// partOf returns a range of a trace's tokens of one phase, with a suffix to its name. It is only for measuring:
// its tokens keep their numbers, its Digest is the whole's, and its sequences are counted as it is read.
func partOf(ctx context.Context, whole traces.Source, phase traces.Phase, from, to int64, suffix string) traces.Source {
	part := &workload.View{Source: whole, Described: whole.Info()}
	info := &part.Described
	info.Name, info.Sequences, info.DecodeTokens, info.PrefillTokens = info.Name+suffix, 0, to-from, 0
	if phase == traces.Prefill {
		info.DecodeTokens, info.PrefillTokens = 0, to-from
	}
	part.Through = func(reader traces.Reader) func() (*traces.Token, error) {
		passed, seq, sequences := int64(0), -1, 0
		return func() (*traces.Token, error) {
			for passed < to {
				token, err := reader.Next()
				if err = cmp.Or(ctx.Err(), err); err != nil {
					return nil, err
				}
				if token.Phase != phase {
					continue
				}
				if passed++; passed > from {
					if token.Seq != seq {
						seq, sequences = token.Seq, sequences+1
					}
					return token, nil
				}
			}
			info.Sequences = sequences
			return nil, io.EOF
		}
	}
	return part
}
