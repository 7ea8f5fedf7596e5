#!/usr/bin/env python3
"""Compares unspool-record with `perf record`, at the same event and rate, and scores what it records."""
import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Iterator, Sequence

from workloads import GUEST, HERE, MAZE, build_maze, call

Row = Sequence[str]

CROSS_BUILD = HERE.parent / "scripts/cross-build"
STATIC_RECORDERS = HERE.parent / "build/static"
GUEST_COMPILERS = {"arm64": "aarch64-linux-gnu-gcc", "armhf": "arm-linux-gnueabihf-gcc"}
# Each case: the options of both recorders, then how perf and how unspool-record are to take stacks.
CASES = {
    "default snapshots, 999 Hz": ("-e cpu-clock -F 999", "--call-graph dwarf", ""),
    "8 KB snapshots, 4 kHz": ("-e cpu-clock:u -F 4000", "--call-graph dwarf", "--call-graph dwarf"),
    "frame pointers, 10 kHz": ("-e cpu-clock -F 10000", "-g", "-g"),
}
# The workload's last acts are to look at its parent, the recorder, and at the clock.
WORKLOAD = "./maze 1000000 2; cat /proc/$PPID/status /proc/$PPID/smaps >memory; exec date +%s.%N >ended"


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    file_size: float
    memory_size: float
    exit_seconds: float


def memory_beside_rings(text: str) -> int:
    peak = re.findall(r"^VmHWM:\s+(\d+)", text, re.M)[0]
    rings = re.findall(r"\[perf_event\]\n(?:.*\n)*?Rss:\s+(\d+)", text)
    return 1024 * (int(peak) - sum(map(int, rings)))


def measure(recorder: Sequence[str], folder: Path) -> Cost:
    output = folder / "recording"
    output.unlink(missing_ok=True)
    command = [*recorder, "-q", "-o", output.name, "--", "sh", "-c", WORKLOAD]
    environment = {**os.environ, "HOME": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        exited = time.time()
        # Until it is reaped, its CPU clock can be read: all of its threads, and none of its children.
        cpu_seconds = time.clock_gettime(~process.pid << 3 | 2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    memory_size = memory_beside_rings((folder / "memory").read_text())
    return Cost(
        cpu_seconds, output.stat().st_size, memory_size, exited - float((folder / "ended").read_text())
    )


def cost_rows(build: Path, folder: Path, turns: int) -> Iterator[Row]:
    yield "Case", "Recorder", "CPU, ms", "File, MB", "Peak RSS beside rings, MB", "Exit after command, ms"
    for case, (shared, of_perf, of_ours) in CASES.items():
        recorders = {
            "unspool-record": [str(build / "unspool-record"), *f"{shared} {of_ours}".split()],
            "perf record -z": f"perf record -z {shared} {of_perf}".split(),
            "perf record": f"perf record {shared} {of_perf}".split(),
        }
        costs = [{name: measure(each, folder) for name, each in recorders.items()} for _ in range(turns)]
        for name in recorders:
            columns = zip(*(astuple(turn[name]) for turn in costs))
            cpu, size, memory, delay = (float(statistics.median(column)) for column in columns)
            figures = f"{cpu * 1e3:.0f} {size / 1e6:.3f} {memory / 1e6:.1f} {delay * 1e3:.1f}"
            yield case, name, *figures.split()


def score_row(machine: str, build: Path, recording: Path, *search: object) -> Row:
    resolve = (build / "unspool", "folded", "-q", "--weight", "samples", "--no-inline", *search, recording)
    stacks = subprocess.check_output([str(word) for word in resolve])
    verdict = subprocess.check_output([sys.executable, "-B", str(MAZE), "score", "3"], input=stacks).decode()
    figures = dict(re.findall(r"(\w+)=([\d.]+)", verdict))
    return machine, figures["samples"], figures["exact"], figures["wrong"]


def guest_row(arch: str, build: Path, folder: Path) -> Row:
    folder.mkdir()
    compiler = GUEST_COMPILERS[arch]
    build_maze(folder, compiler, "-O2", run_folder="/job")
    call(CROSS_BUILD, "recorder", arch, cwd=folder)
    call("cp", STATIC_RECORDERS / f"unspool-record-{arch}", "unspool-record", cwd=folder)
    (folder / "script").write_text(
        "cp maze /tmp; ./unspool-record -q -o /tmp/data /tmp/maze 100000 2; cp /tmp/data ."
    )
    call(GUEST, arch, folder, "script", cwd=folder)
    root = subprocess.check_output([GUEST, arch, "--root"], text=True).strip()
    return score_row(arch, build, folder / "data", "--sysroot", root, "--debug-dir", folder)


def accuracy_rows(build: Path, folder: Path, guests: Sequence[str]) -> Iterator[Row]:
    yield "Machine", "Samples", "Exact, %", "Wrong, %"
    call(build / "unspool-record", "-q", "-o", "maze.data", "./maze", 2000000, 2, cwd=folder)
    yield score_row(os.uname().machine, build, folder / "maze.data")
    for arch in guests:
        yield guest_row(arch, build, folder / arch)


def tables(build: Path, turns: int, guests: Sequence[str]) -> Iterator[tuple[str, list[Row]]]:
    """Titles and rows; the first row names the columns."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_maze(folder, "gcc", "-O2", "-fno-omit-frame-pointer", run_folder=folder)
        yield "The cost of recording", list(cost_rows(build, folder, turns))
        yield "The maze, recorded with no options", list(accuracy_rows(build, folder, guests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--guests", nargs="*", choices=GUEST_COMPILERS, default=list(GUEST_COMPILERS))
    options = parser.parse_args()
    for title, (head, *rows) in tables(options.build.resolve(), options.turns, options.guests):
        print(f"\n### {title}\n")
        for row in (head, ["---"] * len(head), *rows):
            print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
