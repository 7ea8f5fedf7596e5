#!/usr/bin/env python3
"""Measure on real runs how often `unspool diff` sees a change where there is none, and misses one.

Each trial records a program in turns: as it is, as it is again, and with a function that has a fifth of the
time doing 25% more work. No run serves two trials of one line of the result. Fails unless, with the runs of
a trial, at most 5% of the comparisons with itself show anything, and at least 95% find the slower function.
"""
import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

SHARES = {"mix": 0.3, "chase": 0.25, "sort": 0.2, "divide": 0.15, "scan": 0.1}
SLOWER, GROWTH = "sort", 1.25
ROUNDS = 11
KINDS = ("before", "same", "slower")


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.program = options, folder, folder / "workload"

    def unspool(self, *arguments: object) -> str:
        command = [str(word) for word in (self.options.unspool, *arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env={"HOME": str(self.folder)})
        if done.returncode:
            sys.exit(f"{' '.join(command)}: {done.stderr}")
        return done.stdout

    def record(self, output: Path, amounts: dict[str, float]) -> None:
        how = ["-q", "-N", "--call-graph", "fp", "-e", "cpu-clock:u", "-F", self.options.rate, "-o", output]
        self.unspool("record", *how, "--", self.program, ROUNDS, *(round(one) for one in amounts.values()))

    def fit_amounts(self) -> dict[str, float]:
        """The work that gives each function its share of a run of the wanted length."""
        amounts = dict.fromkeys(SHARES, 200_000.0)
        for _ in range(5):
            self.record(self.folder / "fit.data", amounts)
            seconds = dict.fromkeys(SHARES, 0.0)
            for line in self.unspool("folded", "-q", self.folder / "fit.data").splitlines():
                stack, _, weight = line.rpartition(" ")
                if (name := stack.rpartition(";")[2]) in seconds:
                    seconds[name] += int(weight) / 1e9
            wanted = self.options.seconds
            amounts = {name: amounts[name] * SHARES[name] * wanted / seconds[name] for name in SHARES}
        return amounts

    def path(self, trial: int, kind: str, run: int) -> Path:
        return self.folder / f"{trial % self.options.trials}-{kind}-{run}.data"

    def record_trials(self) -> None:
        source = Path(__file__).with_name("diff_workload.c")
        flags = "-O2", "-g", "-static", "-fno-omit-frame-pointer"
        subprocess.run(["gcc", *flags, source, "-o", self.program], check=True)
        amounts = self.fit_amounts()
        slower = {**amounts, SLOWER: amounts[SLOWER] * GROWTH}
        loads = []
        for trial in range(self.options.trials):
            for run in range(self.options.runs):
                for kind in KINDS:
                    self.record(self.path(trial, kind, run), slower if kind == "slower" else amounts)
            loads.append(os.getloadavg()[0])
        print(f"Load average {min(loads):.1f} to {max(loads):.1f}, on {os.cpu_count()} processors.")

    def compare(self, kind: str, runs: int, distance: int) -> list[Any]:
        """Each trial's first `runs` runs before, with those of `kind` that many trials later."""
        results = []
        for trial in range(self.options.trials):
            before = [self.path(trial, "before", run) for run in range(runs)]
            after = [self.path(trial + distance, kind, run) for run in range(runs)]
            results.append(json.loads(self.unspool("diff", "--json", "--before", *before, "--after", *after)))
        return results


def shows_anything(result: Any) -> bool:
    return bool(result["whole"]["significant"] or any(row["significant"] for row in result["rows"]))


def finds_it(result: Any) -> bool:
    own = [row["self"] for row in result["rows"] if row["function"] == SLOWER]
    return any(change["significant"] and change["change"] > 0 for change in own)


def blames_another(result: Any) -> bool:
    return any(row["self"]["significant"] for row in result["rows"] if row["function"] != SLOWER)


def count(test: Callable[[Any], bool], results: list[Any]) -> int:
    return sum(map(test, results))


def describe_runs(results: list[Any]) -> None:
    runs = [run for result in results for run in result["before"]]
    weights = sorted(run["weight"] / 1e6 for run in runs)
    own = [row["self"]["before"] for result in results for row in result["rows"] if row["function"] == SLOWER]
    share = sum(own) / sum(result["whole"]["before"] for result in results)
    print(
        f"A run has {statistics.median(run['samples'] for run in runs):.0f} samples, {share:.1%} of them in "
        f"{SLOWER}. Nine in ten take {weights[len(runs) // 20]:.0f} "
        f"to {weights[-1 - len(runs) // 20]:.0f} ms."
    )


def report(bench: Bench) -> bool:
    trials, runs = bench.options.trials, bench.options.runs
    lines = {
        f"{runs}, in turns": (runs, 0),
        f"{runs}, seconds apart": (runs, 1),
        f"{runs}, minutes apart": (runs, trials // 2),
        **{f"{fewer}, in turns": (fewer, 0) for fewer in (8, 3, 1) if fewer < runs},
    }
    counts: list[tuple[int, int, int]] = []
    for title, how in lines.items():
        same, slower = bench.compare("same", *how), bench.compare("slower", *how)
        if not counts:
            describe_runs(same)
            print(f"\nOf {trials} comparisons:\n")
            print("| Runs a side | With itself: anything shows | The slower function shows | Another does |")
            print("|---|---|---|---|")
        counts.append((count(shows_anything, same), count(finds_it, slower), count(blames_another, slower)))
        print(f"| {title} | {' | '.join(map(str, counts[-1]))} |")
    return bool(counts[0][0] <= 0.05 * trials and counts[0][1] >= 0.95 * trials)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unspool", type=lambda path: Path(path).resolve())
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--runs", type=int, default=16, help="on each side of a trial")
    parser.add_argument("--seconds", type=float, default=0.036, help="of a run")
    parser.add_argument("--rate", type=int, default=19997, help="samples a second")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the recordings; if it exists, they are reused"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, (options.keep or Path(scratch, "runs")).resolve())
        if not bench.folder.exists():
            bench.folder.mkdir(parents=True)
            bench.record_trials()
        passes = report(bench)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{usage.ru_utime + usage.ru_stime:.0f} s of CPU in all.")
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main())
