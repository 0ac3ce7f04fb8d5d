package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"tiersim/sim"
	"tiersim/sim/internal/study/settings"
)

func newTestRoot() *cobra.Command { return newRootCommand((*settings.Registry)(sim.NewRegistry())) }

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	for pending := []*cobra.Command{newTestRoot()}; len(pending) > 0; {
		cmd := pending[0]
		if pending = append(pending[1:], cmd.Commands()...); cmd.Hidden {
			continue
		}
		if cmd.Short == "" {
			t.Errorf("%s has no summary", cmd.CommandPath())
		}
		own := 0
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			if strings.HasPrefix(strings.TrimSpace(line)+" ", cmd.CommandPath()+" ") {
				own++
			}
			if err := parseExample(line); err != nil {
				t.Errorf("%s: in the example %q: %v", cmd.CommandPath(), strings.TrimSpace(line), err)
			}
		}
		if own == 0 {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
	}
}

// parseExample checks the flags and the arguments of a line that calls tiersim, without running it.
func parseExample(line string) error {
	if end := strings.IndexAny(line, "|>#"); end >= 0 {
		line = line[:end]
	}
	words := strings.Fields(line)
	if len(words) == 0 || words[0] != "tiersim" {
		return nil
	}
	cmd, rest, err := newTestRoot().Find(words[1:])
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	return err
}
