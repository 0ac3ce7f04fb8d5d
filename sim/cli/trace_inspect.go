package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tiersim/internal/number"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/study/datasets"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/traces"
	"tiersim/traces/requests"
)

func newTraceInspectCommand(registry *settings.Registry) *cobra.Command {
	var flags traceFlags
	var rows int
	cmd := &cobra.Command{
		Use:   "inspect TRACE",
		Short: "Show how a trace is understood, from its start",
		Long: `Show how a trace is understood: its format, the role of each column, what is
ignored, and the first rows as they would be replayed.

Only the start is read, so it takes a moment for a file of any size. TRACE holds
tokens or requests. Of a file that would be refused, it shows what was seen, and
then fails with the reason.`,
		Example: "  tiersim trace inspect routes.jsonl.gz\n  tiersim trace inspect dump.json --columns ids='steps.*.{layer}.chosen'",
		Args:    takes(1, 1, "trace inspect takes one trace, not %d: put a glob in quotes"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(cmd.Context())
			if err != nil {
				return err
			}
			seen, err := inspect(cmd, registry, args[0], options)
			if err != nil {
				return err
			}
			text, refusal := describeInspection(seen, flags.requests, rows)
			return cmp.Or(printf(cmd, "%s", text), refusal)
		},
	}
	flags.register(cmd, registry)
	cmd.Flags().IntVar(&rows, "rows", 8, "show this many rows")
	flags.registerSet(cmd)
	return cmd
}

// inspect is traces.Inspect for a path that may name a built-in or a public trace.
func inspect(cmd *cobra.Command, registry *settings.Registry, path string, options traces.Options) (_ *traces.Inspection, err error) {
	if strings.HasPrefix(path, settings.BuiltinPrefix) {
		source, err := (&workload.TraceCache{Builtin: registry.Traces}).Open(cmd.Context(), path, options)
		if err != nil {
			return nil, err
		}
		return &traces.Inspection{Name: path, Format: source.Info().Format, Notes: source.Info().Notes, Source: source}, nil
	}
	if name, isPublic := strings.CutPrefix(path, settings.DataPrefix); isPublic {
		options.Name = path
		if path, err = datasets.Resolve(cmd.Context(), name, cmd.ErrOrStderr()); err != nil {
			return nil, err
		}
	}
	return traces.Inspect(path, options)
}

// A preview is what the first tokens or requests of a trace come to.
type preview struct {
	format, summary string
	notes           []string
	header          []string
	rows            [][]string
}

func describeInspection(seen *traces.Inspection, asRequests requests.Options, rows int) (text string, refusal error) {
	p, refusal := preview{format: cmp.Or(seen.Format, "unknown"), notes: seen.Notes}, seen.Refusal
	if seen.Requests != nil {
		refusal = p.ofRequests(seen.Requests, asRequests, rows)
	} else if seen.Source != nil {
		refusal = p.ofTokens(seen.Source, rows)
	}
	var out strings.Builder
	line := func(label, value string) { out.WriteString(terminal.Linef("%-8s %s", label, value)) }
	if seen.Files > 1 {
		line("file", fmt.Sprintf("%s, one of %d", seen.Name, seen.Files))
	} else {
		line("file", seen.Name)
	}
	line("format", strings.TrimSuffix(p.format+", "+seen.Compression, ", "))
	switch {
	case refusal != nil:
	case p.summary == "":
		line("start", "it has no whole row, and no more is read: \"tiersim trace stats\" reads it all")
	case seen.Partial:
		line("start", p.summary+"; the rest is not read")
	default:
		line("holds", p.summary)
	}
	for _, note := range p.notes {
		line("note", note)
	}
	if len(seen.Columns) > 0 {
		out.WriteString("\n" + columnTable(seen.Columns))
	}
	if len(p.rows) > 0 {
		out.WriteString("\n" + terminal.Table(p.header, p.rows))
	} else if len(seen.Lines) > 0 {
		out.WriteString("\nit starts:\n")
		for _, start := range seen.Lines {
			out.WriteString(terminal.Linef("  %s", shortened(start, 116)))
		}
	}
	return out.String(), refusal
}

func columnTable(columns []traces.Column) string {
	const most = 40
	var rows [][]string
	for i, column := range columns {
		if i < most || column.Role != "" && column.Role != columns[i-1].Role {
			rows = append(rows, []string{shortened(column.Name, 50), cmp.Or(column.Role, "ignored"), shortened(strings.Join(strings.Fields(column.First), " "), 50)})
		}
	}
	text := terminal.Table([]string{"column", "role", "first value"}, rows)
	if len(rows) < len(columns) {
		text += fmt.Sprintf("and %d more\n", len(columns)-len(rows))
	}
	return text
}

func shortened(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return text
}

// listed spells a list for a cell.
func listed[T any](values []T) string {
	return shortened(strings.Trim(fmt.Sprint(values[:min(len(values), 32)]), "[]"), 50)
}

func (p *preview) ofTokens(source traces.Source, rows int) error {
	info := source.Info()
	p.summary = fmt.Sprintf("sequences %d, decode tokens %d, prefill tokens %d", info.Sequences, info.DecodeTokens, info.PrefillTokens)
	if len(info.Layers) > 0 {
		experts := fmt.Sprint(info.Experts)
		if !info.ExpertsKnown {
			experts = "at least " + experts
		}
		p.summary += fmt.Sprintf(", layers %s, top %d of %s experts", number.Ranges(info.Layers, "+"), info.TopK, experts)
	}
	for _, warning := range info.Warnings {
		p.notes = append(slices.Clip(p.notes), fmt.Sprintf("warning: %s: %s", warning.Code, warning.Detail))
	}
	reader, err := source.Open()
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	p.header = []string{"seq", "token", "phase", "layer", "kind", "ids", "weights", "candidates", "scores", "predicted", "hit"}
	for len(p.rows) < rows {
		token, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for _, row := range token.Rows[:min(len(token.Rows), rows-len(p.rows))] {
			p.rows = append(p.rows, []string{
				fmt.Sprint(token.Seq), fmt.Sprint(token.Position), token.Phase.String(), fmt.Sprint(row.Layer), row.Kind.String(),
				listed(row.IDs), listed(row.Weights), listed(row.Candidates), listed(row.Scores), listed(row.Predicted), listed(row.Hit),
			})
		}
	}
	p.dropEmptyColumns()
	return nil
}

func (p *preview) dropEmptyColumns() {
	for column := len(p.header) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(p.rows, func(row []string) bool { return row[column] != "" }) {
			p.header = slices.Delete(p.header, column, column+1)
			for i := range p.rows {
				p.rows[i] = slices.Delete(p.rows[i], column, column+1)
			}
		}
	}
}

func (p *preview) ofRequests(files *traces.RequestFiles, options requests.Options, rows int) error {
	p.format = "requests"
	trace, err := requests.Read(files, options)
	if err != nil {
		return err
	}
	info := trace.Info()
	if info.Format != p.format {
		p.format += ", " + info.Format
	}
	p.summary, p.notes = fmt.Sprintf("requests %d, input tokens %d, output tokens %d", info.Requests, info.InputTokens, info.OutputTokens), info.Notes
	p.header = []string{"request", "arrival", "input tokens", "output tokens", "blocks"}
	for reader := trace.InFileOrder(); len(p.rows) < rows; {
		request, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		p.rows = append(p.rows, []string{
			fmt.Sprint(request.Number), fmt.Sprintf("%.3f s", request.Arrival.Seconds()), fmt.Sprint(request.Input), fmt.Sprint(request.Output), fmt.Sprint(len(request.Blocks)),
		})
	}
	return nil
}
