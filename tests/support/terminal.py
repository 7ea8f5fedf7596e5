"""A program on a pseudo-terminal, whose screen pyte emulates."""
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
import unittest

sys.path.append("/usr/lib/python3/dist-packages")  # where python3-pyte is, whichever Python runs
try:
    import pyte
except ImportError:
    pyte = None

PATIENCE = 60  # seconds
DOWN, RIGHT, LEFT = "\033[B", "\033[C", "\033[D"  # on the Linux console, which pyte emulates


class Terminal:
    def __init__(self, test, *command, stdin=None, cwd=None, **variables):
        if not pyte:
            raise unittest.SkipTest("needs Python's pyte")
        self.ours, self.theirs = pty.openpty()
        self.screen, self.shown = pyte.Screen(100, 24), b""
        self.stream = pyte.ByteStream(self.screen)
        self.resize(100, 24)
        self.modes = termios.tcgetattr(self.theirs)
        self.process = subprocess.Popen(
            [
                "env",
                "--default-signal",
                "setsid",
                "sh",
                "-c",
                'exec 9<>"$0" 9>&-; exec "$@"',
                os.ttyname(self.theirs),
                *command,
            ],
            stdin=self.theirs if stdin is None else stdin,
            stdout=self.theirs,
            stderr=self.theirs,
            cwd=cwd,
            env=os.environ | {"TERM": "linux", "LC_ALL": "C.UTF-8", "PAGER": ""} | variables,
        )
        test.addCleanup(self.close)

    def close(self):
        self.hang_up()
        self.process.kill()
        self.process.wait()
        os.close(self.theirs)

    def hang_up(self):
        if self.ours is not None:
            os.close(self.ours)
        self.ours = None

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def read(self, seconds=0.02):
        if not select.select([self.ours], [], [], seconds)[0]:
            return False
        piece = os.read(self.ours, 1 << 16)
        self.shown += piece
        self.stream.feed(piece)
        return True

    def text(self):
        """The chosen line, which is in reverse video, ends in " <"."""
        rows = (self.screen.buffer[number] for number in range(self.screen.lines))
        return "\n".join(
            "".join(row[column].data for column in range(self.screen.columns)).rstrip()
            + " <" * row[0].reverse
            for row in rows
        )

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"no {what} in:\n{self.text()}")
            self.read()
        return result

    def expect(self, pattern, without=None):
        def look():
            text = self.text()
            return not (without and re.search(without, text, re.M)) and re.search(pattern, text, re.M)

        return self.until(look, f"{pattern!r} without {without!r}")

    def press(self, keys, pattern=None, without=None):
        os.write(self.ours, keys.encode())
        return pattern and self.expect(pattern, without)

    def finish(self):
        """The exit status."""
        self.until(lambda: self.process.poll() is not None, "end")
        while self.read(0):
            pass
        return self.process.returncode

    def is_restored(self):
        return termios.tcgetattr(self.theirs) == self.modes and not self.screen.cursor.hidden
