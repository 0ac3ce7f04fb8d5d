model: qwen3-30b-a3b
quant: q4_k_m
machine: rtx4090-desktop
tokens: 32
sweep:
  batch: [4, 16]
