model: olmoe-1b-7b
quant: q4_k_m
machine: h100x8-node
engine: llama.cpp-cuda
tokens: 32
batch: 2
expert_parallel: {gpus: 2}
cache: 25%
