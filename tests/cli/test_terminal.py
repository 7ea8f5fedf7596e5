"""What changes when the output is a terminal."""
import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

from support import harness
from support.harness import UNSPOOL, unspool
from support.staged import Stage

WIDTH = 60


def drain(terminal):
    """All that is shown until the last program leaves the terminal."""
    shown = b""
    with contextlib.suppress(OSError):
        while piece := terminal.read(1 << 16):
            shown += piece
    return shown.decode().replace("\r\n", "\n")


class Terminal(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        names = ["a_very_long_name_" * 10, "\033]0;title\007", *(f"function_{n}" for n in range(3000))]
        stage = Stage(cls.folder, names)
        stage.sample(*names[:2], period=10**6)
        for name in names[2:]:
            stage.sample(name)
        stage.write()

    def on_terminal(self, *arguments, status=0, **variables):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, WIDTH, 0, 0))
        base = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8", "PAGER": ""}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        process = subprocess.Popen([UNSPOOL, *arguments], cwd=self.folder, env=base | variables, **streams)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            shown = drain(terminal)
        self.assertEqual(process.wait(), status, shown[-500:])
        return shown

    def test_a_report_is_coloured_and_fits(self):
        shown = self.on_terminal("report", "-q")
        plain = re.sub(r"\033\[\d*m", "", shown)
        self.assertNotEqual(plain, shown)
        self.assertEqual(plain, self.on_terminal("report", "-q", NO_COLOR="1"))
        self.assertEqual(max(map(len, plain.split("\n"))), WIDTH)
        self.assertRegex(plain, "└─ .* a_very_long_name_.*…\n")
        self.assertIn("← _start\n", plain)
        self.assertNotRegex(plain, "[\033\007]")
        self.assertTrue(self.on_terminal("report", "-q", LANG="C").isascii())

    def test_a_pipe_gets_plain_text(self):
        text = unspool("report", cwd=self.folder).stdout
        self.assertIn("a_very_long_name_" * 10, text)
        self.assertTrue(text.isascii() and "\033" not in text)

    def test_the_pager(self):
        self.assertRegex(self.on_terminal("report", PAGER="wc -l"), r"30\d\d\nunspool: 3,001 samples")
        self.assertEqual(self.on_terminal("report", "-q", PAGER="wc -l", UNSPOOL_PAGER="echo left"), "left\n")
        self.assertIn("Children", self.on_terminal("report", "--no-pager", PAGER="true"))
        self.assertIn("cannot run the pager", self.on_terminal("report", PAGER="./absent", status=1))

    def test_a_long_run_shows_progress_and_then_erases_it(self):
        stage = Stage(self.scratch(), ["work"])
        stage.sample("work")
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as terminal:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": theirs}
            with subprocess.Popen([UNSPOOL, "folded", "-"], bufsize=0, **streams) as process:
                os.close(theirs)
                process.stdin.write(stage.data.pipe_bytes())
                for _ in range(300):
                    if select.select([terminal], [], [], 0.2)[0]:
                        break
                    process.stdin.write(stage.data.records[-1])
            self.assertRegex(drain(terminal), r"^(\r\033\[Kunspool: read .* s)+\r\033\[Kunspool: \d+ samples")

    def test_binary_data_is_refused(self):
        self.assertIn("binary data to a terminal", self.on_terminal("export", "--format", "pprof", status=1))
        self.assertIn("standard input is a terminal", self.on_terminal("folded", "-", status=1))

    def test_a_flame_graph_goes_to_a_file(self):
        self.assertIn("wrote flamegraph.html", self.on_terminal("flamegraph"))
        self.assertIn("function_2999", (self.folder / "flamegraph.html").read_text())


if __name__ == "__main__":
    harness.main()
