#!/usr/bin/env python3
"""Measure the memory that `flamegraph` takes for very many distinct stacks.

Each has 20 frames, drawn at random from 2,000 addresses, so that they share next to nothing.
"""
import argparse
import importlib
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
perfdata = importlib.import_module("support.perfdata")

PID, TEXT, DEPTH, ADDRESSES = 100, 0x400000, 20, 2000


def write_recording(path: Path, stacks: int) -> None:
    chance, addresses = random.Random(1), [TEXT + 16 * (number + 1) for number in range(ADDRESSES)]
    data = perfdata.Recording()
    data.mmap(PID, TEXT, 0x100000, "/missing")
    for number in range(stacks):
        data.sample(PID, chain=[perfdata.USER, *chance.choices(addresses, k=DEPTH)])
        if number % 2000 == 0:
            data.round()
    data.write(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unspool")
    parser.add_argument("--stacks", type=int, default=2_000_000)
    options = parser.parse_args()
    print("| Output | Peak RSS, MB | CPU, s | File, MB |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        recording, usage = Path(folder, "perf.data"), Path(folder, "usage")
        write_recording(recording, options.stacks)
        for name in "flame.html", "flame.svg":
            output = Path(folder, name)
            command = [options.unspool, "flamegraph", "-q", "-o", output, recording]
            # A child of this process would inherit its peak.
            subprocess.run(["time", "-o", usage, "-f", "%M %U %S", *command], check=True)
            kilobytes, user, system = map(float, usage.read_text().split())
            size = output.stat().st_size / 1e6
            print(f"| {name} | {kilobytes * 1024 / 1e6:.0f} | {user + system:.1f} | {size:.1f} |", flush=True)


if __name__ == "__main__":
    main()
