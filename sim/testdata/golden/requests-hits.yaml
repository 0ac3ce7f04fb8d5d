trace: requests.jsonl
hits_only: true
cache: 40
sweep:
  policy: [lru, fifo]
  lookup: [set, sequential]
