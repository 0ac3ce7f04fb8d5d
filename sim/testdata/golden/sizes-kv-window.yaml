model: {name: toy, layers: 4, experts: 16, top_k: 3, expert_bytes: 4MB, dense_bytes: [9MB, 12MB, 9MB, 9MB], head_bytes: 5MB,
  kv_bytes: 20kB, attention_flops: 1e5, bits_per_weight: 8, activation_bytes: 8kB, window: [0, 64, 0, 64], state_bytes: 10kB}
machine:
  tiers:
    - {name: vram, kind: vram, capacity: 100MB, bandwidth: 100GB/s}
    - {name: dram, kind: dram, capacity: 1GB, bandwidth: 20GB/s}
    - {name: ssd, kind: ssd, capacity: 1TB, bandwidth: 2GB/s, latency: 100us, queue_depth: 4}
  links: [{from: dram, to: vram, bandwidth: 9GB/s, latency: 5us}]
  processors: [{name: gpu, memory: vram, flops: 1TFLOP/s}, {name: cpu, memory: dram, flops: 50GFLOP/s}]
tokens: 40
context: 500
page_tokens: 16
batch: 2
cache_holds: kv
cache: 20MB
sweep:
  policy: [lru, static]
