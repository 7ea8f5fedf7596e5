"""Compares a recording of programs/timed.c with the times that the program printed."""
import collections
from pathlib import Path

from support.harness import parse_folded, unspool

SOURCE = "-D_GNU_SOURCE", "-pthread", Path(__file__).parent / "programs/timed.c"
SLEEPS = ("sleep_short", "sleep_long", "take_lock", "read_pipe")
ALL_WAITS = (*SLEEPS, "read_disk", "compete")
NOBODY = 65534


class Comparison:
    """`least` and `most` are the program's bounds, by function and by thread id."""

    def __init__(self, recording, printed, *options):
        self.recording, self.options = recording, options
        self.least, self.most = collections.Counter(), collections.Counter()
        for name, least, most in (line.split() for line in printed.splitlines()):
            self.least[name] += int(least)
            self.most[name] += int(most)
        self.tids = [name for name in self.least if name.isdigit()]
        self.waits = self.stacks("off-cpu")

    def stacks(self, weight, *options):
        arguments = "--weight", weight, "--no-inline", *self.options, *options, self.recording
        return parse_folded(unspool("folded", *arguments).stdout)

    def time(self, *frames):
        """Of the waits whose stacks have all of these."""
        return sum(time for stack, time in self.waits.items() if set(frames) <= set(stack))

    def error(self, name, time):
        """How far it lies outside the bounds. This does not grow with the machine's load."""
        return time / min(max(time, self.least[name]), self.most[name]) - 1

    def wait_errors(self, places):
        """Only whole stacks count: they go through the function that all threads begin with."""
        return {place: self.error(place, self.time("live", place)) for place in places}

    def life(self, tid):
        return sum(self.stacks("wall", "--tid", tid).values())

    def life_errors(self):
        return {tid: self.error(tid, self.life(tid)) for tid in self.tids}


def assert_within_5_percent(case, errors):
    case.assertTrue(errors)
    case.assertEqual({name: error for name, error in errors.items() if abs(error) > 0.05}, {})
