package cli

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"tiersim/internal/atomicfile"
	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/tracestats"
	"tiersim/traces"
	"tiersim/traces/requests"
	"tiersim/traces/synth"
	"tiersim/traces/traffic"
)

const twinLegend = `Errors are in points. Hit rates use set lookup and leave out the first 20%, which static profiles.
The twin's profile is a typical one: where a trace starts unlike it goes on, their static rates differ.
`

type traceFit struct {
	trace      traceFlags
	first, out string
	seed       uint64
	force      bool
}

func newTraceFitCommand(registry *settings.Registry) *cobra.Command {
	var f traceFit
	cmd := &cobra.Command{
		Use:   "fit TRACE...",
		Short: "Learn generator settings from a trace",
		Long: `Learn the settings of a synthetic twin from a trace, and compare the two.

The settings are a few dozen numbers and hold none of the trace's tokens. Use them
with "tiersim trace gen --generator", or under "generator:" in a scenario.
Several traces of one model count equally, each as a workload of its own.

Of a request trace it learns a workload, for "run --workload" and "trace gen --workload".

Without --out, the settings go to standard output and the comparison to standard error.`,
		Example: `  tiersim trace fit routes.npz --out twin.yaml
  tiersim trace fit routes.npz --first 50%`,
		Args: takes(1, math.MaxInt, "trace fit needs a trace: give its path"),
		RunE: f.run,
	}
	f.trace.register(cmd, registry)
	f.trace.registerSet(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.first, "first", "100%", "fit on the first `N` decode tokens or requests, or N%, and compare the twin with the rest too")
	flags.StringVar(&f.out, "out", "", "the YAML `file` to write")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of the twin that is compared; the settings do not depend on it")
	flags.BoolVar(&f.force, "force", false, "replace the file if it exists")
	return cmd
}

func (f *traceFit) run(cmd *cobra.Command, paths []string) error {
	var first number.Portion
	if err := first.UnmarshalText([]byte(f.first)); err != nil {
		return fmt.Errorf("--first: %w", err)
	}
	var report bytes.Buffer
	var fitted []traces.Source
	var comparisons []*twinComparison
	for _, path := range paths {
		if f.toFile() {
			if err := checkTarget(f.out, path, f.trace.model, f.force); err != nil {
				return err
			}
		}
		source, served, err := f.trace.openAny(cmd, path)
		switch {
		case err != nil:
			return err
		case served != nil && len(paths) > 1:
			return fmt.Errorf("%s is a request trace, which is fitted alone: give one trace, or a folder or a quoted glob of its parts", served.Info().Name)
		case served != nil:
			fitted, err := f.fitRequests(cmd, served, first, &report)
			if err != nil {
				return err
			}
			return f.write(cmd, "a workload", fitted, &report)
		}
		comparison, err := newTwinComparison(cmd.Context(), source, first)
		if err != nil {
			return err
		}
		fitted, comparisons = append(fitted, comparison.fitted), append(comparisons, comparison)
	}
	settings, err := synth.Fit(fitted[0], fitted[1:]...)
	if err != nil {
		return err
	}
	for _, comparison := range comparisons {
		if err := comparison.write(&report, settings, f.seed); err != nil {
			return err
		}
	}
	report.WriteString(twinLegend)
	return f.write(cmd, "a synthetic trace", settings, &report)
}

func (f *traceFit) toFile() bool { return f.out != "" && f.out != "-" }

// write puts the settings of something where they were asked for, and prints the report.
func (f *traceFit) write(cmd *cobra.Command, what string, settings any, report *bytes.Buffer) error {
	text, err := config.YAML(settings)
	if err := errors.Join(err, cmd.Context().Err()); err != nil {
		return err
	}
	text = append([]byte("# Settings of "+what+", from tiersim trace fit.\n"), text...)
	if !f.toFile() {
		cmd.PrintErr(report.String())
		return printf(cmd, "%s", text)
	}
	if err := atomicfile.WriteBytes(f.out, text); err != nil {
		return err
	}
	return printf(cmd, "%swrote %s\n", report, f.out)
}

// fitRequests returns the settings of a request trace's twin, and writes how the two compare.
func (f *traceFit) fitRequests(cmd *cobra.Command, trace *requests.Trace, first number.Portion, report *bytes.Buffer) (fitted traffic.Settings, err error) {
	ctx, info := cmd.Context(), trace.Info()
	cut := first.Of(info.Requests)
	if cut > info.Requests {
		return fitted, fmt.Errorf("--first is %s, but %s has only %d requests: give fewer", first, info.Name, info.Requests)
	}
	parts := []traffic.Part{{Trace: trace, To: cut}, {Trace: trace, From: cut, To: info.Requests}}
	if fitted, err = traffic.Fit(ctx, parts[0]); err != nil {
		return fitted, err
	}
	for i, name := range []string{"fitted", "held out"} {
		alike := fitted
		if alike.Requests = int(parts[i].To - parts[i].From); alike.Requests == 0 {
			continue
		}
		twin, err := traffic.Generate(ctx, alike, f.seed)
		if err != nil {
			return fitted, err
		}
		ofTrace, err := tracestats.MeasureRequests(ctx, parts[i], f.trace.traced)
		ofTwin, twinErr := tracestats.MeasureRequests(ctx, traffic.Whole(twin), f.trace.traced)
		if err := errors.Join(err, twinErr); err != nil {
			return fitted, err
		}
		fmt.Fprintf(report, "%s\n%s\n", terminal.Linef("%s: %d requests, %s", info.Name, alike.Requests, name), ofTrace.Comparison(name, ofTwin))
	}
	if info.BlockTokens == 0 {
		report.WriteString("The trace has no block hashes, so its twin has none, and one turn a session.\n")
	} else {
		report.WriteString("Errors are in points. Each pool starts empty, and holds prompts but not answers.\n")
	}
	return fitted, nil
}
