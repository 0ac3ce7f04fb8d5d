package sim_test

import (
	"context"
	"strings"
	"testing"

	"tiersim/sim"
	"tiersim/traces"
)

// paged gives the toy 1 MB of KV a token, so a page of 10 crosses the link in 4 ms. Its experts stay on the GPU.
var paged = keys{"model.kv_bytes": "1MB", "page_tokens": "10", "context": "30", "cache_holds": "kv", "cache": "0B"}

// attending makes a page take 1 ms on the GPU, or 2 on the CPU.
var attending = paged.with(keys{"model.attention_flops": "2e6"})

func sameExpert(tokens int) string { return strings.Repeat("0;", tokens-1) + "0" }

func TestKVByHand(t *testing.T) {
	checkByHand(t, []handCase{
		// Three pages, then attention and the expert: 12 + 2 + 1. The new token goes down meanwhile.
		{"spilled pages are fetched, and the new token is written", "0", paged.with(keys{"overlap": "false"}), figures{
			"decode_ms": 15, "stall_ms": 12, "lookups": 3, "hits": 0, "served/dram": 3,
			"kv_moved_bytes_per_token": 30e6, "kv_written_bytes_per_token": 1e6, "resources/vram->dram/bytes": 1e6,
		}},
		{"the dense weights hide some of the wait", "0", paged, figures{"decode_ms": 13}},
		// 25 tokens are 10 ms on the link.
		{"a page that is not full moves as far as it is", "0", paged.with(keys{"context": "25"}), figures{"decode_ms": 11, "lookups": 3}},
		// Positions 16 to 29 lie on two pages, and take 5.6 ms.
		{"a window reads only its tokens", "0", paged.with(keys{"model.window": "15"}), figures{"decode_ms": 6.6, "lookups": 2, "kv_bytes": 15e6}},
		{"pins keep the first pages", "0", paged.with(keys{"cache": "2", "policy": "static", "warmup": "0"}), figures{"hits": 2, "decode_ms": 5}},
		// Each of the two sequences has two of its three pages on the GPU, though the host's misses are never admitted.
		{"the next sequence has the same pins", "0/0", paged.with(keys{"cache": "2", "policy": "static", "warmup": "0", "miss": "host"}),
			figures{"lookups": 6, "hits": 4}},
		{"pins go to the lowest layer first", "0|0", paged.with(keys{"context": "29", "cache": "3", "policy": "static", "warmup": "0"}),
			figures{"layers/0/hits": 3, "layers/1/hits": 0}},
		// Of 20 tokens, 19 read the first page of each layer and 9 the second.
		{"and to the pages that come first", strings.Repeat("0|0;", 19) + "0|0", paged.with(keys{"context": "0", "cache": "2", "policy": "static", "warmup": "0"}),
			figures{"layers/0/hits": 19, "layers/1/hits": 19, "lookups": 56}},
		// The pages born at positions 5 and 10 each push out a full one that has no copy below.
		{"an evicted page is written whole", sameExpert(12), paged.with(keys{"context": "0", "page_tokens": "5", "cache": "1"}),
			figures{"kv_written_bytes_per_token": 10e6 / 12}},
		// The window leaves each page behind before the pool of three would evict it.
		{"a page that leaves the window is not written", sameExpert(40), paged.with(keys{"context": "0", "model.window": "15", "cache": "3"}),
			figures{"kv_written_bytes_per_token": 0, "misses": 0}},
		{"a sequence that is over frees its pages", sameExpert(20) + "/" + sameExpert(20), paged.with(keys{"context": "0", "cache": "2"}),
			figures{"kv_written_bytes_per_token": 0, "misses": 0}},
		// Two chunks of 10: the second reads the first one's page (4), and each writes its own (4, beside the read).
		// Each computes for 20 + 10.
		{"a prefill writes what it cannot keep", strings.Repeat("p0;", 20) + "0", paged.with(keys{"context": "0", "prefill.chunk": "10", "overlap": "false"}),
			figures{"prefill_lookups": 1, "prefill_ms": 30 + 4 + 30}},
		// 35 MB of KV, 80 of experts, 20 dense. The GPU has room for one page, and dram for one more beside the experts.
		{"what fits on no memory comes from the SSD", "0", paged.with(keys{
			"cache": "auto", "context": "34", "machine.tiers.vram.capacity": "30MB", "machine.tiers.dram.capacity": "10MB",
		}), figures{"served/vram": 1, "served/dram": 1, "served/ssd": 2, "resources/ssd/bytes": 14e6 + 1e6 + 10e6}},

		// The last page arrives at 12, and takes 1; then the expert.
		{"fetched", "0", attending, figures{"decode_ms": 14}},
		// Three pages on the CPU take 6, beside the GPU's 2.1.
		{"attended on the host", "0", attending.with(keys{"kv.miss": "host"}), figures{"decode_ms": 7, "kv_moved_bytes_per_token": 0}},
		// One page is fetched and attended in 4 + 1, while the host takes 4 for the other two.
		{"split", "0", attending.with(keys{"kv.miss": "split"}), figures{"decode_ms": 6, "kv_moved_bytes_per_token": 10e6}},
		// 1,000 pages: a fetched one adds 4 ms to the link, and a kept one 2 to the host. 333 and 667 end at 1,333 and 1,334.
		{"a long step is split as finely", "0", attending.with(keys{"kv.miss": "split", "context": "10000", "machine.tiers.dram.capacity": "16GiB"}),
			figures{"kv_moved_bytes_per_token": 3330e6, "decode_ms": 1334 + 1}},

		// Half a megabyte each of keys and values in f16, at 34 and at 18 bytes for 32 values.
		{"keys and values have their own types", "0", paged.with(keys{"kv.key_type": "q8_0", "kv.value_type": "Q4_0"}),
			figures{"kv_moved_bytes_per_token": 30 * (265625 + 140625)}},
		{"latent attention has only keys", "0", paged.with(keys{"model.key_bytes": "1MB", "kv.value_type": "q4_0"}), figures{"kv_moved_bytes_per_token": 30e6}},
		// At 10 GB/s: 20 MB of weights, 10 of the expert, 5 of state and 31 of KV.
		{"resident KV and state are read", "0", paged.with(bandwidthBound).with(keys{"model.state_bytes": "5MB"}),
			figures{"decode_ms": 6.6, "lookups": 3, "hits": 3}},
	})
}

// listing returns tokens from a position on, that read one expert and some objects of another kind in one layer.
func listing(kind traces.Kind, position int, ids ...[]int32) []traces.Token {
	tokens := make([]traces.Token, len(ids))
	for i := range ids {
		tokens[i] = traces.Token{Position: position + i, Rows: []traces.Row{{IDs: []int32{0}}, {Kind: kind, IDs: ids[i]}}}
	}
	return tokens
}

func TestSparseKV(t *testing.T) {
	tokens := listing(traces.KV, 50, []int32{0, 3}, []int32{0, 4}, []int32{0, 3}, []int32{0, 4})
	sparse := toy.with(paged).with(keys{"context": "0", "cache": "3", "overlap": "false"})
	// Pages 0, 3 and 4 are each fetched once: 12 ms, beside 3 of work for each token.
	if got := replayTokens(t, tokens, sparse)[0]; got.Hits != 5 || got.Lookups != 8 || got.Columns["decode_s"] != 0.024 {
		t.Errorf("%d hits of %d in %v s, want 5 of 8 in 0.024", got.Hits, got.Lookups, got.Columns["decode_s"])
	}
	// The profile of the first token pins pages 0 and 3, which leaves page 4 to miss twice in six lookups.
	if got := replayTokens(t, tokens, sparse.with(keys{"cache": "2", "policy": "static:profile=1"}))[0]; got.Hits != 4 || got.Lookups != 6 {
		t.Errorf("static had %d hits of %d, want 4 of 6", got.Hits, got.Lookups)
	}
}

func TestRefusalsOfKVAndTiles(t *testing.T) {
	for want, c := range map[string]struct {
		tokens []traces.Token
		keys   keys
	}{
		"reads KV page 6, but its context ends on page 5": {listing(traces.KV, 50, []int32{6}), paged.with(keys{"context": "0"})},
		"where toy keeps no KV":                           {listing(traces.KV, 50, []int32{0}), nil},
		"make 2 tiles of 10MB":                            {listing(traces.Tile, 0, []int32{2}), keys{"tile_bytes": "10MB"}},
		"cannot be cut into sequences":                    {listing(traces.KV, 50, []int32{0}, []int32{0}), paged.with(keys{"batch": "2"})},
		"needs the order of reading to be known":          {spell(t, "0|0"), keys{"prefetch": "stream", "model.layers": "2"}},
		"no tier has room for the KV of 2000001 tokens":   {spell(t, "0"), paged.with(keys{"context": "2000000"})},
		"has no KV in the layers replayed":                {spell(t, "0"), keys{"cache_holds": "kv"}},
		"over the limit of 1048576: raise tile_bytes":     {spell(t, "0"), keys{"cache_holds": "tile", "tile_bytes": "10B"}},
		"over the limit of 16777216 in all: raise page":   {spell(t, "0"), paged.with(keys{"model.kv_bytes": "1B", "context": "200000000"})},
		"would leave nothing to the host":                 {spell(t, "0|0"), paged.with(keys{"model.layers": "2", "prefetch": "stream", "kv.miss": "host"})},
		"has no rows of experts":                          {[]traces.Token{{Position: 50, Rows: []traces.Row{{Kind: traces.KV, IDs: []int32{0}}}}}, paged},
		"unknown KV type":                                 {spell(t, "0"), keys{"kv.key_type": "q9"}},
		"dense_share needs two processors":                {spell(t, "0"), keys{"dense_share": "30%"}},
		"mean the same, but they differ":                  {spell(t, "0"), paged.with(keys{"kv.miss": "host", "miss": "split"})},
	} {
		if _, err := tryTokens(context.Background(), sim.NewRegistry(), c.tokens, toy.with(c.keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
