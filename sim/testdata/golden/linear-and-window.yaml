machine: dgx-spark
tokens: 10
context: 3000
quant: q4_k_m
sweep:
  model: [qwen3-next-80b-a3b, gpt-oss-20b]
