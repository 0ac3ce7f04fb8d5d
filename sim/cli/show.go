package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"tiersim/internal/config"
	"tiersim/internal/suggest"
	"tiersim/sim/internal/core/engine"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/traces/synth"
)

func showable() []string {
	return slices.Concat(model.Presets(), tiers.Presets(), engine.Presets(), []string{"scenario", "generator"})
}

func newShowCommand() *cobra.Command {
	var quant string
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Print a model, machine or engine as YAML to start from",
		Long: `Print a model, machine or engine as YAML to start from.

NAME is a preset, or a model's config.json or GGUF file. "scenario" prints the
built-in scenario, and "generator" the settings of the synthetic trace.`,
		Example:   "  tiersim show rtx3070-desktop > my-machine.yaml\n  tiersim show qwen3-30b-a3b --quant q4_k_m",
		ValidArgs: showable(),
		Args:      takes(1, 1, "show takes one name: \"tiersim list\" has them all"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := yamlOf(args[0], quant)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&quant, "quant", "", "the `format` of a model's weights, such as q4_k_m")
	return cmd
}

func yamlOf(name, quant string) ([]byte, error) {
	if text, found := tiers.PresetYAML(name); found {
		return text, nil
	}
	if text, found := engine.PresetYAML(name); found {
		return text, nil
	}
	switch _, err := os.Stat(name); {
	case name == "scenario":
		return scenario.DefaultYAML(), nil
	case name == "generator":
		return config.YAML(synth.Defaults())
	case err != nil && !settings.IsPreset("model", name):
		return nil, suggest.Unknown("preset or file", name, showable())
	}
	m, err := model.Load(name, quant)
	if err != nil {
		return nil, err
	}
	return config.YAML(m.Spec())
}
