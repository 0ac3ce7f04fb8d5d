# Version 0.1.0 made the shards of this sweep, and merged them into "merged". No file here may ever change.
model: {name: toy, layers: 1, experts: 4, top_k: 1, expert_bytes: 10MB, dense_bytes: 20MB, kv_bytes: 1KB}
machine:
  name: toy
  tiers:
    - {name: vram, kind: vram, capacity: 100MB, bandwidth: 10GB/s}
    - {name: dram, kind: dram, capacity: 1GiB, bandwidth: 1GB/s}
  processors:
    - {name: gpu, memory: vram}
sweep:
  seed: [1, 2]
variants:
  - {name: two slots, trace: abaca.csv, cache: 2, policy: "pinned-lru:share=0.5"}
  - {name: too large, trace: abaca.csv, cache: 2GiB}
  - {name: requests, trace: requests.csv}
  - {name: requests with no clock, trace: requests.csv, hits_only: true}
