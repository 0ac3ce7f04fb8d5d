// Package results turns the outcomes of runs into tidy tables, and stores them.
package results

import (
	"fmt"
	"strings"

	"tiersim/sim/internal/core/placement"
	"tiersim/sim/internal/results/table"
	"tiersim/sim/internal/study"
	"tiersim/sim/internal/study/settings"
	"tiersim/tiers/units"
	"tiersim/traces"
)

// A finished run is what the cells of its row are made from.
type finished struct {
	*study.Run
	*study.Outcome
}

// A column of the table of runs. A cell that does not apply is nil.
type column struct {
	table.Column
	cell func(finished) any
}

func always(name string, of table.Type, cell func(finished) any) column {
	return column{table.Column{Name: name, Type: of}, cell}
}

func optional(name string, of table.Type, cell func(finished) any) column {
	return column{table.Column{Name: name, Type: of, Optional: true}, cell}
}

func count(name string, cell func(finished) int64) column {
	return always(name, table.Int, func(r finished) any { return cell(r) })
}

// timed is a column that needs a clock.
func timed(name string, of table.Type, cell func(finished) any) column {
	return optional(name, of, func(r finished) any { return when(!r.HitsOnly, cell(r)) })
}

func seconds(name string, cell func(finished) units.Nanoseconds) column {
	return timed(name, table.Float, func(r finished) any { return cell(r).Seconds() })
}

func when(applies bool, cell any) any {
	if applies {
		return cell
	}
	return nil
}

func text(s string) any { return when(s != "", s) }

func ratio[A, B ~int64 | ~float64](a A, b B) any { return when(b != 0, float64(a)/float64(b)) }

var settingColumns = []column{
	always("run_id", table.String, func(r finished) any { return r.ID }),
	optional("variant", table.String, func(r finished) any { return text(r.Point.Variant) }),
	always("trace", table.String, func(r finished) any { return r.Info.Name }),
	always("synthetic", table.Bool, func(r finished) any { return r.Info.Synthetic }),
	optional("model", table.String, func(r finished) any { return when(r.ModelGiven, r.Binding.Model.Name) }),
	optional("quant", table.String, func(r finished) any { return text(r.Binding.Model.Quant) }),
	optional("machine", table.String, func(r finished) any { return when(r.HasMachine, r.Plan.Machine.Name) }),
	timed("engine", table.String, func(r finished) any { return r.Engine.Name }),
	always("cache", table.String, func(r finished) any { pool, _ := r.Main(); return sizeText(pool.Size) }),
	optional("cache_tier", table.String, func(r finished) any {
		if main, _ := r.Main(); r.Refusal != nil {
			return text(main.Tier)
		}
		return when(r.Plan.Main.Tier >= 0, r.Plan.Machine.Tiers[max(0, r.Plan.Main.Tier)].Name)
	}),
	always("cache_holds", table.String, func(r finished) any { return r.Plan.Main.Kind.String() }),
	always("policy", table.String, func(r finished) any { _, policy := r.Main(); return policy.String() }),
	always("route", table.String, func(r finished) any { return r.Router.String() }),
	always("prefetch", table.String, func(r finished) any { return r.Prefetcher.String() }),
	always("miss", table.String, func(r finished) any { return r.Miss.String() }),
	optional("pools", table.String, func(r finished) any { return text(listedPools(r.Run)) }),
	always("lookup", table.String, func(r finished) any { return string(r.Lookup) }),
	always("overlap", table.Bool, func(r finished) any { return r.Overlap }),
	optional("batch", table.Int, batchOf),
	count("n_cpu_moe", func(r finished) int64 { return int64(r.NCPUMoE) }),
	optional("ngl", table.Int, func(r finished) any { return when(r.NGL != settings.AllLayers, int64(r.NGL)) }),
	always("dense_share", table.Float, func(r finished) any { return r.DenseShare }),
	count("page_tokens", func(r finished) int64 { return int64(r.PageTokens) }),
	count("tile_bytes", func(r finished) int64 { return int64(r.TileBytes) }),
	always("kv_key_type", table.String, func(r finished) any { return strings.ToLower(r.KV.KeyType) }),
	always("kv_value_type", table.String, func(r finished) any { return strings.ToLower(r.KV.ValueType) }),
	always("kv_miss", table.String, func(r finished) any { return r.MissActions()[traces.KV].String() }),
	optional("only_layers", table.String, func(r finished) any { return text(r.OnlyLayers.String()) }),
	count("warmup", warmupOf),
	always("hits_only", table.Bool, func(r finished) any { return r.HitsOnly }),
	count("seed", func(r finished) int64 { return r.Seed }),
	optional("tokens", table.Int, func(r finished) any { return when(r.Trace == nil, int64(r.Tokens)) }),
	optional("prompt", table.Int, func(r finished) any { return when(r.Trace == nil, int64(r.Prompt)) }),
	count("context", func(r finished) int64 { return int64(r.Context) }),
	count("sequence_tokens", func(r finished) int64 { return int64(r.SequenceTokens) }),
	count("prefill_chunk", func(r finished) int64 { return int64(r.Prefill.Chunk) }),
	always("prefill_admit", table.Bool, func(r finished) any { return r.Prefill.Admit }),
	always("prefill_stream", table.Bool, func(r finished) any { return r.Prefill.Stream }),
	count("speculate_tokens", func(r finished) int64 { return int64(r.Speculate.Tokens) }),
	optional("speculate_acceptance", table.Float, func(r finished) any { return when(r.Speculate.Tokens > 0, r.Speculate.Acceptance) }),
	optional("speculate_draft_time_s", table.Float, func(r finished) any { return when(r.Speculate.Tokens > 0, r.Speculate.DraftTime.Seconds()) }),
	count("expert_parallel_gpus", func(r finished) int64 { return int64(r.ExpertParallel.GPUs) }),
	count("expert_parallel_replicas", func(r finished) int64 { return int64(r.ExpertParallel.Replicas) }),
	always("read", table.String, func(r finished) any { return string(r.Read) }),
	count("read_ahead_bytes", func(r finished) int64 { return int64(r.ReadAhead) }),
	optional("request_bytes", table.Int, func(r finished) any { return when(r.RequestBytes > 0, int64(r.RequestBytes)) }),
}

var figureColumns = []column{
	optional("cache_bytes", table.Int, func(r finished) any { return when(r.Sized && r.Plan.Main.Tier >= 0, int64(r.Plan.Main.Bytes)) }),
	optional("cache_slots", table.Int, func(r finished) any { return when(r.Plan.Main.Tier >= 0, r.Plan.Main.Slots) }),
	optional("cache_fraction", table.Float, func(r finished) any { return when(r.Plan.Main.Tier >= 0, r.Plan.Main.Fraction) }),
	count("lookups", func(r finished) int64 { return r.Lookups }),
	count("hits", func(r finished) int64 { return r.Hits }),
	count("misses", func(r finished) int64 { return r.Lookups - r.Hits }),
	optional("hit_rate", table.Float, func(r finished) any { return ratio(r.Hits, r.Lookups) }),
	optional("byte_hit_rate", table.Float, func(r finished) any { return when(r.Sized, ratio(r.HitBytes, r.LookupBytes)) }),
	always("served", table.Counts, func(r finished) any {
		served := make([]table.Count, len(r.Served))
		for tier, lookups := range r.Served {
			served[tier] = table.Count{Name: r.Plan.Machine.Tiers[tier].Name, Value: lookups}
		}
		return served
	}),
	optional("fetched_bytes_per_token", table.Float, func(r finished) any { return when(r.Sized, ratio(r.FetchedBytes, r.DecodeTokens)) }),
	timed("tile_moved_bytes_per_token", table.Float, func(r finished) any { return ratio(r.MovedBytes[traces.Tile], r.DecodeTokens) }),
	timed("kv_moved_bytes_per_token", table.Float, func(r finished) any { return ratio(r.MovedBytes[traces.KV], r.DecodeTokens) }),
	timed("expert_moved_bytes_per_token", table.Float, func(r finished) any { return ratio(r.MovedBytes[traces.Expert], r.DecodeTokens) }),
	timed("kv_written_bytes_per_token", table.Float, func(r finished) any { return ratio(r.WrittenBytes, r.DecodeTokens) }),
	optional("hit_disagreements", table.Int, func(r finished) any { return when(r.Info.HasHits, r.Disagreements) }),
	optional("first_disagreement", table.String, func(r finished) any { return text(r.Disagreement) }),
	count("decode_tokens", func(r finished) int64 { return r.DecodeTokens }),
	count("decode_passes", func(r finished) int64 { return r.DecodePasses }),
	seconds("decode_s", func(r finished) units.Nanoseconds { return r.Times.Total() }),
	seconds("compute_s", func(r finished) units.Nanoseconds { return r.Times.Compute }),
	seconds("stall_s", func(r finished) units.Nanoseconds { return r.Times.Stall }),
	seconds("overhead_s", func(r finished) units.Nanoseconds { return r.Times.Overhead }),
	timed("tokens_per_s", table.Float, func(r finished) any { return ratio(float64(r.DecodeTokens)*1e9, r.Times.Total()) }),
	timed("upper_bound", table.Bool, func(r finished) any { return r.Engine.IsIdeal() }),
	timed("regime", table.String, func(r finished) any { return text(string(r.Regime)) }),
	timed("expected_error", table.Float, func(r finished) any { share, known := r.ExpectedError(r.Regime); return when(known, share) }),
	timed("token_p50_s", table.Float, func(r finished) any { return when(r.DecodeTokens > 0, r.TokenP50.Seconds()) }),
	timed("token_p99_s", table.Float, func(r finished) any { return when(r.DecodeTokens > 0, r.TokenP99.Seconds()) }),
	timed("bottleneck", table.String, func(r finished) any { return text(r.Bottleneck) }),
	count("prefill_tokens", func(r finished) int64 { return r.PrefillTokens }),
	count("prefill_lookups", func(r finished) int64 { return r.PrefillLookups }),
	count("prefill_hits", func(r finished) int64 { return r.PrefillHits }),
	seconds("prefill_s", func(r finished) units.Nanoseconds { return r.PrefillTime }),
	timed("ttft_s", table.Float, meanFirstToken),
	served("prefix_lookups", table.Int, func(r finished) any { return r.Service.Lookups.Blocks }),
	served("prefix_hits", table.Int, func(r finished) any { return r.Service.Hits.Blocks }),
	count("prefetch_issued", func(r finished) int64 { return r.Issued }),
	count("prefetch_useful", func(r finished) int64 { return r.Useful }),
	count("prefetch_late", func(r finished) int64 { return r.Late }),
	count("prefetch_wasted", func(r finished) int64 { return r.Wasted }),
	count("route_swaps", func(r finished) int64 { return r.Swaps }),
	count("route_drops", func(r finished) int64 { return r.Drops }),
	always("route_mass_lost", table.Float, func(r finished) any { return r.MassLost / float64(max(1, r.Choices)) }),
	optional("gpu_imbalance", table.Float, func(r finished) any { return when(r.HasMachine, ratio(r.BusiestGPU, r.MeanGPU)) }),
	optional("model_bytes", table.Int, func(r finished) any { return when(r.ModelGiven, int64(r.Binding.Model.Bytes())) }),
	optional("kv_bytes", table.Int, func(r finished) any {
		return when(r.ModelGiven && r.Traffic == nil, int64(r.Plan.Objects[traces.KV].Size()))
	}),
	count("host_layers", func(r finished) int64 { return int64(min(r.Plan.HostLayers, len(r.Binding.Model.Layers))) }),
	count("host_expert_layers", func(r finished) int64 { return int64(r.Plan.HostExpertLayers) }),
	spillContext(traces.Tile), spillContext(traces.KV), spillContext(traces.Expert),
	always("warnings", table.Strings, func(r finished) any {
		codes := make([]string, len(r.Warnings))
		for i, warning := range r.Warnings {
			codes[i] = warning.Code
		}
		return codes
	}),
}

func spillContext(kind traces.Kind) column {
	return optional(kind.String()+"_spill_context", table.Int, func(r finished) any {
		return when(r.Traffic == nil && r.Plan.SpillContexts[kind] != placement.NeverSpills, int64(r.Plan.SpillContexts[kind]))
	})
}

func listedPools(run *study.Run) string {
	if len(run.Pools) == 0 {
		return ""
	}
	var pools []string
	for i, pool := range run.AllPools() {
		if pool.Tier == "" {
			pool.Tier = run.Plan.Machine.Tiers[max(0, run.Plan.Main.Tier)].Name
		}
		description := fmt.Sprintf("%s on %s: %s %s", pool.Name, pool.Tier, sizeText(pool.Size), run.Policies[i])
		if pool.Holds != "" && pool.Holds.Kind() != run.Plan.Main.Kind {
			description += " of " + string(pool.Holds)
		}
		if pool.Exclusive {
			description += " exclusive"
		}
		pools = append(pools, description)
	}
	return strings.Join(pools, "; ")
}
