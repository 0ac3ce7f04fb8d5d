model: {name: toy, layers: 4, experts: 16, top_k: 3, expert_bytes: 4MB, dense_bytes: [9MB, 12MB, 9MB, 9MB], head_bytes: 5MB,
  kv_bytes: 20kB, attention_flops: 1e5, bits_per_weight: 8, activation_bytes: 8kB}
machine:
  tiers:
    - {name: vram, kind: vram, capacity: 160MB, bandwidth: 100GB/s}
    - {name: dram, kind: dram, capacity: 1GB, bandwidth: 20GB/s}
    - {name: ssd, kind: ssd, capacity: 1TB, bandwidth: 2GB/s, latency: 100us, queue_depth: 4}
  links: [{from: dram, to: vram, bandwidth: 9GB/s, latency: 5us}]
  processors: [{name: gpu, memory: vram, flops: 1TFLOP/s}, {name: cpu, memory: dram, flops: 50GFLOP/s}]
tokens: 10
prompt: 40
ngl: 3
sweep:
  prefill.stream: [false, true]
