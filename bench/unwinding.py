"""Measures the static recorders with `--call-graph unwind` beside `dwarf,32768`, for recorder.py."""
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from machines import Machine
from workloads import MAZE

Row = Sequence[str]

PERF = os.environ.get("PERF", "perf")
MODES = ("unwind", "dwarf,32768")
LENGTHS = (1, 6)
LINK_RATE, LINK_SECONDS = 11500, 30
SHORT_PROCESSES = 108_000  # an hour of thirty a second
STAGES = 10  # of a run whose memory is watched; it is read after each


def memory_beside_rings(text: str, field: str = "VmHWM") -> int:
    """From a process's status and smaps."""
    size = re.findall(rf"^{field}:\s+(\d+)", text, re.M)[0]
    rings = re.findall(r"\[perf_event\]\n(?:.*\n)*?Rss:\s+(\d+)", text)
    return 1024 * (int(size) - sum(map(int, rings)))


def told(log: str, pattern: str) -> float:
    found = re.search(pattern.replace("N", r"([\d.]+)"), log)
    return float(found[1]) if found else 0


def judged(figure: float, digits: int, is_missed: bool) -> str:
    return f"{figure:,.{digits}f}{' !' * is_missed}"


def record_mazes(machine: Machine, turns: int) -> None:
    """Some 10,000 samples, and six times as many: much of what the recorder does, it does only once."""
    rounds = 200000 if machine.is_guest else 5000000
    machine.run(
        [
            f"./stopwatch run ./unspool-record --call-graph {mode} -o {mode}-{length}.data"
            f" ./stopwatch mark ./maze {rounds * length} 2 2>{mode}-{length}-{turn}.log"
            for turn in range(turns)
            for length in LENGTHS
            for mode in MODES
        ]
    )


def cost_rows(machine: Machine, turns: int) -> Iterator[Row]:
    def each_turn(mode: str, length: int, pattern: str) -> list[float]:
        return [told(machine.log(f"{mode}-{length}-{turn}"), pattern) for turn in range(turns)]

    def cpu_time(mode: str, length: int) -> float:
        """In microseconds for each sample."""
        pairs = zip(each_turn(mode, length, "cpu=N"), each_turn(mode, length, "wrote N"))
        return median(1e6 * seconds / samples for seconds, samples in pairs)

    most = {"armhf": 0.2, "x86-64": 0.5}.get(machine.name, 1)
    for length in LENGTHS:
        samples = [each_turn(mode, length, "wrote N")[-1] for mode in MODES]
        sizes = [
            (machine.folder / f"{mode}-{length}.data").stat().st_size / count
            for mode, count in zip(MODES, samples)
        ]
        own, other = (cpu_time(mode, length) for mode in MODES)
        delays = zip(*(each_turn(MODES[0], length, each) for each in ("launched=N", "started=N")))
        delay = 1e3 * median(started - launched for launched, started in delays)
        yield (
            machine.name,
            f"{samples[0]:,.0f}",
            judged(sizes[0], 1, sizes[0] > 24),
            f"{sizes[1]:.0f}",
            f"{own:.1f}",
            f"{other:.1f}",
            judged(own / other, 2, own / other > most),
            judged(delay, 0, delay > 100),
        )


def stacks_by_perf(recording: Path, sysroot: Path) -> str:
    """Folded, without the kernel's frames."""
    command = (
        PERF,
        "script",
        "--no-inline",
        "--no-demangle",
        "-F",
        "comm,ip,sym,dso",
        "--symfs",
        sysroot,
        "-i",
        recording,
    )
    text = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    stacks: Counter[str] = Counter()
    for sample in text.strip().split("\n\n"):
        frames = re.findall(r"^\s+\w+ (\S+) \((?:/.*(?<!\.ko)|\[vdso\])\)$", sample, re.M)
        stacks[";".join(["maze", *reversed(frames)])] += sample.split()[0] == "maze"
    return "".join(f"{stack} {count}\n" for stack, count in stacks.items())


def accuracy_rows(machine: Machine, build: Path) -> Iterator[Row]:
    for mode in MODES:
        recording = machine.folder / f"{mode}-{LENGTHS[0]}.data"
        options = "-q --weight samples --no-inline --comm maze --sysroot".split()
        ours = subprocess.check_output(
            [build / "unspool", "folded", *options, machine.sysroot(), recording], text=True
        )
        cells = []
        for stacks in ours, stacks_by_perf(recording, machine.sysroot()):
            verdict = subprocess.check_output(
                [sys.executable, "-B", MAZE, "score", "3"], input=stacks, text=True
            )
            exact, wrong = told(verdict, " exact=N"), told(verdict, " wrong=N")
            cells += [
                judged(exact, 2, mode == MODES[0] and exact < 99),
                judged(wrong, 2, mode == MODES[0] and wrong > 0),
            ]
        yield machine.name, mode, *cells


def link_rows(host: Machine) -> Iterator[Row]:
    for mode in MODES:
        host.run(
            [
                f"./unspool-record --call-graph {mode} -o - "
                f"sh -c 'timeout {LINK_SECONDS} ./maze 1000000000 1; :'"
                f" 2>link.log | ./stopwatch link {LINK_RATE} >link.data"
            ]
        )
        samples, lost = told(host.log("link"), "wrote N"), told(host.log("link"), "lost N sample")
        size = (host.folder / "link.data").stat().st_size
        yield (
            mode,
            f"{samples:,.0f}",
            judged(lost, 0, mode == MODES[0] and lost > 0),
            f"{size / samples * 999 / 1e3:.1f}",
        )


def memory_cells(machine: Machine, name: str) -> Iterator[str]:
    for mode in MODES:
        logs = [machine.log(f"{name}-{mode}-{number}") for number in range(STAGES)]
        sizes = [memory_beside_rings(log, "VmRSS") / 1e6 for log in logs]
        peak = memory_beside_rings(logs[-1]) / 1e6
        yield judged(peak, 1, mode == MODES[0] and peak > 32)
        yield f"{max(sizes[: STAGES // 2]):.1f}, {max(sizes[STAGES // 2 :]):.1f}"


def watch_memory(machine: Machine, name: str, options: str, stage: str) -> Row:
    """Both recorders sample the same runs of `stage`, as one is the other's command."""
    numbers = " ".join(map(str, range(STAGES)))
    peeks = "; ".join(
        f"cat /proc/${place}/status /proc/${place}/smaps >{name}-{mode}-$number.log"
        for place, mode in enumerate(MODES, 1)
    )
    outer, inner = (f"./unspool-record {options} --call-graph {mode} -o /dev/null" for mode in MODES)
    machine.run(
        [
            f"echo 'set -- $1 $PPID; for number in {numbers}; do {stage}; {peeks}; done' >stages",
            f"{outer} sh -c 'exec {inner} sh -e stages $PPID'",
        ]
    )
    return list(memory_cells(machine, name))


def build_rows(machines: Sequence[Machine]) -> Iterator[Row]:
    """Only a guest is recorded whole."""
    for machine in (each for each in machines if not each.is_guest or each.name == "arm64"):
        jobs, options = (4, "-a") if machine.is_guest else (8, "")
        compiler = machine.add_compiler()
        stage = "".join(f"{compiler} -o {job}.o & " for job in range(jobs)) + "wait"
        title = f"{machine.name}{', `-a`' * machine.is_guest}: gcc, {jobs} at a time"
        yield title, *watch_memory(machine, "build", options, stage)


def crowd_row(host: Machine, minutes: float) -> Row:
    stage = f"./stopwatch repeat {SHORT_PROCESSES // STAGES} {60 * minutes / STAGES} ./maze 1 1"
    title = f"{host.name}: {SHORT_PROCESSES:,} short processes" + f" in {minutes:g} minutes" * bool(minutes)
    return title, *watch_memory(host, "crowd", "", stage)


def size_rows(machines: Sequence[Machine]) -> Iterator[Row]:
    for machine in machines:
        size = (machine.folder / "unspool-record").stat().st_size
        yield machine.name, judged(size / 1e3, 0, size > 1e6)
