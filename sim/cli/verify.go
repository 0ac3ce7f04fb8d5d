package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/verify"
)

// notForVerify lists the flags of run that are about files, of which verify writes none.
var notForVerify = []string{"out", "force", "plots", "timeline", "shard", "dry-run"}

func newVerifyCommand(registry *settings.Registry) *cobra.Command {
	var given givenFlags
	var options verify.Options
	cmd := &cobra.Command{
		Use:   "verify [SCENARIO.yaml]",
		Short: "Perform a run's misses as real reads, and compare the stall",
		Long: `Perform a run's misses as real reads, and compare the stall.

It takes the scenario and the flags of run. The reads that the first scored tokens
make from the drive are done again on a scratch file, past the page cache, at the
drive's queue depth. All else takes its simulated time.`,
		Example: `  tiersim verify --probe --dir /models --machine mine.yaml --model qwen3-30b-a3b \
      --cache-tier dram --cache 4GiB,8GiB --set machine.tiers.ssd.queue_depth=1,4`,
		Args: checkRunArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if at := slices.IndexFunc(notForVerify, cmd.Flags().Changed); at >= 0 {
				return fmt.Errorf("verify writes no results: remove --%s", notForVerify[at])
			}
			if options.Repeats < 1 {
				return fmt.Errorf("--repeats %d: give 1 or more", options.Repeats)
			}
			keys, err := given.scenario(args)
			if err := cmp.Or(err, checkScratch(options.Size, options.Duration)); err != nil {
				return err
			}
			options.Say = sayTo(cmd)
			prepared, err := study.Prepare(cmd.Context(), keys, registry, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			results, err := verify.Run(cmd.Context(), prepared, options)
			if err != nil {
				return err
			}
			if prepared.JSON {
				return verify.PrintJSON(cmd.OutOrStdout(), results)
			}
			return printf(cmd, "%s", verify.Text(results))
		},
	}
	flags := cmd.Flags()
	registerScratchFlags(flags, &options.Dir, &options.Size)
	flags.BoolVar(&options.Probe, "probe", false, "measure the drive first, and simulate with its bandwidth and latency")
	flags.DurationVar(&options.Duration, "duration", time.Second, "take tokens of each run until they have stalled for this `time`")
	flags.IntVar(&options.Repeats, "repeats", 3, "the `number` of times that each run's reads are done")
	given.register(flags)
	for _, name := range append([]string{"hits-only"}, notForVerify...) {
		_ = flags.MarkHidden(name)
	}
	return cmd
}
