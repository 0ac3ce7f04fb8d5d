package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tiersim/internal/number"
	"tiersim/sim/internal/study/hub"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/study/workload"
	"tiersim/sim/model"
	"tiersim/traces"
	"tiersim/traces/requests"
)

// traceFlags are the flags of every command that reads a trace.
type traceFlags struct {
	registry       *settings.Registry
	model          string
	columns        []string
	axes           string
	order          string
	sequenceTokens int
	requests       requests.Options
	// traced is the model, once options has loaded it.
	traced *model.Model
}

func (f *traceFlags) register(cmd *cobra.Command, registry *settings.Registry) {
	f.registry = registry
	flags := cmd.Flags()
	flags.StringVar(&f.model, "model", "", "the traced model, to check ids and tell an array's shape: a preset, config.json, GGUF or YAML")
	flags.StringSliceVar(&f.columns, "columns", nil, "map columns by hand, as `ours=theirs`, such as ids=chosen")
	flags.StringVar(&f.axes, "axes", "", "the order of an array's axes, such as layer-token-k")
	flags.StringVar(&f.order, "order", "token", "the order of replay: token, or file for a log of accesses")
	flags.IntVar(&f.sequenceTokens, "sequence-tokens", 4096, "cut ids with no positions into sequences this long")
}

// registerSet adds the flag for reading requests.
func (f *traceFlags) registerSet(cmd *cobra.Command) {
	cmd.Flags().Func("set", "for requests, `key=value` as in a run: requests.block_tokens or requests.time_unit", func(text string) error {
		return setRequestOption(&f.requests, text)
	})
}

// open reads a trace of tokens, and tells on standard error what was recognised and what is suspect.
func (f *traceFlags) open(cmd *cobra.Command, path string) (traces.Source, error) {
	source, files, err := f.find(cmd, path)
	if files != nil {
		return nil, files.Refuse()
	}
	return source, err
}

// openAny is open for a trace that may be of requests instead.
func (f *traceFlags) openAny(cmd *cobra.Command, path string) (traces.Source, *requests.Trace, error) {
	source, files, err := f.find(cmd, path)
	if files == nil {
		if err == nil && cmd.Flags().Changed("set") {
			err = fmt.Errorf("--set is for a trace of requests, and %s is of tokens: remove it", source.Info().Name)
		}
		return source, nil, err
	}
	trace, err := requests.Read(files, f.requests)
	if err != nil {
		return nil, nil, err
	}
	info := trace.Info()
	for _, name := range []string{"axes", "order", "sequence-tokens"} {
		if cmd.Flags().Changed(name) {
			return nil, nil, fmt.Errorf("--%s is for a trace of tokens, and %s is of requests: remove it", name, info.Name)
		}
	}
	printNotes(cmd, info.Name, info.Notes, info.Warnings)
	return nil, trace, nil
}

func (f *traceFlags) find(cmd *cobra.Command, path string) (traces.Source, *traces.RequestFiles, error) {
	options, err := f.options(cmd.Context())
	if err != nil {
		return nil, nil, err
	}
	cache := workload.TraceCache{Builtin: f.registry.Traces, Log: cmd.ErrOrStderr()}
	source, files, err := cache.OpenAny(cmd.Context(), path, options)
	if err == nil && files == nil {
		info := source.Info()
		printNotes(cmd, info.Name, info.Notes, info.Warnings)
	}
	return source, files, err
}

func printNotes(cmd *cobra.Command, trace string, notes []string, warnings []traces.Warning) {
	for _, note := range notes {
		cmd.PrintErrf("%s: %s\n", trace, note)
	}
	for _, warning := range warnings {
		cmd.PrintErrf("warning: %s: %s: %s\n", warning.Code, trace, warning.Detail)
	}
}

func (f *traceFlags) options(ctx context.Context) (traces.Options, error) {
	options := traces.Options{Axes: f.axes, SequenceTokens: f.sequenceTokens, Columns: map[string]string{}}
	if f.sequenceTokens < 1 {
		return options, fmt.Errorf("--sequence-tokens is %d: it must be at least 1", f.sequenceTokens)
	}
	var order settings.Order
	if err := order.UnmarshalText([]byte(f.order)); err != nil {
		return options, fmt.Errorf("--order: %w", err)
	}
	options.FileOrder = order == settings.FileOrder
	for _, pair := range f.columns {
		ours, theirs, ok := strings.Cut(pair, "=")
		if !ok {
			return options, fmt.Errorf("--columns %q: write ours=theirs, such as ids=chosen", pair)
		}
		options.Columns[ours] = theirs
	}
	if f.requests.Columns = options.Columns; f.model != "" {
		traced, err := hub.Load(ctx, f.model, "")
		if err != nil {
			return options, err
		}
		f.traced, options.Model = traced, workload.ShapeOf(traced)
	}
	return options, nil
}

func setRequestOption(options *requests.Options, text string) error {
	switch key, value, _ := strings.Cut(text, "="); key {
	case "requests.block_tokens":
		tokens, err := number.Int(value)
		options.BlockTokens = int(tokens)
		return err
	case "requests.time_unit":
		return options.TimeUnit.UnmarshalText([]byte(value))
	}
	return errors.New("only requests.block_tokens and requests.time_unit change how a trace is read")
}
