"""Measures how tiersim scales with the trace, the number of runs and the cores: whole processes, taking turns. For Linux.

    python benchmarks/sweeps/measure.py ./tiersim [trace] [features] [runs] [jobs]

"trace" needs about 1 GB of temporary files. "jobs" needs two idle cores.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ACCESSES_PER_TOKEN = 48 * 8
HITS_ONLY = ["--hits-only"]
THREE_TIERS = ["--model=qwen3-30b-a3b", "--quant=q4_k_m", "--machine=rtx3070-desktop", "--set=machine.tiers.dram.capacity=14GiB"]
TOY = "--model={name: toy, layers: 2, experts: 16, top_k: 2, expert_bytes: 10MB, dense_bytes: 20MB}"

EXPERTS = "--model=qwen3-30b-a3b --quant=q4_k_m --machine=rtx4090-desktop --cache=1536"
DENSE = "--model=llama-3.1-70b --quant=q4_k_m"
REQUESTS = "--workload=chat --model=llama-3.1-8b --machine=h100-server --set=workload.rate=1"
# Each feature's flags, and a length in decode tokens or requests.
FEATURES = {
    "prefetch": (f"{EXPERTS} --prefetch=markov --tokens", 10_000),
    "uploads": (f"{EXPERTS} --miss=host:uploads=1 --tokens", 10_000),
    "split misses": (f"{EXPERTS} --miss=split --tokens", 10_000),
    "low precision": (f"{EXPERTS} --miss=low-precision --tokens", 10_000),
    "batch of 4": (f"{EXPERTS} --batch=4 --tokens", 2_500),
    "streamed dense weights": (f"{DENSE} --machine=rtx4090-desktop --miss=fetch --tokens", 5_000),
    "eight GPUs": (f"{DENSE} --machine=h100x8-node --tokens", 10_000),
    "serving": (f"{REQUESTS} --set=workload.requests", 5_000),
    "fleet of four": (f"{REQUESTS} --set=fleet.replicas=4 --set=workload.requests", 2_500),
}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass
class Bench:
    binary: str
    scratch: Path
    rounds: int

    def trace(self, accesses: int) -> str:
        """Returns the flag for a trace in sequences of 2,000 tokens, whose KV leaves the GPU room for the pool."""
        path, sequences = self.scratch / f"{accesses}.parquet", math.ceil(accesses / ACCESSES_PER_TOKEN / 2000)
        if not path.exists():
            tokens = math.ceil(accesses / ACCESSES_PER_TOKEN / sequences)
            shape = ["--model=qwen3-30b-a3b", f"--sequences={sequences}", f"--tokens={tokens}", "--scores=false"]
            subprocess.run([self.binary, "trace", "gen", str(path), *shape], check=True, capture_output=True)
        return f"--trace={path}"

    def once(self, flags: list[str]) -> Cost:
        command = [self.binary, "run", *flags, "--plots=false", "--force", f"--out={self.scratch / 'out'}"]
        log = self.scratch / "log"
        with log.open("w") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{command} failed:\n{log.read_text()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def compare(self, *sides: list[str]) -> list[Cost]:
        """Returns each side's least times and greatest peak."""
        costs = zip(*([self.once(flags) for flags in sides] for _ in range(self.rounds)), strict=True)
        return [Cost(min(c.seconds for c in side), min(c.cpu_seconds for c in side), max(c.peak_mb for c in side)) for side in costs]


def row(*cells: str | float) -> None:
    print("| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def longer_trace(bench: Bench) -> None:
    header("run", "20 million, s", "200 million, s", "ratio", "ratio of CPU time", "20 million, peak MB", "200 million, peak MB")
    for name, flags in {"`lru`, hits only": HITS_ONLY, "`lru`, timed on three tiers": THREE_TIERS}.items():
        short, long = bench.compare(*([bench.trace(accesses), "--cache=1536", *flags] for accesses in (20_000_000, 200_000_000)))
        ratios = long.seconds / short.seconds, long.cpu_seconds / short.cpu_seconds
        row(name, short.seconds, long.seconds, *ratios, f"{short.peak_mb:.0f}", f"{long.peak_mb:.0f}")


def longer_features(bench: Bench) -> None:
    header("feature", "peak MB", "at ten times the length", "ratio of CPU time")
    for name, (flags, length) in FEATURES.items():
        short, long = (bench.once(f"{flags}={times * length}".split()) for times in (1, 10))
        row(name, f"{short.peak_mb:.0f}", f"{long.peak_mb:.0f}", long.cpu_seconds / short.cpu_seconds)


def more_runs(bench: Bench) -> None:
    header("runs of 20 tokens", "s", "CPU ms a run", "peak MB")
    grid = [TOY, "--machine=rtx3070-desktop", "--tokens=20", "--cache=" + ",".join(map(str, range(1, 26))), "--policy=lru,fifo,lfu,sieve"]
    for runs in (10_000, 100_000):
        cost = bench.once(["--seed=" + ",".join(map(str, range(runs // 100))), *grid])
        row(f"{runs:,}", cost.seconds, 1e3 * cost.cpu_seconds / runs, f"{cost.peak_mb:.0f}")


def more_jobs(bench: Bench) -> None:
    header("sweep of 16 runs", "--jobs 1, s", "--jobs 2, s", "ratio")
    grid = [bench.trace(5_000_000), "--cache=512,1024,1536,2048", "--policy=fifo,sieve,arc,s3fifo"]
    for name, flags in {"hits only": HITS_ONLY, "timed on three tiers": THREE_TIERS}.items():
        one, two = bench.compare(*([*grid, *flags, f"--jobs={jobs}"] for jobs in (1, 2)))
        row(name, one.seconds, two.seconds, one.seconds / two.seconds)


def main() -> None:
    parts = {"trace": longer_trace, "features": longer_features, "runs": more_runs, "jobs": more_jobs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiersim", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()}: choose among {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            parts[part](Bench(str(args.tiersim.resolve()), Path(scratch), args.rounds))


if __name__ == "__main__":
    main()
