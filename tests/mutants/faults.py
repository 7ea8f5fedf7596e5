"""Reads faults.txt, the list of one-line faults that the tests must notice."""
import re
from pathlib import Path
from typing import NamedTuple

LIST = Path(__file__).resolve().with_name("faults.txt")


class Fault(NamedTuple):
    path: str  # under src/
    effect: str
    old: str  # a part of one line
    new: str
    first_test: str  # the one to try first, or empty

    def __str__(self):
        return f"{self.path}: {self.effect}"

    def applied_to(self, text):
        if text.count(self.old) != 1:
            raise ValueError(f"{self}: the file has `{self.old}` {text.count(self.old)} times, not once")
        return text.replace(self.old, self.new)


def _parse(paragraph):
    head, old, new = paragraph
    found = re.fullmatch(r"(\S+): (.*?)(?: \[(\S+)\])?", head)
    if not (found and old.startswith("- ") and new.startswith("+") and old[2:] != new[2:]):
        raise ValueError(f"{LIST.name}: cannot read the fault `{head}`")
    return Fault(found[1], found[2], old[2:], new[2:], found[3] or "")


def read_faults():
    lines = [line for line in LIST.read_text().splitlines() if line.strip() and not line.startswith("#")]
    return [_parse(lines[i : i + 3]) for i in range(0, len(lines), 3)]
