trace: requests.jsonl
model: llama-3.1-8b
machine: h100-server
cache: 10
sweep:
  requests.on_hit: [load, recompute, faster]
