trace: requests.jsonl
model: llama-3.1-8b
machine: h100-server
warmup: 10
pools: [{name: main, size: 12}, {name: host, tier: dram, size: 30}, {name: disk, tier: ssd, size: 100}]
sweep:
  pools.host.exclusive: [false, true]
