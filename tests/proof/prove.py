#!/usr/bin/env python3
"""Single-step the programs of the matrix, unwind at every instruction, and print the results as Markdown.

A case is named TARGET/COMPILER/LEVEL/BUILD/TABLE/SYMBOLS/INPUT. Exit status 1: a step is worse than in the
baseline, or a case misses its target.
"""
import argparse
import os
import re
import sys
import unittest
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from proof.baseline import RECORD, Baseline  # noqa: E402
from proof.explain import explain  # noqa: E402
from proof.matrix import QUICK_BUILDS, all_cases  # noqa: E402
from proof.targets import shortfall  # noqa: E402
from proof.workbench import CACHE, Workbench  # noqa: E402

FIELDS = ("target", "compiler", "level", "build", "table", "symbols", "input")
FAILURES = ("gapped", "short", "wrong", "escaping", "misled", "lost", "switched")


def judge_build(build, cases, cache):
    workbench, results = Workbench(build, cache), []
    try:
        workbench.prepare()
        for case in cases:
            results.append(workbench.judge(case))
    except unittest.SkipTest as reason:
        print(f"skipped {build.name}: {reason}", file=sys.stderr)
    return results


def judge_all(cases, cache, jobs):
    by_build = defaultdict(list)
    for case in cases:
        by_build[case.build].append(case)
    with ThreadPoolExecutor(jobs) as pool:
        return sum(pool.map(lambda build: judge_build(build, by_build[build], cache), by_build), [])


def exact_share(counts):
    """Rounded down, so that 100 means all."""
    return f"{counts['exact'] * 100000 // counts['steps'] / 1000:.3f}"


def print_table(outcomes, fields):
    """`outcomes` are by case."""
    rows = defaultdict(list)
    for case in sorted(outcomes, key=lambda case: case.input == "chain"):
        values = dict(zip(FIELDS, case.name.split("/")))
        rows[tuple(values[field] for field in fields)].append(outcomes[case].counts)
    titles = [*fields, "cases", "steps", "exact %", "worst case %", *FAILURES]
    print("|", " | ".join(title.capitalize() for title in titles), "|")
    print("|" + "---|" * len(fields) + "--:|" * (len(titles) - len(fields)))
    for key, members in rows.items():
        total = sum(members, Counter())
        worst = min(map(exact_share, members), key=float)
        counts = [f"{total[verdict]:,}" for verdict in FAILURES]
        cells = [*key, len(members), f"{total['steps']:,}", exact_share(total), worst, *counts]
        print("|", " | ".join(map(str, cells)), "|")


def say(result, *sentences):
    """Returns whether there was one."""
    for sentence in filter(None, sentences):
        print(f"{result.case.name}: {sentence}", file=sys.stderr)
    return any(sentences)


def check(results, _):
    baseline, tally, reasons = Baseline(), Counter(), set()
    for result in results:
        found = baseline.compare(result)
        tally["fail"] += say(result, found.worse, found.stale, shortfall(result.case, result.outcomes.counts))
        tally["better"] += say(result, found.better)
        tally["targets"] += bool(found.foreign or result.case.build.is_native)
        reasons.add(found.foreign)
    print(*sorted(reasons - {None}), sep="\n", file=sys.stderr)
    if tally["better"]:
        print(f"{tally['better']} cases have better steps: keep them with {RECORD}", file=sys.stderr)
    print(
        f"{tally['fail']} of {len(results)} cases fail; {tally['targets']} are held to the targets alone",
        file=sys.stderr,
    )
    return not tally["fail"]


def record(results, options):
    baseline = Baseline()
    comparisons = [baseline.compare(result) for result in results]
    worse = sum(say(result, found.worse) for result, found in zip(results, comparisons))
    misses = sum(say(result, shortfall(result.case, result.outcomes.counts)) for result in results)
    if misses or worse and not options.accept_worse:
        print(
            f"not recorded: {worse} cases have worse steps, and {misses} miss their targets", file=sys.stderr
        )
        return False
    baseline.record(results, [case.name for case in all_cases()])
    better = sum(bool(found.better) for found in comparisons)
    new = sum(bool(found.stale or found.foreign) for found in comparisons)
    print(
        f"recorded: {better} cases have better steps; {new} have new traces, so read their counts",
        file=sys.stderr,
    )
    return True


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="regular expressions that a case's name must all match")
    parser.add_argument("--quick", action="store_true", help="only the builds that `make test` runs")
    parser.add_argument(
        "--record", action="store_true", help="make the results the baseline, unless one is worse"
    )
    parser.add_argument("--accept-worse", action="store_true", help="with --record: even then")
    parser.add_argument("--baseline", action="store_true", help="only print the recorded results")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("--by", default="input,target,table", help=f"what makes a row, of {','.join(FIELDS)}")
    parser.add_argument("--explain", type=int, default=0, metavar="N", help="show N functions that fail")
    parser.add_argument("--examples", type=int, default=1, metavar="N", help="with N places in each")
    parser.add_argument("--verdicts", default="wrong,short", help=f"to explain, of {','.join(FAILURES)}")
    parser.add_argument("--cache", default=CACHE, help="the folder for programs and traces")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not set(options.by.split(",")) <= set(FIELDS):
        parser.error(f"--by takes {','.join(FIELDS)}")
    return options


def main():
    options = parse_options()
    cases = [case for case in all_cases() if all(re.search(word, case.name) for word in options.patterns)]
    cases = [case for case in cases if case.build.name in QUICK_BUILDS or not options.quick]
    if options.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    if options.baseline:
        recorded = Baseline().cases
        print_table(
            {case: recorded[case.name][1] for case in cases if case.name in recorded}, options.by.split(",")
        )
        return 0
    results = judge_all(cases, options.cache, options.jobs)
    if not results:
        sys.exit("no case was run")
    print_table({result.case: result.outcomes for result in results}, options.by.split(","))
    if options.explain:
        print("\n" + explain(results, options.verdicts.split(","), options.explain, options.examples))
    return not (record if options.record else check)(results, options)


if __name__ == "__main__":
    sys.exit(main())
