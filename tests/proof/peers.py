#!/usr/bin/env python3
"""Record one maze in several ways, let unspool, perf and samply unwind each, and print the README's table.

The peers are `perf` and `samply` from PATH, or the programs that $PERF and $SAMPLY name. One that is missing
gets no column. Recordings are made once and kept.
"""
import argparse
import bisect
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from proof.recordings import MazeCase, Recordings, print_row  # noqa: E402
from support.harness import BUILD, run, unspool  # noqa: E402
from support.maze import Maze  # noqa: E402

PERF, SAMPLY = os.environ.get("PERF", "perf"), os.environ.get("SAMPLY", "samply")
SEED = 3


def case(kernel, target, features="tables", **options):
    return MazeCase(
        kernel, target, "gcc -O2", features, SEED, 500000 if kernel == "x86-64" else 25000, **options
    )


CASES = {
    "arm64, frame pointers": case("arm64", "arm64", "tables and frame records", call_graph="fp"),
    "arm64, snapshots": case("arm64-nopauth", "arm64"),
    "arm64, snapshots, signed return addresses": case("arm64", "arm64-pac"),
    "32-bit ARM, snapshots, only `.ARM.exidx`": case("armhf", "thumb"),
    "x86-64, snapshots": case("x86-64", "x86-64"),
    "x86-64, snapshots, compressed": case("x86-64", "x86-64", perf_options="-z"),
}


def make_sysroot(maze, recording, root):
    """The maze, and the libraries and vDSO that perf cached on its kernel. With -z, perf 6.1 caches none."""
    job, cache = recording.parent, recording.with_name("buildids")
    recorded_job = job.relative_to("/") if maze.kernel == "x86-64" else "job"
    shutil.copytree(job / maze.name, root / recorded_job / maze.name)
    for cached in cache.glob("[!.]*/**/elf"):  # PATH/BUILD-ID/elf
        path = cached.parents[1].relative_to(cache)
        if not path.is_relative_to(recorded_job):
            (root / path.parent).mkdir(parents=True, exist_ok=True)
            shutil.copy(cached, root / path)
    (root / ".debug").symlink_to(cache)


def by_unspool(recording, root):
    options = ("--weight", "samples", "--no-inline", "--sysroot", root, "--buildid-dir", root / ".debug")
    return unspool("folded", *options, recording).stdout


def by_perf(recording, root):
    options = ("--no-demangle", "--no-inline", "-F", "comm,ip,sym,dso", "--symfs", root)
    done = run(PERF, "script", *options, "-i", recording, check=False, timeout=600)
    if done.returncode:  # as perf 6.1 does on a recording by 6.12
        print(f"{PERF} fails on {recording.name}: {done.stderr.strip()}", file=sys.stderr)
    return done.stdout


class Symbols:
    """Names for samply's frames: it saves addresses, and names them only when its viewer asks."""

    def __init__(self, path):
        listing = run("readelf", "--symbols", "--wide", path).stdout
        found = re.findall(r"^ *\d+: (\w+) +(\w+) FUNC +\w+ +\w+ .*?\d+ ([^@\s]+)", listing, re.M)
        thumb_bit = (
            re.search(r"Machine: +ARM$", run("readelf", "--file-header", path).stdout, re.M) is not None
        )
        self.functions = sorted(
            (int(start, 16) & ~int(thumb_bit), int(size, 0), name) for start, size, name in found
        )
        self.unnamed = "[libc.so]" if path.name.startswith("libc.") else "[unknown]"

    def name(self, address):
        index = bisect.bisect(self.functions, (address + 1,))
        start, size, name = self.functions[index - 1] if index else (0, 0, None)
        return name if address < start + size else self.unnamed


def fold_samply_thread(thread, symbols):
    """`symbols` has an entry for each library of the profile, or None."""
    frames, stacks = thread["frameTable"], thread["stackTable"]

    def name(frame):
        resource = thread["funcTable"]["resource"][frames["func"][frame]]
        library = symbols[thread["resourceTable"]["lib"][resource]] if resource >= 0 else None
        return library.name(frames["address"][frame]) if library else "[unknown]"

    for stack in thread["samples"]["stack"]:
        names = []
        while stack is not None:
            names.append(name(stacks["frame"][stack]))
            stack = stacks["prefix"][stack]
        yield ";".join([thread["name"], *reversed(names)]) + " 1\n"


def by_samply(recording, root):
    """samply takes no sysroot, but looks for each binary's name in the folders that it is given."""
    binaries = {path.name: path for path in root.rglob("*") if path.is_file()}
    folders = [f"--symbol-dir={folder}" for folder in {path.parent for path in binaries.values()}]
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        run(SAMPLY, "import", "--save-only", *folders, "-o", output.name, recording)
        profile = json.loads(Path(output.name).read_text())
    symbols = [Symbols(binaries[lib["name"]]) if lib["name"] in binaries else None for lib in profile["libs"]]
    return "".join(line for thread in profile["threads"] for line in fold_samply_thread(thread, symbols))


def find_tools():
    """{heading: function}"""
    tools = {"unspool": by_unspool}
    for program, resolve in ((PERF, by_perf), (SAMPLY, by_samply)):
        if shutil.which(program):
            tools[run(program, "--version").stdout.replace(" version", "").strip()] = resolve
        else:
            print(f"{program} is not installed, and gets no column", file=sys.stderr)
    return tools


def cell(score, recorded):
    if not score.samples:
        return "reads no sample"
    shares = f"{score.percent('exact'):.1f} / {score.percent('wrong'):.1f}"
    return shares if score.samples == recorded else f"{shares} of {score.samples:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--explain", type=int, default=0, metavar="N", help="show N wrong stacks of each cell"
    )
    parser.add_argument("--cache", default=BUILD / "recordings", help="the folder for the recordings")
    options = parser.parse_args()
    tools, recordings = find_tools(), Recordings(options.cache)
    recordings.make(CASES.values())
    print_row("Exact / wrong stacks, per cent", "Samples", *tools)
    print("|---|" + "--:|" * (1 + len(tools)))
    for title, maze in CASES.items():
        recording = recordings.path(maze)
        with tempfile.TemporaryDirectory() as root:
            make_sysroot(maze, recording, Path(root))
            scores = [Maze(SEED).score(resolve(recording, Path(root))) for resolve in tools.values()]
        recorded = max(score.samples for score in scores)
        print_row(title, f"{recorded:,}", *(cell(score, recorded) for score in scores))
        for tool, score in zip(tools, scores):
            for stack, count in score.wrong_stacks.most_common(options.explain):
                print("   ", tool, count, stack)


if __name__ == "__main__":
    main()
