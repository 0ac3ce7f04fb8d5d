trace: builtin:granite-3.1-1b-a400m
hits_only: true
lookup: sequential
sweep:
  cache: [10%, 12/layer]
