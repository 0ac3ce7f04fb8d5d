model: qwen3-30b-a3b
quant: q4_k_m
machine: rtx3060-desktop
tokens: 16
sweep:
  n_cpu_moe: [0, 40]
