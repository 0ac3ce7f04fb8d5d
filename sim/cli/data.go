package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"tiersim/sim/internal/study/datasets"
)

func newDataCommand() *cobra.Command {
	data := &cobra.Command{
		Use:   "data [NAME...]",
		Short: "List and download public traces",
		Long: `List the public traces with their licences, or download some by name.

They are kept in TIERSIM_DATA if it is set, and else in your cache folder.
"--trace data:NAME" uses one, and downloads it if need be.`,
		Example: "  tiersim data\n  tiersim data get qwen3-30b-code",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 || len(names) == 1 && names[0] == "list" {
				return listDatasets(cmd)
			}
			return getDatasets(cmd, names)
		},
	}
	data.AddCommand(&cobra.Command{
		Use:     "get NAME...",
		Short:   "Download public traces, check them, and print their paths",
		Example: "  tiersim data get qwen3-30b-code qwen3-30b-general",
		RunE:    getDatasets,
	})
	return data
}

func getDatasets(cmd *cobra.Command, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("name a public trace to get: %q lists them", "tiersim data")
	}
	for _, name := range names {
		if _, err := datasets.Find(name); err != nil {
			return err
		}
	}
	for _, name := range names {
		path, err := datasets.Resolve(cmd.Context(), name, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), path); err != nil {
			return err
		}
	}
	return nil
}

func listDatasets(cmd *cobra.Command) error {
	dir, err := datasets.Dir()
	if err != nil {
		return err
	}
	list := table.NewWriter()
	list.Style().Options = table.OptionsNoBordersAndSeparators
	list.Style().Format.Header = text.FormatDefault
	list.SuppressTrailingSpaces()
	list.SetColumnConfigs([]table.ColumnConfig{{Name: "size", Align: text.AlignRight, AlignHeader: text.AlignRight}})
	list.AppendHeader(table.Row{"name", "size", "on disk", "licence", "what"})
	credits := ""
	all := datasets.All()
	for i, d := range all {
		onDisk := "no"
		if _, err := os.Stat(d.Path(dir)); err == nil {
			onDisk = "yes"
		}
		list.AppendRow(table.Row{d.Name, d.Bytes.Rounded(), onDisk, d.Source.Licence, d.About})
		if i == 0 || d.Source != all[i-1].Source {
			credits += fmt.Sprintf("  %s: %s\n    https://github.com/%s at %.8s\n", namesFrom(all, d.Source), d.Source.Credit, d.Source.Repository, d.Source.Commit)
		}
	}
	return printf(cmd, "%s\n\nCredit:\n%s\nKept in %s\nUse one with --trace data:NAME, or download it with: tiersim data get NAME\n", list.Render(), credits, dir)
}

// namesFrom gives the first and last of a source's datasets.
func namesFrom(all []datasets.Dataset, source datasets.Source) string {
	var names []string
	for _, d := range all {
		if d.Source == source {
			names = append(names, d.Name)
		}
	}
	return strings.Join(slices.Compact([]string{names[0], names[len(names)-1]}), " to ")
}
