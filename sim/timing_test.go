package sim_test

import "testing"

// All sums in comments are in ms.
func TestAPassByHand(t *testing.T) {
	checkByHand(t, []handCase{
		// First token: attention 2, the experts arrive after 4 and 8, and the last takes 1: 11.
		// Second: 2, then 0 is computed while 2 crosses in 4, then 1: 7.
		{"overlap", "0 1; 0 2", nil, figures{
			"decode_ms": 18, "compute_ms": 8, "stall_ms": 10, "overhead_ms": 0, "tokens_per_s": 2 / 0.018,
			"lookups": 4, "hits": 1, "served/vram": 1, "served/dram": 3, "fetched_bytes_per_token": 15e6,
			"token_p50_ms": 7, "token_p99_ms": 11, "tokens/1/start_ms": 11, "tokens/1/stall_ms": 3, "layers/0/stall_ms": 10,
			"resources/dram->vram/bytes": 30e6, "resources/dram->vram/busy_ms": 12, "resources/dram/waiting_ms": 4, "resources/gpu/busy_ms": 8,
		}},
		// 2 + 8 + 2, then 2 + 4 + 2.
		{"no overlap", "0 1; 0 2", keys{"overlap": "false"}, figures{"decode_ms": 20, "stall_ms": 12}},
		{"the warm-up is left out", "0 1; 0 2", keys{"warmup": "1"}, figures{
			"decode_ms": 7, "decode_tokens": 1, "lookups": 2, "pools/main/first_misses": 1, "resources/dram->vram/bytes": 10e6,
		}},
		// With two places in the queue, both experts share the link and arrive after 8: 2 + 8 + 2.
		{"a deeper queue shares the link", "0 1", keys{"machine.tiers.dram.queue_depth": "2"}, figures{"decode_ms": 12}},
		// Each transfer holds its place for 0.25 + 0.5 + 4: 2 + 9.5 + 1.
		{"latency", "0 1", keys{"machine.tiers.dram.latency": "250us", "machine.links.pcie.latency": "500us"}, figures{"decode_ms": 12.5}},
		// The SSD delivers after 10 and 20, and the first crosses the link meanwhile: 2 + 20 + 4 + 1.
		{"two hops at once", "0 1", keys{"machine.tiers.dram.capacity": "40MB"}, figures{"decode_ms": 27, "served/ssd": 2}},
		// Two layers of 20 + 10 MB and a head of 40, at half of 10 GB/s: 20. Overheads: 1 + 2 × 0.25.
		{"the engine", "0|0", bandwidthBound.with(keys{
			"model.head_bytes": "40MB", "engine": "{efficiency: 0.5, token_overhead: 1ms, layer_overhead: 250us, handoff: 9ms}",
		}), figures{"compute_ms": 20, "overhead_ms": 1.5, "stall_ms": 0, "hits": 2, "layers/1/overhead_ms": 0.25, "model_bytes": 240e6}},
		// Positions 10, 11 and 12 read 11 + 12 + 13 MB of KV: 3 × 3 + 3.6.
		{"KV grows", "0; 0; 0", bandwidthBound.with(keys{"model.kv_bytes": "1MB", "context": "10"}), figures{"decode_ms": 12.6}},
		// They read 1, 2 and 2 MB.
		{"KV in a window", "0; 0; 0", bandwidthBound.with(keys{"model.kv_bytes": "1MB", "model.window": "2"}), figures{"decode_ms": 9.5}},
		// vram gives 10 GB/s. The hit is read at the 7.5 that the link leaves, in 4/3; the miss arrives after 4.
		{"a transfer slows a task", "0 1; 0 2", bandwidthBound.with(keys{"cache": "8", "warmup": "1"}),
			figures{"decode_ms": 7, "compute_ms": 2 + 4.0/3 + 1}},
		// Layer 1's experts are twice as large. One hit of 10 MB in lookups of 60.
		{"unequal experts", "0|0; 0|1", keys{"model.expert_bytes": "[10MB, 20MB]"},
			figures{"hit_rate": 0.25, "byte_hit_rate": 1.0 / 6, "fetched_bytes_per_token": 25e6, "decode_ms": 7 + 12 + 3 + 12}},
	})
}

func TestHostComputeByHand(t *testing.T) {
	const fiveAlike, prompt = "0 1; 0 1; 0 1; 0 1; 0 1", "p0; p0; p0; p0; p0; p0; 0"
	host := keys{"miss": "host"}
	oneBus := keys{"machine.tiers.dram.bandwidth": "5GB/s", "machine.processors.cpu.flops": "unlimited", "machine.links.pcie.bandwidth": "unlimited"}
	checkByHand(t, []handCase{
		// An expert that is used once is cheaper to compute in place than to move: 2 + 2 × 2 against 2 + 8 + 1.
		{"host wins without reuse", "0 1", host, figures{"decode_ms": 6, "stall_ms": 0, "fetched_bytes_per_token": 0, "served/dram": 2}},
		{"fetch loses without reuse", "0 1", nil, figures{"decode_ms": 11}},
		// The host pays every time, 5 × 6, and a fetch once: 11 + 4 × 4.
		{"host loses to reuse", fiveAlike, host, figures{"decode_ms": 30, "hits": 0}},
		{"fetch wins by reuse", fiveAlike, nil, figures{"decode_ms": 27, "hits": 8}},
		// Six tokens share one transfer, but not their arithmetic: 12 + 6 × 2 against 12 + 4 + 6.
		{"host loses on arithmetic", prompt, host, figures{"prefill_ms": 24}},
		{"fetch wins on arithmetic", prompt, nil, figures{"prefill_ms": 22}},
		// 0 is pinned. The GPU takes 1 for it while the host takes 2, and then hands off.
		{"both at once", "0 1; 0 2", host.with(keys{"cache": "1", "policy": "static:profile=1", "engine": "{handoff: 500us}"}),
			figures{"compute_ms": 4, "overhead_ms": 0.5, "hits": 1, "resources/cpu/busy_ms": 2, "resources/gpu/busy_ms": 3}},
		// 2 + 10 + 2, and then from the pool in dram, 2 + 2.
		{"the host fetches from the SSD", "0; 0", host.with(keys{"machine.tiers.dram.capacity": "40MB"}),
			figures{"decode_ms": 18, "served/ssd": 1, "served/dram": 1}},

		// Attention takes 1. The upload runs from 1 to 5, so the routers at 1 and 4 miss, and those at 7 and 9 hit.
		{"an upload counts once it has arrived", "0; 0; 0; 0", keys{"miss": "host:uploads=2", "model.dense_bytes": "10MB"},
			figures{"decode_ms": 10, "hits": 2, "fetched_bytes_per_token": 2.5e6, "resources/dram->vram/bytes": 10e6}},
		// Attention takes 3. The tokens find 0, 1 and 2 experts: 9 + 7 + 5.
		{"one upload at a time", "0 1 2; 0 1 2; 0 1 2", keys{"miss": "host:uploads=1", "model.dense_bytes": "30MB"}, figures{"decode_ms": 21, "hits": 3}},
		// They find 0, 2 and 3: 9 + 5 + 6.
		{"two at a time", "0 1 2; 0 1 2; 0 1 2", keys{"miss": "host:uploads=2", "model.dense_bytes": "30MB"}, figures{"decode_ms": 20, "hits": 5}},
		// The host reads its expert at 5 GB/s alone, or at half of that beside the upload.
		{"the host has its memory to itself", "0", oneBus.with(host), figures{"decode_ms": 4}},
		{"an upload slows the host", "0", oneBus.with(keys{"miss": "host:uploads=1"}), figures{"decode_ms": 6}},

		// Fetching f of four takes 4f + 1 and leaves the host 2(4 - f): 8, 6, 9, 13 or 17. The fetched one then hits.
		{"split", "0 1 2 3", keys{"miss": "split"}, figures{"decode_ms": 8, "fetched_bytes_per_token": 10e6}},
		{"split admits what it fetches", "0 1 2 3; 0 1 2 3", keys{"miss": "split"}, figures{"hits": 1}},
		// The host has each in 2, against a fetch's 5. The first is uploaded from 2 to 6, and is looked up again at 10.
		{"split uploads what the host computed", "0; 1; 0", keys{"miss": "split"}, figures{"hits": 1, "decode_ms": 4 + 4 + 3}},
		{"unless it is told not to", "0; 1; 0", keys{"miss": "split:uploads=0"}, figures{"hits": 0, "decode_ms": 3 * 4}},
		{"or has only pins", "1; 2; 1", keys{"miss": "split", "policy": "none"}, figures{"hits": 0, "decode_ms": 3 * 4}},
		// Two fill the pool, and the host has one of the other two. Of the next four it has two.
		{"a given share starts when the pool is full", "0 1 2 3; 4 5 6 7", keys{"miss": "split:share=0.5", "cache": "2"}, figures{"fetched_bytes_per_token": 25e6}},
		{"and is kept over single misses, with no clock", "0; 1; 2; 3; 4", keys{"miss": "split:share=75%", "cache": "1", "hits_only": "true"},
			figures{"fetched_bytes_per_token": 2 * 10e6 / 5}},
		// With a link of 0.5 an expert, fetching three takes 3.5 beside the host's 2; two would leave the host 4.
		{"split follows the link", "0 1 2 3", keys{"miss": "split", "machine.links.pcie.bandwidth": "20GB/s"},
			figures{"decode_ms": 5.5, "fetched_bytes_per_token": 30e6}},

		// Layer 0 takes 2 + 2 and a handoff; layer 1 is at home on the GPU, and takes 2 + 1.
		{"n_cpu_moe", "0|0", keys{"n_cpu_moe": "1", "cache": "auto", "engine": "{handoff: 500us}"},
			figures{"decode_ms": 7.5, "lookups": 1, "hits": 1, "layers/0/lookups": 0}},
		// With no processor there, a hit crosses the link too: 2 + 10 + 4 + 1, and then 2 + 4 + 1.
		{"a pool on a tier that only holds", "0; 0", keys{"cache_tier": "dram", "cache": "2", "machine.processors": "[{name: gpu, memory: vram, flops: 20GFLOP/s}]"},
			figures{"decode_ms": 24, "hits": 1, "expert_moved_bytes_per_token": 10e6}},
		// 2 + 10 + 2, then 2 + 2.
		{"a pool on the host's tier", "0; 0", keys{"cache_tier": "dram", "cache": "2"},
			figures{"decode_ms": 18, "hits": 1, "served/dram": 1, "resources/dram->vram/bytes": 0}},
	})
}

func TestPrefetchByHand(t *testing.T) {
	recorded := keys{"prefetch": "recorded"}
	checkByHand(t, []handCase{
		{"without it", "0|1", nil, figures{"decode_ms": 14}},
		// Attention takes 4. From the first router: demand 0-4, the guess 4-8, the second router at 4 + 1 + 4 = 9.
		{"a guess in time", "0|1?1", recorded.with(keys{"model.dense_bytes": "40MB"}),
			figures{"decode_ms": 14, "stall_ms": 4, "hits": 1, "prefetch_issued": 1, "prefetch_useful": 1, "fetched_bytes_per_token": 20e6}},
		// The second router is at 7, and waits for the rest of the guess: 2 + 8 + 1.
		{"a late guess is a miss, but helps", "0|1?1", recorded,
			figures{"decode_ms": 11, "hits": 0, "prefetch_late": 1, "served/dram": 2, "fetched_bytes_per_token": 20e6, "pools/main/hits": 0}},
		// The wrong guess holds the link until 8: 2 + 8 + 4 + 1.
		{"a wrong guess delays demand", "0|1?2", recorded, figures{"decode_ms": 15, "prefetch_wasted": 1, "fetched_bytes_per_token": 30e6}},
		{"a wrong guess in the queue is withdrawn", "0|1?2 3", recorded,
			figures{"decode_ms": 15, "prefetch_wasted": 2, "fetched_bytes_per_token": 30e6, "resources/dram->vram/bytes": 30e6}},
		// 1 is raised at 7, and crosses from 8 to 12 while 3 is withdrawn.
		{"a right guess in the queue is raised", "0|1?2 3 1", recorded, figures{"decode_ms": 15, "prefetch_late": 1, "prefetch_wasted": 2}},
		// Attention takes 1.5, so the second router is at 6.5. Demand starts at 8, or at 7 after the third chunk.
		{"in one piece", "0|1?2", recorded.with(keys{"model.dense_bytes": "15MB"}), figures{"decode_ms": 14.5}},
		{"in chunks", "0|1?2", keys{"prefetch": "recorded:chunks=4", "model.dense_bytes": "15MB"},
			figures{"decode_ms": 13.5, "resources/dram->vram/bytes": 27.5e6, "fetched_bytes_per_token": 27.5e6}},
		// Both layers would hit, in 6. The guess evicts 1 and crosses 0-4; the router at 3 gets 1 back at 8: 2 + 8 + 1.
		{"a wrong guess evicts what was needed", "0|1; 0|1?2", recorded.with(keys{"cache": "1/layer", "warmup": "1"}), figures{"decode_ms": 11, "hits": 1}},
		// A layer takes 3 and the transfer 4, so one layer ahead is 1 short.
		{"one layer ahead", "0|0|0; 0|0|1?1", recorded.with(keys{"warmup": "1"}), figures{"decode_ms": 10, "prefetch_late": 1}},
		{"two layers ahead", "0|0|0; 0|0|1?1", keys{"prefetch": "recorded:ahead=2", "warmup": "1"}, figures{"decode_ms": 9, "prefetch_useful": 1}},

		{"no guess across passes", "0|0; 1?1|0", recorded, figures{"prefetch_issued": 0}},
		{"no guess of what is resident", "0|1; 0|1?1", recorded, figures{"prefetch_issued": 0}},
		{"no guess that evicts the running step", "0|1?1", recorded.with(keys{"cache": "1"}), figures{"prefetch_issued": 0, "decode_ms": 14}},
		{"no guess that evicts another", "0|1?1 2", recorded.with(keys{"cache": "2"}), figures{"prefetch_issued": 1, "prefetch_late": 1}},

		// Two slots for three layers never hit: 21 a token. With guesses the link never rests: 2 + 3 × 4 + 1.
		{"previous", "0|1|2; 0|1|2", keys{"prefetch": "previous", "cache": "2", "warmup": "1"}, figures{"decode_ms": 15, "prefetch_late": 2}},
		// The last two tokens repeat the pairs of the first two, but not the token before them: 2 × 11.
		{"markov", "0|1; 2|3; 0|1; 2|3", keys{"prefetch": "markov", "cache": "1/layer", "warmup": "2"}, figures{"decode_ms": 22, "prefetch_late": 2}},
		{"a perfect oracle", "0|1", keys{"prefetch": "oracle:recall=1"}, figures{"decode_ms": 11, "prefetch_late": 1}},
		{"a hopeless oracle", "0|1", keys{"prefetch": "oracle:recall=0"}, figures{"decode_ms": 15, "prefetch_wasted": 1}},
	})
}

func TestRoutingByHand(t *testing.T) {
	// The first token leaves 0 and 1 in the pool. The second wants 2 and 3, with a mass of 0.7.
	const trace = "0:.5 1:.3 ~ 2:.1 3:.1; 2:.4 3:.3 ~ 0:.2 1:.1"
	rule := func(route string) keys { return keys{"route": route, "cache": "2", "warmup": "1"} }
	unchanged := figures{"route_swaps": 0, "route_drops": 0, "route_mass_lost": 0, "hits": 0, "decode_ms": 11}
	// 0 takes the place of 3, which leaves 0.6 and one transfer: 2 + 4 + 1.
	oneSwap := figures{"route_swaps": 1, "route_drops": 0, "route_mass_lost": 1.0 / 7, "hits": 1, "decode_ms": 7}
	checkByHand(t, []handCase{
		{"0.2 is half of 0.4", trace, rule("tolerance:tau=0.5"), oneSwap},
		{"0.2 is under 0.7 of 0.3", trace, rule("tolerance:tau=0.3"), unchanged},
		{"max-rank keeps the top", trace, rule("max-rank:m=4"), oneSwap},
		{"max-rank keeps nothing", trace, rule("max-rank:m=4:keep=0"), figures{"route_swaps": 2, "route_mass_lost": 4.0 / 7, "decode_ms": 4}},
		{"two scores reach 0.7", trace, rule("cumulative:p=0.7"), unchanged},
		{"three reach 0.9", trace, rule("cumulative:p=0.9"), oneSwap},
		// D = (ln 5 + ln 4) / 2 = 1.498, and 0 needs ln (0.3 / 0.2) = 0.405, so lambda must be over 0.271.
		{"a weak prior", trace, rule("cache-prior:lambda=0.26"), unchanged},
		{"a strong prior", trace, rule("cache-prior:lambda=0.28"), oneSwap},
		// 3 has 3/7 of the weight, which is under 1/2.
		{"drop", trace, rule("drop:below=1"), figures{"route_drops": 1, "route_swaps": 0, "route_mass_lost": 3.0 / 7, "lookups": 1, "decode_ms": 7}},
		{"mass is a mean over tokens", trace, rule("tolerance").with(keys{"warmup": "0"}), figures{"route_mass_lost": 1.0 / 14}},
		{"a prompt is not rerouted", "p0:.5 1:.3 ~ 2:.1 3:.1; p2:.4 3:.3 ~ 0:.2 1:.1; 2:.4 3:.3 ~ 0:.2 1:.1",
			keys{"route": "tolerance", "cache": "2", "prefill.chunk": "1"}, figures{"prefill_hits": 0, "hits": 2, "route_swaps": 0}},
	})
}
