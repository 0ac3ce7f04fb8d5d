package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"tiersim/sim/internal/study"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and what it was built from",
		Example: "  tiersim version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printf(cmd, "tiersim %s\n", version())
		},
	}
}

// version returns the simulator's version, which is part of every run's id, and what is known of the build.
func version() string {
	var details []string
	if build, known := debug.ReadBuildInfo(); known {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				details = append(details, fmt.Sprintf("commit %.12s", setting.Value))
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				details = append(details, "modified")
			}
		}
	}
	details = append(details, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return study.Version + " (" + strings.Join(details, ", ") + ")"
}
