model: llama-3.1-8b
quant: q4_k_m
machine: rtx4090-desktop
tokens: 16
prompt: 600
context: 4000
sweep:
  engine: [ideal, llama.cpp-cuda]
