model: qwen3-235b-a22b
quant: q4_k_m
machine: rtx3070-desktop
engine: ideal
tokens: 10
policy: lru
