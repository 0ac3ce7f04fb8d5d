model: olmoe-1b-7b
quant: q4_k_m
hits_only: true
tokens: 100
sweep:
  cache: [10%, 20%, 40%, 80%]
