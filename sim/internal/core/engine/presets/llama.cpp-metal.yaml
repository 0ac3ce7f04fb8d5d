# Fitted to 9 speeds on 1 machine: not cross-validated on another.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-metal
efficiency: 0.918 # undetermined: 0.875 to 0.947, leaning on llama.cpp-metal-2024
kv_efficiency: 0.809 # undetermined: 0.679 to 0.895, leaning on llama.cpp-metal-2024
host_efficiency: 0.914 # borrowed from llama.cpp-metal-2024
bandwidth_limit: 3400GB/s # undetermined: 1690GB/s to 6850GB/s, leaning on llama.cpp-metal-2024
token_overhead: 876us # undetermined: 474us to 1620us, leaning on llama.cpp-metal-2024
layer_overhead: 20.8us # undetermined: 10.7us to 40.4us, leaning on llama.cpp-metal-2024
routing_overhead: 101us # fitted: 88.5us to 115us
batch_overhead: 58.2us # borrowed from llama.cpp-metal-2024
handoff: 65.7us # borrowed from llama.cpp-metal-2024
weight_flops: 17.7TFLOP/s # fitted: 9.13TFLOP/s to 34.3TFLOP/s
attention_flops: 7.04TFLOP/s # fitted: 5.64TFLOP/s to 8.78TFLOP/s
flops_scaling: 0.896 # undetermined: 0.658 to 0.975, leaning on llama.cpp-metal-2024
whole_layers: true
calibration:
  base: llama.cpp-metal-2024
  rows: 9
  machines: [m2-ultra]
  bandwidths: [800GB/s]
  held_out: model
  errors: {resident: 0.272}
  fingerprint: p087e1548
