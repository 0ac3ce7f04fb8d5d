#!/bin/sh
# Fits the GPU presets anew: refit.sh TIERSIM MEASURED-SPEEDS.CSV [FOLDER]
# Each starts from its nearest relative, and so borrows what its own rows do not determine.
# llama.cpp-cpu is made by benchmarks/llama-cpu/run.sh.
set -eu
tiersim=$1 speeds=$2 out=${3:-$(dirname "$0")}

fit() {
	name=llama.cpp-$1
	shift
	"$tiersim" calibrate "$speeds" --where "engine=$name" --out "$out/$name.yaml" --force "$@"
}

fit cuda
fit cuda-2024 --base "$out/llama.cpp-cuda.yaml"
fit vulkan --base "$out/llama.cpp-cuda.yaml"
fit metal-2024 --base "$out/llama.cpp-cuda.yaml"
fit metal --base "$out/llama.cpp-metal-2024.yaml"
