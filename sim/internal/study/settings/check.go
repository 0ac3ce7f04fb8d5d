package settings

import (
	"cmp"
	"fmt"
	"slices"

	"tiersim/internal/config"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// Check reports the first value that is out of its range.
func (s *Settings) Check() error {
	const mostTokens = 1 << 30
	for _, limit := range []struct {
		key              string
		value, low, high int
	}{
		{"sequence_tokens", s.SequenceTokens, 1, mostTokens},
		{"tokens", s.Tokens, 1, mostTokens},
		{"prompt", s.Prompt, 0, mostTokens},
		{"context", s.Context, 0, mostTokens},
		{"limit", s.Limit, 0, mostTokens},
		{"n_cpu_moe", s.NCPUMoE, 0, mostTokens},
		{"ngl", s.NGL, AllLayers, mostTokens},
		{"page_tokens", s.PageTokens, 1, 1 << 24},
		{"batch", s.Batch, 1, MostBatch},
		{"jobs", s.Jobs, 0, 1 << 12},
		{"prefill.chunk", s.Prefill.Chunk, 0, mostTokens},
		{"speculate.tokens", s.Speculate.Tokens, 0, 1 << 10},
		{"threads", s.Threads, 0, 1 << 12},
		{"parallel.gpus", s.Parallel.GPUs, 0, MostGPUs},
		{"expert_parallel.gpus", s.ExpertParallel.GPUs, 1, 1 << 10},
		{"expert_parallel.replicas", s.ExpertParallel.Replicas, 0, traces.MaxExperts},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return config.Invalid(limit.key, "%d is out of range: give a number from %d to %d", limit.value, limit.low, limit.high)
		}
	}
	switch {
	case s.Speculate.Acceptance < 0 || s.Speculate.Acceptance > 1:
		return config.Invalid("speculate.acceptance", "%g is no probability: give one from 0 to 1", s.Speculate.Acceptance)
	case s.HitRate != nil && !(0 <= *s.HitRate && *s.HitRate <= 1):
		return config.Invalid("hit_rate", "%g is no share of lookups: give one from 0 to 1, such as 0.75 or 75%%", *s.HitRate)
	case s.Workload != nil && s.Trace != nil:
		return config.Invalid("workload", "it makes up a trace, and there is one already: remove it, or --trace")
	case s.HitRate != nil && cmp.Or(s.Trace, s.Workload) != nil:
		return config.Invalid("hit_rate", "it stands in for a trace: remove one of the two")
	case s.Order == FileOrder && s.Lookup != SequentialLookup:
		return config.Invalid("order", "a log is replayed one access at a time: add --lookup sequential")
	case s.Order == FileOrder && (s.Batch > 1 || s.Speculate.Tokens > 0 || s.Prefill.Chunk > 1):
		return config.Invalid("order", "the log has its own passes, which batch, speculate and prefill.chunk would reorder: remove those")
	case s.DenseShare < 0 || s.DenseShare > 1:
		return config.Invalid("dense_share", "%g is no share: give one from 0 to 1", s.DenseShare)
	case s.TilePredictor < 0 || s.TilePredictor > 1:
		return config.Invalid("tile_predictor", "%g is no share: give one from 0 to 1", s.TilePredictor)
	case s.KV.SummaryKeys != nil && !(0 <= *s.KV.SummaryKeys && *s.KV.SummaryKeys <= float64(2*s.PageTokens)):
		return config.Invalid("kv.summary_keys", "%g is out of range: give a number from 0 to %d, which is as large as a page", *s.KV.SummaryKeys, 2*s.PageTokens)
	case s.TileBytes <= 0 || s.TileBytes == units.Unlimited:
		return config.Invalid("tile_bytes", "give a size above zero, such as 4MiB")
	case s.ReadAhead <= 0 || s.ReadAhead == units.Unlimited:
		return config.Invalid("read_ahead", "give a size above zero, such as 128KiB")
	case s.ExpertParallel.Replicas > 0 && s.ExpertParallel.GPUs == 1:
		return config.Invalid("expert_parallel.replicas", "replicas need several GPUs: set expert_parallel.gpus")
	}
	return cmp.Or(s.Prune.Check(), s.Requests.check(), s.Fleet.check(&s.Requests), s.SLO.check(), s.checkPools())
}

func (s *Settings) checkPools() error {
	var names []string
	for i, pool := range s.Pools {
		if slices.Contains(names, pool.Name) {
			return config.Invalid(fmt.Sprintf("pools.%d.name", i), "%q is used twice: give each pool its own name", pool.Name)
		}
		if pool.Tier == "" && pool.Name != MainPool {
			return config.Invalid(fmt.Sprintf("pools.%d", i), "the key \"tier\" is missing")
		}
		if pool.Optional && pool.Name == MainPool {
			return config.Invalid(fmt.Sprintf("pools.%d.optional", i), "main is always there: remove it")
		}
		names = append(names, pool.Name)
	}
	if len(names) > 0 && !slices.Contains(names, MainPool) {
		return config.Invalid("pools", "none is named %q: give that name to the one under study", MainPool)
	}
	return nil
}
