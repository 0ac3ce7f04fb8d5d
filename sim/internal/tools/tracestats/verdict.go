package tracestats

import (
	"fmt"
	"slices"
)

const (
	// A trace is cacheable, or partly so, if a pool saves this share of the misses of uniform routing.
	cacheableSaving = 0.5
	partialSaving   = 0.2
	// Under this hit ceiling, first uses could be what keeps the hit rate low.
	tellingCeiling = 0.8
	// Picking the most used experts in hindsight flatters them, until each has about a hundred lookups.
	staticCeiling = 0.99
)

// verdict judges by a pool of a quarter of each layer, or of one token's experts if that is more.
func (s *Stats) verdict() string {
	experts, all := s.info.Experts, s.overall
	slots := min(experts, max(s.info.TopK, (experts+3)/4))
	policy, hitRate := "LRU hits", all.lruHitRate(slots)
	if static := all.staticHitRate(slots); static > hitRate && all.hitCeiling() >= staticCeiling {
		policy, hitRate = "keeping the most used hits", static
	}
	uniform := float64(slots) / float64(experts)
	saving := (hitRate - uniform) / (1 - uniform)
	var grade string
	switch {
	case slots < experts && saving >= cacheableSaving:
		grade = "Cacheable"
	case all.hitCeiling() < tellingCeiling:
		return fmt.Sprintf("Too short to tell: %s of the lookups are an expert's first use.", percent(1-all.hitCeiling()))
	case slots == experts:
		return "Nothing to choose: a token can use every expert of a layer."
	case saving >= partialSaving:
		grade = "Partly cacheable"
	default:
		grade = "Hardly cacheable"
	}
	return fmt.Sprintf("%s%s: with %s of %s experts a layer, %s %s, where uniform routing gives %s.",
		grade, s.doubt(), whole(slots), whole(experts), policy, percent(hitRate), percent(uniform))
}

// doubt qualifies a verdict that a faulty capture, or ids with large gaps, would flatter.
func (s *Stats) doubt() string {
	switch {
	case len(s.info.Warnings) > 0:
		return ", if the capture is sound (see the warning)"
	case !s.info.ExpertsKnown && 2*len(s.overall.lruHits) < s.info.Experts:
		return ", if the ids that it skips are experts too"
	}
	return ""
}

// caveats say what the figures are of, where that is not what one would expect.
func (s *Stats) caveats() []string {
	var notes []string
	if s.info.Synthetic {
		notes = append(notes, "This is a synthetic trace.")
	}
	if s.info.DecodeTokens == 0 {
		notes = append(notes, "The trace has no decode tokens, so these figures are of its prefill.")
	} else if s.info.PrefillTokens > 0 {
		notes = append(notes, "Prefill is left out. A pool that it has warmed can do better, and pass the ceiling.")
	}
	if !s.info.ExpertsKnown {
		notes = append(notes, fmt.Sprintf("Going by the largest id, a layer has %s experts; --model gives the true number.", whole(s.info.Experts)))
	}
	return notes
}

func (s *Stats) warningCodes() []string {
	var codes []string
	for _, warning := range s.info.Warnings {
		codes = append(codes, warning.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
