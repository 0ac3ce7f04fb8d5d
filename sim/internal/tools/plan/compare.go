package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"tiersim/internal/config"
	"tiersim/sim/internal/present/terminal"
)

// A Comparison sets what the engines of several machines can run side by side. It is infeasible only if all of them are.
type Comparison struct {
	// Answers are in the order of the machines, and have no ideas and no upgrades.
	Answers []*Answer
	Remarks
}

// Compare asks a question of each of some machines, in place of the one that it names.
func Compare(ctx context.Context, given []Setting, machines []string, how Config) (*Comparison, error) {
	if slices.Contains(given, Setting{"trace", "-"}) {
		return nil, errors.New("standard input can be read for one machine only: save the trace to a file, and give that to --trace")
	}
	// A mistake in any machine is found before the first is searched.
	questions := make([]*question, len(machines))
	for i, machine := range machines {
		own := slices.Clone(given)
		for at := range own {
			if config.Key(own[at].Key) == "machine" {
				own[at].Value = machine
			}
		}
		q, err := ask(ctx, own, how)
		if err != nil {
			return nil, err
		}
		questions[i], q.onlyRunnable = q, true
		q.workers, q.series = questions[0].workers, questions[0].series
	}
	answers, err := inParallel(questions, func(q *question) (*Answer, error) { return q.answer(ctx) })
	if err != nil {
		return nil, err
	}
	c := &Comparison{Answers: answers}
	var reasons []error
	for i, answer := range answers {
		sharesName := func(q *question) bool { return q != questions[i] && q.inputs.Machine.Name == answer.MachineName }
		if slices.ContainsFunc(questions, sharesName) {
			answer.MachineName = machines[i]
		}
		for _, note := range answer.Notes {
			if !slices.Contains(c.Notes, note) {
				c.Notes = append(c.Notes, note)
			}
		}
		if c.warn(answer.Warnings); answer.Infeasible != nil {
			reasons = append(reasons, answer.Infeasible)
		}
	}
	if len(reasons) == len(answers) {
		c.Infeasible = fmt.Errorf("%s can be run on none of the machines", questions[0].model.Name)
	}
	return c, nil
}

// Text has a table of each machine's best, and then its options.
func (c *Comparison) Text() string {
	var models, options string
	var rows [][]string
	for i, a := range c.Answers {
		// An engine may mean another recipe by the same quant.
		if !slices.ContainsFunc(c.Answers[:i], func(earlier *Answer) bool { return earlier.Model == a.Model }) {
			models += terminal.Linef("model     %s", a.Model)
		}
		options += "\n" + terminal.Linef("machine   %s", a.Machine) + a.optionsText()
		if a.Infeasible != nil {
			options += terminal.Linef("   %s", a.Infeasible)
			rows = append(rows, []string{a.MachineName, a.Program, "-", "-", "-", "-", "does not fit"})
			continue
		}
		best := a.Options[0]
		bounds := func(b Bounds) string {
			if best.UpperBound {
				return "an upper bound"
			}
			return b.cell()
		}
		rows = append(rows, []string{
			a.MachineName, a.Program, threeDigits(best.TokensPerSecond.Typical), bounds(best.Bounds),
			threeDigits(best.Prompt.TokensPerSecond), bounds(best.Prompt.Bounds), best.Description,
		})
	}
	header := []string{"machine", "engine", "tokens/s", "range", "prompt tokens/s", "range", "placement"}
	return models + terminal.Linef("workload  %s", c.Answers[0].Workload) + "\n" + terminal.Table(header, rows) + options + rangeNote(c.Answers...)
}

// PrintJSON writes a line of JSON for each machine.
func (c *Comparison) PrintJSON(w io.Writer) error {
	for _, answer := range c.Answers {
		if err := answer.PrintJSON(w); err != nil {
			return err
		}
	}
	return nil
}
