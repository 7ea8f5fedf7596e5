"""For tests that start a process and act while it runs."""
import fcntl
import os
import struct
import termios
import time
from pathlib import Path

from support.harness import need, run


def wait_until(condition, patience=60, pause=0.01):
    """Both are in seconds."""
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {patience} s in vain")
        time.sleep(pause)


def state(pid):
    """Of a process or a thread, as ps has it; empty once it has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0].strip("ZX")
    except OSError:
        return ""


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def children_of(pid):
    return [int(word) for word in run("pgrep", "-P", pid, check=False).stdout.split()]


def preloading(source, folder):
    """An environment in which the functions of a C file take the place of libc's. It is built in `folder`."""
    library = folder / f"{source.stem}.so"
    if not library.exists():
        need("gcc")
        run("gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library, "-ldl")
    return {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
