# Fitted to 6 speeds on 1 machine: not cross-validated on another.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-vulkan
efficiency: 0.913 # undetermined: 0.875 to 0.94, leaning on llama.cpp-cuda
kv_efficiency: 0.696 # fitted: 0.667 to 0.724
host_efficiency: 0.914 # borrowed from llama.cpp-cuda
bandwidth_limit: 3400GB/s # borrowed from llama.cpp-cuda
token_overhead: 540us # undetermined: 286us to 1020us, leaning on llama.cpp-cuda
layer_overhead: 18.2us # undetermined: 9.46us to 35us, leaning on llama.cpp-cuda
routing_overhead: 8.66us # undetermined: 3.32us to 22.6us, leaning on llama.cpp-cuda
batch_overhead: 58.2us # borrowed from llama.cpp-cuda
handoff: 65.7us # borrowed from llama.cpp-cuda
weight_flops: 35.6TFLOP/s # undetermined: 14TFLOP/s to 90.8TFLOP/s, leaning on llama.cpp-cuda
attention_flops: 66.4TFLOP/s # undetermined: 15.7TFLOP/s to 282TFLOP/s, leaning on llama.cpp-cuda
flops_scaling: 0.17 # undetermined: 0.0441 to 0.476, leaning on llama.cpp-cuda
whole_layers: true
calibration:
  base: llama.cpp-cuda
  rows: 6
  machines: [strix-halo]
  bandwidths: [256GB/s]
  held_out: model
  errors: {resident: 0.11}
  fingerprint: p282d23e2
