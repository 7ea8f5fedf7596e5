"""What the recorder's tests share: a workload, and ways to run the recorder and to read what it wrote."""
import os
import re
import signal
import subprocess
from pathlib import Path

from support import harness
from support.harness import BUILD, need, need_perf, parse_folded, perf_refusal, run, unspool
from support.maze import Maze
from support.processes import preloading, wait_until

HERE = Path(__file__).parent
RECORDER = BUILD / "unspool-record"
MAZE = Maze(5)
CLOCK = ("-e", "cpu-clock:u", "-F", "2000")
FOREVER = 10**12


def told_samples(log):
    return int(re.search(r"wrote (\d+) sample", log)[1])


def folded(path, *options, env=None):
    return unspool("folded", "--weight", "samples", "--no-inline", *options, path, env=env).stdout


def count_samples(path, *options):
    return sum(parse_folded(folded(path, *options)).values())


class RecordingCase(harness.TestCase):
    """Each test has `self.here`, an empty working folder, and `self.data`, the perf.data in it."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("gcc")
        trial = run(RECORDER, "-o", cls.folder / "trial", "true", check=False)
        if re.search("not allowed|is missing", trial.stderr):
            need_perf()  # where perf can record, the recorder must too
            raise AssertionError(trial.stderr)
        cls.maze = MAZE.build_paced(cls.folder, ["gcc", "-O1"])

    def setUp(self):
        self.here = self.scratch()
        self.data = self.here / "perf.data"

    def record(self, *arguments, **options):
        return run(RECORDER, *arguments, cwd=self.here, **options)

    def start(self, *command, **options):
        """In a process group of its own, which ends with the test."""
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=self.here, start_new_session=True, **options)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        with process:
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def start_recorder(self, *arguments, **options):
        return self.start(RECORDER, *arguments, stderr=subprocess.PIPE, text=True, **options)

    def start_maze(self, threads=1, program=None):
        maze = self.start(program or self.maze, FOREVER, threads)
        wait_until(lambda: "libmaze" in Path(f"/proc/{maze.pid}/maps").read_text())
        wait_until(lambda: len(os.listdir(f"/proc/{maze.pid}/task")) == threads)
        return maze

    def wait_for_samples(self):
        wait_until(lambda: self.data.exists() and self.data.stat().st_size > 16_000)

    def preloading(self, name):
        return preloading(HERE / f"{name}.c", self.folder)

    def kernel(self, name):
        """An environment in which perf_event_open acts as picky_kernel.c describes."""
        return {**self.preloading("picky_kernel"), "PICKY_KERNEL": str(name)}

    def blame_machine(self, complaint, *perf_options):
        """Skips a test that the recorder cannot serve, but fails it if perf can record with these options."""
        self.assertTrue(perf_refusal(*perf_options), f"{complaint}, although perf can")
        self.skipTest(complaint)

    def assert_true_stacks(self, stacks):
        """Of the samples in the maze's own functions: how many fall in start-up depends on the machine."""
        score = MAZE.score(stacks)
        self.assertGreater(sum(score.inside.values()), 10)
        self.assertGreaterEqual(score.percent_inside("exact"), 99, score)
        self.assertLess(score.percent("wrong"), 1, score.wrong_stacks)
