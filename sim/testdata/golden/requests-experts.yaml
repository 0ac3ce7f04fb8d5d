trace: requests.jsonl
model: olmoe-1b-7b
quant: q4_k_m
machine: rtx3070-desktop
engine: ideal
cache_holds: expert
cache: 50%
requests: {replicas: 4, affinity_tokens: 1024, stand_in_tokens: 8}
