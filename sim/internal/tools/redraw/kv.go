package main

import (
	"slices"

	"tiersim/sim/internal/present/chart"
)

// The studies of KV.

func herald(all runs, _ published) (values, figure) {
	const dense, byToken, byBlock = "all KV is read", "selected for each token", "selected for each block"
	best := func(variant string) float64 { return slices.Max(all.of(variant).each(run.speed)) }
	return values{"block": best(byBlock) / best(dense), "token": best(byToken) / best(dense)}, chart.Lines{
		Title: "Sparse KV from the host, at a context of 32,000", XLabel: "Batch", YLabel: "Tokens/s, of the whole batch", LogX: true, LogY: true,
		Note:   "Llama-3.1-8B on an H100, with an ideal engine and synthetic selections.",
		Series: all.byVariant(column("batch", 1), run.speed, dense, byToken, byBlock),
	}
}

func partitionedKV(all runs, _ published) (values, figure) {
	hostRate := column("machine_processors_cpu_flops_per_s", 1e9)
	lines := chart.Lines{
		Title: "Qwen3-30B with all its KV on the host", XLabel: "The host's arithmetic (GFLOP/s)", YLabel: "Tokens/s, of a batch of 32", LogX: true,
		Note: "An A100 with an ideal engine, at a context of 32,768. Experts are fetched over the same link.",
	}
	for _, miss := range []string{"fetch", "host", "split"} {
		lines.Series = append(lines.Series, all.where("kv_miss", miss).series(miss, hostRate, run.speed))
	}
	fetch, host, split := lines.Series[0].Y, lines.Series[1].Y, lines.Series[2].Y
	gain := 0.0
	for i := range split {
		gain = max(gain, split[i]/max(fetch[i], host[i]))
	}
	// The host's rate does not matter to a fetch, so any of those runs will do.
	fetches := all.where("kv_miss", "fetch")
	return values{
		"size":  fetches.each(column("kv_bytes", gigabyte))[0],
		"rate":  fetches.each(column("kv_moved_bytes_per_token", gigabyte))[0] * fetch[0],
		"split": gain,
	}, lines
}

func multiTierKV(all runs, _ published) (values, figure) {
	const blockTokens, layers = 512, 61
	latent, full := all.the("latent"), all.the("full")
	percent := column("prefix_hit_rate", 0.01)
	bars := chart.Bars{
		Title: "Prefix hits of DeepSeek-V3, by tier", ValueLabel: "Blocks that hit (%)", Labels: []string{"Latent attention", "Full attention"},
		Note: "Mooncake's conversation trace.",
	}
	for _, tier := range []string{"vram", "dram", "ssd"} {
		bars.Stacks = append(bars.Stacks, chart.Stack{Name: tier, Values: runs{latent, full}.each(func(r run) float64 {
			served, _ := r["prefix_served"].(map[string]int64)
			return 100 * float64(served[tier]) / r.number("prefix_lookups")
		})})
	}
	bytes := func(r run) float64 { return r.number("cache_bytes") / r.number("cache_slots") / blockTokens / layers }
	return values{
		"bytes": bytes(latent), "ratio": bytes(full) / bytes(latent), "latent": percent(latent), "full": percent(full),
		"ceiling": 100 * latent.number("prefix_ceiling_hits") / latent.number("prefix_lookups"),
	}, bars
}

func kvWidths(all runs, _ published) (values, figure) {
	widths := []string{"f16 and f16", "q8_0 and q8_0", "q8_0 and q4_0", "q4_0 and q4_0"}
	simulated := values{}
	for _, width := range widths {
		simulated[width] = all.of(width).at("context", 0).number("kv_spill_context")
	}
	return simulated, chart.Lines{
		Title: "Widths of keys and values", XLabel: "Context (thousands of tokens)", YLabel: "Tokens/s",
		Note:   "Llama-3.1-8B in Q4_K_M on an RTX 3070, with an ideal engine.",
		Series: all.byVariant(column("context", 1000), run.speed, widths...),
	}
}
