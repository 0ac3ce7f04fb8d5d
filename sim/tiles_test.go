package sim_test

import (
	"strings"
	"testing"

	"tiersim/traces"
)

// tiled cuts the toy's 20 MB of dense weights into 8, 8 and 4, which cross the link in 3.2, 3.2 and 1.6 ms.
var tiled = keys{"tile_bytes": "8MB", "cache_holds": "tile", "cache": "0B"}

func TestTilesByHand(t *testing.T) {
	threeLayers := "0|0|0; 0|0|0; 0|0|0"
	oneTileEach := tiled.with(keys{"tile_bytes": "20MB", "cache": "2", "warmup": "1"})
	withHandoff := keys{"cache": "auto", "engine.handoff": "1ms"}
	wholeLayers := keys{"cache": "auto", "engine.whole_layers": "true"}
	unified := keys{"cache": "auto", "machine.processors.cpu.memory": "vram"}
	checkByHand(t, []handCase{
		{"streamed", "0", tiled.with(keys{"overlap": "false"}), figures{"decode_ms": 8 + 2 + 1, "lookups": 3, "tile_moved_bytes_per_token": 20e6}},
		{"worked on as they arrive", "0", tiled, figures{"decode_ms": 8 + 0.4 + 1}},
		{"a pool counts the last tile at its own size", "0; 0", tiled.with(keys{"cache": "20MB"}), figures{"hits": 3, "byte_hit_rate": 0.5, "pools/main/peak_bytes": 20e6}},
		{"what does not fit is pinned", "0; 0", tiled.with(keys{"cache": "auto", "machine.tiers.vram.capacity": "17MB"}),
			figures{"hits": 4, "lookups": 6, "tile_moved_bytes_per_token": 4e6, "tile_spill_context": 0}},
		// Every tile on the CPU takes 4.
		{"computed on the host", "0", tiled.with(keys{"miss": "host"}), figures{"decode_ms": 4 + 1, "tile_moved_bytes_per_token": 0}},
		{"lru misses a cycle", threeLayers, oneTileEach, figures{"hits": 0, "decode_ms": 6 * (8 + 2 + 1)}},
		// The link never rests, also between passes, and the work hides behind it.
		{"stream reads ahead", threeLayers, oneTileEach.with(keys{"prefetch": "stream"}), figures{"decode_ms": 6 * 8, "prefetch_issued": 6, "prefetch_wasted": 0}},

		// A layer takes 3 on the GPU, or 6 on the CPU. The work changes hands once.
		{"ngl 2 is the head and the last block", "0|0", withHandoff.with(keys{"ngl": "2"}), figures{"decode_ms": 6 + 1 + 3, "host_layers": 1, "lookups": 1}},
		{"ngl 1 is the head", "0|0", withHandoff.with(keys{"ngl": "1"}), figures{"decode_ms": 6 + 6 + 1}},
		{"ngl 0 needs no handoff", "0|0", withHandoff.with(keys{"ngl": "0"}), figures{"decode_ms": 12}},
		{"ngl 99 is all", "0|0", withHandoff.with(keys{"ngl": "99"}), figures{"decode_ms": 6}},
		// The prompt's 20 MB and its expert cross the link, and the GPU takes 0.4 and 1 after each has.
		{"a prefill streams the host's layer", "p0; 0", withHandoff.with(keys{"ngl": "1", "prefill.stream": "true", "tile_bytes": "8MB"}),
			figures{"prefill_ms": 8 + 0.4 + 4 + 1, "decode_ms": 6 + 1}},
		// 5 MB of KV leave the host room to pin 8 of its 20 MB of weights.
		{"the host's KV comes before its pool of tiles", "0|0", keys{
			"cache": "auto", "ngl": "2", "tile_bytes": "8MB", "model.kv_bytes": "1MB", "context": "4", "machine.tiers.dram.capacity": "18MB",
		}, figures{"kv_moved_bytes_per_token": 0, "tile_moved_bytes_per_token": 12e6}},
		// 40 MB of dense weights leave room for one layer's 80 of experts.
		{"an engine keeps whole layers' experts", "0|0", wholeLayers.with(keys{"machine.tiers.vram.capacity": "150MB"}),
			figures{"host_expert_layers": 1, "decode_ms": 2 + 2 + 2 + 1}},
		{"and then whole layers", "0|0", wholeLayers.with(keys{"machine.tiers.vram.capacity": "30MB"}),
			figures{"host_layers": 1, "host_expert_layers": 2, "decode_ms": 4 + 2 + 2 + 2}},
		{"unless a pool is asked for", "0|0", wholeLayers.with(keys{"machine.tiers.vram.capacity": "150MB", "policy": "lru"}),
			figures{"host_expert_layers": 0, "cache_bytes": 110e6}},

		// The GPU does 75% in 1.5, and the CPU 25% in 1.
		{"a share of the dense work", "0", unified.with(keys{"dense_share": "25%"}), figures{"decode_ms": 1.5 + 1}},
		{"too large a share", "0", unified.with(keys{"dense_share": "75%"}), figures{"decode_ms": 3 + 1}},
		{"a share gains nothing on a full bus", "0", unified.with(keys{"dense_share": "25%", "machine.tiers.vram.bandwidth": "5GB/s"}), figures{"decode_ms": 4 + 2}},
		// Two FLOPs to unpack a weight, and two for each of two tokens.
		{"unpacking is paid once a pass", "0/0", keys{"cache": "auto", "batch": "2", "model.unpack_flops": "2"}, figures{"decode_ms": 3 * 3}},
	})
}

func TestFewerBytesCanBeSlower(t *testing.T) {
	// At 5 GB/s, 30 MB take 6 ms. Half the bytes take 3, but unpacking them at 4 FLOPs a weight takes 9.
	slowMemory := toy.with(keys{"cache": "auto", "machine.tiers.vram.bandwidth": "5GB/s"})
	packed := slowMemory.with(keys{"model.bits_per_weight": "4", "model.dense_bytes": "10MB", "model.expert_bytes": "5MB", "model.unpack_flops": "0\n4"})
	got := append(replayTokens(t, spell(t, "0"), slowMemory), replayTokens(t, spell(t, "0"), packed)...)
	for i, want := range []float64{0.006, 0.003, 0.009} {
		if got[i].Columns["decode_s"] != want {
			t.Errorf("run %d took %v s, want %v", i, got[i].Columns["decode_s"], want)
		}
	}
}

func TestSparseTiles(t *testing.T) {
	// The first token profiles tile 2 as the one to pin. The others fetch tile 0 in 3.2 ms, and compute for 1.2 + 1.
	tokens := listing(traces.Tile, 0, []int32{2}, []int32{2, 0}, []int32{0, 2}, []int32{2, 0}, []int32{2, 0})
	got := replayTokens(t, tokens, toy.with(tiled).with(keys{"cache": "4MB", "policy": "static", "overlap": "false"}))[0]
	if got.Hits != 4 || got.Lookups != 8 || got.Columns["decode_s"] != 0.0216 {
		t.Errorf("%d hits of %d in %v s, want 4 of 8 in 0.0216", got.Hits, got.Lookups, got.Columns["decode_s"])
	}
}

// Three layers of four tiles go through six slots. Reading a layer's tiles in two steps must cost no hit.
func TestNothingBeatsBeladyOnACycle(t *testing.T) {
	given := toy.with(keys{
		"model.layers": "3", "model.projection_bytes": "5MB", "tile_bytes": "5MB", "cache_holds": "tile", "cache": "6", "hits_only": "true",
		"warmup": "0", "policy": "belady\nlayered-lru",
	})
	tokens := spell(t, strings.Repeat("0|0|0;", 19)+"0|0|0")
	inOneStep := replayTokens(t, tokens, given.with(keys{"model.projection_bytes": "0B"}))
	if got := replayTokens(t, tokens, given); got[0].Hits < got[1].Hits || got[1].Hits < inOneStep[1].Hits || inOneStep[0].Hits < inOneStep[1].Hits || got[1].Hits == 0 {
		t.Errorf("belady and layered-lru hit %d and %d times, and with a layer's tiles as one step %d and %d", got[0].Hits, got[1].Hits, inOneStep[0].Hits, inOneStep[1].Hits)
	}
}

// Of 12 tiles, 11 fit. A layer has lost at most one when it comes round, and so evicts one of the next layer.
func TestProjectionsDoNotEvictTheRestOfTheirLayer(t *testing.T) {
	given := toy.with(keys{
		"model.layers": "3", "model.projection_bytes": "5MB", "tile_bytes": "5MB", "cache_holds": "tile", "cache": "11", "hits_only": "true", "warmup": "1",
	})
	if got := replayTokens(t, spell(t, "0|0|0;0|0|0;0|0|0"), given)[0]; got.Hits != 2*3*3 {
		t.Errorf("lru hit %d times, want three of each layer's four tiles in both scored tokens", got.Hits)
	}
}
