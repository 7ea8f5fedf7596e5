"""`top`: on made-up streams, whose every figure is known, and on real processes."""
import os
import re
import signal
import subprocess
import sys

from record.recording_case import CLOCK, RecordingCase
from support import harness
from support.harness import UNSPOOL, need, unspool
from support.jitdump import Jitdump
from support.perfdata import KERNEL, USER
from support.processes import state, wait_until
from support.staged import PID, Stage
from support.terminal import Terminal


def last_table(text):
    return [line.split() for line in text.rpartition("Function\n")[2].splitlines() if line]


class Streams(harness.TestCase):
    def setUp(self):
        self.stage = Stage(self.scratch(), ["main", "parse", "walk", "copy", "read_[k]"])
        self.options = ["-i", "-", "--kallsyms", self.stage.folder / "kallsyms"]
        self.sent = 0

    def news(self):
        self.stage.data.round()
        self.stage.data.round()
        whole, sent = self.stage.data.pipe_bytes(), self.sent
        self.sent = len(whole)
        return whole[sent:]

    def printed(self, *options):
        done = unspool("top", "-d", "3600", *self.options, *options, input=self.news(), text=False)
        return done.stdout.decode()

    def watch(self, *options):
        reading, writing = os.pipe()
        self.stream = open(writing, "wb", buffering=0)
        self.addCleanup(self.stream.close)
        self.send = lambda: self.stream.write(self.news())
        terminal = Terminal(self, UNSPOOL, "top", "-d", "0.1", *self.options, *options, stdin=reading)
        os.close(reading)
        return terminal

    def test_its_table_is_the_reports(self):
        self.stage.sample("main", "parse", "copy", period=5)
        self.stage.sample("main", "walk", "copy", period=2, whole=False)
        self.stage.sample("main", "parse", "read_[k]", period=3)
        self.stage.data.lost(7)
        report = unspool("report", "-n", *self.stage.write()).stdout
        printed = self.printed("-g", "-n")
        self.assertEqual(last_table(printed), last_table(report))
        self.assertRegex(printed, r"3 samples of cpu-clock .*, and 7 lost: 66.7% of stacks complete")

    def test_what_is_open_stays_open_as_rows_move(self):
        terminal = self.watch("--window", "100")
        self.stage.sample("main", "parse", "copy")
        self.send()
        terminal.expect(r"100.00% .* copy <")
        terminal.press("\n", r"copy <\n +100.00% +parse\n +main")
        self.stage.sample("main", "walk", period=3)
        self.send()
        terminal.expect(r"75.00% .* walk\n.* copy <\n +25.00% +parse")
        terminal.press("p", r"\(frozen\)")
        self.stage.sample("main", "parse", period=4)
        self.send()
        terminal.press("K", r"in the kernel\n.*\n.*75.00% .* walk")
        terminal.press("p", r"50.00% .* parse$")
        terminal.press("z", "No samples", without="walk")
        terminal.press("q")
        self.assertEqual((terminal.finish(), terminal.is_restored()), (0, True))

    def test_a_signal_does_not_make_it_wait_for_the_stream(self):
        terminal = self.watch()
        self.stage.sample("main", "copy")
        self.send()
        terminal.expect("copy")
        self.send()
        for _ in range(300):  # one of them interrupts the look for more input
            terminal.process.send_signal(signal.SIGWINCH)
            terminal.read(0.001)
        terminal.press("q")
        self.assertEqual(terminal.finish(), 0)

    def test_old_samples_leave(self):
        terminal = self.watch("--window", "0.3")
        self.stage.sample("main", "copy")
        self.send()
        terminal.until(lambda: b"copy" in terminal.shown, "row")
        terminal.expect("No samples in the last", without="copy")

    def test_the_last_table_outlasts_the_stream(self):
        self.stage.sample("main", "parse", "copy")
        for is_browsed in False, True:
            self.sent = 0
            terminal = self.watch("--window", "100")
            self.send()
            terminal.expect(r"100.00% .* copy <")
            if is_browsed:
                terminal.press("\n", r"copy <\n.* parse")
                self.stream.close()
                terminal.expect(r"\(ended\)(.*\n)*.*copy <\n.* parse")
                terminal.press("q")
            self.stream.close()
            self.assertEqual((terminal.finish(), terminal.is_restored()), (0, True))
            self.assertEqual("# 1 sample of cpu-clock" in terminal.text(), not is_browsed)

    def test_all_but_the_living_is_forgotten(self):
        data, folder, generated = self.stage.data, self.stage.folder, 0x900000
        dump = Jitdump(7)
        dump.load(0, generated, bytes(16), "compiled")
        (folder / "jit-7.dump").write_bytes(dump.data)
        data.mmap(PID, 0x800000, 0x1000, folder / "jit-7.dump")
        data.mmap(PID, generated, 0x1000, "//anon")
        data.ksymbol(0xFFFFFFFFC0000000, 64, "bpf_prog_filter")
        for pid in 200, 300:
            data.fork(pid, PID)
        for number in range(3000):
            data.mmap(300, 0xA00000, 0x1000, f"/no/library-{number}.so")
            if number == 900:
                data.exit(200)
        data.sample(200, self.stage.addresses["copy"])
        self.stage.sample("main", "copy", period=2)
        self.stage.sample("main", "read_[k]", period=3)
        data.sample(PID, chain=[USER, generated], period=4)
        data.sample(300, chain=[USER, generated], period=5)
        data.sample(PID, chain=[KERNEL, 0xFFFFFFFFC0000004], period=6)
        self.assertEqual(
            [
                row[1:]
                for row in last_table(self.printed("--no-children", "-s", "tid,sym", "--jit-dir", folder))
            ],
            [
                ["100:app", "bpf_prog_filter"],
                ["300:app", "compiled"],
                ["100:app", "compiled"],
                ["100:app", "read"],
                ["100:app", "copy"],
                ["200::200", "[unknown]"],
            ],
        )

    def test_what_is_wrong_is_named(self):
        self.stage.write()
        for line, status, message in (
            ("", 2, "nothing to watch"),
            ("-d 0 true", 2, "--delay takes seconds"),
            ("-s symoff true", 2, "of 'unspool report' alone"),
            ("-i - true", 2, "leave out the command"),
            ("-i - --color true", 2, "leave out the command"),
            ("-F many true", 2, "--freq takes"),
            ("-i perf.data", 1, "report --tui"),
            ("-i -", 1, "standard input"),
        ):
            with self.subTest(line):
                done = unspool("top", *line.split(), input="no recording", cwd=self.stage.folder, check=False)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(message, done.stderr)


class Processes(RecordingCase):
    SLEEPER = ("sh", "-c", "echo printed; sleep 600 & echo $! >pid; wait")

    def sleeper(self):
        path = self.here / "pid"
        wait_until(lambda: path.exists() and path.read_text())
        pid = int(path.read_text())
        path.unlink()
        return pid

    def test_a_command_keeps_its_options_and_its_status(self):
        script = f"echo printed; {self.maze} 20000 1; exit 7"
        done = unspool(
            "top", *CLOCK, "--window=999", "--symbols=main", "sh", "-c", script, cwd=self.here, check=False
        )
        self.assertEqual((done.returncode, done.stderr.splitlines()[0]), (7, "printed"))
        self.assertIn(["maze", "maze", "main"], [row[2:] for row in last_table(done.stdout)])
        self.assertEqual(("\033" in done.stdout, list(self.here.iterdir())), (False, []))

    def test_a_running_process_shows_its_callers_and_lives_on(self):
        maze = self.start_maze()
        terminal = Terminal(
            self, UNSPOOL, "top", *CLOCK, "-d", "0.1", "-p", str(maze.pid), "--symbols", "main"
        )
        terminal.expect("maze +main <")
        terminal.press("\tc\n", r"main <\n(.*\n)* +_start")
        terminal.press("\x03")
        self.assertEqual((terminal.finish(), terminal.is_restored(), maze.poll()), (0, True, None))

    def test_a_burst_shows_although_nothing_follows_it(self):
        """One round's samples wait for the end of the next."""
        script = "import os, signal; os.read(0, 1); b'x' * (1 << 18); signal.pause()"
        waiter = self.start(sys.executable, "-c", script, stdin=subprocess.PIPE)
        wait_until(lambda: state(waiter.pid) == "S")
        events = ("-e", "page-faults:u", "-c", "1")
        terminal = Terminal(self, UNSPOOL, "top", *events, "-d", "0.1", "-p", str(waiter.pid))
        terminal.expect("No samples in the last")
        waiter.stdin.close()
        terminal.expect(r"\d samples? of page-faults")

    def test_no_end_leaves_the_command_behind(self):
        for end in "q", "hang up", signal.SIGTERM, signal.SIGKILL:
            with self.subTest(end):
                terminal = Terminal(self, UNSPOOL, "top", *CLOCK, *self.SLEEPER, cwd=self.here)
                terminal.expect("q quit")
                pid = self.sleeper()
                if end == "q":
                    terminal.press("o", "^printed <")
                    terminal.press("q", "q quit")
                    terminal.press("q")
                elif end == "hang up":
                    terminal.hang_up()
                    terminal.process.wait(60)
                else:
                    terminal.process.send_signal(end)
                if end in ("q", signal.SIGTERM):
                    self.assertEqual(terminal.finish(), 0 if end == "q" else -end)
                    self.assertTrue(terminal.is_restored())
                wait_until(lambda: not state(pid))

    def test_ctrl_z_stops_the_command_too(self):
        need("dash")
        terminal = Terminal(self, "dash", "-i", cwd=self.here, PS1="ready: ")
        terminal.expect("^ready:")
        terminal.press(
            subprocess.list2cmdline([str(UNSPOOL), "top", *CLOCK, *self.SLEEPER]).replace('"', "'")
        )
        terminal.press("\n", "q quit")
        pid = self.sleeper()
        terminal.press("\x1a", "Stopped")
        self.assertTrue(terminal.is_restored())
        wait_until(lambda: state(pid) == "T")
        terminal.press("fg\n", "q quit", without="Stopped")
        wait_until(lambda: state(pid) == "S")
        terminal.press("q", "^ready:")

    def test_a_recorder_that_fails_is_heard(self):
        terminal = Terminal(self, UNSPOOL, "top", *CLOCK, "/no/such/program")
        self.assertEqual((terminal.finish(), terminal.is_restored()), (127, True))
        terminal.expect("/no/such/program")

    def test_a_reader_that_leaves_ends_it(self):
        command = [UNSPOOL, "top", *CLOCK, "-d", "0.1", *self.SLEEPER]
        top = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=self.here)
        self.addCleanup(top.kill)
        pid = self.sleeper()
        self.assertTrue(re.match(b"# sh -c", top.stdout.readline()))
        top.stdout.close()
        self.assertEqual((top.wait(60), state(pid)), (0, ""))


if __name__ == "__main__":
    harness.main()
