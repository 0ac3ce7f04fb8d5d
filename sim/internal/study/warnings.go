package study

import (
	"fmt"
	"math/bits"
	"slices"

	"tiersim/policies"
	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/core/replay"
	"tiersim/sim/internal/core/serving"
	"tiersim/sim/internal/study/settings"
	"tiersim/sim/model"
	"tiersim/tiers"
	"tiersim/tiers/units"
	"tiersim/traces"
)

type warnings []traces.Warning

func (w *warnings) add(code, format string, args ...any) {
	if !slices.ContainsFunc(*w, func(given traces.Warning) bool { return given.Code == code }) {
		*w = append(*w, traces.Warning{Code: code, Detail: fmt.Sprintf(format, args...)})
	}
}

// warnings lists the reasons to doubt a finished run, each code once.
func (s *Spec) warnings(outcome *Outcome) []traces.Warning {
	var w warnings
	for _, warning := range s.Info.Warnings {
		w.add(warning.Code, "%s: %s", s.Info.Name, warning.Detail)
	}
	w.aboutOperators(s)
	if w.aboutSettings(s); outcome.Service != nil {
		w.aboutService(s, outcome.Service)
	}
	for i, pool := range s.Plan.Pools {
		if pool.Kind == traces.Prefix {
			continue
		}
		tally := outcome.Pools[i]
		policy := s.PolicyOf(pool)
		asked := int64(tally.LookupBytes)
		if pool.Slots {
			asked = tally.Lookups
		}
		shared := len(pool.Budgets) == 1 && len(pool.Layers) > 1 && tally.Slots == nil
		if passes := outcome.DecodePasses; policy.Recency && shared && passes > 0 && pool.Budgets[0] > 0 && asked/passes > pool.Budgets[0] {
			cure := "a size with /layer, or layered-lru"
			if pool.PageCache {
				cure = "more RAM, or --set read=direct; a real kernel keeps a part until the pass is a third larger"
			} else if s.IsCyclic(pool.Kind) {
				cure = "static"
			}
			w.add("cliff", "pool %s is smaller than one pass, so %s evicts each object before its layer comes round again; "+
				"try %s", pool.Name, policy.Name, cure)
		}
		if pool.Kind == traces.Expert && pool.Listed != placement.Automatic && errsNear(s.Prefetchers[pool.Listed]) && !s.Info.HasScores {
			w.add("cheap-guesses", "%s has no router scores, so the oracle's wrong guesses are the layer's latest experts, which are mostly cached and cost nothing; "+
				"\"guesses right\" and the speed are too high: for the other extreme, add --set prefetch.errors=uniform", s.Info.Name)
		}
		if tally.WasFilling && pool.Kind != traces.KV {
			w.add("cold-start", "pool %s was still filling after the warm-up, so first-time misses count against it; "+
				"for the steady state, raise --warmup", pool.Name)
		}
		if s.IsMain(pool) && tally.NeverEvicted {
			w.add("no-evictions", "pool %s never had to evict, so its policy made no difference; try a smaller pool or a longer trace", pool.Name)
		}
	}
	if s.Miss.New != nil && outcome.Drops+outcome.LowPrecision.Uses+outcome.Deferred.Uses > 0 {
		w.add("open-loop", "--miss %s changes the model's output, and replay cannot know how much; "+
			"read any gain beside route_mass_lost, low_precision_mass and deferred_mass", s.Miss.Name)
	}
	if reason := outcome.unmeasured; reason != "" && len(s.Binding.Model.Operators) > 0 {
		w.add("unvalidated", "%s", reason)
	} else if reason != "" {
		w.add("unvalidated", "%s; \"tiersim calibrate\" fits an engine to your own measurements", reason)
	}
	if reason := s.unmeasuredPrefill(); outcome.PrefillTokens > 0 && outcome.Regime != "" && reason != "" {
		w.add("unvalidated", "%s", reason)
	}
	return w
}

// errsNear reports whether a prefetcher is an oracle that makes wrong guesses, and takes them from the router's runners-up.
func errsNear(prefetcher settings.Choice[policies.Prefetcher]) bool {
	return prefetcher.Args["errors"] == "near" && prefetcher.Args["recall"] != 1.0
}

func (w *warnings) aboutSettings(spec *Spec) {
	if m := spec.Binding.Model; m.Doubt != "" {
		w.add("uncertain-model", "%s: %s; \"tiersim show\" prints its sizes, to check and correct", m.Name, m.Doubt)
	}
	if spec.Prune != (model.Prune{}) {
		w.add("pruned", "pruning changes the model's output, and tiersim cannot know how much; read any gain beside a measure of quality")
	}
	for _, profile := range spec.Profiles() {
		inUse := profile == spec.Replicas || profile == spec.AllotProfile || slices.ContainsFunc(spec.Plan.Pools, func(pool *placement.Pool) bool {
			return spec.PolicyOf(pool).Profile == profile && !spec.IsCyclic(pool.Kind)
		})
		if inUse && spec.Traffic == nil && (profile.Tokens(spec.Info) > spec.WarmupTokens || profile.Digest == spec.Info.Digest) {
			w.add("in-sample-profile", "a profile has seen tokens that are scored, which makes even noise look cacheable; "+
				"leave --warmup to its default, or profile another trace")
		}
	}
	if spec.Router.New != nil {
		w.add("open-loop", "routing was changed, but replay cannot know how that would change later routing, or the model's output; "+
			"read any gain beside route_swaps and route_mass_lost")
		if spec.Info.Synthetic {
			w.add("synthetic-scores", "the router's scores are made up, so the gain from routing shows a direction only")
		}
	}
	action, uploads := spec.MissAction()
	_, policy := spec.Main()
	neverFilled := action == settings.OnHost && uploads == 0 && spec.Prefetcher.New == nil && policy.Choice.Profile == nil && !policy.Fixed
	if neverFilled && spec.Plan.Main.Kind != traces.KV && !spec.Plan.Main.AtHome && spec.Plan.Main.Slots > 0 {
		w.add("never-admits", "misses are computed on the host and not admitted, so main stays empty; try --miss host:uploads=1, or --policy static")
	}
	if spec.Plan.Refitted && spec.NCPUMoE+max(0, spec.NGL) > 0 {
		w.add("refitted", "the model does not fit the GPU with --n-cpu-moe or --ngl as given, so the host was given more: "+
			"see host_expert_layers and host_layers")
	}
	if !spec.HitsOnly && len(spec.Layers) < len(spec.Binding.Model.Layers) {
		w.add("partial-model", "only %d of %d layers are timed, so tokens/s is not the model's", len(spec.Layers), len(spec.Binding.Model.Layers))
	}
	if spec.unused != "" {
		w.add("unused-setting", "%s", spec.unused)
	}
	if spec.ambiguous != "" {
		w.add("ambiguous-number", "%s", spec.ambiguous)
	}
	if all, used := len(placement.GPUTiers(spec.Plan.Machine)), max(spec.Parallel.GPUs, spec.ExpertParallel.GPUs); used < all && !spec.HitsOnly && !spec.Engine.CPUOnly {
		w.add("idle-gpus", "the run uses %d of the %d GPUs of %s; for all, add --set parallel.gpus=%[2]d", used, all, spec.Plan.Machine.Name)
	} else if spec.Plan.GPUs.Split == placement.ByData && spec.Batch < spec.Parallel.GPUs && spec.Traffic == nil {
		w.add("idle-gpus", "each GPU takes its own sequences, and there are %d for %d GPUs; raise --batch", spec.Batch, spec.Parallel.GPUs)
	}
	for _, tier := range spec.Plan.Machine.Tiers {
		if isDecimalRAM(tier) {
			w.add("decimal-ram", "%s has %s, but memory is sold in powers of 1024: did you mean %dGiB?", tier.Name, tier.Capacity, tier.Capacity/units.GB)
		}
	}
}

// isDecimalRAM spots the sizes that memory comes in, such as 8, 24 or 64, given in GB.
func isDecimalRAM(tier tiers.Tier) bool {
	if tier.Kind != tiers.VRAM && tier.Kind != tiers.DRAM && tier.Kind != tiers.Unified || tier.Capacity%units.GB != 0 {
		return false
	}
	count := uint64(tier.Capacity / units.GB)
	odd := count >> bits.TrailingZeros64(count)
	return count >= 4 && count%2 == 0 && (odd == 1 || odd == 3 || odd == 9)
}

func (w *warnings) aboutService(spec *Spec, s *replay.Service) {
	asked := spec.HitsOnly || spec.Cache != nil || spec.Policy != nil || len(spec.Pools) > 0
	if asked && spec.Plan.Main.Kind == traces.Prefix && spec.Traffic.Blocks == 0 {
		w.add("no-hashes", "%s has no block hashes, so no prefix can hit and main holds nothing; "+
			"to study a cache of experts on it, time it with cache_holds set to expert", spec.Info.Name)
	}
	for _, pool := range spec.Plan.Serving.Pools {
		if profile := spec.PolicyOf(pool.Pool).Profile; profile != nil && profile.Portion.Of(spec.Traffic.Requests) > spec.Traffic.Warmup {
			w.add("in-sample-profile", "the profile of pool %s has seen requests that are scored: add --warmup %s", pool.Name, profile.Portion)
		}
	}
	if replicas := spec.Requests.Replicas; replicas > 1 {
		w.add("one-replica", "only replica %d of %d is simulated, with tiers of its own; for all of them, set fleet.replicas in place of requests.replicas", spec.Requests.Replica, replicas)
	}
	if spec.HitsOnly {
		return
	}
	// A queue that is still long at the end has been growing; one that came of a burst has not.
	if wait := s.LastWait; 10*wait > s.ArrivalSpan && wait.Seconds() >= s.MeanServingSeconds && wait > 0 {
		w.add("overloaded", "requests arrive faster than they are served: the last waited %.3f s, so queueing and time to first token grow "+
			"with the trace's length; lower requests.rate, or raise fleet.replicas", wait.Seconds())
	}
	if wait := s.Queue.P50.Seconds(); wait > 10 || wait > 1 && wait > s.MeanServingSeconds {
		w.add("overloaded", "for much of the trace, requests arrive faster than they are served: half of them queued for %.3g s or more; "+
			"lower requests.rate, or raise fleet.replicas", wait)
	}
	loads := slices.ContainsFunc(spec.Plan.Serving.Pools, func(pool placement.PrefixPool) bool { return pool.Ways[0].Up != nil })
	switch {
	case spec.Engine.IsIdeal():
	case spec.Traffic.Discipline != serving.VLLM || spec.Engine.Scheduler != string(serving.VLLM) || len(spec.Plan.Pools) > len(spec.Plan.Serving.Pools):
		w.add("unvalidated", "the engine %s was fitted to single passes, and no measurement stands behind its serving of requests", spec.Engine.Name)
	case loads || spec.Fleet.PrefillReplicas > 0:
		w.add("unvalidated", "vLLM's scheduler was checked against real servers, but no measurement stands behind the moving of KV between tiers or replicas")
	}
	if spec.Fleet.Replicas > 1 && loads && spec.Plan.PassesUseHost() {
		w.add("shared-link", "passes and prefixes both cross the host's links, and in a fleet they do not slow each other; "+
			"to see how much they would, simulate one replica with requests.replicas")
	}
	if excess := spec.Plan.Serving.Excess; excess > 0 {
		w.add("over-share", "to hold the longest request, the run takes %s more than its memory_share leaves; a real server would refuse that request, or not start",
			excess.Rounded())
	}
	if spills := s.Spills; spills > 0 {
		w.add("kv-spill", "the KV of %d of %d requests outgrew the %s that there is for it on %s; each ran alone, and fetched the rest in every pass",
			spills, s.Requests, spec.Plan.Serving.KVBytes.Rounded(), spec.Plan.Machine.Tiers[0].Name)
	}
	if slices.ContainsFunc(spec.Plan.Pools, func(pool *placement.Pool) bool { return pool.Kind == traces.Expert }) {
		w.add("synthetic-experts", "a request trace does not say which experts are read, so their hits and transfers rest on made-up routing")
	}
}
