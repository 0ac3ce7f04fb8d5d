package fleet

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/internal/tools/plan"
	"tiersim/tiers/units"
)

// A deployment is what the search chooses for a run.
type deployment struct {
	replicas int
	// factor multiplies the trace's rate.
	factor float64
	// capacities has, by their index, the tiers that are not as the machine gives them.
	capacities map[int]units.Bytes
	// router is empty for the question's own.
	router string
}

// A trial is the run of a deployment. It has no outcome if the run has a Refusal.
type trial struct {
	deployment
	run     *study.Run
	outcome *study.Outcome
	// meets is true if enough requests met the targets, and the fleet was not overloaded.
	meets bool
	// Of the late requests, which arrive in the last quarter of the time, lateMet met the targets.
	late, lateMet int64
}

func (t *trial) service() *replay.Service { return t.outcome.Service }

func (t *trial) attainment() float64 { return float64(t.service().Met) / float64(t.service().Requests) }

func (t *trial) rate() float64 {
	return float64(t.service().Requests-1) / t.service().Arrivals.Seconds()
}

// reused returns the share of the prompts' tokens that were not computed.
func (t *trial) reused() float64 {
	return float64(t.service().ReusedTokens) / float64(max(1, t.service().InputTokens))
}

// isOverloaded reports whether the queue was still long at the end. A target for each token alone can be met behind any queue.
func (t *trial) isOverloaded() bool {
	s := t.service()
	return 10*s.LastWait > s.ArrivalSpan && s.LastWait.Seconds() >= s.MeanServingSeconds
}

// A search fills in an answer. Only one goroutine steers it, so what it finds does not depend on the number of jobs.
type search struct {
	*Answer
	ctx      context.Context
	progress func(line string)
	// trials holds a function that returns the trial of each deployment that was begun.
	trials   sync.Map
	reported []*trial
}

// try returns the trial of a deployment. If that must be run, spare jobs run the first of those that may be wanted next.
func (s *search) try(d deployment, next ...deployment) (*trial, error) {
	var spare sync.WaitGroup
	if _, isBegun := s.trials.Load(fmt.Sprint(d)); !isBegun {
		for _, other := range next[:min(len(next), s.jobs-1)] {
			// Its error is kept, and returned if the trial is wanted.
			spare.Go(func() { _, _ = s.once(other) })
		}
	}
	t, err := s.once(d)
	if spare.Wait(); err == nil && t.outcome != nil && !slices.Contains(s.reported, t) {
		s.reported = append(s.reported, t)
		s.progress(t.progressText())
	}
	return t, err
}

func (s *search) once(d deployment) (*trial, error) {
	result, _ := s.trials.LoadOrStore(fmt.Sprint(d), sync.OnceValues(func() (*trial, error) { return s.simulate(d) }))
	return result.(func() (*trial, error))()
}

// inputsOf leaves out a deployment's router.
func (q *question) inputsOf(d deployment) study.Inputs {
	in := q.inputs
	in.Fleet.Replicas, in.Requests.Rate, in.Machine = d.replicas, d.factor, in.Machine.Clone()
	for tier, capacity := range d.capacities {
		in.Machine.Tiers[tier].Capacity = capacity
	}
	return in
}

func (s *search) simulate(d deployment) (t *trial, err error) {
	in := s.inputsOf(d)
	if d.router != "" {
		router, err := settings.Choose(nil, "router of requests", d.router, s.registry.FleetRouters)
		if err != nil {
			return nil, err
		}
		in.Fleet.Router = &router
	}
	t = &trial{deployment: d}
	if t.run, err = study.NewRun(s.ctx, in, s.registry); err != nil || t.run.Refusal != nil {
		return t, err
	}
	lateFrom := float64(s.last-(s.last-s.first)/4) / d.factor
	t.outcome, err = t.run.Execute(s.ctx, replay.Observers{Request: func(r *serving.Record) error {
		if float64(r.Arrival) >= lateFrom {
			if t.late++; s.targets.IsMetBy(r) {
				t.lateMet++
			}
		}
		return nil
	}})
	t.meets = err == nil && t.service().Met >= s.goal.needed(s.requests) && !t.isOverloaded()
	return t, err
}

// argsOf returns the arguments of the tiersim command that repeats a trial.
func (q *question) argsOf(t *trial) []string {
	chosen, replaced := []plan.Setting{{Key: "fleet.replicas", Value: strconv.Itoa(t.replicas)}}, []string{"jobs", "fleet.replicas", "requests.rate"}
	for i, tier := range q.inputs.Machine.Tiers {
		if capacity, isChosen := t.capacities[i]; isChosen {
			key := plan.ItemKey("tiers", tier.Name, i) + ".capacity"
			chosen, replaced = append(chosen, plan.Setting{Key: key, Value: capacity.String()}), append(replaced, key, fmt.Sprintf("machine.tiers.%d.capacity", i))
		}
	}
	if t.factor != 1 {
		chosen = append(chosen, plan.Setting{Key: "requests.rate", Value: strconv.FormatFloat(t.factor, 'f', -1, 64)})
	}
	kept := slices.DeleteFunc(slices.Clone(q.settings), func(s plan.Setting) bool { return plan.IsUnder(s, replaced...) })
	return append([]string{"run"}, plan.ArgsOf(append(kept, chosen...))...)
}
