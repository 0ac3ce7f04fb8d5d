model: llama-3.1-8b
quant: q4_k_m
machine: rtx3070-desktop
engine: ideal
tokens: 10
sweep:
  context: [32000, 100000]
