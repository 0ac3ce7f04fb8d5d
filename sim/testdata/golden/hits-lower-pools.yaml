model: olmoe-1b-7b
quant: q4_k_m
hits_only: true
tokens: 100
pools: [{name: main, tier: vram, size: 20%}, {name: low, tier: dram, size: 30%}]
sweep:
  pools.low.exclusive: [false, true]
