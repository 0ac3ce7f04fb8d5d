# Fitted to 39 speeds on 9 machines: median error 7.8% on one left out.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-cuda-2024
efficiency: 0.901 # fitted: 0.874 to 0.923
kv_efficiency: 0.8 # undetermined: 0.669 to 0.888, leaning on llama.cpp-cuda
host_efficiency: 0.914 # borrowed from llama.cpp-cuda
bandwidth_limit: 1150GB/s # fitted: 1100GB/s to 1210GB/s
token_overhead: 1350us # fitted: 916us to 1990us
layer_overhead: 31.3us # undetermined: 17.4us to 56.3us, leaning on llama.cpp-cuda
routing_overhead: 13.7us # borrowed from llama.cpp-cuda
batch_overhead: 58.2us # borrowed from llama.cpp-cuda
handoff: 65.7us # borrowed from llama.cpp-cuda
weight_flops: 32.8TFLOP/s # fitted: 19.2TFLOP/s to 56.2TFLOP/s
attention_flops: 2.53TFLOP/s # fitted: 1.77TFLOP/s to 3.61TFLOP/s
flops_scaling: 0.198 # undetermined: 0.0611 to 0.483, leaning on llama.cpp-cuda
whole_layers: true
calibration:
  base: llama.cpp-cuda
  rows: 39
  machines: [a100-pcie, a40, h100-pcie, rtx-3070, rtx-3080-ti, rtx-4000-ada, rtx-4080, rtx-4090, rtx-a6000]
  bandwidths: [360GB/s, 2000GB/s]
  held_out: machine
  errors: {resident: 0.078}
  fingerprint: p7e1077da
