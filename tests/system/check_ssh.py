"""`record --ssh` from the Debian package, with OpenSSH, to boards that have only BusyBox and dropbear."""
import os
import re
import signal
import socket
import subprocess

from record.recording_case import told_samples
from support import harness, processes
from support.harness import BUILD, ROOT, compiler, parse_folded, run
from system.guest_jobs import MAZE

PATIENCE = 600
ROUNDS = 150000
FAMILY = f"(trap '' INT TERM HUP; exec sleep 999) & ./maze {2**31 - 1} 1"
APP = """
#include <stdio.h>
#include <time.h>
__attribute__((noinline)) void print(int number) { char text[32]; snprintf(text, sizeof text, "%d", number); }
int main(void) { while (clock() < CLOCKS_PER_SEC) for (int i = 0; i < 10000; i++) print(i); }
"""


def wait_until(condition):
    processes.wait_until(condition, PATIENCE, pause=1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def end(process):
    with process:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


class Board:
    """The tests, for a TestCase that names `arch`, the `programs` to build and their `flags`."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(ROOT / "scripts/cross-build", "recorder", cls.arch, timeout=1800)
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.folder, timeout=PATIENCE)
        run("dpkg-deb", "--extract", *cls.folder.glob("*.deb"), cls.folder / "package")
        cls.path = f"{cls.folder}/bin:{cls.folder}/package/usr/bin:{os.environ['PATH']}"

        command = [ROOT / "tests/system/board", cls.arch, cls.folder, str(free_port())]
        board = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
        cls.addClassCleanup(end, board)
        ssh = cls.folder / "bin/ssh"
        wait_until(
            lambda: board.poll() is not None or ssh.exists() and not cls.login("true", check=False).returncode
        )

        cls.symbols = cls.folder / "symbols"
        cls.symbols.mkdir()
        MAZE.build(cls.symbols, compiler(cls.programs) + cls.flags)
        for name in ("maze", "libmaze.so"):
            run(f"{harness.TRIPLES[cls.programs]}-strip", cls.symbols / name, "-o", cls.folder / name)
            script = f"tee /root/{name} >/user/{name}; chmod 755 /root/{name} /user/{name}"
            cls.login(script, input=(cls.folder / name).read_bytes(), text=False)

    @classmethod
    def login(cls, script, **options):
        options.setdefault("input", "")
        return run(cls.folder / "bin/ssh", "board", script, timeout=PATIENCE, **options)

    def setUp(self):
        self.here = self.scratch()
        self.options = {"cwd": self.here, "env": {**os.environ, "PATH": self.path, "HOME": str(self.here)}}
        self.files = self.board_files()

    def tearDown(self):
        wait_until(lambda: not self.board_processes())
        self.assertEqual(self.board_files(), self.files)

    def board_files(self):
        return sorted(self.login("find / /tmp /dev -xdev -type f").stdout.split())

    def board_processes(self):
        return re.findall(r"\b(?:unspool\S*|maze|sleep 999)", self.login("ps -o comm,args").stdout)

    def unspool(self, *arguments, **options):
        options.setdefault("input", "")
        return run("unspool", *arguments, timeout=PATIENCE, **self.options, **options)

    def folded(self, *options):
        return self.unspool(
            "folded", "--weight=samples", "--no-inline", "--debug-dir", self.symbols, *options
        ).stdout

    def assert_true_stacks(self):
        score = MAZE.score(self.folded("--comm", "maze"))
        print(f"\n{self.arch}: {score}", end=" ")
        self.assertGreater(sum(score.inside.values()), 100)
        # This QEMU interrupts at few places, one of which lies within the delivery of a signal.
        self.assertGreaterEqual(score.percent_inside("exact"), 97)
        self.assertLessEqual(score.percent("wrong"), 0.1, score.wrong_stacks)

    def start_family(self):
        """Returns once samples have come home."""
        command = ["unspool", "record", "--ssh", "board", "-F", "200", "sh", "-c", FAMILY]
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        recorder = subprocess.Popen(command, start_new_session=True, **streams, **self.options)
        self.addCleanup(end, recorder)
        count = ("folded", "--weight=samples", "--comm=maze")

        def has_enough():
            self.assertIsNone(recorder.poll())
            return sum(parse_folded(self.unspool(*count, check=False).stdout).values()) > 1500

        wait_until(has_enough)
        return recorder

    def test_two_commands_give_a_flame_graph(self):
        log = self.unspool("record", "--ssh", "root@board", "-F", "200", "--", "./maze", ROUNDS, 1).stderr
        self.assertRegex(log, "fetched [3-5] binaries")
        self.assert_true_stacks()
        self.unspool("flamegraph", "-o", "flame.html")
        self.assertIn("<canvas", (self.here / "flame.html").read_text())
        self.assertNotIn("was not found", self.unspool("doctor").stdout)

    def test_arguments_input_and_status_pass_unchanged(self):
        words = ["", "a  b", "$HOME", "`id`", "'", '"', "\\", "*", "a\nb", "é"]
        command = ("sh", "-c", 'printf "%s|" "$@"; cat; exit 7', "sh", *words)
        done = self.unspool("record", "--ssh", "board", "-N", *command, input="typed", check=False)
        self.assertEqual((done.returncode, done.stdout), (7, "|".join(words) + "|typed"))

    def test_the_whole_board(self):
        log = self.unspool("record", "--ssh", "board", "-a", "-F", "200", "./maze", ROUNDS, 1).stderr
        self.assertNotIn("cannot fetch", log)
        self.assert_true_stacks()
        self.assertRegex(self.folded(), r";\w+_\[k\]")

    def test_a_user_is_told_what_to_allow(self):
        command = ("record", "--ssh", "user@board", "-F", "200", "./maze", ROUNDS, 1)
        self.assertIn("sysctl kernel.perf_event_paranoid=2", self.unspool(*command, check=False).stderr)
        self.login("sysctl kernel.perf_event_paranoid=2")
        self.unspool(*command)
        self.assert_true_stacks()

    def test_ctrl_c_ends_both_sides(self):
        recorder = self.start_family()
        os.killpg(recorder.pid, signal.SIGINT)
        log = recorder.stderr.read()
        self.assertEqual((recorder.wait(), self.board_processes()), (0, []), log)
        self.assert_true_stacks()

    def test_a_link_that_breaks(self):
        recorder = self.start_family()
        os.kill(int(run("pgrep", "-x", "-P", recorder.pid, "ssh").stdout), signal.SIGKILL)
        log = recorder.stderr.read()
        self.assertEqual(recorder.wait(), 1)
        self.assertIn("the link to board was lost", log)
        self.assertEqual(told_samples(log), sum(parse_folded(self.folded()).values()))

    def test_a_link_that_goes_silent(self):
        """With the host frozen, as a laptop that was shut, the board has to give up by itself."""
        recorder = self.start_family()
        os.killpg(recorder.pid, signal.SIGSTOP)
        wait_until(lambda: not self.board_processes())
        os.killpg(recorder.pid, signal.SIGCONT)
        log = recorder.stderr.read()
        self.assertEqual(recorder.wait(), 1)
        self.assertIn("the link to board", log)
        self.assertEqual(told_samples(log), sum(parse_folded(self.folded()).values()))


class Armhf(Board, harness.TestCase):
    arch, programs, flags = "armhf", "arm", ["-O2", "-mthumb", "-funwind-tables"]

    def test_the_commands_of_the_board_page(self):
        page = (ROOT / "docs/board-to-laptop.md").read_text().partition("## If the board")[0]
        build, record, look, pass_on = re.findall(r"```sh\n(.*?)```", page, re.S)
        (self.here / "app.c").write_text(APP)

        def follow(commands):
            return run("sh", "-ec", commands, input="", timeout=PATIENCE, **self.options).stdout

        follow(build)
        self.login("cat >app; chmod +x app", input=(self.here / "app").read_bytes(), text=False)
        follow(record)
        self.login("rm app")
        self.assertRegex(follow(look), r"(?s)print\n\s+main\n.*libc\.so\.6")
        self.assertIn("<canvas", (self.here / "app.html").read_text())
        self.assertRegex(follow(pass_on), r"print\n\s+main\n")


class Arm64(Board, harness.TestCase):
    arch, programs, flags = "arm64", "arm64", ["-O2", "-fomit-frame-pointer"]


class Riscv64(Board, harness.TestCase):
    arch, programs, flags = "riscv64", "riscv64", ["-O2", "-msave-restore"]


if __name__ == "__main__":
    harness.main()
