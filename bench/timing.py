"""Times commands in turns, so that whatever else slows the machine slows them alike."""
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

Command = Sequence[object]


@dataclass(frozen=True)
class Times:
    """Seconds on the wall clock, one for each turn."""

    turns: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.turns)

    def over(self, other: "Times") -> float:
        """The median of the ratios within each turn."""
        return statistics.median(a / b for a, b in zip(self.turns, other.turns))


def cache_afresh(path: Path) -> None:
    """How a file came into the page cache sets the size of its pages there, and so the cost of mapping it."""
    with path.open("rb", buffering=0) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while file.read(1 << 20):
            pass


@dataclass(frozen=True)
class Timer:
    environment: Mapping[str, str]
    turns: int

    def run(self, command: Command) -> float | None:
        """Null if the command fails."""
        start = time.perf_counter()
        done = subprocess.run(
            [str(word) for word in command],
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return time.perf_counter() - start if done.returncode == 0 else None

    def compare(self, commands: Mapping[str, Command]) -> dict[str, Times]:
        """A first turn warms the caches and is not counted. Commands that fail are left out."""
        os.sync()
        working = {name: command for name, command in commands.items() if self.run(command) is not None}
        turns = [{name: self.run(command) for name, command in working.items()} for _ in range(self.turns)]
        times = {name: tuple(filter(None, (turn[name] for turn in turns))) for name in working}
        return {name: Times(seconds) for name, seconds in times.items() if len(seconds) == self.turns}

    def peak_megabytes(self, command: Command) -> float:
        """Through GNU time: a child of Python would be charged with Python's own memory."""
        with tempfile.NamedTemporaryFile() as report:
            if self.run(["time", "-f", "%M", "-o", report.name, *command]) is None:
                raise RuntimeError(f"failed: {' '.join(map(str, command))}")
            return int(Path(report.name).read_text()) * 1024 / 1e6
