package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"tiersim/internal/number"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/tools/shell"
)

// Text words the answer for people to read.
func (a *Answer) Text() string {
	line := terminal.Linef
	text := line("model     %s", a.Model) + line("machine   %s", a.Machine) + line("workload  %s", a.Workload)
	for i, option := range a.Options {
		text += "\n" + line("%d. %s; limited by %s", i+1, option.speedText(), option.Bottleneck)
		text += line("   %s", option.Description)
		if enough := option.EnoughRAM; enough.Capacity > 0 {
			text += line("   with %s of %s, the drive is not needed: %s tokens/s", enough.Capacity, enough.Tier, threeDigits(enough.TokensPerSecond))
		}
		text += line("   llama.cpp: %s", cmp.Or(shell.Printable(option.LlamaCpp...), "no flags do this"))
		text += line("   tiersim %s", shell.Printable(option.Args()...))
	}
	if header, rows := a.upgradeTable(); len(rows) > 0 {
		text += "\n" + terminal.Table(header, rows)
	}
	return text
}

func (o *Option) speedText() string {
	speed := o.TokensPerSecond
	text := threeDigits(speed.Typical) + " tokens/s"
	if low, high := threeDigits(speed.Low), threeDigits(speed.High); low != high {
		text += fmt.Sprintf(" (%s at low locality, %s at high)", low, high)
	}
	switch {
	case o.UpperBound:
		return text + ", an upper bound, unvalidated"
	case o.Validated:
		return text + fmt.Sprintf(", typical error %.0f%%", 100*o.ExpectedError)
	}
	return text + ", unvalidated"
}

func threeDigits(value float64) string {
	if value <= 0 {
		return ""
	}
	return number.ThreeDigits(value)
}

// upgradeTable has only the columns that say something.
func (a *Answer) upgradeTable() (header []string, rows [][]string) {
	times := func(gain float64) string {
		if gain == 0 {
			return ""
		}
		return fmt.Sprintf("%.2f×", gain)
	}
	upgrades := slices.DeleteFunc(slices.Clone(a.Upgrades), func(u Upgrade) bool { return u.Family == "" })
	ranged := slices.ContainsFunc(upgrades, func(u Upgrade) bool { return times(u.Gain.Low) != times(u.Gain.High) })
	differs := slices.ContainsFunc(upgrades, func(u Upgrade) bool { return u.LlamaGain > 0 && times(u.LlamaGain) != times(u.Gain.Typical) })
	rows = make([][]string, len(upgrades))
	for _, column := range []struct {
		name  string
		shown bool
		cell  func(Upgrade) string
	}{
		{"doubling", true, func(u Upgrade) string { return u.Name }},
		{"to", true, func(u Upgrade) string { return u.To }},
		{"tokens/s", a.Infeasible != nil, func(u Upgrade) string { return threeDigits(u.TokensPerSecond) }},
		{"gain", a.Infeasible == nil, func(u Upgrade) string { return times(u.Gain.Typical) }},
		{"low locality", ranged, func(u Upgrade) string { return times(u.Gain.Low) }},
		{"high locality", ranged, func(u Upgrade) string { return times(u.Gain.High) }},
		{"in llama.cpp", differs, func(u Upgrade) string { return times(u.LlamaGain) }},
		{"best way then", true, func(u Upgrade) string { return u.Family }},
	} {
		if column.shown {
			header = append(header, column.name)
			for i, u := range upgrades {
				rows[i] = append(rows[i], column.cell(u))
			}
		}
	}
	return header, rows
}

type optionJSON struct {
	Way              string   `json:"way"`
	Description      string   `json:"description"`
	TokensPerS       float64  `json:"tokens_per_s"`
	TokensPerSLow    *float64 `json:"tokens_per_s_low_locality"`
	TokensPerSHigh   *float64 `json:"tokens_per_s_high_locality"`
	ExpectedError    *float64 `json:"expected_error"`
	UpperBound       bool     `json:"upper_bound"`
	Bottleneck       string   `json:"bottleneck"`
	HostLayers       int      `json:"host_layers"`
	HostExpertLayers int      `json:"host_expert_layers"`
	EnoughRAM        *int64   `json:"enough_ram_bytes"`
	TokensPerSEnough *float64 `json:"tokens_per_s_enough_ram"`
	LlamaCppArgs     []string `json:"llama_cpp_args"`
	RunArgs          []string `json:"run_args"`
	Command          string   `json:"command"`
	Warnings         []string `json:"warnings"`
}

type upgradeJSON struct {
	Doubling  string   `json:"doubling"`
	From      string   `json:"from"`
	To        string   `json:"to"`
	Args      []string `json:"args"`
	Fits      bool     `json:"fits"`
	Way       *string  `json:"way"`
	Gain      *float64 `json:"gain"`
	GainLow   *float64 `json:"gain_low_locality"`
	GainHigh  *float64 `json:"gain_high_locality"`
	LlamaGain *float64 `json:"gain_llama_cpp"`
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// PrintJSON writes the answer as one line of JSON.
func (a *Answer) PrintJSON(w io.Writer) error {
	all := struct {
		Options  []optionJSON  `json:"options"`
		Upgrades []upgradeJSON `json:"upgrades"`
	}{[]optionJSON{}, []upgradeJSON{}}
	for _, o := range a.Options {
		speed := o.TokensPerSecond
		option := optionJSON{
			Way: o.Family, Description: o.Description, TokensPerS: speed.Typical, TokensPerSLow: orNull(speed.Low), TokensPerSHigh: orNull(speed.High),
			UpperBound: o.UpperBound, Bottleneck: o.Bottleneck, HostLayers: o.HostLayers, HostExpertLayers: o.HostExpertLayers,
			EnoughRAM: orNull(int64(o.EnoughRAM.Capacity)), TokensPerSEnough: orNull(o.EnoughRAM.TokensPerSecond),
			LlamaCppArgs: o.LlamaCpp, RunArgs: o.Args(), Command: "tiersim " + shell.Printable(o.Args()...), Warnings: []string{},
		}
		if o.Validated {
			option.ExpectedError = &o.ExpectedError
		}
		for _, warning := range o.Warnings {
			option.Warnings = append(option.Warnings, warning.Code)
		}
		all.Options = append(all.Options, option)
	}
	for _, u := range a.Upgrades {
		all.Upgrades = append(all.Upgrades, upgradeJSON{
			Doubling: u.Name, From: u.From, To: u.To, Args: argsOf(u.Settings), Fits: u.Family != "", Way: orNull(u.Family),
			Gain: orNull(u.Gain.Typical), GainLow: orNull(u.Gain.Low), GainHigh: orNull(u.Gain.High), LlamaGain: orNull(u.LlamaGain),
		})
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(all)
}
