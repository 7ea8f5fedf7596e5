#!/usr/bin/env python3
"""Compares the recorder's unwinding with its snapshots, and the recorder with `perf record`."""
import argparse
import os
import statistics
import subprocess
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Iterator, Sequence

import unwinding
from machines import GUEST_COMPILERS, HOST, Machine
from unwinding import Row, memory_beside_rings
from workloads import HERE, build_maze

Table = tuple[str, list[Row]]  # a title and rows, of which the first names the columns

PARTS = ("maze", "link", "build", "crowd", "perf")
# Each case: the options of both recorders, then how perf and how unspool-record are to take stacks.
CASES = {
    "true stacks, 999 Hz": ("-e cpu-clock -F 999", "--call-graph dwarf", ""),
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


def maze_tables(build: Path, machines: Sequence[Machine], turns: int) -> Iterator[Table]:
    costs: list[Row] = [
        ("Machine", "Samples", "Bytes each", "With dwarf", "CPU each, µs", "With dwarf", "Ratio", "Start, ms")
    ]
    stacks: list[Row] = [
        ("Machine", "Mode", "unspool: exact, %", "unspool: wrong, %", "perf: exact, %", "perf: wrong, %")
    ]
    for machine in machines:
        own_turns = 1 if machine.is_guest else turns  # a guest's clock counts instructions
        unwinding.record_mazes(machine, own_turns)
        costs += unwinding.cost_rows(machine, own_turns)
        stacks += unwinding.accuracy_rows(machine, build)
    yield "The cost of a sample of the maze", costs
    yield "Its stacks", stacks


def tables(
    build: Path,
    folder: Path,
    turns: int,
    guests: Sequence[str],
    parts: Sequence[str] = PARTS,
    minutes: float = 0,
) -> Iterator[Table]:
    host = Machine(HOST, folder / "host", False)
    machines = [host, *(Machine(name, folder / name, True) for name in guests)]
    for machine in machines:
        machine.prepare()
    yield "The static recorders", [("Machine", "KB"), *unwinding.size_rows(machines)]
    if "maze" in parts:
        yield from maze_tables(build, machines, turns)
    if "link" in parts:
        head: Row = "Mode", "Samples", "Lost", "KB/s for a busy processor"
        yield f"Through a link of {unwinding.LINK_RATE / 1e3} KB/s", [head, *unwinding.link_rows(host)]
    memory = list(unwinding.build_rows(machines)) if "build" in parts else []
    memory += [unwinding.crowd_row(host, minutes)] if "crowd" in parts else []
    if memory:
        head = "Workload", "unwind: peak", "unwind: each half", "dwarf: peak", "dwarf: each half"
        yield "Memory beside the rings, in MB", [head, *memory]
    if "perf" in parts:
        build_maze(folder, "gcc", "-O2", "-fno-omit-frame-pointer", run_folder=folder)
        yield "Beside `perf record`", list(cost_rows(build, folder, turns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--folder", type=Path, help="where to work (default: BUILD/bench/recorder)")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--guests", nargs="*", choices=GUEST_COMPILERS, default=list(GUEST_COMPILERS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=float, default=0, help="spread the short processes over this time")
    options = parser.parse_args()
    folder = (options.folder or options.build / "bench/recorder").resolve()
    for title, (head, *rows) in tables(
        options.build.resolve(), folder, options.turns, options.guests, options.parts, options.minutes
    ):
        print(f"\n### {title}\n")
        for row in (head, ["---"] * len(head), *rows):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
