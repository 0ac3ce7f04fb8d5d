package study

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tiersim/policies"
	"tiersim/sim/internal/core/schedule"
	"tiersim/sim/internal/study/scenario"
	"tiersim/sim/internal/study/workload"
	"tiersim/tiers/units"
)

// A Summary is what is known of all the runs of a study together.
type Summary struct {
	// Count includes the runs that are Infeasible.
	Count, Infeasible int
	// Fingerprint is a digest of the ids of all the runs, and so of their results.
	Fingerprint string
	// Notes tell what was recognised or assumed, a line each.
	Notes []string
	// Inputs lists the scenario's file, and the paths and globs that it names.
	Inputs []string
	// Timed, Served and Seeded tell whether any run has a clock, a request trace, or a seed that is swept.
	Timed, Served, Seeded bool
	// OfOperators tells whether any feasible run's model is a list of operators.
	OfOperators bool
	// Unversioned names the code of each policy, router and prefetcher that is another program's and has no version.
	Unversioned map[string]bool
	// ParameterNames lists all that Parameters returns for any run.
	ParameterNames []string
	// DeepKeys lists the keys inside others that any run was given, and DeepValues holds the values of each.
	DeepKeys   []string
	DeepValues map[string]map[string]bool

	// largestShare is the most that any run needs of its limit on memory.
	largestShare float64
	// uses is by key.
	uses map[string]use
}

// A summariser builds the summary, a run at a time.
type summariser struct {
	Summary
	// profiles holds those that are the start of the trace, by their length.
	profiles map[string]*workload.Profile
	shortest *Run
	noted    map[string]bool
	// tiers holds the names that any machine has, and lacking an error for each that a run's pool named and its machine lacks.
	tiers   map[string]bool
	lacking map[string]error
}

func newSummariser(s *scenario.Scenario) *summariser {
	return &summariser{
		Summary:  Summary{Inputs: s.Files(), Unversioned: map[string]bool{}, DeepValues: map[string]map[string]bool{}, uses: map[string]use{}},
		profiles: map[string]*workload.Profile{}, noted: map[string]bool{},
		tiers: map[string]bool{}, lacking: map[string]error{},
	}
}

func (s *summariser) add(run *Run) {
	s.Timed, s.Served = s.Timed || !run.HitsOnly, s.Served || run.Traffic != nil
	s.Seeded = s.Seeded || slices.ContainsFunc(run.Point.Swept, func(a scenario.Assignment) bool { return a.Key == "seed" })
	addUnversioned(s.Unversioned, run)
	s.addColumns(run)
	s.addTiers(run)
	if run.Refusal != nil {
		return
	}
	if s.shortest == nil || run.Info.DecodeTokens < s.shortest.Info.DecodeTokens {
		s.shortest = run
	}
	s.OfOperators = s.OfOperators || len(run.Binding.Model.Operators) > 0
	s.largestShare = max(s.largestShare, run.memoryShare())
	maps.Copy(s.profiles, run.ownProfiles())
	s.addNotes(run)
}

// ownProfiles returns a run's profiles that are the start of its own trace, by their length.
func (run *Run) ownProfiles() map[string]*workload.Profile {
	own := map[string]*workload.Profile{}
	for _, profile := range run.Profiles() {
		if profile.Portion != nil {
			own[profile.Portion.String()] = profile
		}
	}
	return own
}

func (s *summariser) addColumns(run *Run) {
	for _, name := range slices.Sorted(maps.Keys(run.Parameters())) {
		if !slices.Contains(s.ParameterNames, name) {
			s.ParameterNames = append(s.ParameterNames, name)
		}
	}
	// The order that keys were given in is lost in the resolved scenario, but for that of the axes.
	deep := slices.SortedFunc(slices.Values(run.Point.Deep), func(a, b scenario.Assignment) int {
		return cmp.Or(slices.Index(run.Point.Swept, a)-slices.Index(run.Point.Swept, b), strings.Compare(a.Key, b.Key))
	})
	for _, given := range deep {
		if s.DeepValues[given.Key] == nil {
			s.DeepKeys, s.DeepValues[given.Key] = append(s.DeepKeys, given.Key), map[string]bool{}
		}
		s.DeepValues[given.Key][given.Value.String()] = true
	}
}

// Parameters returns the numeric parameters of a run's policies, by the name of their column.
func (run *Run) Parameters() map[string]float64 {
	_, policy := run.Main()
	values := map[string]float64{}
	for prefix, args := range map[string]policies.Args{
		"policy_": policy.Args, "route_": run.Router.Args, "prefetch_": run.Prefetcher.Args, "miss_": run.Miss.Args,
	} {
		for name, value := range args {
			switch value := value.(type) {
			case float64:
				values[prefix+name] = value
			case int:
				values[prefix+name] = float64(value)
			case units.Nanoseconds:
				values[prefix+name+"_s"] = value.Seconds()
			}
		}
	}
	if policy.Profile != nil && policy.Profile.Portion != nil {
		values["policy_profile_tokens"] = float64(policy.Profile.Tokens(run.Info))
	}
	return values
}

func (s *summariser) addNotes(run *Run) {
	note := func(text string) {
		if !s.noted[text] {
			s.noted[text], s.Notes = true, append(s.Notes, text)
		}
	}
	for _, text := range run.Info.Notes {
		note(run.Info.Name + ": " + text)
	}
	if m := run.Binding.Model; run.modelAssumed {
		note(fmt.Sprintf("%s: its model is taken to be %s, in %s (--model, --quant)", run.Info.Name, m.Name, m.Quant))
	}
	for _, text := range run.Notes {
		note(text)
	}
	for _, policy := range run.Policies {
		if policy.Profile != nil && policy.Profile.Note != "" {
			note(policy.Profile.Note)
		}
	}
	if schedule.Cuts(run.Info, run.Batch) {
		note(fmt.Sprintf("%s: cut into %d sequences of equal length, to fill a batch of %[2]d", run.Info.Name, run.Batch))
	}
}

func (s *summariser) addTiers(run *Run) {
	if !run.HasMachine {
		return
	}
	for _, tier := range run.Plan.Machine.Tiers {
		s.tiers[strings.ToLower(tier.Name)] = true
	}
	for _, pool := range run.AllPools() {
		if name := strings.ToLower(pool.Tier); run.Refusal != nil && name != "" && s.lacking[name] == nil {
			if _, err := run.Plan.Machine.TierIndex(name); err != nil {
				s.lacking[name] = inRun(run.Point, fmt.Errorf("pool %s: %w", pool.Name, err))
			}
		}
	}
}

// checkTiers fails if no machine has a tier that a pool names, since that is a typo. If only some lack it, their runs are just infeasible.
func (s *summariser) checkTiers() error {
	for _, name := range slices.Sorted(maps.Keys(s.lacking)) {
		if !s.tiers[name] {
			return s.lacking[name]
		}
	}
	return nil
}
