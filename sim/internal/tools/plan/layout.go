package plan

import (
	"cmp"

	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers/units"
)

type (
	policy     = settings.Choice[policies.Policy]
	prefetcher = settings.Choice[policies.Prefetcher]
)

// A layout is all that a search chooses for a run. The zero value leaves everything to the engine.
// Layouts can be compared, since their policies are those of the question.
type layout struct {
	// The host computes the first hostLayers blocks whole, and the experts of the first hostExpertLayers.
	hostLayers, hostExpertLayers int
	// gpus share the experts, unless it is 0.
	gpus int
	// denseGPUs run all else, divided by split, and chunk tokens of a prompt at a time. Each is left to the engine if zero.
	denseGPUs, chunk int
	split            placement.Split
	// wiredLimit, unless 0, is what a Mac's GPU may use.
	wiredLimit units.Bytes
	// read is left to the engine if it is empty. pinned loads the host's weights into pinned memory, and emptyMain gives main no room.
	read              settings.Read
	pinned, emptyMain bool

	// These describe the pool main.
	holds        settings.Holds
	tier         string
	policy       *policy
	prefetcher   *prefetcher
	miss, kvMiss settings.MissAction
	uploads      int

	lower    lowerPool
	moeCache moeCache
}

// isPlain is false if a user may be unable to follow a layout: a wired limit takes root, and the cache a recent build.
func (l layout) isPlain() bool { return l.wiredLimit == 0 && !l.moeCache.used }

// pins reports whether main never changes.
func (l layout) pins() bool { return l.policy != nil && l.policy.Fixed }

// A lowerPool is a pool in the host's memory, under main. There is none if tier is empty.
type lowerPool struct {
	tier      string
	policy    *policy
	exclusive bool
}

const lowerPoolName = "host"

// applyTo changes the settings for a model. A policy's profile may see the warm-up, and no more.
func (l layout) applyTo(s *settings.Settings, m *model.Model, warmup int) {
	if l.hostLayers > 0 {
		s.NGL = ngl(m, l.hostLayers)
	}
	if s.Read = cmp.Or(l.read, s.Read); l.pinned {
		s.Pinned = settings.On
	}
	if l.emptyMain {
		s.Cache = &settings.Size{}
	}
	if l.miss != settings.Fetch {
		s.Miss = l.miss.Choice(l.uploads)
	}
	if l.moeCache.used {
		l.moeCache.applyTo(s)
	}
	if l.lower.tier != "" {
		lower := settings.Pool{Name: lowerPoolName, Tier: l.lower.tier, Policy: l.lower.policy.WithProfile(warmup), Exclusive: l.lower.exclusive}
		s.Pools = []settings.Pool{{Name: settings.MainPool}, lower}
	}
	s.Parallel = settings.Parallel{GPUs: l.denseGPUs, Split: settings.GPUSplit(l.split)}
	s.Prefill.Chunk = cmp.Or(l.chunk, s.Prefill.Chunk)
	s.NCPUMoE, s.ExpertParallel.GPUs = l.hostExpertLayers, max(1, l.gpus)
	s.CacheHolds, s.CacheTier, s.KV.Miss = l.holds, l.tier, l.kvMiss
	s.Policy, s.Prefetch = l.policy.WithProfile(warmup), l.prefetcher
}
