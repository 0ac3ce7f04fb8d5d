package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

// An Upgrade is what doubling one capacity or bandwidth would give.
type Upgrade struct {
	// Name is like "dram capacity", and From and To are its values.
	Name, From, To string
	// Settings make the change.
	Settings []Setting
	// Gain is the best speed after it over the best before, ideas included. RunnableGain is the same among the
	// program's layouts. Each is 0 if there was or is no such layout.
	Gain         Range
	RunnableGain float64
	// Family is that of the best layout after it, and TokensPerSecond its speed on a short run. They are empty if the model does not fit.
	Family          string
	TokensPerSecond float64
	// Runnable is the speed of the program's best after it, on a short run.
	Runnable Speed
}

// A doubling is one change to a machine. Tiers that stand side by side change together, and so do their links.
type doubling struct {
	Upgrade
	machine *tiers.Machine
	// resources names what gets more bandwidth. It is empty if capacity is doubled.
	resources []string
}

func (d *doubling) ofCapacity() bool { return len(d.resources) == 0 }

func doublingsOf(machine *tiers.Machine) []*doubling {
	var all []*doubling
	groups := map[string]*doubling{}
	add := func(group, name, key string, from, to fmt.Stringer) *doubling {
		if groups[group] == nil {
			groups[group] = &doubling{Upgrade: Upgrade{Name: name, From: from.String(), To: to.String()}, machine: machine.Clone()}
			all = append(all, groups[group])
		}
		groups[group].Settings = append(groups[group].Settings, Setting{key, to.String()})
		return groups[group]
	}
	for i, tier := range machine.Tiers {
		level, key := machine.Peers(i)[0], ItemKey("tiers", tier.Name, i)
		if tier.Capacity < units.Unlimited/2 {
			d := add(fmt.Sprint("capacity", level), tier.Name+" capacity", key+".capacity", tier.Capacity, 2*tier.Capacity)
			resize(d.machine, i, 2*tier.Capacity)
			for p, processor := range d.machine.Processors {
				if machine.MemoryOf(p) == i && processor.Capacity > 0 {
					d.Settings = append(d.Settings, Setting{ItemKey("processors", processor.Name, p) + ".capacity", processor.Capacity.String()})
				}
			}
		}
		if !math.IsInf(float64(tier.Bandwidth), 1) {
			d := add(fmt.Sprint("bandwidth", level), tier.Name+" bandwidth", key+".bandwidth", tier.Bandwidth, 2*tier.Bandwidth)
			d.machine.Tiers[i].Bandwidth *= 2
			d.resources = append(d.resources, tier.Name)
		}
	}
	for i, link := range machine.Links {
		from, _ := machine.TierIndex(link.From)
		to, _ := machine.TierIndex(link.To)
		if !math.IsInf(float64(link.Bandwidth), 1) {
			name, upper, lower := cmp.Or(link.Name, link.From+"-"+link.To), machine.Peers(min(from, to))[0], machine.Peers(max(from, to))[0]
			d := add(fmt.Sprint("link", upper, lower), name+" bandwidth", ItemKey("links", name, i)+".bandwidth", link.Bandwidth, 2*link.Bandwidth)
			d.machine.Links[i].Bandwidth *= 2
			a, b := machine.Tiers[from].Name, machine.Tiers[to].Name
			d.resources = append(d.resources, a+"->"+b, b+"->"+a)
		}
	}
	return all
}

// upgrades plans again for each doubling.
func (s *search) upgrades() ([]Upgrade, error) {
	all, err := inParallel(doublingsOf(s.machine), s.upgrade)
	// Gains that print alike keep the machine's order.
	rounded := func(gain float64) float64 { return math.Round(100 * gain) }
	runnable := s.bestRunnable() != nil
	slices.SortStableFunc(all, func(a, b Upgrade) int {
		if !runnable {
			return cmp.Or(fasterFirst(a.Runnable.TokensPerSecond, b.Runnable.TokensPerSecond),
				fasterFirst(rounded(a.Gain.Typical), rounded(b.Gain.Typical)), fasterFirst(a.TokensPerSecond, b.TokensPerSecond))
		}
		return cmp.Or(fasterFirst(rounded(a.RunnableGain), rounded(b.RunnableGain)), fasterFirst(rounded(a.Gain.Typical), rounded(b.Gain.Typical)))
	})
	return all, err
}

func (s *search) upgrade(d *doubling) (Upgrade, error) {
	u, next := d.Upgrade, s.newSearch(s.ctx, d)
	if err := next.replan(s); err != nil || len(next.ranked) == 0 {
		return u, err
	}
	best, after := next.ranked[0], next.bestRunnable()
	if after != nil {
		u.Runnable = after.decodeSpeed()
	}
	if u.Family, u.TokensPerSecond = best.family.name, best.speed; s.infeasible != nil {
		return u, nil
	}
	localities := s.localities()
	if next.isSlow() && (next.varies(best.Plan) || s.varies(s.ranked[0].Plan)) {
		localities = localities[:1]
	}
	gains, err := inParallel(localities, func(locality float64) (float64, error) { return s.gain(s.ranked[0], next, best, locality) })
	if err != nil {
		return u, err
	}
	if u.Gain.Typical = gains[0]; len(gains) > 1 {
		u.Gain.Low, u.Gain.High = gains[1], gains[2]
	}
	if before := s.bestRunnable(); before != nil && after != nil {
		u.RunnableGain, err = s.gain(before, next, after, 0)
	}
	return u, err
}

// gain compares two candidates on the same tokens, which warm the pools of both.
func (s *search) gain(before *candidate, next *search, after *candidate, locality float64) (float64, error) {
	w, err := next.windowAt(locality)
	if err != nil {
		return 0, err
	}
	old, err := s.try(before.layout, w)
	if old == nil {
		return 0, err
	}
	if before.layout == after.layout && before.span == after.span && next.doubled.ceiling(old) < noticeable*old.speed {
		return 1, nil
	}
	upgraded, err := next.try(after.layout, w)
	if upgraded == nil {
		return 0, err
	}
	// Warming a pool at another locality may take one of them far beyond a short context.
	if locality != 0 && upgraded.span.context != old.span.context {
		return 0, nil
	}
	// The old layout still works on the better machine.
	return max(1, upgraded.speed/old.speed), nil
}

// noticeable is the least gain that shows in two decimals.
const noticeable = 1.005

// replan searches the placements again, with the policies that won on the machine as it is.
func (s *search) replan(base *search) (err error) {
	s.families, s.movesDense, s.cheapPolicies = base.families, base.movesDense, base.cheapPolicies
	if s.doubled.ofCapacity() {
		if err := s.findFamilies(); err != nil {
			return err
		}
	}
	s.poolShare, s.topShare = max(s.poolShare, base.poolShare), max(s.topShare, base.topShare)
	if s.window, err = s.windowAt(0); err != nil {
		return err
	}
	// Trying the most promising first lets the rest be ruled out.
	ceiling := func(f *family) float64 {
		if before := base.candidateOf(f); before != nil {
			return s.doubled.ceiling(before.trial)
		}
		return math.Inf(1)
	}
	var best, bestRunnable float64
	runnable := base.bestRunnable()
	for _, f := range slices.SortedStableFunc(slices.Values(s.families), func(a, b *family) int { return fasterFirst(ceiling(a), ceiling(b)) }) {
		var from picks
		if before := base.candidateOf(f); before != nil {
			// Whole layers are cheap to try, and more capacity can put them far ahead.
			place := slices.Index(base.ranked, before)
			behind := (s.doubled.ofCapacity() && place >= leadingFamilies || s.isSlow() && place > 0) && !f.hasAxis(layersAxis)
			// What the program can run need not beat an idea to matter, and is quick to simulate.
			toBeat := best
			if base.canRun(before.trial) {
				toBeat, behind = bestRunnable, false
			}
			if from = before.picks; (behind || ceiling(f) < noticeable*toBeat) && before != runnable {
				continue
			}
		}
		e, err := s.screen(f, from)
		if e == nil && err == nil {
			e, err = s.screen(f, nil)
		}
		if err != nil {
			return err
		}
		if e != nil {
			s.found, best = append(s.found, e), max(best, e.speed)
			if !e.overlapsAttention() && s.canRun(e.trial) {
				bestRunnable = max(bestRunnable, e.speed)
			}
		}
	}
	// Ties go to the earlier family, as in explore.
	slices.SortFunc(s.found, func(a, b *candidate) int {
		return slices.Index(s.families, a.family) - slices.Index(s.families, b.family)
	})
	s.rank()
	return nil
}

// candidateOf returns the best that was found of a family of another search, or nil.
func (s *search) candidateOf(f *family) *candidate {
	if at := slices.IndexFunc(s.found, func(e *candidate) bool { return e.family.name == f.name }); at >= 0 {
		return s.found[at]
	}
	return nil
}

// ceiling bounds the speed of a run after the doubling. Twice the bandwidth saves at most half of the time in which it was the limit.
func (d *doubling) ceiling(t *trial) float64 {
	if d.ofCapacity() {
		return math.Inf(1)
	}
	var limiting units.Nanoseconds
	for _, resource := range t.outcome.Resources {
		if resource.Kind != "processor" && slices.Contains(d.resources, resource.Name) {
			limiting += resource.Limiting
		}
	}
	return t.speed / (1 - min(1, float64(limiting)/float64(t.outcome.Times.Total()))/2)
}
