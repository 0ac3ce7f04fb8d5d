model: llama-3.1-8b
quant: q4_k_m
machine: rtx4090-desktop
engine: ideal
tokens: 6
context: 8000
page_tokens: 16
generator: {kv: {top_tokens: 800, dense_layers: 0}}
cache: 10%
