#!/bin/sh
# Prints measured.csv: the bytes that a Linux kernel reads from its drive while a trace pages its experts in.
# usage: benchmarks/page-cache/run.sh MEASURE VMLINUZ
# MEASURE boots the kernel in QEMU and prints a row. It is not part of tiersim. A row takes a minute or two.
set -eu
traces=cacheable-by-design/qwen3-30b

echo trace,first_layer,slice_bytes,read,read_ahead_kib,mglru,cache_bytes,drive_bytes_per_token,requests_per_token
# No rule of the model was fitted to these settings.
while read -r trace first_layer slice_bytes guest_mib read read_ahead_kib mglru; do
    row=$("$1" "$2" "$TIERSIM_DATA/$traces/$trace.npz" "$first_layer" "$slice_bytes" "$guest_mib" "$read" "$read_ahead_kib" "$mglru")
    echo "$traces/$row"
done <<END
general 32 663552 400 mmap 128 y
general 32 663552 400 buffered 128 y
general 32 663552 400 mmap 1024 y
general 12 1327104 640 mmap 128 n
general 12 1327104 640 mmap 64 y
code 40 331776 256 mmap 128 y
code 40 331776 256 mmap 512 y
code 8 1769472 900 mmap 256 y
code 8 1769472 900 buffered 128 y
code 26 1105920 480 mmap 128 y
code 26 1105920 480 mmap 2048 y
code 26 1105920 800 mmap 32 y
END
