package plan

import (
	"fmt"
	"slices"
	"strconv"

	"tiersim/policies"
	"tiersim/sim/internal/study/settings"
)

type policy = policies.Definition[policies.Policy]

// likeliest names the policies to start with, for a pool that holds a share of the experts. A large pool seldom
// evicts, so a clever policy gains little and takes long to warm; one that holds nearly all is best loaded beforehand.
func likeliest(share float64) []string {
	const large, nearlyAll = 0.8, 0.95
	switch {
	case share >= nearlyAll:
		return []string{"static", settings.DefaultPolicy}
	case share >= large:
		return []string{settings.DefaultPolicy, "static"}
	}
	return []string{"forecast", "lfru", "static"}
}

// onlinePolicies returns those that need no knowledge of the future: the likeliest for a pool, and the rest.
func (s *search) onlinePolicies(share float64) (first, rest []policy) {
	names := likeliest(share)
	for _, p := range s.registry.Policies {
		if slices.Contains(names, p.Name) {
			first = append(first, p)
		} else if !p.Clairvoyant && p.Name != settings.None {
			rest = append(rest, p)
		}
	}
	slices.SortFunc(first, func(a, b policy) int { return slices.Index(names, a.Name) - slices.Index(names, b.Name) })
	return first, rest
}

// policyAxes offers main the likeliest policies, and in the best family also the rest.
func (s *search) policyAxes(mayPin bool, share float64) []axis {
	choices := func(all []policy) (offered []choice) {
		for _, p := range all {
			if mayPin || !p.Fixed {
				offered = append(offered, choice{p.Name, []Setting{{"policy", spell(p)}}})
			}
		}
		return offered
	}
	first, rest := s.onlinePolicies(share)
	likely := choices(first)
	if len(likely) == 0 {
		likely = choicesOf("policy", settings.DefaultPolicy)
	}
	return []axis{{name: "policy", choices: likely}, {name: "other policy", choices: append([]choice{{}}, choices(rest)...), leaderOnly: true}}
}

// lowerPoolAxis offers policies for the pool in the host's memory, under one on the GPU.
func (s *search) lowerPoolAxis(tier string, share float64) axis {
	if !plainName.MatchString(tier) {
		tier = strconv.Quote(tier)
	}
	pools := func(keys string) []Setting {
		return []Setting{{"pools", fmt.Sprintf("[{name: main}, {name: host, tier: %s, %s}]", tier, keys)}}
	}
	a := axis{name: "lower pool"}
	first, _ := s.onlinePolicies(share)
	for _, p := range first {
		a.choices = append(a.choices, choice{p.Name, pools("policy: " + spell(p))})
	}
	a.choices = append(a.choices, choice{"exclusive", pools("exclusive: true")})
	return a
}

// spell names a policy, with any profile held to the warm-up.
func spell(p policy) string {
	text := p.Name
	for _, param := range p.Params {
		if param.Type == policies.Profile {
			text += ":" + param.Name + "=" + warmupMark
		}
	}
	return text
}

// prefetchAxes offers the prefetchers that guess from the past, and the trace's own predictor.
func (s *search) prefetchAxes() []axis {
	guessers := []string{"previous", "markov"}
	if s.recording != nil && s.recording.whole.HasPredicted {
		guessers = append(guessers, "recorded")
	}
	return []axis{{name: prefetchAxis, choices: append([]choice{{}}, choicesOf("prefetch", guessers...)...), leaderOnly: true}}
}
