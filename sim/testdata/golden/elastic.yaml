model: qwen3-30b-a3b
quant: q4_k_m
machine: rtx3070-desktop
tokens: 20
policy: lru
page_tokens: 4
context: 2000
