# Fitted to 27 speeds on 1 machine: not cross-validated on another.
# Written by "tiersim calibrate". A range is one standard deviation each way.
name: llama.cpp-cpu
efficiency: 0.877 # undetermined: 0.828 to 0.913, leaning on guesses-for-a-cpu
kv_efficiency: 0.732 # undetermined: 0.58 to 0.844, leaning on guesses-for-a-cpu
host_efficiency: 0.9 # borrowed from guesses-for-a-cpu
bandwidth_limit: 300GB/s # borrowed from guesses-for-a-cpu
token_overhead: 247us # undetermined: 124us to 492us, leaning on guesses-for-a-cpu
layer_overhead: 22.8us # undetermined: 11.8us to 44.1us, leaning on guesses-for-a-cpu
routing_overhead: 16.7us # undetermined: 6.48us to 43us, leaning on guesses-for-a-cpu
batch_overhead: 650us # fitted: 513us to 823us
handoff: 60us # borrowed from guesses-for-a-cpu
weight_flops: 0.0754TFLOP/s # fitted: 0.0692TFLOP/s to 0.0822TFLOP/s
attention_flops: 0.0875TFLOP/s # undetermined: 0.024TFLOP/s to 0.319TFLOP/s, leaning on guesses-for-a-cpu
flops_scaling: 1 # borrowed from guesses-for-a-cpu
reference_bandwidth: 20GB/s
reference_flops: 0.08TFLOP/s
whole_layers: true
calibration:
  base: guesses-for-a-cpu
  rows: 27
  machines: [one-core]
  bandwidths: [19.8GB/s]
  held_out: model
  errors: {resident: 0.09}
  fingerprint: p9c33b954
