model: olmoe-1b-7b
quant: q4_k_m
machine: h100x8-node
tokens: 32
batch: 8
expert_parallel: {gpus: 4}
engine: ideal
sweep:
  expert_parallel.replicas: [0, 2]
