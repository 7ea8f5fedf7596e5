"""Options, filters, messages and exit statuses."""
import fcntl
import os
import resource
import signal
import subprocess

from support import harness
from support.harness import UNSPOOL, parse_folded, unspool
from support.perfdata import CALLCHAIN, FLAG_ID_ALL, FLAG_NO_USER_CHAIN, USER, USUAL, Event
from support.processes import state, unread_bytes, wait_until
from support.staged import PID, TEXT, Stage

SECOND = 10**9


class CommandLine(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, ["work"])
        stage.data.fork(PID, PID, tid=101)
        stage.data.comm(PID, "helper", tid=101)
        stage.data.fork(200, PID)
        # The periods are powers of two, so a total tells which samples passed.
        for index, (pid, tid) in enumerate([(PID, PID), (PID, 101), (200, 200), (PID, PID), (PID, 101)]):
            stage.sample("work", pid=pid, tid=tid, cpu=index, time=(10 + index) * SECOND, period=1 << index)
        stage.write()
        cls.recording = stage.path

    def total(self, *options):
        return sum(parse_folded(unspool("folded", self.recording, *options).stdout).values())

    def refuses(self, status, message, *arguments, **options):
        done = unspool(*arguments, check=False, **options)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertIn(message, done.stderr)

    def test_filters(self):
        cases = {
            ("--pid", "200"): 0b00100,
            ("--pid=100,200",): 0b11111,
            ("--tid", "101", "--tid", "150-250"): 0b10110,
            ("--comm", "helper"): 0b10010,
            ("--comms", "app,other"): 0b01101,
            ("-C0,3-4",): 0b11001,
            ("-qC", "1", "-c", "helper"): 0b00010,
            ("--time", "11,13"): 0b01110,
            ("--time", ",11.5"): 0b00011,
            ("--time", "13.000000001,"): 0b10000,
            ("--time", "10,10.5 14,15"): 0b10001,
            ("--time", "+1,+3"): 0b01110,
            ("--time", ",+0.5 +3.000000001,"): 0b10001,
            ("--time", "+2,13"): 0b01100,
            ("--time", "11,+2"): 0b00110,
            ("--time", "+18446744072, +0,+0"): 0b00001,
            ("--time", "0%-50%"): 0b00011,
            ("--time", "50%-100%"): 0b11100,
            ("--time", "25%/2,25%/4"): 0b11010,
            ("--weight", "samples"): 5,
        }
        for options, expected in cases.items():
            with self.subTest(options):
                self.assertEqual(self.total(*options), expected)

    def test_ways_to_name_the_input(self):
        expected = "app;_start;work 13\nhelper;_start;work 18\n"
        self.assertEqual(unspool("folded", cwd=self.folder).stdout, expected)
        self.assertEqual(unspool("folded", "--", self.recording).stdout, expected)
        with self.recording.open("rb") as recording:
            self.assertEqual(unspool("folded", "-", stdin=recording).stdout, expected)

    def test_wrong_usage(self):
        cases = {
            (): "Usage: unspool COMMAND",
            ("flodde",): "unknown command 'flodde'",
            ("reprot",): "did you mean 'report'?",
            ("flame",): "did you mean 'flamegraph'?",
            (self.recording,): "did you mean 'unspool report ",
            ("folded", "--sysrot=x"): "did you mean --sysroot?",
            ("folded", "--sysroo=x"): "did you mean --sysroot?",
            ("folded", "--sysroot="): "--sysroot needs an argument",
            ("folded", "-Z"): "unknown option -Z",
            ("folded", "-i"): "--input needs an argument",
            ("folded", "--stitch=yes"): "takes no argument",
            ("script", "a", "b"): "one recording at a time",
            ("folded", "-", "a", "-"): "only once",
            ("folded", "--split", "pid"): "recording or host",
            ("folded", "--time", "+5,+4"): "not '+5,+4'",
            ("folded", "-j", "0"): "from 1 to",
            ("folded", "--max-stack", "9" * 30): "from 1 to",
            ("folded", "--pid", "5-1"): "not '5-1'",
            ("folded", "--pid", "\033[2J"): "not '\\x1b[2J'",
            ("folded", "--comm", ","): "--comm names nothing",
            ("folded", "--time", " "): "--time names nothing",
            ("folded", "--time", "5,4"): "not '5,4'",
            ("folded", "--time", "50%/3"): "not '50%/3'",
            ("folded", "--weight", "time"): "period, samples, off-cpu or wall",
            ("folded", "--arch", "vax"): "not 'vax'",
            ("script", "-F", "comm,sim"): "did you mean 'sym'?",
            ("report", "--sort", "size"): "not 'size'",
            ("report", "-g", "sideways"): "not 'sideways'",
            ("script", "--reltime", "--deltatime"): "choose one",
            ("export",): "choose --format",
            ("flamegraph", "-o", "flame.png"): ".html or .svg",
        }
        for arguments, message in cases.items():
            with self.subTest(arguments):
                self.refuses(2, message, *arguments, cwd=self.folder)

    def test_failures(self):
        self.refuses(1, "perf.data: No such file", "report", cwd=self.scratch())
        hints = {
            "--pid=1": "; its threads (name pid/tid): app 100/100, helper 100/101, app 200/200",
            "--time=1,2": "; they lie between 10.000000 and 14.000000 seconds, the last at +4.000000",
            "--event=cycles": "; its events: cpu-clock",
            "--cpu=9": "",
        }
        for option, hint in hints.items():
            self.refuses(
                1, f"5 samples, but none passes the filters{hint}\n", "folded", self.recording, option
            )
        self.refuses(1, "percentages of a stream", "folded", "-", "--time", "10%/1", input="")
        stage = Stage(self.scratch(), [])
        self.refuses(1, "has no samples", "script", *stage.write())

    def test_closing_line(self):
        stage = Stage(self.scratch(), ["main", "work"])
        for _ in range(3):
            stage.sample("main", "work")
        stage.sample("work", whole=False)
        stage.data.lost(4)
        arguments = stage.write()
        lost, closing = unspool("folded", *arguments).stderr.splitlines()[-2:]
        self.assertIn("4 samples (50.0%) lost", lost)
        self.assertEqual(
            closing,
            "unspool: 4 samples of cpu-clock, weighed in nanoseconds: "
            "75.0% of stacks complete, 25.0% incomplete; see 'unspool doctor'",
        )
        self.assertEqual(unspool("folded", "-q", *arguments).stderr, "")

    def test_an_event_without_call_graphs_has_no_incomplete_stacks(self):
        events = [Event(), Event("faults", config=2, fields=USUAL & ~CALLCHAIN)]
        stage = Stage(self.scratch(), ["work"], *events)
        for event in events:
            stage.sample("work", event=event)
        closing = "50.0% of stacks complete, 50.0% recorded without a user stack;"
        self.assertIn(closing, unspool("script", *stage.write()).stderr)

    def test_events_are_never_summed(self):
        events = [Event("dummy:u", config=9), Event("unused", config=3), Event("faults", config=2), Event()]
        stage = Stage(self.scratch(), ["work"], *events)
        stage.sample("work", event=events[3], period=100, whole=False)
        stage.sample("work", event=events[0], period=10)
        stage.sample("work", event=events[2], period=3)
        arguments = stage.write()
        done = unspool("folded", *arguments)
        self.assertEqual(done.stdout, "app;_start;work 3\n")
        self.assertIn("showing only faults; --event chooses another: cpu-clock, dummy:u", done.stderr)
        self.assertIn("1 sample of faults, weighed in events: 100% of stacks complete;", done.stderr)
        self.assertEqual(
            unspool("folded", "-e", "cpu-clock", *arguments).stdout, "app;[incomplete];work 100\n"
        )

    def test_the_input_is_never_overwritten(self):
        before = self.recording.read_bytes()
        link = self.scratch() / "link"
        link.symlink_to(self.recording)
        for command in ("folded", "script", "report", "flamegraph"):
            self.refuses(1, "will not write over the input", command, self.recording, "-o", link)
        with self.recording.open("ab") as output:
            done = subprocess.run([UNSPOOL, "script", self.recording], stdout=output, stderr=subprocess.PIPE)
        self.assertEqual((done.returncode, self.recording.read_bytes()), (1, before))

    def test_no_part_of_a_directory_recording_is_overwritten(self):
        folder = self.scratch()
        for name in "data", "data.0":
            (folder / name).write_bytes(self.recording.read_bytes())
        for given in folder, folder / "data":
            self.refuses(1, "will not write over the input", "folded", given, "-o", folder / "data.0")

    def test_the_kernel_s_files_are_never_overwritten(self):
        symbols = self.scratch() / "kallsyms"
        symbols.write_text("ffffffff81000000 T _text\n")
        for option in ("--kallsyms", "--before-kallsyms", "--after-vmlinux"):
            arguments = ("diff", self.recording, self.recording, option, symbols, "-o", symbols)
            self.refuses(1, "will not write over the input", *arguments)

    def test_a_failed_write_is_a_message(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
            for output, cause in ((closed, "Broken pipe"), (full, "No space left on device")):
                for command in ("script", "folded", "report", "flamegraph", "--help"):
                    done = subprocess.run(
                        [UNSPOOL, command], cwd=self.folder, stdout=output, stderr=subprocess.PIPE
                    )
                    self.assertEqual(done.returncode, 1)
                    self.assertIn(f"cannot write standard output: {cause}", done.stderr.decode())

    def test_an_output_pipe_that_does_not_block(self):
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(writer, False)
        with subprocess.Popen([UNSPOOL, "flamegraph", "-q", self.recording], stdout=writer) as process:
            os.close(writer)
            wait_until(lambda: unread_bytes(reader) and state(process.pid) == "S" or not state(process.pid))
            with open(reader) as page:
                self.assertIn("</html>", page.read())
        self.assertEqual(process.returncode, 0)

    def test_an_input_pipe_that_does_not_block(self):
        archive = self.scratch() / "archive"
        steps = (self.recording, ["archive", "-o", archive]), (archive, ["doctor"]), (archive, ["folded"])
        for source, command in steps:
            reader, writer = os.pipe()
            os.set_blocking(reader, False)
            with subprocess.Popen([UNSPOOL, *command, "-"], stdin=reader, stdout=subprocess.PIPE) as process:
                os.close(reader)
                with open(writer, "wb", buffering=0) as stream:
                    for piece in source.read_bytes()[:600], source.read_bytes()[600:]:
                        wait_until(lambda: not unread_bytes(writer) and state(process.pid) in ("S", ""))
                        stream.write(piece)
                printed = process.communicate()[0]
            self.assertEqual(process.returncode, 0)
        self.assertEqual(printed.decode(), "app;_start;work 13\nhelper;_start;work 18\n")

    def test_an_inherited_output_is_written_and_not_replaced(self):
        log = self.scratch() / "log"
        log.write_text("earlier\n")
        with log.open("a") as output:
            unspool("folded", self.recording, "-o", f"/dev/fd/{output.fileno()}", pass_fds=[output.fileno()])
        self.assertEqual(log.read_text(), "earlier\n" + unspool("folded", self.recording).stdout)

    def test_an_output_with_the_longest_name(self):
        output = self.scratch() / ("x" * 255)
        unspool("folded", self.recording, "-o", output)
        self.assertEqual(list(output.parent.iterdir()), [output])

    def test_a_protected_output_is_kept(self):
        output = self.scratch() / "kept"
        output.write_text("old")
        output.chmod(0o444)
        as_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]
        harness.need(*as_user[:1])
        done = harness.run(*as_user, UNSPOOL, "folded", self.recording, "-o", output, check=False)
        self.assertEqual((done.returncode, output.read_text()), (1, "old"))
        self.assertIn("Permission denied", done.stderr)

    def test_a_failed_write_keeps_the_old_file(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        output = self.scratch() / "flame.html"
        output.write_text("old")
        self.refuses(1, "File too large", "flamegraph", self.recording, "-o", output, preexec_fn=limit_files)
        self.assertEqual([path.read_text() for path in output.parent.iterdir()], ["old"])

    def test_a_failed_allocation_is_a_message(self):
        """A million distinct addresses do not fit in 64 MB, nor in blocks of 4 MB."""
        stage = Stage(self.scratch(), [], Event(flags=(FLAG_ID_ALL, FLAG_NO_USER_CHAIN)))
        for first in range(TEXT, TEXT + 1_000_000, 1000):
            stage.data.sample(PID, chain=[USER, *range(first, first + 1000)])
        output = stage.folder / "folded"
        output.write_text("old")
        if b"__asan_init" in UNSPOOL.read_bytes():  # which needs terabytes of addresses
            cap = {
                "env": {**os.environ, "ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=4"}
            }
        else:
            cap = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (64 << 20, 64 << 20))}
        self.refuses(1, "unspool: out of memory", "folded", *stage.write(), "-o", output, **cap)
        self.assertEqual(output.read_text(), "old")

    def stream(self, stage):
        """`script`, once it has printed the first sample of a stream that is still open."""
        stage.sample("main")
        for _ in range(3):
            stage.data.round()
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        process = subprocess.Popen(
            [UNSPOOL, "script", "-"], **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        self.addCleanup(process.kill)
        process.stdin.write(stage.data.pipe_bytes())
        process.stdin.flush()
        stage.data.records.clear()
        self.assertIn(b"cpu-clock", process.stdout.readline())
        return process

    def test_the_first_interrupt_lets_a_stream_end(self):
        process = self.stream(Stage(self.scratch(), ["main"]))
        process.send_signal(signal.SIGINT)
        self.assertIn(b"1 sample: 100% of stacks complete", process.communicate(timeout=60)[1])

    def test_a_file_that_shrinks_is_named(self):
        stage = Stage(self.scratch(), ["main", "work"])
        process = self.stream(stage)
        os.truncate(stage.program, 0)
        stage.sample("main", "work")
        errors = process.communicate(b"".join(stage.data.records), timeout=60)[1]
        self.assertEqual(process.returncode, 1)
        self.assertIn(f"{stage.program} shrank", errors.decode())


if __name__ == "__main__":
    harness.main()
