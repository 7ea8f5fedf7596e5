#!/usr/bin/env python3
"""Measure unspool beside its peers, and print the tables of docs/performance.md.

The peers are `samply` and `perf` from PATH, or the programs that $SAMPLY and $PERF name. A figure
that needs a missing peer is shown as "-". A figure that misses its target is marked with "!".
"""
import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

import libraries
import recorder
from repeat import Form, extract_compressed, repeat
from timing import Command, Timer, Times, cache_afresh
from workloads import FOREIGN, HOST, NATIVE, Workload, Workloads

Row = dict[str, str]
PERF, SAMPLY = os.environ.get("PERF", "perf"), os.environ.get("SAMPLY", "samply")
FOLDED = ("folded", "--no-inline")
SCRIPT = ("script", "-F", "comm,ip,sym")


def print_table(rows: Iterable[Row]) -> None:
    for index, row in enumerate(rows):
        if index == 0:
            print("|", " | ".join(row), "|\n|---|" + "---:|" * (len(row) - 1))
        print("|", " | ".join(row.values()), "|", flush=True)


def at_most(value: float, limit: float, form: str = ".1f") -> str:
    return format(value, form) + " !" * (value > limit)


def milliseconds(times: Times | None) -> str:
    return f"{times.median * 1000:,.0f}" if times else "-"


def speed_up(times: dict[str, Times], peer: str, target: float) -> str:
    if peer not in times:
        return "-"
    ratio = times[peer].over(times["unspool"])
    return f"{ratio:.1f}" + " !" * (ratio < target)


def installed(program: str, *arguments: object) -> Command:
    """Through `env`, a program that is missing merely fails."""
    return ["env", program, *arguments]


class Bench:
    def __init__(self, program: Path, workloads: Workloads, names: Sequence[str], turns: int) -> None:
        self.program, self.workloads, self.names = program, workloads, names
        self.timer = Timer(workloads.environment, turns)

    def each(self, among: Iterable[str] = (*NATIVE, *FOREIGN)) -> Iterator[Workload]:
        return (self.fresh(name) for name in among if name in self.names)

    def fresh(self, name: str) -> Workload:
        workload = self.workloads.get(name)
        cache_afresh(workload.path)
        return workload

    def unspool(self, workload: Workload, *arguments: object) -> Command:
        sysroot = ["--sysroot", workload.sysroot] if workload.sysroot else []
        return [self.program, *arguments, "-q", *sysroot, "-i", workload.path]

    def output(self, command: Command) -> bytes:
        return subprocess.check_output([str(word) for word in command], env=self.timer.environment)

    def stacks(self, workload: Workload) -> list[tuple[int, int]]:
        """The depth and the number of samples of each stack."""
        lines = self.output(self.unspool(workload, *FOLDED, "--weight", "samples")).splitlines()
        return [(line.count(b";"), int(line.rpartition(b" ")[2])) for line in lines]

    def folded(self) -> Iterator[Row]:
        """`folded --no-inline` beside `samply import -s` and `cat`"""
        for workload in self.each():
            ours = self.unspool(workload, *FOLDED)
            commands = {"unspool": ours, "cat": ["cat", workload.path]}
            if not workload.sysroot:
                commands["samply"] = installed(SAMPLY, "import", "-s", "-o", os.devnull, workload.path)
            times = self.timer.compare(commands)
            digests = {hashlib.sha256(self.output([*ours, "-j", jobs])).digest() for jobs in (1, 2, 3, 8)}
            cat_limit = 2.5 if workload.name == "threads" else float("inf")
            yield {
                "Workload": workload.name,
                "MB": f"{workload.path.stat().st_size / 1e6:,.0f}",
                "Samples": f"{sum(count for _, count in self.stacks(workload)):,}",
                "unspool, ms": milliseconds(times["unspool"]),
                "samply, ms": milliseconds(times.get("samply")),
                "Times as fast": speed_up(times, "samply", 10 if workload.name in ("build", "fp") else 8),
                "Time over cat's": at_most(times["unspool"].over(times["cat"]), cat_limit),
                "Peak RSS, MB": at_most(self.timer.peak_megabytes(ours), 128, ".0f"),
                "Same for each -j": "yes" if len(digests) == 1 else "no !",
            }

    def beside_perf(
        self, workload: Workload, ours: Command, theirs: Command, target: float, limit: float
    ) -> Row:
        command = self.unspool(workload, *ours)
        perf = installed(PERF, *theirs, "-i", workload.path)
        times = self.timer.compare({"unspool": command, "perf": perf})
        return {
            "Workload": workload.name,
            "unspool, ms": milliseconds(times["unspool"]),
            "perf, ms": milliseconds(times.get("perf")),
            "Times as fast": speed_up(times, "perf", target),
            "Peak RSS, MB": at_most(self.timer.peak_megabytes(command), limit, ".0f"),
        }

    def script(self) -> Iterator[Row]:
        """`script --no-inline -F comm,ip,sym` beside perf's"""
        for workload in self.each():
            symfs = ["--symfs", workload.sysroot] if workload.sysroot else []
            yield self.beside_perf(
                workload, [*SCRIPT, "--no-inline"], [*SCRIPT, "--no-inline", *symfs], 5, 128
            )

    def inline(self) -> Iterator[Row]:
        """`script -F comm,ip,sym` with inline frames beside perf's"""
        for workload in self.each(["inline"]):
            yield self.beside_perf(workload, SCRIPT, [*SCRIPT, "--inline"], 4, 128)

    def buildids(self) -> Iterator[Row]:
        """`buildids` beside `perf buildid-list --with-hits`"""
        for workload in self.each(NATIVE):
            yield self.beside_perf(workload, ["buildids"], ["buildid-list", "--with-hits"], 10, 64)

    def compressed(self) -> Iterator[Row]:
        """`folded --no-inline` on `perf record -z`, beside perf's `script` and `zstd -t`"""
        workload = self.fresh("compressed")
        ours = self.unspool(workload, *FOLDED)
        stream = extract_compressed(workload.path, workload.path.with_suffix(".zst"))
        times = self.timer.compare(
            {
                "unspool": ours,
                "perf": installed(PERF, *SCRIPT, "--no-inline", "-i", workload.path),
                "zstd": ["sh", "-c", 'zstd -t "$0"; true', stream],  # perf never ends its frame
            }
        )
        yield {
            "MB": f"{workload.path.stat().st_size / 1e6:,.0f}",
            "unspool, ms": milliseconds(times["unspool"]),
            "perf, ms": milliseconds(times.get("perf")),
            "Times as fast": speed_up(times, "perf", 10),
            "zstd, ms": milliseconds(times["zstd"]),
            "Time over zstd's": at_most(times["unspool"].over(times["zstd"]), 1.5),
            "Peak RSS, MB": at_most(self.timer.peak_megabytes(ours), 128, ".0f"),
        }

    def large(self) -> Iterator[Row]:
        """The first `report` of a large program, with inline frames and lines, beside perf's"""
        if os.uname().machine == "x86_64":
            report = "report", "--stdio", "--no-children", "--sort", "sym,srcline"
            yield self.beside_perf(self.fresh("large"), report, [*report, "--inline"], 1, float("inf"))

    def frames(self) -> Iterator[Row]:
        """The cost of a frame, in `folded --no-inline -j 1`"""
        workloads = [self.fresh(HOST), *self.each(FOREIGN)]
        times = self.timer.compare({w.name: self.unspool(w, *FOLDED, "-j", 1) for w in workloads})
        costs = []
        for workload in workloads:
            frames = sum(depth * count for depth, count in self.stacks(workload))
            costs.append(times[workload.name].median / frames)
            limit = 1.5 if workload.name == "armv7" else float("inf")
            yield {
                "Workload": workload.name,
                "Frames": f"{frames:,}",
                "ns each": f"{costs[-1] * 1e9:.0f}",
                f"Over {workloads[0].name}": at_most(costs[-1] / costs[0], limit, ".2f"),
            }

    def growth(self, name: str, small: Command, large: Command, memory_limit: float) -> Row:
        times = self.timer.compare({"small": small, "large": large})
        before, after = self.timer.peak_megabytes(small), self.timer.peak_megabytes(large)
        return {
            "Workload": name,
            "ms": f"{milliseconds(times['small'])} to {milliseconds(times['large'])}",
            "Times the time": at_most(times["large"].over(times["small"]), 11),
            "Peak RSS, MB": f"{before:.0f} to {after:.0f}",
            "Times the memory": at_most(after / before, memory_limit, ".2f"),
        }

    def folded_from(self, copy: Workload, form: Form) -> Command:
        if form != "pipe":
            return self.unspool(copy, *FOLDED)
        command = self.unspool(Workload(copy.name, Path("-"), copy.sysroot), *FOLDED)
        return ["sh", "-c", 'cat "$0" | "$@"', copy.path, *command]

    def longer(self) -> Iterator[Row]:
        """Ten times the samples, in `folded --no-inline`"""
        forms: Sequence[Form] = ("file", "compressed", "pipe")
        paths = {count: self.workloads.folder / f"repeated-{count}.data" for count in (1, 10)}
        try:
            for workload in self.each():
                for form in forms:
                    copies = [repeat(workload.path, path, count, form) for count, path in paths.items()]
                    small, large = (self.folded_from(Workload("", c, workload.sysroot), form) for c in copies)
                    yield self.growth(f"{workload.name}, {form}", small, large, 1.5)
        finally:
            for path in paths.values():
                path.unlink(missing_ok=True)

    def crowds(self) -> Iterator[Row]:
        """From 5,000 to 50,000 short processes, or mappings in one, in `folded --no-inline`"""
        for kind in ("processes", "mappings"):
            small, large = (self.unspool(self.workloads.get(f"{kind}-{n}"), *FOLDED) for n in (5000, 50000))
            yield self.growth(kind, small, large, 10)


TABLES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    table.__name__: table
    for table in (
        Bench.folded,
        Bench.script,
        Bench.inline,
        Bench.buildids,
        Bench.compressed,
        Bench.large,
        Bench.frames,
        Bench.longer,
        Bench.crowds,
    )
}


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), os.uname().machine
    )
    versions = (
        subprocess.run(["env", peer, "--version"], capture_output=True, text=True) for peer in (PERF, SAMPLY)
    )
    peers = ", ".join(done.stdout.strip() for done in versions if done.returncode == 0)
    kernel = os.uname().release.partition("-")[0]
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {kernel}; {peers}."


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds unspool")
    parser.add_argument("--folder", type=Path, help="where recordings are kept (default: BUILD/bench)")
    parser.add_argument("--turns", type=int, default=5)
    tables = [*TABLES, "library", "recorder"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--workloads", nargs="+", choices=[*NATIVE, *FOREIGN], default=[*NATIVE, *FOREIGN])
    options = parser.parse_args()

    workloads = Workloads((options.folder or options.build / "bench").resolve())
    bench = Bench(options.build.resolve() / "unspool", workloads, options.workloads, options.turns)
    try:
        if set(options.tables) - {"compressed", "large", "crowds", "library", "recorder"}:
            list(bench.each())
        print(describe_machine())
        for name, table in TABLES.items():
            if name in options.tables:
                print(f"\n### {table.__doc__}\n")
                print_table(table(bench))
        if "library" in options.tables and os.uname().machine == "x86_64":
            print(f"\n### {libraries.TITLE}\n")
            print_table(libraries.rows(options.build.resolve(), workloads, options.turns))
        if "recorder" in options.tables:
            guests = [FOREIGN[name][0] for name in options.workloads if name in FOREIGN]
            for title, (header, *rows) in recorder.tables(
                options.build.resolve(), workloads.folder / "recorder", options.turns, guests
            ):
                print(f"\n### {title}\n")
                print_table(dict(zip(header, row)) for row in rows)
    except subprocess.CalledProcessError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
