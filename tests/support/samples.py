"""The samples of a recording as `unspool script` shows them."""
import re
from typing import NamedTuple

from support.harness import unspool

HEADING = re.compile(r"\s*(.*?) +(-?\d+)/(-?\d+) +(\d+)\.(\d+): +(\d+) +(\S+): *$")
FRAME = re.compile(r"\t *([0-9a-f]+) \((.*?)(?:\+0x([0-9a-f]+))?\)$")


class Sample(NamedTuple):
    comm: str
    pid: int
    tid: int
    time: int
    period: int
    event: str
    frames: list  # (path, offset), innermost first


def read_samples(path, *arguments, **options):
    """(samples, standard error) of a recording with call chains."""
    fields = "comm,pid,tid,time,period,event,ip,dso,dsoff"
    done = unspool("script", "--ns", "-F", fields, "-i", path, *arguments, **options)
    samples = []
    for line in filter(None, done.stdout.split("\n")):
        if found := HEADING.match(line):
            comm, pid, tid, seconds, fraction, period, event = found.groups()
            samples.append(Sample(comm, int(pid), int(tid), int(seconds + fraction), int(period), event, []))
        elif found := FRAME.match(line):
            samples[-1].frames.append((found[2], int(found[3] or found[1], 16)))
    return samples, done.stderr
