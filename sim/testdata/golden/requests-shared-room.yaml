trace: requests.jsonl
model: llama-3.1-8b
quant: q4_k_m
machine: rtx3070-desktop
engine: ideal
requests: {rate: 0.2}
