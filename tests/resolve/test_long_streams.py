"""In a stream, what belonged to a process goes some time after it. A file, which keeps all, is the judge."""
import os
import shutil
import sys

from support import harness
from support.harness import UNSPOOL, run, unspool
from support.perfdata import USER
from support.staged import BASE, BUILD_ID, PID, TEXT, Stage

CODE = 0x7000_0000
PROCESSES = 5000
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def live_briefly(stage, number):
    """Each ends in a way of its own. All but the forked ones have generated code, and a file of their own."""
    data, pid = stage.data, 1000 + number % 50
    data.fork(pid, PID)
    if number % 5:
        data.comm(pid, f"job{number % 7}", is_exec=True)
        data.mmap(pid, CODE, 0x1000, "//anon")
        data.mmap(pid, 0x10000, 0x1000, f"/gone/{number}.so", inode=number)
        data.mmap(pid, TEXT, 0x1000, stage.program, offset=TEXT - BASE, build_id=BUILD_ID)
    data.sample(
        pid, chain=[USER, CODE + 0x10 + (number % 2 if number % 5 else 3) * 0x100], period=number % 11 + 1
    )
    stage.sample("work", "schedule_[k]", pid=pid)
    if number % 4 == 1:  # a second thread, whose exit is lost
        data.fork(pid, pid, tid=100_000 + number)
    if number % 4 == 2:
        stage.sample("work", pid=pid, tid=-1)
    data.exit(pid)


class LongStreams(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, ["work", "schedule_[k]"])
        stage.data.mmap(PID, CODE, 0x1000, "//anon")
        for number in range(PROCESSES):
            live_briefly(stage, number)
            if number % 100 == 0:
                stage.data.sample(PID, chain=[USER, CODE + 0x210])
                stage.data.round()
        unsampled = f"{CODE + 0x800:x} 10 {'x' * 30000}\n"  # which makes each process's map costly to keep
        (cls.folder / "perf-1000.map").write_text(f"{CODE:x} 100 even\n{CODE + 0x100:x} 100 odd\n{unsampled}")
        for pid in range(1001, 1050):
            shutil.copy(cls.folder / "perf-1000.map", cls.folder / f"perf-{pid}.map")
        (cls.folder / f"perf-{PID}.map").write_text(
            f"{CODE + 0x300:x} 100 inherited\n{CODE + 0x200:x} 100 lasting\n"
        )
        cls.file = stage.write()[1]
        cls.places = ("--kallsyms", cls.folder / "kallsyms", "--jit-dir", cls.folder)
        cls.stream = stage.data.pipe_bytes()

    def both(self, *arguments):
        """Of the file and of the stream."""
        streamed = unspool(*arguments, *self.places, "-i", "-", input=self.stream, text=False).stdout
        return unspool(*arguments, *self.places, "-i", self.file, text=False).stdout, streamed

    def test_script_and_folded_print_the_same(self):
        for command in ("script", "folded"):
            of_file, of_stream = self.both(command, "-j2")
            self.assertTrue(of_file == of_stream, command)
            for name in (b"even", b"odd", b"inherited", b"lasting", b"schedule", b"job6"):
                self.assertIn(name, of_stream)

    def test_a_lasting_processs_function_stays_one_row_of_a_report(self):
        rows = [
            [row for row in text.split(b"\n") if b"lasting" in row]
            for text in self.both("report", "-g", "none")
        ]
        self.assertEqual(len(rows[1]), 1)
        self.assertEqual(rows[0][0].split(), rows[1][0].split())

    def test_inject_loses_nothing(self):
        injected = unspool("inject", *self.places, "-i", "-", "-o", "-", input=self.stream, text=False).stdout
        again = unspool("folded", *self.places, "-i", "-", input=injected, text=False).stdout
        self.assertEqual(again.decode(), unspool("folded", *self.places, self.file).stdout)

    def peak(self, command, source):
        environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1:malloc_context_size=0"}
        arguments = (UNSPOOL, command, "-q", *self.places, "-i", source)
        stream = self.stream if source == "-" else b""
        return int(
            run(sys.executable, "-c", MEASURE, *arguments, input=stream, text=False, env=environment).stdout
        )

    def test_the_stream_takes_far_less_memory(self):
        of_file = self.peak("folded", self.file)
        for command in ("folded", "script"):
            self.assertLess(self.peak(command, "-"), of_file / 2, command)


if __name__ == "__main__":
    harness.main()
