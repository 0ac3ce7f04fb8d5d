package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"tiersim/sim/internal/core/placement"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// An answer shows at most shownIdeas. The first leadingFamilies are searched with care, as any may end among those.
const shownIdeas, leadingFamilies = 2, 3

// A search looks for the best layouts of the model on one machine.
type search struct {
	*question
	ctx context.Context
	// machine is the user's, changed by doubled unless that is nil.
	machine *tiers.Machine
	doubled *doubling
	// margin is taken off each of its GPUs.
	margin units.Bytes
	// probed is the span for which placements are worked out.
	probed span

	// families holds those that fit. If there are none, infeasible says why.
	families   []*family
	infeasible error
	// poolShare is the share of the experts that must have been seen before the pools of every family are full.
	poolShare float64
	// topShare is the largest share of the experts that a pool on the first tier can hold.
	topShare float64
	// movesDense is true if a family that needs a long run to warm its experts also moves tiles or KV, which is slow to replay.
	movesDense bool
	// cheapPolicies leaves out those that are slow to simulate.
	cheapPolicies bool
	window        window
	// found holds the best that is known of each family. ranked has the same, fastest first, without those that are exactly as fast as another.
	found, ranked []*candidate
}

// A candidate is a family with its choices made, and its run in the search's window.
type candidate struct {
	family *family
	picks  picks
	*trial
}

func (q *question) newSearch(ctx context.Context, doubled *doubling) *search {
	s := &search{question: q, ctx: ctx, machine: q.inputs.Machine, doubled: doubled, probed: q.spanOf(window{}, false)}
	if doubled != nil {
		s.machine = doubled.machine
	}
	return s
}

// err returns the reason to stop searching, if there is one.
func (s *search) err() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return s.ctx.Err()
}

// findFamilies finds the families that fit, without running any.
func (s *search) findFamilies() error {
	// What is refused even with unlimited memory is a fault of the question.
	unlimited := s.unlimited(0).probe(layout{})
	if !unlimited.fits() {
		return unlimited.Refusal
	}
	var refusal error
	s.families, s.poolShare, s.topShare, s.movesDense = nil, 0, 0, false
	for _, f := range s.allFamilies(unlimited.Plan) {
		t := s.probe(f.layout(nil))
		if refusal = cmp.Or(refusal, t.Refusal); !t.fits() {
			continue
		}
		// Families that are left out count too, so that an option is timed on the same tokens with ideas as without.
		if s.poolShare, s.topShare = max(s.poolShare, shareToFill(t)), max(s.topShare, shareOn(t.Plan, 0)); s.isWanted(t) {
			s.families = append(s.families, f)
			s.movesDense = s.movesDense || shareToFill(t) > 0 && slices.ContainsFunc(t.Plan.Pools, func(pool *placement.Pool) bool { return pool.Kind != traces.Expert })
		}
	}
	if len(s.families) == 0 && refusal == nil {
		s.infeasible = s.cannotRun()
	} else if len(s.families) == 0 {
		s.infeasible = fmt.Errorf("%s fits nowhere on %s: %w", s.model.Name, s.machine.Name, refusal)
	}
	return s.err()
}

// isWanted reports whether a trial is worth advising. To fill the GPUs past the program's margin is no idea, but a failure.
func (s *search) isWanted(t *trial) bool {
	if s.onlyRunnable {
		return s.canRun(t)
	}
	return s.program.offloads || len(t.Plan.Pools) > 0 || t.Plan.HostExpertLayers > 0 || s.leavesMargin(t.layout)
}

// explore screens every family, and tunes the leaders.
func (s *search) explore() (err error) {
	if err = s.findFamilies(); err != nil {
		return err
	}
	if s.window, err = s.windowAt(0); err != nil {
		return err
	}
	if s.cheapPolicies = s.warmsSlowly(); s.cheapPolicies {
		// The window followed from the families' pools, which stay as large.
		if err = s.findFamilies(); err != nil {
			return err
		}
	}
	if s.found, err = inParallel(s.families, func(f *family) (*candidate, error) { return s.screen(f, nil) }); err != nil {
		return err
	}
	if s.rank(); len(s.ranked) > 0 {
		err = s.tuneLeaders()
	}
	if s.rank(); len(s.ranked) == 0 && s.infeasible == nil {
		s.infeasible = s.cannotWarm()
	}
	return err
}

func (s *search) cannotWarm() error {
	return fmt.Errorf("%s has no room on %s for the KV of a run that is long enough to warm its pools", s.model.Name, s.machine.Name)
}

func (s *search) cannotRun() error {
	if s.program.offloads {
		return fmt.Errorf("%s cannot run %s on %s", s.program.name, s.model.Name, s.machine.Name)
	}
	return fmt.Errorf("%s keeps all of %s and its KV in GPU memory, with %s to spare on each GPU, and %s lacks the room",
		s.program.name, s.model.Name, s.program.margin, s.machine.Name)
}

// tuneLeaders tunes the best family. Tuning costs a run for each choice, so the runners-up try less.
func (s *search) tuneLeaders() error {
	leader, err := s.tune(s.ranked[0], func(a axis) bool { return !a.ofPlacement && (!a.leaderOnly || !s.isSlow()) })
	if err != nil {
		return err
	}
	s.found, err = inParallel(s.found, func(e *candidate) (*candidate, error) {
		switch place := slices.Index(s.ranked, e); {
		case place == 0:
			return leader, nil
		case place < 0 || place >= leadingFamilies || s.isSlow() && place > 1:
			return e, nil
		}
		return s.tuneRunnerUp(e, leader)
	})
	return err
}

// tuneRunnerUp tries the leader's picks. Only a thorough search goes on to tune a family that this brings close.
func (s *search) tuneRunnerUp(e, leader *candidate) (*candidate, error) {
	const near = 0.9
	borrowed := picks{}
	maps.Copy(borrowed, leader.picks)
	maps.DeleteFunc(borrowed, func(axis, _ string) bool { return axis == prefetchAxis || axis == layersAxis })
	maps.Copy(borrowed, e.picks)
	tries := []picks{borrowed}
	if s.warmsSlowly() && leader.layout.pins() && e.speed >= near*leader.speed {
		// What is pinned is never held twice, so such a leader cannot show what an exclusive pool would gain.
		tries = append(tries, borrowed.with(lowerAxis, exclusive))
	}
	rivals, err := inParallel(tries, func(p picks) (*candidate, error) { return s.evaluate(e.family, p) })
	for _, rival := range rivals {
		if rival != nil && rival.speed > e.speed {
			e = rival
		}
	}
	if err != nil || !s.thorough || e.speed < near*leader.speed {
		return e, err
	}
	return s.tune(e, func(a axis) bool { return !a.ofPlacement && !a.leaderOnly })
}

// screen starts from some picks and tunes the axes of placement. It returns nil if those picks do not fit.
func (s *search) screen(f *family, from picks) (*candidate, error) {
	e, err := s.evaluate(f, from)
	if e == nil {
		return nil, err
	}
	// If runs are slow, an upgraded machine keeps the placement that won on the original, but for the cache's share after more capacity.
	afresh := s.doubled == nil || !s.isSlow() || !s.varies(e.Plan)
	if f.fixed.moeCache.used && s.doubled != nil {
		afresh = s.doubled.ofCapacity() || afresh && s.mayMoveShare(e.Plan.Host)
	}
	return s.tune(e, func(a axis) bool { return a.ofPlacement && afresh })
}

// evaluate runs a family with some picks. It returns nil if those cannot be placed.
func (s *search) evaluate(f *family, p picks) (*candidate, error) {
	t, err := s.try(f.layout(p), s.window)
	if t == nil {
		return nil, err
	}
	return &candidate{f, p, t}, nil
}

// tune takes the best choice on each of some axes in turn.
func (s *search) tune(best *candidate, wanted func(axis) bool) (*candidate, error) {
	// A choice must gain this much to displace an earlier one, which is simpler or more common.
	// To leave GPUs idle it must gain more, as they would read prompts faster.
	// So must a larger share for the host, with which a cache is slower to follow a change of subject.
	worthwhile := func(rival *candidate) float64 {
		if rival.Parallel.GPUs < best.Parallel.GPUs || rival.layout.moeCache.hostShare > best.layout.moeCache.hostShare {
			return 1.03
		}
		return 1.002
	}
	for _, a := range best.family.axes {
		if !wanted(a) {
			continue
		}
		from := best
		rivals, err := inParallel(a.choices, func(c choice) (*candidate, error) { return s.evaluate(from.family, from.picks.with(a.name, c.name)) })
		if err != nil {
			return nil, err
		}
		for _, rival := range rivals {
			if rival != nil && rival.speed > worthwhile(rival)*best.speed {
				best = rival
			}
		}
	}
	return best, nil
}

func (s *search) rank() {
	s.found = slices.DeleteFunc(s.found, func(e *candidate) bool { return e == nil })
	s.ranked = slices.Clone(s.found)
	slices.SortStableFunc(s.ranked, func(a, b *candidate) int { return fasterFirst(a.speed, b.speed) })
	s.ranked = slices.CompactFunc(s.ranked, func(a, b *candidate) bool { return a.speed == b.speed })
}

func fasterFirst(a, b float64) int { return cmp.Compare(b, a) }

// bestRunnable returns the fastest that the program can do just as it is simulated, or nil.
func (s *search) bestRunnable() *candidate {
	return s.firstRunnable(func(*candidate) bool { return true })
}

// bestPlain is bestRunnable among the plain layouts.
func (s *search) bestPlain() *candidate {
	return s.firstRunnable(func(e *candidate) bool { return e.layout.isPlain() })
}

func (s *search) firstRunnable(wanted func(*candidate) bool) *candidate {
	for _, e := range s.ranked {
		if wanted(e) && !e.overlapsAttention() && s.canRun(e.trial) {
			return e
		}
	}
	return nil
}

// picks holds the name of the choice on each axis. An axis that it lacks, or that lacks the choice, gives its first.
type picks map[string]string

func (p picks) with(axis, choice string) picks {
	changed := picks{}
	maps.Copy(changed, p)
	changed[axis] = choice
	return changed
}
