package plan

import (
	"fmt"
	"slices"
	"strings"

	"tiersim/internal/number"
	"tiersim/sim/internal/present/terminal"
	"tiersim/sim/internal/tools/shell"
)

// Text words the answer for people to read.
func (a *Answer) Text() string {
	line := terminal.Linef
	text := line("model     %s", a.Model) + line("machine   %s", a.Machine) + line("workload  %s", a.Workload) + a.optionsText()
	if header, rows := a.upgradeTable(); len(rows) > 0 {
		text += "\n" + terminal.Table(header, rows)
	}
	return text + rangeNote(a)
}

func (a *Answer) optionsText() (text string) {
	line := terminal.Linef
	for i, option := range a.Options {
		if option.Idea && (i == 0 || !a.Options[i-1].Idea) {
			text += "\nideas that no engine has:\n"
		}
		text += "\n" + line("%d. %s; limited by %s", i+1, option.speedText(), option.Bottleneck)
		if prompt := option.Prompt; prompt.Tokens > 0 {
			text += line("   a prompt of %d tokens, in chunks of %d: %s", prompt.Tokens, min(prompt.Tokens, prompt.Chunk), prompt.text(option.UpperBound))
		}
		text += line("   %s", option.Description)
		if enough := option.EnoughRAM; enough.Capacity > 0 {
			text += line("   with %s of %s, the drive is not needed: %s", enough.Capacity, enough.Tier, enough.text(option.UpperBound))
		}
		for _, command := range option.Setup {
			text += line("   first: %s", shell.Printable(command...))
		}
		if option.Flags != nil {
			text += line("   %s: %s", a.Program, shell.Printable(option.Flags...))
		}
		text += line("   tiersim %s", shell.Printable(option.Args()...))
		if !option.Idea && (i+1 == len(a.Options) || a.Options[i+1].Idea) && a.mustPage() {
			text += "\n" + a.pagingText(a.Options[:i+1])
		}
	}
	return text
}

// pagingText says how far to trust some options that all read a drive, and how to do without it.
func (a *Answer) pagingText(options []Option) string {
	line := terminal.Linef
	text := line("The model does not fit in memory, so %s pages its weights from the drive.", a.Program)
	if !slices.ContainsFunc(options, func(o Option) bool { return o.Validated || o.UpperBound }) {
		text += line("No such speed has been measured, so these have no range and may be far off: time one before you rely on it.")
	}
	var least EnoughRAM
	for _, option := range options {
		if enough := option.EnoughRAM; enough.Capacity > 0 && (least.Capacity == 0 || enough.Capacity < least.Capacity) {
			least = enough
		}
	}
	var cures []string
	if least.Capacity > 0 {
		cures = append(cures, fmt.Sprintf("%s of %s", least.Capacity, least.Tier))
	}
	if a.UnpagedQuant != "" {
		cures = append(cures, "--quant "+a.UnpagedQuant+", which costs some quality")
	}
	if len(cures) > 0 {
		text += line("It would fit with %s.", strings.Join(cures, ", or with "))
	}
	return text
}

// rangeNote says what a range is, if some answers have any.
func rangeNote(answers ...*Answer) string {
	for _, a := range answers {
		if slices.ContainsFunc(a.Options, func(o Option) bool { return o.Bounds.High+o.Prompt.Bounds.High+o.EnoughRAM.Bounds.High > 0 }) {
			return "\n" + terminal.RangeNote
		}
	}
	return ""
}

func (o *Option) speedText() string {
	speed := o.TokensPerSecond
	var remarks []string
	if low, high := threeDigits(speed.Low), threeDigits(speed.High); low != high {
		remarks = append(remarks, fmt.Sprintf("%s at low locality, %s at high", low, high))
	}
	return Speed{speed.Typical, o.Bounds}.text(o.UpperBound, remarks...)
}

// text words a speed, with its range or the lack of one.
func (s Speed) text(upperBound bool, remarks ...string) string {
	text := threeDigits(s.TokensPerSecond) + " tokens/s"
	if s.Bounds.High > 0 {
		remarks = slices.Insert(remarks, 0, "range "+s.Bounds.cell())
	}
	if len(remarks) > 0 {
		text += " (" + strings.Join(remarks, "; ") + ")"
	}
	if upperBound {
		text += ", an upper bound"
	}
	if s.Bounds.High == 0 {
		text += ", unvalidated"
	}
	return text
}

func (b Bounds) cell() string {
	if b.High == 0 {
		return "unknown"
	}
	return threeDigits(b.Low) + " to " + threeDigits(b.High)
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
	some := func(holds func(Upgrade) bool) bool { return slices.ContainsFunc(upgrades, holds) }
	// With nothing that the program could run before, there is no gain to give.
	gains := some(func(u Upgrade) bool { return u.RunnableGain > 0 })
	speeds := !gains && some(func(u Upgrade) bool { return u.Runnable.TokensPerSecond > 0 })
	ideas := some(func(u Upgrade) bool { return u.Gain.Typical > 0 && times(u.RunnableGain) != times(u.Gain.Typical) })
	ranged := some(func(u Upgrade) bool { return times(u.Gain.Low) != times(u.Gain.High) })
	rows = make([][]string, len(upgrades))
	for _, column := range []struct {
		name  string
		shown bool
		cell  func(Upgrade) string
	}{
		{"doubling", true, func(u Upgrade) string { return u.Name }},
		{"to", true, func(u Upgrade) string { return u.To }},
		{"gain in " + a.Program, gains, func(u Upgrade) string { return times(u.RunnableGain) }},
		{"tokens/s in " + a.Program, speeds, func(u Upgrade) string { return threeDigits(u.Runnable.TokensPerSecond) }},
		{"range", speeds && some(func(u Upgrade) bool { return u.Runnable.Bounds.High > 0 }), func(u Upgrade) string {
			if u.Runnable.TokensPerSecond == 0 {
				return ""
			}
			return u.Runnable.Bounds.cell()
		}},
		{"with ideas", a.Infeasible != nil && some(func(u Upgrade) bool { return u.TokensPerSecond != u.Runnable.TokensPerSecond }),
			func(u Upgrade) string { return threeDigits(u.TokensPerSecond) }},
		{"gain with ideas", ideas, func(u Upgrade) string { return times(u.Gain.Typical) }},
		{"low locality", ranged, func(u Upgrade) string { return times(u.Gain.Low) }},
		{"high locality", ranged, func(u Upgrade) string { return times(u.Gain.High) }},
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
