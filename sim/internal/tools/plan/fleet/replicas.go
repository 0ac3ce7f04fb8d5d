package fleet

import (
	"errors"
	"fmt"
	"strings"

	"tiersim/sim/internal/study/settings"
)

// largeFleet replicas take about as long to simulate as an idle one, so from there on that is asked whether more could help.
const largeFleet = 8

// findReplicas doubles the fleet until it meets the goal, and then bisects.
func (s *search) findReplicas() error {
	l := ladder{func(replicas int) deployment { return deployment{replicas: replicas, factor: s.factor} }, meets}
	if s.fixesReplicas {
		t, err := s.try(l.at(s.inputs.Fleet.Replicas))
		if err == nil {
			s.settle(t)
		}
		return err
	}
	senders := s.inputs.Fleet.PrefillReplicas
	good, bad, err := s.doubleReplicas(l, senders)
	if err != nil || s.Infeasible != nil {
		return err
	}
	if good, bad, err = s.narrow(l, good, bad); err != nil {
		return err
	}
	t, err := s.try(l.at(good))
	if err != nil {
		return err
	}
	if s.settle(t); s.Infeasible != nil {
		return nil
	}
	var easier, harder *deployment
	if good < settings.MostReplicas {
		easier = new(l.at(good + 1))
	}
	if bad-1 > senders {
		harder = new(l.at(bad - 1))
	}
	if bad > senders {
		if s.fewer, err = s.try(l.at(bad)); err != nil {
			return err
		}
		if err := s.doubtRouter(s.fewer, l.at(min(good+1, settings.MostReplicas))); err != nil {
			return err
		}
	}
	return s.checkOrder(t, easier, harder)
}

// settle takes a fleet for the answer, unless the trace is too short to have loaded it.
func (s *search) settle(t *trial) {
	if t.meets && t.lifetimes() < fewestLifetimes {
		s.Infeasible = fmt.Errorf("%s is too short to size a fleet: %s; give a longer trace or --limit, or a lower --rate", s.trace.Name, t.spanText())
		return
	}
	s.given, s.chosen = t, t
}

// doubleReplicas returns a number of replicas that meets the goal, and a lower one that does not; or it makes the answer infeasible.
// The senders, which only read prompts, are as many in every fleet.
func (s *search) doubleReplicas(l ladder, senders int) (good, bad int, err error) {
	var missed []*trial
	var idle *idleReplica
	for bad = senders; bad < settings.MostReplicas; bad = good {
		good = min(senders+max(1, 2*(bad-senders)), settings.MostReplicas)
		t, err := s.try(l.at(good), l.at(min(2*good-senders, settings.MostReplicas)))
		if err != nil || t.meets {
			return good, bad, err
		} else if t.outcome == nil {
			return 0, 0, fmt.Errorf("fewer than %d replicas miss the goal, and so many cannot be simulated: %w", good, t.run.Refusal)
		}
		// Replicas that are mostly idle, and do no better than half as many, are not what is lacking.
		isFutile := len(missed) > 0 && t.busy() < 0.5 && t.attainment() <= missed[len(missed)-1].attainment()
		if missed = append(missed, t); idle == nil && (isFutile || good >= largeFleet) {
			if idle, err = s.serveAlone(); err != nil {
				return 0, 0, err
			}
		}
		if idle != nil && (isFutile || idle.rulesOutAnyFleet) {
			break
		}
	}
	var tried []string
	for _, t := range missed {
		tried = append(tried, fmt.Sprintf("%s with %d", percent(t.attainment()), t.replicas))
	}
	s.idle, s.Infeasible = idle, errors.New("no number of replicas that was tried meets the goal ("+strings.Join(tried, ", ")+"): "+s.explain(idle))
	return 0, 0, s.doubtRouter(missed[len(missed)-1])
}

// doubtRouter warns if a fleet misses the goal only because the default router gathers requests where their prefixes are.
// Spare jobs run what is wanted next.
func (s *search) doubtRouter(missed *trial, next ...deployment) error {
	if s.inputs.Fleet.Router != nil || missed.replicas == 1 || s.trace.BlockTokens == 0 {
		return nil
	}
	d := missed.deployment
	d.router = "least-loaded"
	t, err := s.try(d, next...)
	if err == nil && t.meets {
		s.warn("better-router", "%d replicas meet the goal under another router (%s, against %s): ask again with --set fleet.router=%s",
			t.replicas, percent(t.attainment()), percent(missed.attainment()), d.router)
	}
	return err
}

// busy returns the share of the time that a mean replica spent in passes.
func (t *trial) busy() (share float64) {
	for _, replica := range t.service().Replicas {
		share += replica.Busy.Seconds() / t.service().Span.Seconds() / float64(t.replicas)
	}
	return share
}
