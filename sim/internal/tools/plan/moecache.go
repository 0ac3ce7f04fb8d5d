package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// moeCachePolicy is the rule of llama.cpp's cache on the GPU, for experts that are all kept in the host's memory.
const moeCachePolicy = "llama-moe-cache"

// A moeCache is that cache, in a layout. Its size follows from the run's context and chunk, so place works it out.
type moeCache struct {
	used bool
	// hostShare of the misses is computed by the host.
	hostShare float64
	// Of the size that is asked for, only so much holds experts.
	size, usable units.Bytes
}

var errNoRoomForCache = errors.New("the GPU has no room to cache the experts of one token")

// moeCacheFamilies returns the family that uses the cache, if the program has one and the dense weights leave it room.
func (s *search) moeCacheFamilies() []*family {
	known := named(s.policies, moeCachePolicy)
	if !s.program.caches || len(known) == 0 || len(s.model.ExpertLayers()) == 0 {
		return nil
	}
	l := s.onGPUs(s.gpus, placement.ByLayer)
	l.policy, l.moeCache.used = known[0], true
	t := s.probe(l)
	if !t.fits() {
		return nil
	}
	if readsDrive(t.Plan) {
		l.read = settings.Mmap
	}
	// A share of 1 would never admit another expert.
	shares := choicesOf(func(l *layout) *float64 { return &l.moeCache.hostShare }, 0, 0.5, 0.75, 0.9)
	return []*family{{"expert cache", l, []axis{{name: "host share", choices: shares, ofPlacement: true}}}}
}

// mayMoveShare is false if the bandwidth that is doubled serves a miss alike, whether it is fetched or left to the host.
func (s *search) mayMoveShare(host int) bool {
	return slices.ContainsFunc(s.doubled.resources, func(name string) bool {
		return slices.Contains(strings.Split(name, "->"), s.memoryOf(host))
	})
}

// withoutCache returns the layout that differs only in having no cache, so that the host has all the experts.
func (s *search) withoutCache(l layout) layout {
	l.moeCache, l.policy, l.hostExpertLayers = moeCache{}, nil, len(s.model.Layers)
	l.pinned = l.read != settings.Mmap
	return l
}

// largestCache gives a layout's cache all the memory that the margin leaves. Its usable part is 0 if that is too little.
func (s *search) largestCache(l layout, tokens span) moeCache {
	cache := moeCache{used: true, hostShare: l.moeCache.hostShare}
	hosted := s.withMargin().place(s.withoutCache(l), tokens)
	l.moeCache, l.emptyMain = moeCache{}, true
	empty := s.withMargin().place(l, tokens)
	if !hosted.fits() || hosted.Plan.Refitted || !empty.fits() {
		return cache
	}
	// Prompts bring the host's weights to the first GPU, in a buffer that a run with a pool does not claim.
	var staging units.Bytes
	for gpu := range empty.Plan.GPUs.Tiers {
		staging += roomOn(empty.Plan, gpu) - roomOn(hosted.Plan, gpu)
	}
	// Each GPU has a cache of its own for each size of expert.
	sizes := make([][]units.Bytes, len(empty.Plan.GPUs.Tiers))
	for _, layer := range s.model.ExpertLayers() {
		if gpu, bytes := empty.Plan.GPUs.Of(layer), s.model.Layers[layer].Expert.Bytes; !slices.Contains(sizes[gpu], bytes) {
			sizes[gpu] = append(sizes[gpu], bytes)
		}
	}
	// The size is divided as -ts divides the blocks, so the GPU with the least room for its part decides.
	var oneOfEach, perBlock units.Bytes = 0, units.Unlimited
	var blocks int
	for gpu, count := range s.tensorSplit(empty.Plan) {
		if gpu >= len(sizes) || len(sizes[gpu]) == 0 {
			continue
		}
		room := roomOn(empty.Plan, gpu)
		if gpu == 0 {
			room -= max(0, staging)
		}
		perBlock, blocks = min(perBlock, room/units.Bytes(count)), blocks+count
		for _, bytes := range sizes[gpu] {
			oneOfEach += bytes
		}
	}
	// Each cache keeps a slot as padding, and with a share also an empty one for each expert of a token.
	spare := oneOfEach
	if cache.hostShare > 0 {
		spare += oneOfEach * units.Bytes(s.model.TopK)
	}
	cache.size = perBlock * units.Bytes(blocks) / units.MiB * units.MiB
	if cache.size-spare >= oneOfEach*units.Bytes(s.model.TopK) {
		cache.usable = cache.size - spare/units.MiB*units.MiB
	}
	return cache
}

// roomOn returns what a plan leaves free on one of its GPUs.
func roomOn(plan *placement.Plan, gpu int) units.Bytes {
	tier := plan.GPUs.Tiers[gpu]
	room := plan.Machine.Tiers[tier].Capacity - plan.Machine.Tiers[tier].Reserve
	if own := plan.Machine.Processors[plan.GPUs.Processors[gpu]].Capacity; own > 0 {
		room = min(room, own)
	}
	for _, claim := range plan.Claims[tier] {
		room -= claim.Bytes
	}
	return room
}

func (c moeCache) applyTo(s *settings.Settings) {
	// A batch of over 32 tokens reads the cache, and leaves it as it is.
	s.Cache, s.Prefill.Admit = &settings.Size{InBytes: true, Bytes: c.usable}, false
	if c.hostShare > 0 {
		s.Miss = settings.Split.Choice(0)
		s.Miss.Args["share"] = c.hostShare
	}
}

// flags returns llama.cpp's for the cache.
func (c moeCache) flags() []string {
	flags := []string{"-cmoe", "--moe-cache-mib", itoa(int(c.size / units.MiB))}
	if c.hostShare > 0 {
		flags = append(flags, "--moe-cache-cpu-share", fmt.Sprint(c.hostShare))
	}
	return flags
}

// movesOnlyExperts reports whether all else is at home with its processor.
func movesOnlyExperts(plan *placement.Plan) bool {
	return !slices.ContainsFunc(plan.Pools, func(pool *placement.Pool) bool { return pool.Kind != traces.Expert })
}
