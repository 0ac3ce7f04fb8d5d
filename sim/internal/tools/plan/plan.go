// Package plan answers "how should I run this model on this machine, and what should I buy?".
//
// Every figure comes from an ordinary run. A layout (layout.go) holds what is chosen for one, and a family (families.go)
// is a layout with a few choices left open. The search (search.go) screens the families on short runs, and the best
// are run again at full length (options.go). It is then repeated with each capacity and bandwidth doubled (upgrades.go).
// The engine's program (program.go) tells which layouts can be run today, and spells their flags. The others are ideas.
//
// That is advice on one sequence. The package fleet answers for a trace of requests.
package plan

import (
	"cmp"
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"tiersim/sim/internal/study/settings"
	"tiersim/traces"
)

// A Setting is a key of a scenario and its value, as text.
type Setting struct{ Key, Value string }

// An Answer holds the best options for running a model, and what better hardware would give.
type Answer struct {
	// Model, Machine and Workload describe the question, a line each.
	Model, Machine, Workload string
	// MachineName is the machine's own, and Program names the software that the engine stands for.
	MachineName, Program string
	// Options has those that the program can run, and then the ideas, each fastest first.
	Options []Option
	// UnpagedQuant is the widest quant that fits in memory, if there is one and all the program's options page.
	UnpagedQuant string
	// Upgrades has the largest gain for the program first.
	Upgrades []Upgrade
	Remarks
}

// Remarks are what is said beside advice.
type Remarks struct {
	// Infeasible says why there are no options, if there are none.
	Infeasible error
	// Notes tell what was recognised or assumed.
	Notes []string
	// Warnings has each code once.
	Warnings []traces.Warning
}

func (r *Remarks) warn(warnings []traces.Warning) {
	for _, warning := range warnings {
		if !slices.ContainsFunc(r.Warnings, func(known traces.Warning) bool { return known.Code == warning.Code }) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// A Config says how a question is answered.
type Config struct {
	Registry *settings.Registry
	// Thorough takes none of the shortcuts that keep an answer quick.
	Thorough bool
	// Log hears of downloads.
	Log io.Writer
	// Progress, unless it is nil, is called as each run ends, from several goroutines at once.
	Progress func()
}

// Plan answers the question that some settings ask. They name a model and a machine, and leave the placement open.
func Plan(ctx context.Context, given []Setting, how Config) (*Answer, error) {
	q, err := ask(ctx, given, how)
	if err != nil {
		return nil, err
	}
	return q.answer(ctx)
}

func (q *question) answer(ctx context.Context) (*Answer, error) {
	answer := &Answer{MachineName: q.inputs.Machine.Name, Program: q.program.name}
	answer.Model, answer.Machine, answer.Workload = q.describe()
	base := q.newSearch(ctx, nil)
	if err := base.explore(); err != nil {
		return nil, err
	}
	if answer.Infeasible = base.infeasible; answer.Infeasible != nil {
		answer.Infeasible = q.withSmallerQuant(ctx, answer.Infeasible)
	}
	var group errgroup.Group
	if !q.onlyRunnable {
		group.Go(func() (err error) { answer.Upgrades, err = base.upgrades(); return err })
	}
	group.Go(func() (err error) { answer.Options, err = base.options(); return err })
	if err := cmp.Or(group.Wait(), base.err()); err != nil {
		return nil, err
	}
	if len(answer.Options) == 0 && answer.Infeasible == nil {
		answer.Infeasible = base.cannotWarm()
	}
	answer.Notes = slices.Concat(q.notes, q.programNotes())
	if len(answer.Options) > 0 && answer.Options[0].Idea && !q.lists(traces.KV) && !q.lists(traces.Tile) {
		runnable := *q
		runnable.onlyRunnable = true
		answer.Notes = append(answer.Notes, runnable.withSmallerQuant(ctx, base.cannotRun()).Error())
	}
	if answer.mustPage() {
		answer.UnpagedQuant = q.quantThatEndsPaging(ctx)
	}
	if base.isSlow() && !q.onlyRunnable {
		answer.Notes = append(answer.Notes, "runs are slow for this model and machine, so fewer ideas were tried: --thorough tries more")
	}
	for _, option := range answer.Options {
		answer.warn(option.Warnings)
	}
	return answer, nil
}

// mustPage reports whether the program has options, and all of them read weights from a drive.
func (a *Answer) mustPage() bool {
	return len(a.Options) > 0 && !a.Options[0].Idea && !slices.ContainsFunc(a.Options, func(o Option) bool { return !o.Idea && !o.Pages })
}

// inParallel maps items all at once. The runs that they make wait for a free worker.
func inParallel[T, R any](items []T, f func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	for i, item := range items {
		group.Go(func() (err error) { results[i], err = f(item); return err })
	}
	return results, group.Wait()
}
