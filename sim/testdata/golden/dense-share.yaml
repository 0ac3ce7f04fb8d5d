model: llama-3.1-8b
quant: q4_k_m
machine: m2-max
tokens: 8
prompt: 256
dense_share: 0.25
