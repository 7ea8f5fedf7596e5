"""Programs recorded by the real perf: threads, processes, stitching and inject."""
import collections
import re
from pathlib import Path

from record.recording_case import folded
from support import harness
from support.harness import need, need_perf, parse_folded, run, unspool
from support.maze import Maze
from support.scene import doctor

MAZE = Maze(5)
SNAPSHOTS = ("--call-graph", "dwarf")
PERF_STACKS = ("--no-demangle", "--no-inline", "-F", "comm,ip,sym,dso")


class Recorded(harness.TestCase):
    @classmethod
    def record(cls, name, *arguments):
        path = cls.folder / f"{name}.data"
        run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", "4000", "-m", "4M", "-o", path, *arguments)
        return path

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf()
        need("gcc")
        cls.maze = MAZE.build_paced(cls.folder, ["gcc", "-O2", "-fno-omit-frame-pointer"])
        cls.threads = cls.record("threads", *SNAPSHOTS, cls.maze, 60000, 4)
        two_paths = cls.folder / "two_paths"
        run("gcc", "-O1", Path(__file__).parent / "programs/two_paths.c", "-o", two_paths)
        cls.deep = cls.record("deep", *SNAPSHOTS, two_paths)

    def assert_true_stacks(self, text, exact=95):
        score = MAZE.score(text)
        self.assertGreater(score.samples, 20)
        self.assertGreaterEqual(score.percent("exact"), exact)
        self.assertFalse(score.wrong_stacks)

    def test_each_thread_unwinds(self):
        tids = collections.Counter(unspool("script", "-F", "tid", self.threads).stdout.split())
        self.assertGreaterEqual(len(tids), 4)
        for tid, _ in tids.most_common(4):
            self.assert_true_stacks(folded(self.threads, "--tid", tid), exact=90)

    def test_output_is_the_same_for_any_number_of_threads(self):
        for command in (
            ["script", self.threads],
            ["folded", self.threads],
            ["script", "--stitch", self.deep],
        ):
            outputs = {unspool(*command, "-j", jobs).stdout for jobs in (1, 2, 7)}
            self.assertEqual(len(outputs), 1)

    def test_samples_agree_with_perf(self):
        fields = ("--ns", "-F", "comm,pid,tid,time,period")
        shell = f"for i in 1 2 3; do {self.maze} 9000 2 & done; wait"
        for options in ([], ["-z"], ["-e", "{task-clock:u,page-faults:u}:S", "--no-inherit"]):
            path = self.record("forks", *options, "sh", "-c", f"{shell}; exec {self.maze} 9000 1")
            expected = run("perf", "script", *fields, "-i", path).stdout.split()
            self.assertEqual(unspool("script", *fields, path).stdout.split(), expected)

    def test_processes_that_fork_and_exec(self):
        path = self.record("shell", *SNAPSHOTS, "sh", "-c", f"{self.maze} 30000 1; {self.maze} 30000 1")
        self.assert_true_stacks(folded(path, "--comm", "maze"), exact=90)

    def test_lost_samples_are_what_the_kernel_reported(self):
        script = f"kill -STOP $PPID; {self.maze} 30000 4; kill -CONT $PPID; {self.maze} 30000 4"
        path = self.record("lossy", *SNAPSHOTS, "-m", "4", "-F", "max", "sh", "-c", script)
        events = run("perf", "script", "--show-lost-events", "-F", "tid", "-i", path).stdout
        reported = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", events)))
        self.assertGreater(reported, 0)
        lost = doctor(path)["lost"]
        # The closing count also holds what was lost after the last record.
        closing = re.findall(
            r"LOST_SAMPLES events: +(\d+)", run("perf", "report", "--stats", "-i", path).stdout
        )
        self.assertEqual(lost, max([reported, *map(int, closing[1:])]))

    def test_stitching_completes_one_path_and_holds_back_at_two(self):
        def stacks_of(leaf, *arguments):
            stacks = parse_folded(folded(self.deep, *arguments))
            return {";".join(stack[1:]) for stack in stacks if stack[-1] == leaf}

        self.assertEqual(stacks_of("lone_leaf"), {"[truncated];alone;middle;lone_leaf"})
        (completed,) = stacks_of("lone_leaf", "--stitch")
        self.assertRegex(completed, r"^_start.*;main[^;]*;alone;middle;lone_leaf$")
        for leaf in ("first_leaf", "second_leaf"):
            self.assertEqual(stacks_of(leaf, "--stitch"), {f"[truncated];shared;middle;{leaf}"})

    def test_stitched_frames_say_so(self):
        lines = unspool("script", "--stitch", "--no-inline", "-F", "sym,via", self.deep).stdout.splitlines()
        inferred = [line for line in lines if "(inferred)" in line]
        self.assertTrue(inferred)
        self.assertEqual([line for line in lines if line.endswith(" via stitch")], inferred)

    def inject(self, source, *arguments):
        path = self.scratch() / "injected.data"
        unspool("inject", "-i", source, "-o", path, *arguments)
        return path

    def test_perf_shows_injected_stacks(self):
        for arguments in ([], ["-z"]):
            path = self.inject(self.threads, *arguments)
            self.assert_true_stacks(run("perf", "script", *PERF_STACKS, "-i", path).stdout)
            self.assertLess(path.stat().st_size, self.threads.stat().st_size / 10)
            self.assertEqual(folded(path), folded(self.threads))

    def test_inject_keeps_other_records_and_features(self):
        for command in (
            ["script", "--show-mmap-events", "--show-task-events", "-F", "comm,tid,time"],
            ["buildid-list"],
        ):
            original, rewritten = (
                run("perf", *command, "-i", p).stdout for p in (self.threads, self.inject(self.threads))
            )
            self.assertEqual(rewritten, original)

    def test_inject_from_pipe_to_pipe(self):
        command = ("perf", "record", "-e", "cpu-clock:u", *SNAPSHOTS, "-o", "-", self.maze, 60000, 1)
        stream = unspool(
            "inject", "-i", "-", "-o", "-", input=run(*command, text=False).stdout, text=False
        ).stdout
        shown = run("perf", "script", *PERF_STACKS, "-i", "-", input=stream, text=False).stdout
        self.assert_true_stacks(shown.decode(), exact=90)

    def test_inject_marks_what_is_unfinished(self):
        def marks(*arguments):
            return run(
                "perf", "script", "-F", "ip,sym", "-i", self.inject(self.deep, *arguments)
            ).stdout.count("[truncated]")

        def truncated(*arguments):
            return sum(
                n
                for stack, n in parse_folded(folded(self.deep, *arguments)).items()
                if "[truncated]" in stack
            )

        self.assertEqual([marks(), marks("--stitch")], [truncated(), truncated("--stitch")])
        self.assertLess(truncated("--stitch"), truncated())

    def test_inject_refuses_to_write_over_its_input(self):
        before = self.threads.read_bytes()
        done = unspool("inject", "-i", self.threads, "-o", self.threads, check=False)
        self.assertIn("will not write over the input", done.stderr)
        self.assertEqual((done.returncode, self.threads.read_bytes() == before), (1, True))


if __name__ == "__main__":
    harness.main()
