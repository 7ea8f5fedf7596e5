#!/usr/bin/env python3
"""What `record --off-cpu` costs a program that switches 100,000 times a second, and how true its weights are.

Two threads on one processor wake each other through pipes.
Run it as root, with kernel.perf_event_paranoid=2."""
import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Sequence

SOURCE = Path(__file__).resolve().parent.parent / "tests/waits/programs/timed.c"
ROUNDS = 100_000
RATE = 100_000
NOBODY = 65534
# The recorder's options, and its user.
CASES: dict[str, tuple[list[str], int]] = {
    "`record`": ([], 0),
    "`record --off-cpu`, as root": (["--off-cpu"], 0),
    "`record --off-cpu -g`, as root": (["--off-cpu", "-g"], 0),
    "`record --off-cpu`, as another user": (["--off-cpu"], NOBODY),
}


@dataclass(frozen=True)
class Cost:
    """Processor time in seconds."""

    program: float
    recorder: float
    switches: float
    file_size: float


def measure(folder: Path, steps: int, recorder: Sequence[str] = (), user: int = 0) -> Cost:
    processor = max(os.sched_getaffinity(0))
    command = [*recorder, "taskset", "-c", processor, "./timed", "storm", ROUNDS, steps]
    output = folder / "perf.data"
    output.unlink(missing_ok=True)
    words = [str(word) for word in command]
    process = subprocess.Popen(words, cwd=folder, user=user, stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    # Until it is reaped, its clock can be read: all of its threads, and none of its children.
    own = time.clock_gettime(~process.pid << 3 | 2) if recorder else 0
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    size = output.stat().st_size if recorder else 0
    return Cost(usage.ru_utime + usage.ru_stime - own, own, usage.ru_nvcsw + usage.ru_nivcsw, size)


def calibrate(folder: Path) -> int:
    """The work for each round at which the program makes RATE switches in a second of its running time."""
    trial = 10_000
    idle, busy = measure(folder, 0), measure(folder, trial)
    return max(0, round(trial * (busy.switches / RATE - idle.program) / (busy.program - idle.program)))


def weigh(unspool: Path, recording: Path) -> tuple[float, float]:
    """Of the asking thread's waits: the share without a stack, and ask_often's share of the two askers'."""
    options = "-q", "--weight", "off-cpu", "--comm", "asker"
    lines = subprocess.check_output([unspool, "folded", *options, recording], text=True).splitlines()
    whole, unseen, often, rarely = (
        sum(int(line.split()[-1]) for line in lines if frame in line)
        for frame in ("", ";[unseen];", ";ask_often;", ";ask_rarely;")
    )
    return unseen / whole, often / max(often + rarely, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds unspool and unspool-record")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    os.nice(-20)  # the rate of switches must not depend on what else runs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(options.build / "unspool-record", folder)
        subprocess.run(
            [
                "gcc",
                "-O2",
                "-fno-omit-frame-pointer",
                "-D_GNU_SOURCE",
                "-pthread",
                SOURCE,
                "-o",
                folder / "timed",
            ],
            check=True,
        )
        steps = calibrate(folder)
        print(
            "| Recorder | Switches a second | Program's time | Recorder's time "
            "| MB a second | Unseen | ask_often |"
        )
        print("|---|---:|---:|---:|---:|---:|---:|")
        for case, (flags, user) in CASES.items():
            turns: list[list[float]] = []
            for _ in range(options.turns):
                bare = measure(folder, steps)
                cost = measure(folder, steps, ["./unspool-record", "-q", "-N", *flags, "--"], user)
                shares = weigh(options.build / "unspool", folder / "perf.data") if flags else (0.0, 0.0)
                turns.append(
                    [bare.switches / bare.program, *[each / bare.program for each in astuple(cost)], *shares]
                )
            rate, program, recorder, _, size, unseen, often = (
                statistics.median(column) for column in zip(*turns)
            )
            print(
                f"| {case} | {rate:,.0f} | {program - 1:+.0%} | {recorder:.0%} | {size / 1e6:.2f} "
                f"| {unseen:.1%} | {often:.1%} |"
            )


if __name__ == "__main__":
    main()
