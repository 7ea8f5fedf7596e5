#!/usr/bin/env python3
"""Record mazes, sqlite3 and xz with real perf on real kernels, and print as Markdown how their stacks unwind.

ARM programs run in the guests of tests/system/guest, x86-64 programs here. Recordings are made once and kept.
"""
import argparse
import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from proof.matrix import APCS, NO_RECORDS, NO_TABLES, RECORDS, TABLES, TARGETS  # noqa: E402
from support.harness import BUILD, ROOT, compiler, parse_folded, run, unspool  # noqa: E402
from support.maze import Maze  # noqa: E402

HERE = Path(__file__).resolve().parent
FEATURES = {
    "tables": TABLES,
    "no tables": NO_TABLES + NO_RECORDS,
    "debug frame": NO_TABLES + NO_RECORDS + ("-g",),
    "frame records": NO_TABLES + RECORDS,
    "tables and frame records": TABLES + RECORDS,
    "APCS frames": NO_TABLES + APCS,
    "lld": ("-fuse-ld=lld",),
    "static": ("-static",),
    "CET": ("-fcf-protection=full", "-fno-plt"),
}


class MazeCase(NamedTuple):
    kernel: str  # x86-64, armhf, arm64, or arm64-nopauth: without pointer authentication
    target: str
    compiler: str
    features: str
    seed: int
    rounds: int  # over all threads; for about a thousand samples
    call_graph: str = "dwarf"
    threads: int = 1
    perf_options: str = ""

    @property
    def name(self):
        return re.sub(r"\W+", "-", " ".join(map(str, self)).strip())

    def command(self, job):
        family, level = self.compiler.split()
        arch, options = TARGETS[self.target]
        features = [option for feature in self.features.split(", ") for option in FEATURES[feature]]
        Maze(self.seed).build(job / self.name, [*compiler(arch, family), level, *options, *features])
        return f"{self.name}/maze {self.rounds // self.threads} {self.threads}"


class ProgramCase(NamedTuple):
    kernel: str
    program: str
    arguments: str
    call_graph: str = "dwarf,16384"
    perf_options: str = ""

    @property
    def name(self):
        return f"{self.kernel}-{self.program}"

    def command(self, job):
        shutil.copy(HERE / "programs/queries.sql", job)
        sources = b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/**/*.c")))
        (job / "text").write_bytes(sources[:400000])
        return f"{self.program} {self.arguments}"


MAZES = [
    MazeCase("armhf", "thumb", "gcc -O0", "tables", 11, 20000),
    MazeCase("armhf", "thumb", "gcc -Os", "tables", 12, 30000),
    MazeCase("armhf", "thumb", "gcc -O2", "no tables", 13, 30000),
    MazeCase("armhf", "thumb", "gcc -O2", "tables, static", 19, 100000),
    MazeCase("armhf", "thumb", "clang -O2", "tables, lld", 15, 40000),
    MazeCase("armhf", "arm", "gcc -Os", "no tables", 14, 40000, threads=4),
    MazeCase("armhf", "arm", "clang -O0", "frame records", 16, 20000),
    MazeCase("armhf", "arm", "clang -Os", "debug frame, lld", 17, 70000),
    MazeCase("armhf", "arm", "gcc -O2", "APCS frames", 18, 40000, "fp"),
    MazeCase("arm64", "thumb", "clang -Os", "no tables, lld", 21, 30000),
    MazeCase("arm64", "thumb", "gcc -O0", "no tables", 23, 30000, threads=3),
    MazeCase("arm64", "arm", "gcc -O2", "frame records", 22, 20000),
    MazeCase("arm64", "arm", "clang -O2", "tables and frame records", 24, 80000, "fp"),
    MazeCase("arm64", "arm64", "gcc -O2", "no tables", 28, 300000),
    MazeCase("arm64", "arm64", "gcc -O0", "tables and frame records", 27, 40000, "fp"),
    MazeCase("arm64", "arm64-pac", "gcc -Os", "tables, static", 29, 30000),
    MazeCase("arm64", "arm64-pac", "clang -O2", "tables, lld", 25, 50000),
    MazeCase("arm64", "arm64-pac", "clang -Os", "tables and frame records", 26, 80000, "fp"),
    MazeCase("x86-64", "x86-64", "gcc -O0", "no tables", 33, 900000, threads=2),
    MazeCase("x86-64", "x86-64", "gcc -O2", "tables, CET", 34, 700000),
    MazeCase("x86-64", "x86-64", "clang -O2", "tables, lld", 31, 1000000),
    MazeCase("x86-64", "x86-64", "clang -O2", "tables, static, lld", 35, 3000000),
    MazeCase("x86-64", "x86-64", "clang -Os", "no tables", 32, 1000000),
]
PROGRAMS = [
    ProgramCase(kernel, *command)
    for kernel in ("armhf", "arm64")
    for command in (("sqlite3", ":memory: '.read queries.sql'"), ("xz", "-3 -T2 -c text"))
]


def record(kernel, cases, job):
    """perf's build-id cache collects the binaries, so that no sysroot is needed."""
    lines = []
    for case in cases:
        perf = "perf --buildid-dir $PWD/buildids record -q --buildid-all -e cpu-clock:u -F 1999"
        options = f"--call-graph {case.call_graph} {case.perf_options} -o $draft"
        lines.append(f"{perf} {options} -- {case.command(job)} >/dev/null; cat $draft >{case.name}.data")
    script = job / "record.sh"
    script.write_text("\n".join(["draft=$(mktemp -d)/data", *lines, "rm -r ${draft%/*}\n"]))
    if kernel == "x86-64":
        run("sh", "-e", script, cwd=job, timeout=600)
    else:
        arch, _, variant = kernel.partition("-")
        environment = {**os.environ, "PAUTH": "off" if variant == "nopauth" else "on"}
        run(ROOT / "tests/system/guest", arch, job, script, env=environment, timeout=3600)


class Recordings:
    def __init__(self, cache):
        self.cache = Path(cache).resolve()

    def path(self, case):
        return self.cache / case.kernel / f"{case.name}.data"

    def make(self, cases):
        for kernel in dict.fromkeys(case.kernel for case in cases):
            missing = [case for case in cases if case.kernel == kernel and not self.path(case).exists()]
            if missing:
                print(f"recording {len(missing)} programs on {kernel}", file=sys.stderr)
                (self.cache / kernel).mkdir(parents=True, exist_ok=True)
                record(kernel, missing, self.cache / kernel)

    def by_unspool(self, case):
        files = ("--buildid-dir", self.path(case).with_name("buildids"), "-i", self.path(case))
        return unspool("folded", "--weight", "samples", "--no-inline", *files).stdout

    def by_perf(self, case, perf):
        script = ("script", "--no-demangle", "--no-inline", "-F", "comm,ip,sym,dso")
        buildids = self.path(case).with_name("buildids")
        return run(perf, "--buildid-dir", buildids, *script, "-i", self.path(case), timeout=600).stdout


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def print_mazes(recordings, cases, options):
    tools = ["unspool", *(["perf"] if options.perf else [])]
    print_row("Kernel", "Code", "Compiler", "Built with", "Call graph", "Samples", *tools)
    print("|" + "---|" * 5 + "--:|" * (1 + len(tools)))
    for case in cases:
        texts = [
            recordings.by_unspool(case),
            *([recordings.by_perf(case, options.perf)] if options.perf else []),
        ]
        scores = [Maze(case.seed).score(text) for text in texts]
        shares = [f"{score.percent('exact'):.1f} / {score.percent('wrong'):.1f}" for score in scores]
        print_row(*case[:4], case.call_graph, f"{scores[0].samples:,}", *shares)
        for stack, count in scores[0].wrong_stacks.most_common(options.explain):
            print("   ", count, stack)


def print_programs(recordings, cases, options):
    print_row("Kernel", "Program", "Samples", "Snapshot too small", "Reach the root %")
    print("|---|---|--:|--:|--:|")
    for case in cases:
        stacks = parse_folded(recordings.by_unspool(case))
        total = sum(stacks.values())
        truncated = sum(count for stack, count in stacks.items() if stack[1] == "[truncated]")
        broken = [(count, stack) for stack, count in stacks.items() if {"[incomplete]", "[gap]"} & set(stack)]
        share = 100 - 100 * sum(count for count, _ in broken) / (total - truncated)
        print_row(case.kernel, case.program, f"{total:,}", truncated, f"{share:.2f}")
        for count, stack in sorted(broken, reverse=True)[: options.explain]:
            print("   ", count, ";".join(stack))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression over the cases' names")
    parser.add_argument("--perf", metavar="PROGRAM", help="score this perf on the mazes too")
    parser.add_argument("--explain", type=int, default=0, metavar="N", help="show N bad stacks of each case")
    parser.add_argument("--cache", default=BUILD / "recordings", help="the folder for the recordings")
    options = parser.parse_args()
    recordings = Recordings(options.cache)
    mazes, programs = (
        [case for case in cases if re.search(options.pattern, case.name)] for cases in (MAZES, PROGRAMS)
    )
    recordings.make(mazes + programs)
    for cases, print_table in ((mazes, print_mazes), (programs, print_programs)):
        if cases:
            print_table(recordings, cases, options)
            print()


if __name__ == "__main__":
    main()
