package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"tiersim/internal/config"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/plan"
	"tiersim/sim/internal/tools/plan/fleet"
)

// planFlags are the flags of run that plan takes too, with their help where it differs.
var planFlags = []struct{ name, help string }{
	{"model", ""}, {"quant", ""}, {"machine", "a preset or a machine `file`; several, with commas, are compared"}, {"engine", ""},
	{"workload", "size a fleet for made-up requests: chat, rag, agent or a `file`"},
	{"trace", "a trace `file`, folder or quoted glob, data:NAME or builtin:NAME (default: a range of synthetic ones)"},
	{"context", "the longest context, in `tokens`, to keep room for and to time (default 4096, or the trace's own)"},
	{"limit", "end a request trace after so many `requests`"}, {"warmup", "`requests` left out of every figure: 1000 or 20%"},
	{"batch", "the most `requests` under way on a replica (default: the engine's, or as many as fit)"},
	{"columns", ""}, {"axes", ""}, {"seed", ""}, {"jobs", ""},
	{"set", "set a `key=value` of the question, such as machine.tiers.dram.capacity=64GiB or kv.key_type=q8_0; may be repeated"},
}

func newPlanCommand(registry *settings.Registry) *cobra.Command {
	var given givenFlags
	var asJSON, thorough bool
	var goal fleet.Goal
	cmd := &cobra.Command{
		Use:   "plan --model MODEL --machine MACHINE",
		Short: "Find the best way to run a model on a machine, or size a fleet for a request trace",
		Long: `Find the best way to run a model on a machine, and what to upgrade.

It searches placements, and the policies that leave the model's output unchanged.
It prints first what the engine can run, with flags to paste and the speeds of
decoding and of prompts, and then faster ideas that no engine has. It ranks what
doubling each capacity and bandwidth would give. Several machines are compared
side by side.

Given a request trace and --ttft or --tpot, it sizes a fleet instead: the fewest
replicas that meet the targets, the smallest DRAM and SSD for their prefix caches,
and the highest rate that they take. --set fleet.replicas=N fixes their number.`,
		Example: `  tiersim plan --model qwen3-30b-a3b --quant q4_k_m --machine rtx4060-desktop
  tiersim plan --model gpt-oss-120b --machine rtx5090-desktop,strix-halo,m4-max
  tiersim plan --model model.gguf --machine my-machine.yaml --trace routes.npz --context 32768
  tiersim plan --model gpt-oss-120b --machine rtx4090-desktop --set machine.tiers.dram.capacity=32GiB --json
  tiersim plan --model llama-3.1-8b --machine h100-server --trace requests.jsonl --ttft 2s --tpot 50ms --rate 10`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("stray %q: plan takes only flags, such as --model and --machine; put a glob in quotes", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			question, machines, err := questionOf(given)
			if err != nil {
				return err
			}
			if fleet.IsAsked(question, goal) {
				if thorough {
					return errors.New("--thorough is for advice on one sequence, and sizing a fleet takes no shortcut that it would turn off: remove it")
				}
				return sizeFleet(cmd, question, len(machines), goal, registry, asJSON)
			}
			counter := &runCounter{w: cmd.ErrOrStderr()}
			how := plan.Config{Registry: registry, Thorough: thorough, Log: cmd.ErrOrStderr()}
			if isTerminal(counter.w) {
				how.Progress = counter.add
			}
			if len(machines) > 1 {
				comparison, err := plan.Compare(cmd.Context(), question, machines, how)
				if counter.clear(); err != nil {
					return err
				}
				return printAdvice(cmd, comparison, comparison.Remarks, asJSON)
			}
			answer, err := plan.Plan(cmd.Context(), question, how)
			if counter.clear(); err != nil {
				return err
			}
			return printAdvice(cmd, answer, answer.Remarks, asJSON)
		},
	}
	cmd.Flags().SortFlags = false
	for _, flag := range planFlags {
		for _, ofRun := range keyFlags {
			if ofRun.name == flag.name {
				cmd.Flags().Func(flag.name, cmp.Or(flag.help, ofRun.help), given.adder(flag.name))
			}
		}
	}
	cmd.Flags().BoolVar(&thorough, "thorough", false, "try more choices, on longer runs, which takes up to three times as long")
	addGoalFlags(cmd.Flags(), &given, &goal)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON for each machine, and nothing else")
	return cmd
}

// advice is an answer, or a comparison of several.
type advice interface {
	Text() string
	PrintJSON(io.Writer) error
}

func printAdvice(cmd *cobra.Command, a advice, remarks plan.Remarks, asJSON bool) (err error) {
	for _, note := range remarks.Notes {
		sayTo(cmd)(note)
	}
	if asJSON {
		err = a.PrintJSON(cmd.OutOrStdout())
	} else {
		err = printf(cmd, "%s", a.Text())
	}
	for _, warning := range remarks.Warnings {
		sayTo(cmd)("warning: " + warning.Code + ": " + warning.Detail)
	}
	return errors.Join(err, remarks.Infeasible)
}

// questionOf returns the settings that some flags give, with the first of the machines that they name.
func questionOf(given givenFlags) (question []plan.Setting, machines []string, err error) {
	all, err := given.assignments()
	for _, a := range all {
		if config.Key(a.key) == "machine" {
			machines = a.values
		} else if len(a.values) > 1 {
			return nil, nil, fmt.Errorf("%s %s: a comma makes a sweep, and plan compares only machines: ask once for each",
				a.source, terminal.Escape(strings.Join(a.values, ",")))
		}
		question = append(question, plan.Setting{Key: a.key, Value: a.values[0]})
	}
	return question, machines, err
}
