#!/usr/bin/env python3
"""How each command's processor time grows with ten times the samples, JIT symbols, threads or recordings.

The recordings are made up. Each cell is the larger run's time over the smaller one's; "!" marks more than 11.
"""
import argparse
import importlib
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
perfdata = importlib.import_module("support.perfdata")

PID, TEXT, SIZE = 5_000_001, 0x400000, 16
TARGET, TURNS = 11, 3
FOR_SEVERAL = (
    "report",
    "folded",
    "flamegraph --format html",
    "flamegraph --format svg",
    "export --format pprof",
    "export --format speedscope",
    "export --format firefox",
)
COMMANDS = (*FOR_SEVERAL, "script", "inject", "buildids", "doctor", "archive", "diff")


def record(path: Path, samples: int, functions: int, threads: int = 1) -> Path:
    """A perf map names the functions. There are as many stacks, each with a function of its own on top."""
    chance = random.Random(1)
    data: Any = perfdata.Recording()
    data.mmap(PID, TEXT, functions * SIZE, "//anon")
    for thread in range(1, threads):
        data.fork(PID, PID, PID + thread)
        data.comm(PID, f"worker-{thread}", PID + thread)
    for number in range(samples):
        leaf = chance.randrange(functions)
        chain = [TEXT + (leaf >> shift) * SIZE + 4 for shift in range(0, 16, 2)]
        data.sample(PID, chain=[perfdata.USER, *chain], tid=PID + number % threads)
        if number % 2000 == 0:
            data.round()
    data.write(path)
    lines = (f"{TEXT + number * SIZE:x} {SIZE:x} function_{number}\n" for number in range(functions))
    path.with_name(f"perf-{PID}.map").write_text("".join(lines))
    return path


def copies(folder: Path, count: int) -> list[Path]:
    first = record(folder / "0.data", 500, 200)
    for number in range(1, count):
        (folder / f"{number}.data").write_bytes(first.read_bytes())
    return sorted(folder.glob("*.data"))


KINDS: dict[str, Callable[[Path, int], list[Path]]] = {
    "Samples": lambda folder, scale: [record(folder / "data", 100_000 * scale, 1000)],
    "JIT symbols": lambda folder, scale: [record(folder / "data", 20_000, 20_000 * scale)],
    "Both": lambda folder, scale: [record(folder / "data", 20_000 * scale, 20_000 * scale)],
    "Threads": lambda folder, scale: [record(folder / "data", 20_000 * scale, 100, 5000 * scale)],
    "Recordings": lambda folder, scale: copies(folder, 50 * scale),
}


def processor_time(unspool: Path, command: str, paths: Sequence[Path]) -> float:
    names = [str(path) for path in paths]
    inputs = ["--before", *names, "--after", *names] if command == "diff" else names
    output = "out.tar.zst" if command == "archive" else "out"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [str(unspool), *command.split(), "-q", "-j1", "--jit-dir", ".", "-o", output, *inputs]
    subprocess.run(words, cwd=paths[0].parent, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def growth(unspool: Path, kind: str) -> dict[str, str]:
    """Medians of paired runs."""
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        few, many = KINDS[kind](Path(small), 1), KINDS[kind](Path(large), 10)
        ratios = {
            command: statistics.median(
                processor_time(unspool, command, many) / processor_time(unspool, command, few)
                for _ in range(TURNS)
            )
            for command in ((*FOR_SEVERAL, "diff") if kind == "Recordings" else COMMANDS)
        }
    return {command: f"{ratio:.1f}" + " !" * (ratio > TARGET) for command, ratio in ratios.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unspool", type=Path)
    unspool = parser.parse_args().unspool.resolve()
    columns = [growth(unspool, kind) for kind in KINDS]
    print("| Command |", " | ".join(KINDS), "|\n|---|" + "--:|" * len(KINDS))
    for command in COMMANDS:
        print(f"| `{command}` |", " | ".join(column.get(command, "") for column in columns), "|")


if __name__ == "__main__":
    main()
