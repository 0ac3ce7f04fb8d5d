package cli

import (
	"cmp"
	"encoding"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tiersim/internal/atomicfile"
	"tiersim/internal/parts"
	"tiersim/sim/internal/present/terminal"
	"tiersim/tiers/units"
)

func newMachineCommand() *cobra.Command {
	var build parts.Build
	var file machineFile
	var list bool
	cmd := &cobra.Command{
		Use:   "machine",
		Short: "Write a machine file from the names of its parts",
		Long: `Write a machine file from the names of its parts.

The figures are nominal, and each says how it was reached.
"tiersim probe" measures the memory and the drive of the computer that it runs on.`,
		Example: `  tiersim machine --gpu rtx3060 --ram 64GiB --ram-type ddr4-3200 --ssd 3.5GB/s --out mine.yaml
  tiersim machine --gpu m3-max --ram 128GiB --ssd 5GB/s
  tiersim machine --list`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list {
				var rows [][]string
				for _, gpu := range parts.GPUs {
					rows = append(rows, gpu.Row())
				}
				return printf(cmd, "%s", terminal.Table([]string{"--gpu", "memory", "bandwidth", "arithmetic", "bus"}, rows))
			}
			sheet, err := build.Sheet()
			if err = cmp.Or(err, checkReplaceable(file.path, file.force)); err != nil {
				return err
			}
			for _, size := range []units.Bytes{build.RAM, build.VRAM} {
				if size > 0 && size%units.GB == 0 && size%units.GiB != 0 {
					cmd.PrintErrf("warning: decimal-ram: %s is 7%% less than the %dGiB that is sold under that name\n", size, size/units.GB)
				}
			}
			return file.write(cmd, sheet)
		},
	}
	flags := cmd.Flags()
	registerCardFlags(flags, &build)
	flags.Var(quantityFlag{&build.RAM}, "ram", "the `size` of the memory, such as 64GiB")
	flags.StringVar(&build.RAMType, "ram-type", "", "the memory's `type`, such as ddr5-5600, or its bandwidth")
	flags.IntVar(&build.Channels, "channels", 0, "the `number` of 64-bit memory channels (default 2, as in most desktops)")
	registerCPUFlags(flags, &build, "8")
	flags.StringVar(&build.SSD, "ssd", "", "the drive's `speed`, such as 3.5GB/s, or sata, pcie3, pcie4 or pcie5 (default: no drive)")
	flags.Var(quantityFlag{&build.SSDSize}, "ssd-size", "the drive's `size` (default 1TB)")
	file.register(flags, &build)
	flags.BoolVar(&list, "list", false, "list the GPUs and their figures")
	return cmd
}

func registerCardFlags(flags *pflag.FlagSet, build *parts.Build) {
	flags.SortFlags = false
	flags.StringVar(&build.GPU, "gpu", "", "the `name` of the card or the chip, such as rtx3060 or m4-pro (default: none)")
	flags.IntVar(&build.GPUs, "gpus", 0, "the `number` of such cards (default 1)")
	flags.Var(quantityFlag{&build.VRAM}, "vram", "the `size` of a card's memory, if it is not the usual one")
	flags.StringVar(&build.PCIe, "pcie", "", "the card's `slot`, such as 3.0x16, or its bandwidth (default: the card's best)")
}

func registerCPUFlags(flags *pflag.FlagSet, build *parts.Build, usualCores string) {
	flags.IntVar(&build.Cores, "cores", 0, "the `number` of CPU cores (default: the chip's, or else "+usualCores+")")
	flags.Float64Var(&build.GHz, "ghz", 0, "their `clock` under load (default 4)")
}

// A quantityFlag holds a value that has a unit.
type quantityFlag struct{ encoding.TextUnmarshaler }

func (f quantityFlag) Set(text string) error { return f.UnmarshalText([]byte(text)) }
func (f quantityFlag) Type() string          { return "string" }

func (f quantityFlag) String() string {
	if text := fmt.Sprint(f.TextUnmarshaler); !strings.HasPrefix(text, "0") {
		return text
	}
	return ""
}

// A machineFile is where a command puts the machine that it made.
type machineFile struct {
	path  string
	force bool
}

func (f *machineFile) register(flags *pflag.FlagSet, build *parts.Build) {
	flags.StringVar(&build.Name, "name", "", "the machine's `name` in results")
	flags.StringVar(&f.path, "out", "", "the `file` to write (default: standard output)")
	flags.BoolVar(&f.force, "force", false, "replace that file")
}

func (f *machineFile) write(cmd *cobra.Command, sheet *parts.Sheet) error {
	if f.path == "" {
		return printf(cmd, "%s", sheet.YAML())
	}
	if err := atomicfile.WriteBytes(f.path, sheet.YAML()); err != nil {
		return err
	}
	sayTo(cmd)(fmt.Sprintf("wrote %s: %s", f.path, sheet.Summary))
	return nil
}
