# Fitted to 36 speeds on 3 machines: median error 11.5% on one left out.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-cuda
efficiency: 0.877 # fitted: 0.848 to 0.901
kv_efficiency: 0.792 # undetermined: 0.678 to 0.873, leaning on a guess
host_efficiency: 0.914 # fitted: 0.877 to 0.941
bandwidth_limit: 3400GB/s # fitted: 2360GB/s to 4890GB/s
token_overhead: 866us # fitted: 546us to 1370us
layer_overhead: 25.8us # fitted: 16.4us to 40.5us
routing_overhead: 13.7us # undetermined: 6.09us to 30.8us, leaning on a guess
batch_overhead: 58.2us # fitted: 33.7us to 100us
handoff: 65.7us # fitted: 57us to 75.8us
weight_flops: 24.7TFLOP/s # fitted: 15.9TFLOP/s to 38.3TFLOP/s
attention_flops: 27.4TFLOP/s # undetermined: 7.12TFLOP/s to 105TFLOP/s, leaning on a guess
flops_scaling: 0.221 # undetermined: 0.0711 to 0.512, leaning on a guess
whole_layers: true
calibration:
  rows: 36
  machines: [a10, dgx-spark, gh200]
  bandwidths: [273GB/s, 4000GB/s]
  held_out: machine
  errors: {resident: 0.116, host_compute: 0.102}
  fingerprint: p665fc7c2
