"""The committed results, in baseline/: what every step of every case came to when it was last recorded.

    toolchain.tsv   for each architecture, the packages that made the traces
    counts.tsv      for each case, its trace's id and the count of each verdict
    outcomes.xz     for each case, the outcome of each step, from which counts.tsv is made
"""
import lzma
from pathlib import Path
from typing import NamedTuple

from proof.outcomes import VERDICTS, Outcomes
from proof.toolchain import toolchain

FOLDER = Path(__file__).resolve().parent / "baseline"
RECORD = "`make proof-record`"


class Comparison(NamedTuple):
    """Of one case with its baseline. Each part is a sentence or None."""

    worse: str = None
    better: str = None
    stale: str = None  # the toolchain is the recorded one, yet the trace is not
    foreign: str = None  # another toolchain made another trace, so that only the targets apply


def _describe(changes, how):
    if not changes:
        return None
    first = changes[0]
    count = sum(change.steps for change in changes)
    return f"{count} steps are {how}; step {first.first_step} was {first.before}, and is {first.after}"


def _rows(text):
    return [line.split("\t") for line in text.splitlines()]


def _text(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


class Baseline:
    def __init__(self, folder=FOLDER):
        self.folder = folder
        self.toolchains = dict(_rows((folder / "toolchain.tsv").read_text()))
        rows = _rows(lzma.decompress((folder / "outcomes.xz").read_bytes()).decode())
        self.cases = {name: (trace_id, Outcomes(text)) for name, trace_id, text in rows}

    def compare(self, result):
        build = result.case.build
        if build.is_native:
            return Comparison()
        trace_id, outcomes = self.cases.get(result.case.name, (None, None))
        if trace_id == result.trace_id:
            changes = result.outcomes.changes_since(outcomes)
            return Comparison(
                worse=_describe([change for change in changes if change.is_worse], "worse"),
                better=_describe([change for change in changes if not change.is_worse], "better"),
            )
        others = set(toolchain(build.arch).split()) - set(self.toolchains.get(build.arch, "").split())
        if others:
            return Comparison(foreign=f"the baseline was not made with {' '.join(sorted(others))}")
        return Comparison(stale=f"the baseline lacks this trace; if the program was changed, run {RECORD}")

    def counts_text(self):
        columns = ("steps", *VERDICTS.values())
        rows = [
            (name, trace_id, *(outcomes.counts[column] for column in columns))
            for name, (trace_id, outcomes) in self.cases.items()
        ]
        return _text([("case", "trace", *columns), *rows])

    def record(self, results, all_names):
        """Take in some results, and drop the cases that are no more."""
        for result in results:
            build = result.case.build
            if not build.is_native:
                self.cases[result.case.name] = (result.trace_id, result.outcomes)
                self.toolchains[build.arch] = toolchain(build.arch)
        self.cases = {name: self.cases[name] for name in all_names if name in self.cases}
        rows = ((name, trace_id, outcomes.text) for name, (trace_id, outcomes) in self.cases.items())
        (self.folder / "outcomes.xz").write_bytes(lzma.compress(_text(rows).encode()))
        (self.folder / "counts.tsv").write_text(self.counts_text())
        (self.folder / "toolchain.tsv").write_text(_text(sorted(self.toolchains.items())))
