package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/plan"
	"tiersim/sim/internal/tools/plan/fleet"
	"tiersim/tiers/units"
)

// addGoalFlags adds the flags of plan that say what a fleet must achieve. The targets stand for the keys under slo.
func addGoalFlags(flags *pflag.FlagSet, given *givenFlags, goal *fleet.Goal) {
	target := func(name, help string) {
		flags.Func(name, help, func(text string) error {
			var limit units.Nanoseconds
			if err := limit.UnmarshalText([]byte(text)); err != nil {
				return err
			} else if limit <= 0 {
				return errors.New("give a time above zero, such as 2s or 50ms")
			}
			return given.adder("set")("slo." + name + "=" + text)
		})
	}
	target("ttft", "size a fleet for this longest `time` to a request's first token, such as 2s")
	target("tpot", "size a fleet for this longest mean `time` for each later token, such as 50ms")
	flags.Func("attainment", "the `share` of requests that must meet the targets (default 90%)", goal.SetAttainment)
	flags.Func("rate", "the `requests` a second that the fleet must take (default: the trace's own)", goal.SetRate)
}

func sizeFleet(cmd *cobra.Command, question []plan.Setting, machines int, goal fleet.Goal, registry *settings.Registry, asJSON bool) error {
	if machines > 1 {
		return errors.New("--machine: a fleet is sized for one machine at a time: ask once for each")
	}
	progress := func(string) {}
	if isTerminal(cmd.ErrOrStderr()) {
		say := sayTo(cmd)
		progress = func(line string) { say(line) }
	}
	answer, err := fleet.Size(cmd.Context(), question, goal, registry, cmd.ErrOrStderr(), progress)
	if err != nil {
		return err
	}
	return printAdvice(cmd, answer, answer.Remarks, asJSON)
}
