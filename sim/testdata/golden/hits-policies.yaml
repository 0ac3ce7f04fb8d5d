model: olmoe-1b-7b
quant: q4_k_m
hits_only: true
tokens: 120
cache: 25%
sweep:
  policy: [lru, fifo, lfu, lfru, layered-lru, forecast, sieve, arc, s3fifo, static, pinned-lru, belady]
