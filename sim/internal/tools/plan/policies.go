package plan

import (
	"slices"

	"tiersim/internal/config"
	"tiersim/policies"
	"tiersim/sim/internal/study/settings"
)

// atDefaults chooses each of some definitions that has a default for every parameter.
func atDefaults[T any](known []policies.Definition[T]) (all []*settings.Choice[T]) {
	for _, definition := range known {
		if choice, err := settings.Choose(nil, "policy", definition.Name, known); err == nil {
			all = append(all, &choice)
		}
	}
	return all
}

// named returns those with some names, in that order. A program's registry may lack any of them.
func named[T any](all []*settings.Choice[T], names ...string) (found []*settings.Choice[T]) {
	for _, name := range names {
		if at := slices.IndexFunc(all, func(choice *settings.Choice[T]) bool { return config.Key(choice.Name) == config.Key(name) }); at >= 0 {
			found = append(found, all[at])
		}
	}
	return found
}

// likeliest names the policies to start with, for a pool that holds a share of the experts. A large pool seldom
// evicts, so a clever policy gains little and takes long to warm; one that holds nearly all is best loaded beforehand.
func (s *search) likeliest(share float64, onGPU bool) []string {
	const large, nearlyAll = 0.8, 0.95
	switch {
	case share >= nearlyAll:
		return []string{"static", settings.DefaultPolicy}
	case share >= large:
		return []string{settings.DefaultPolicy, "static"}
	case s.cheapPolicies && onGPU:
		// Its misses are many and cost little each, so it is slow to simulate and its policy matters least.
		return []string{"s3fifo", "static"}
	case s.cheapPolicies:
		return []string{"lfru", "static"}
	}
	return []string{"forecast", "lfru", "static"}
}

// policyAxes offers main the likeliest policies, and in the best family also the others that need no knowledge of the future.
func (s *search) policyAxes(mayPin bool, likeliest []string) []axis {
	first := named(s.policies, likeliest...)
	rest := slices.DeleteFunc(slices.Clone(s.policies), func(p *policy) bool {
		// llama.cpp's policy has a family of its own, as it is no idea.
		return slices.Contains(first, p) || p.Clairvoyant || p.Name == settings.None || p.Name == moeCachePolicy
	})
	choices := func(all []*policy) (offered []choice) {
		for _, p := range all {
			if mayPin || !p.Fixed {
				offered = append(offered, choice{p.Name, func(l *layout) { l.policy = p }})
			}
		}
		return offered
	}
	likely := choices(first)
	if len(likely) == 0 {
		likely = choices(named(s.policies, settings.DefaultPolicy))
	}
	return []axis{{name: "policy", choices: likely}, {name: "other policy", choices: append([]choice{unchanged}, choices(rest)...), leaderOnly: true}}
}

// exclusive names the choice of a lower pool that keeps only what the one above it lacks.
const exclusive = "exclusive"

// lowerPoolAxis offers policies for the pool in the host's memory, under one on the GPU.
func (s *search) lowerPoolAxis(tier string, share float64) axis {
	a := axis{name: lowerAxis}
	for _, p := range named(s.policies, s.likeliest(share, false)...) {
		a.choices = append(a.choices, choice{p.Name, func(l *layout) { l.lower = lowerPool{tier: tier, policy: p} }})
	}
	a.choices = append(a.choices, choice{exclusive, func(l *layout) { l.lower = lowerPool{tier: tier, exclusive: true} }})
	return a
}

// prefetchAxis offers no prefetcher, and those with some names.
func (s *search) prefetchAxis(names ...string) axis {
	a := axis{name: prefetchAxis, choices: []choice{unchanged}}
	for _, p := range named(s.prefetchers, names...) {
		a.choices = append(a.choices, choice{p.Name, func(l *layout) { l.prefetcher = p }})
	}
	return a
}

// guessAxes offers the best family the prefetchers that guess from the past, and the trace's own predictor.
func (s *search) guessAxes() []axis {
	names := []string{"previous", "markov"}
	if s.recording != nil && s.recording.whole.HasPredicted {
		names = append(names, "recorded")
	}
	a := s.prefetchAxis(names...)
	a.leaderOnly = true
	return []axis{a}
}
