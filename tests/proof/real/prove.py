#!/usr/bin/env python3
"""Unwind at each of a million instructions in Debian's own programs, and print the results as Markdown.

A window is named ROUND/ARCHITECTURE/PROGRAM; programs.txt lists them. Exit status 1: one has a wrong step,
has too few exact ones, lies in the dynamic loader, or could not be made.
"""
import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from proof.explain import explain  # noqa: E402
from proof.real.windows import CACHE, Window, all_programs  # noqa: E402

EXACT_TARGET = 99.5
# Their stacks are true, but more of them are short.
KNOWN_MISSES = {
    "0/i386/cjpeg": 70,  # its Huffman encoder uses esp as a pointer to data
    "0/i386/exiv2": 99,  # in a cold part, nothing shows whether libgcc has replaced ebp yet
}
EXCUSED = ("escaping", "lost", "switched")  # the way back is destroyed, or is on another stack
COLUMNS = ("gapped", "short", "wrong", "misled", *EXCUSED)


def exact_share(counts):
    """Of the steps whose way back exists. Rounded down, so that 100 means all."""
    steps = counts["steps"] - sum(counts[verdict] for verdict in EXCUSED)
    return counts["exact"] * 100000 // max(steps, 1) / 1000


def busiest_module(result):
    return Path(max(result.steps_by_module, key=result.steps_by_module.get)).name.partition(".so")[0]


def misses_target(result):
    """A window that opened too early, in the dynamic loader, shows nothing of its program."""
    counts = result.outcomes.counts
    if busiest_module(result).startswith("ld-linux"):
        return True
    return (
        counts["wrong"]
        or counts["misled"]
        or exact_share(counts) < KNOWN_MISSES.get(result.case.name, EXACT_TARGET)
    )


def print_table(results):
    titles = ["Round", "Target", "Program", "Most steps are in", "Exact %", *map(str.capitalize, COLUMNS)]
    print("|", " | ".join(titles), "|")
    print("|" + "---|" * 4 + "--:|" * (len(titles) - 4))
    for result in results:
        counts = result.outcomes.counts
        cells = [
            *result.case.name.split("/"),
            busiest_module(result),
            f"{exact_share(counts):.3f}",
        ]
        print("|", " | ".join(cells + [f"{counts[verdict]:,}" for verdict in COLUMNS]), "|")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="regular expressions that a window's name must all match")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="judge only one step in N")
    parser.add_argument("--keep", action="store_true", help="keep windows that an older tracer made")
    parser.add_argument("--explain", type=int, default=0, metavar="N", help="show N functions that fail")
    parser.add_argument("--examples", type=int, default=1, metavar="N", help="with N places in each")
    parser.add_argument(
        "--verdicts", default="wrong,misled,short", help=f"to explain, of {','.join(COLUMNS)}"
    )
    parser.add_argument("--cache", default=CACHE, help="the folder for Debian's packages and the windows")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    return parser.parse_args()


def main():
    options = parse_options()
    programs = [one for one in all_programs() if all(re.search(word, one.name) for word in options.patterns)]
    if not programs:
        sys.exit("no window has such a name")

    def judge(program):
        try:
            window = Window(program, options.cache)
            window.prepare(options.keep)
            return window.judge(options.every)
        except (AssertionError, OSError) as error:
            print(error, file=sys.stderr)
            return None

    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(filter(None, pool.map(judge, programs)))
    print_table(results)
    if options.explain:
        print("\n" + explain(results, options.verdicts.split(","), options.explain, options.examples))
    misses = len(programs) - sum(not misses_target(result) for result in results)
    print(f"{misses} of {len(programs)} windows miss the target", file=sys.stderr)
    return misses > 0


if __name__ == "__main__":
    sys.exit(main())
