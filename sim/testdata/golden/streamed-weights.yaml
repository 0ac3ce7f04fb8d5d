model: llama-3.1-8b
quant: f16
machine: rtx3070-desktop
engine: ideal
tokens: 5
sweep:
  prefetch: [none, stream]
