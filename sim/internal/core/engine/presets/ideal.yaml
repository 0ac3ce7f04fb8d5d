# No overheads, and all of the bandwidth: an upper bound on any real engine.
name: ideal
efficiency: 1
token_overhead: 0s
layer_overhead: 0s
handoff: 0s
