# Fitted to 14 speeds on 2 machines: median error 21.6% on one left out.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-metal-2024
efficiency: 0.891 # undetermined: 0.843 to 0.926, leaning on llama.cpp-cuda
kv_efficiency: 0.782 # undetermined: 0.641 to 0.878, leaning on llama.cpp-cuda
host_efficiency: 0.914 # borrowed from llama.cpp-cuda
bandwidth_limit: 3400GB/s # undetermined: 1690GB/s to 6850GB/s, leaning on llama.cpp-cuda
token_overhead: 1320us # undetermined: 743us to 2340us, leaning on llama.cpp-cuda
layer_overhead: 28.2us # undetermined: 14.6us to 54.5us, leaning on llama.cpp-cuda
routing_overhead: 13.7us # borrowed from llama.cpp-cuda
batch_overhead: 58.2us # borrowed from llama.cpp-cuda
handoff: 65.7us # borrowed from llama.cpp-cuda
weight_flops: 4.73TFLOP/s # fitted: 3.88TFLOP/s to 5.77TFLOP/s
attention_flops: 0.521TFLOP/s # fitted: 0.405TFLOP/s to 0.67TFLOP/s
flops_scaling: 0.906 # undetermined: 0.724 to 0.972, leaning on llama.cpp-cuda
whole_layers: true
calibration:
  base: llama.cpp-cuda
  rows: 14
  machines: [m1-max, m2-ultra]
  bandwidths: [400GB/s, 800GB/s]
  held_out: machine
  errors: {resident: 0.216}
  fingerprint: pe1278686
