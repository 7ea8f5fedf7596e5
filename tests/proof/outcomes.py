"""How every step of one case came out, and which steps differ between two such results."""
import functools
import re
from collections import Counter
from typing import NamedTuple

# By the letters that judge_tool prints.
VERDICTS = dict(
    zip("egswxmlc", ("exact", "gapped", "short", "wrong", "escaping", "misled", "lost", "switched"))
)
RANKS = {
    "exact": 0,
    "gapped": 1,
    "switched": 1,
    "short": 2,
    "escaping": 2,
    "lost": 2,
    "wrong": 3,
    "misled": 3,
}


class Outcome(NamedTuple):
    verdict: str
    true_frames: int  # zero where the verdict says all: exact, wrong or misled

    def is_worse_than(self, other):
        """By its verdict, or by a true frame that it lacks."""
        return RANKS[self.verdict] > RANKS[other.verdict] or 0 < self.true_frames < other.true_frames

    def __str__(self):
        return self.verdict + (f" with {self.true_frames} frames" if self.true_frames else "")


class Change(NamedTuple):
    first_step: int
    steps: int
    before: Outcome
    after: Outcome

    @property
    def is_worse(self):
        return self.after.is_worse_than(self.before)


class Outcomes:
    """The text has a word for each run of like steps: "12s3" is twelve short ones with three true frames."""

    def __init__(self, text):
        self.text = text.strip()

    def _runs(self):
        for length, letter, frames in re.findall(r"(\d+)([a-z])(\d+)", self.text):
            yield int(length), Outcome(VERDICTS[letter], int(frames))

    def _steps(self):
        return (outcome for length, outcome in self._runs() for _ in range(length))

    @functools.cached_property
    def counts(self):
        """Of each verdict, of all "steps", and of those "with_caller": exact, or with a second frame."""
        counts = Counter()
        for length, outcome in self._runs():
            counts[outcome.verdict] += length
            counts["steps"] += length
            counts["with_caller"] += length * (outcome.verdict == "exact" or outcome.true_frames > 1)
        return counts

    def changes_since(self, earlier):
        """Both must be of the same trace."""
        if self.text == earlier.text:
            return []
        if self.counts["steps"] != earlier.counts["steps"]:
            raise ValueError(
                f"{self.counts['steps']} steps were judged, and before {earlier.counts['steps']}"
            )
        changes = []
        for step, (before, after) in enumerate(zip(earlier._steps(), self._steps())):
            last = changes[-1] if changes else None
            if last and (last.first_step + last.steps, last.before, last.after) == (step, before, after):
                changes[-1] = last._replace(steps=last.steps + 1)
            elif before != after:
                changes.append(Change(step, 1, before, after))
        return changes
