"""Measures libunspool beside libdw and libunwind, on the same snapshots of the maze."""
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from timing import Times
from workloads import MAZE, SNAPSHOTS, Workloads, build_maze

TITLE = "libunspool beside libdw and libunwind: million frames a second (libunspool's over theirs)"
TARGETS = {"libunspool": 0, "libdw": 10, "libunwind": 1}  # times as fast
PASSES = ("First pass", "Warm", "Warm, snapshots not in the processor's cache")
BUILDS = {
    "tables": ("-O2",),
    "tables, frame pointers": ("-O2", "-fno-omit-frame-pointer"),
    "no tables": ("-O2", "-fno-asynchronous-unwind-tables"),
}


def record(workloads: Workloads, flags: tuple[str, ...]) -> Path:
    folder = workloads.folder / f"library{''.join(flags)}"
    path = folder / "perf.data"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        build_maze(folder, "gcc", *flags, run_folder=folder)
        workloads.record(path, (*SNAPSHOTS, "-F", 10000, "./maze", 300000, 4), folder)
    return path


def judge(stacks: str) -> dict[str, str]:
    verdict = subprocess.check_output(
        [sys.executable, "-B", str(MAZE), "score", "3"], input=stacks, text=True
    )
    return dict(word.split("=") for word in verdict.split())


def rows(build: Path, workloads: Workloads, turns: int) -> Iterator[dict[str, str]]:
    subprocess.run(
        ["cmake", "--build", str(build), "--target", "library_bench"], check=True, stdout=sys.stderr
    )
    for name, flags in BUILDS.items():
        path = record(workloads, flags)
        costs: dict[str, list[list[float]]] = {library: [] for library in TARGETS}  # of a frame, in each pass
        stacks = {}
        for library in list(TARGETS) * turns:
            command = [str(build / "library_bench"), library, str(path)]
            output = subprocess.check_output(command, text=True, env=workloads.environment)
            stacks[library], _, figures = output.rstrip().rpartition("\n")
            frames, *passes = map(float, figures.split())
            costs[library].append([seconds / frames for seconds in passes])
        times = {library: [Times(turns) for turns in zip(*costs[library])] for library in TARGETS}
        for library, target in TARGETS.items():
            row = {"Code with": name, "Library": library}
            for title, theirs, ours in zip(PASSES, times[library], times["libunspool"]):
                ratio = theirs.over(ours)
                row[title] = f"{1e-6 / theirs.median:.1f}"
                row[title] += f" ({ratio:.1f}{' !' * (ratio < target)})" if target else ""
            score = judge(stacks[library])
            yield {**row, "Exact, %": score["exact"], "Wrong, %": score["wrong"]}
