package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"tiersim/internal/number"
	"tiersim/sim/internal/present/output"
	"tiersim/sim/internal/present/report"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/results"
)

func newMergeCommand() *cobra.Command {
	var merge output.Merge
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the shards of a sweep into its tables",
		Long: `Join the runs that "tiersim run --shard" made into the tables of the whole sweep.

The shards may share a folder, or each have their own. It simulates nothing, and
needs none of the sweep's inputs. It fails if any run is missing.`,
		Example: `  tiersim merge results/study-1a2b3c4d
  tiersim merge from-laptop from-desktop --out whole
  tiersim merge results/study-1a2b3c4d --partial`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			merge.Out, merge.Say = cmp.Or(merge.Out, dirs[0]), sayTo(cmd)
			shards, err := results.FindShards(dirs)
			if err != nil {
				return err
			} else if shards == nil {
				return explainNoShards(cmd, dirs, merge.Out)
			}
			var digest report.Digest
			dir, err := merge.Do(cmd.Context(), shards, results.Watchers{Row: func(row *results.Row) error {
				digest.Add(row)
				return nil
			}})
			if err != nil {
				return err
			}
			cmd.PrintErr(digest.Warnings())
			text := describeFolder(dir, merge.Plots && shards.Count() > output.MostPlotted)
			if digest.Count > 0 {
				text = fmt.Sprintf("merged %d of %s\n%s", digest.Count, number.Counted(shards.Count(), "run"), text)
			}
			return printf(cmd, "%s", text)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&merge.Out, "out", "", "the `folder` for the tables (default: the first one given)")
	flags.BoolVar(&merge.Partial, "partial", false, "write tables of the runs finished so far, to partial/ in that folder")
	flags.BoolVar(&merge.Force, "force", false, "replace other results in that folder")
	flags.BoolVar(&merge.Plots, "plots", true, "draw plots")
	return cmd
}

func explainNoShards(cmd *cobra.Command, dirs []string, out string) error {
	if results.IsComplete(out) {
		cmd.PrintErrln(terminal.Escape(out) + " is complete: there is nothing to merge")
		return printf(cmd, "%s", describeFolder(out, false))
	}
	for _, dir := range dirs {
		if results.IsComplete(dir) {
			return fmt.Errorf("%s is complete, and has no shards left to merge: copy it instead", dir)
		}
	}
	return fmt.Errorf("%s has no finished runs: make some with \"tiersim run --shard\", or see the logs of its jobs", dirs[0])
}
