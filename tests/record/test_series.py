"""The flight recorder, and recordings that go on in a new file. Each file must resolve alone."""
import os
import re
import signal
import subprocess
import time

from record.recording_case import CLOCK, FOREVER, RECORDER, RecordingCase, count_samples, folded, told_samples
from support import harness
from support.harness import need_perf, run, unspool
from support.pprof import read_pprof
from support.processes import children_of, wait_until

SNAPSHOTS = (*CLOCK, "--call-graph=dwarf,32768")  # they fill a window quickly


def times(path):
    return [
        float(word) for word in re.findall(r"\d+\.\d+", unspool("script", "-F", "time", "--ns", path).stdout)
    ]


class Series(RecordingCase):
    def series(self):
        files = sorted(self.here.glob("perf.data.2*"))
        for path in files:
            self.assertRegex(path.name, r"^perf\.data\.\d{16}$")
        return files

    def wait_for_work(self, recorder, ticks=15):
        """Until the command has used so much more processor time."""

        def used():
            for pid in children_of(recorder.pid):
                with open(f"/proc/{pid}/stat") as stat:
                    return int(stat.read().split()[13])
            return 0

        goal = used() + ticks
        wait_until(lambda: used() >= goal)

    def ask_for_file(self, recorder):
        self.wait_for_work(recorder)
        recorder.send_signal(signal.SIGUSR2)
        while "wrote" not in (line := recorder.stderr.readline()):
            self.assertTrue(line)
        return line

    def assert_perf_names_all(self, path):
        need_perf()
        done = run("perf", "script", "-G", "-F", "comm,ip,dso", "-i", path)
        rows = [line.split() for line in done.stdout.splitlines()]
        self.assertEqual((len(rows), done.stderr), (count_samples(path), ""))
        self.assertEqual([row for row in rows if row[0].startswith(":") or "unknown" in row[-1]], [])

    def test_a_window_holds_the_end_and_names_processes_that_are_gone(self):
        script = f"cp {self.maze} early; ./early 30000 1; {self.maze} 200000 1; true"
        (self.here / "libmaze.so").symlink_to(self.maze.parent / "libmaze.so")
        for options, size in (((), 32 << 10), (("-z0",), 1 << 20)):
            with self.subTest(options=options):
                log = self.record(*SNAPSHOTS, *options, f"--overwrite={size}", "sh", "-c", script).stderr
                self.assertTrue(size / 2 < self.data.stat().st_size < size + (24 << 10))
                self.assertEqual(count_samples(self.data), told_samples(log))
                self.assertNotIn("early", folded(self.data))
                self.assert_true_stacks(folded(self.data))
                self.assert_perf_names_all(self.data)

    def test_a_small_window_of_finished_chains_among_short_processes(self):
        script = f"cp {self.maze} early; ./early 9000 1; for i in $(seq 30); do {self.maze} 10000 1; done"
        (self.here / "libmaze.so").symlink_to(self.maze.parent / "libmaze.so")
        self.record(*CLOCK, "--keep-snapshots=0", "--overwrite=8K", "sh", "-c", script)
        self.assertNotIn("early", folded(self.data))
        self.assert_true_stacks(folded(self.data))

    def test_control_groups_keep_their_names(self):
        def groups(*options):
            done = self.record(*CLOCK, "--all-cgroups", *options, self.maze, 20000, 1, check=False)
            if "--all-cgroups needs" in done.stderr:
                self.blame_machine(done.stderr, *CLOCK, "--all-cgroups")
            self.assertEqual(done.returncode, 0, done.stderr)
            return unspool("report", "-q", "-g", "none", "--sort", "cgroup", self.data).stdout.split()[-1]

        self.assertEqual(groups("--overwrite"), groups())

    def test_files_follow_a_clock_that_is_set(self):
        env, began = self.preloading("late_clock"), time.time_ns()
        recorder = self.start_recorder(*CLOCK, "--overwrite", self.maze, FOREVER, 1, env=env)
        self.wait_for_work(recorder)
        (self.here / "clock-is-set").touch()
        self.ask_for_file(recorder)
        recorder.terminate()
        recorder.wait()
        for path in (*self.series(), self.data):
            profile = read_pprof(unspool("export", "--format=pprof", path, text=False).stdout)
            self.assertTrue(began < profile.time < time.time_ns())

    def test_a_terminal_is_told_which_signal_to_send(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        recorder = self.start(RECORDER, *CLOCK, "--overwrite", "true", stderr=theirs)
        recorder.wait()
        self.assertIn(f"'kill -USR2 {recorder.pid}' saves them", os.read(ours, 4096).decode())
        os.close(theirs)

    def test_a_window_is_written_on_request_and_stays(self):
        self.data.write_text("earlier")
        recorder = self.start_recorder(*CLOCK, "--overwrite", "--switch-max-files=2", self.maze, FOREVER, 1)
        lines = [self.ask_for_file(recorder) for _ in range(3)]
        self.assertEqual(self.data.read_text(), "earlier")
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual([path.name for path in self.series()], [line.split()[-1] for line in lines[1:]])
        earlier = []
        for path in (*self.series(), self.data):
            self.assertEqual(times(path)[: len(earlier)], earlier)
            earlier = times(path)
            self.assert_true_stacks(folded(path))

    def test_a_window_that_cannot_be_written_does_not_end_the_recording(self):
        folder = self.scratch()
        recorder = self.start_recorder(*CLOCK, "--overwrite", "-o", folder / "data", self.maze, FOREVER, 1)
        self.wait_for_work(recorder)
        folder.rename(self.here / "away")
        recorder.send_signal(signal.SIGUSR2)
        self.assertIn("cannot write", recorder.stderr.readline())
        (self.here / "away").rename(folder)
        self.assert_true_stacks(folded(self.ask_for_file(recorder).split()[-1]))

    def test_a_stream_gets_each_window_once(self):
        with self.data.open("wb") as stream:
            command = (*SNAPSHOTS, "--overwrite=24K", "-o-", self.maze, FOREVER, 1)
            recorder = self.start(RECORDER, *command, stdout=stream, stderr=subprocess.DEVNULL)
            self.wait_for_work(recorder)
            recorder.send_signal(signal.SIGUSR2)
            wait_until(lambda: self.data.stat().st_size > 10_000)
            self.wait_for_work(recorder)
            recorder.terminate()
            self.assertEqual(recorder.wait(), 0)
        self.assertEqual(times(self.data), sorted(set(times(self.data))))
        self.assert_true_stacks(folded(self.data))

    def test_files_by_signal_share_no_sample(self):
        for options in ((), ("--overwrite",)):
            with self.subTest(options=options):
                self.setUp()
                recorder = self.start_recorder(*CLOCK, "--switch-output", *options, self.maze, FOREVER, 1)
                lines = [self.ask_for_file(recorder) for _ in range(2)]
                self.wait_for_work(recorder)
                recorder.terminate()
                lines += re.findall(".*wrote.*", recorder.communicate()[1])
                self.assertEqual(sorted(self.here.iterdir()), self.series())
                self.assertEqual([count_samples(path) for path in self.series()], [*map(told_samples, lines)])
                every_time = [moment for path in self.series() for moment in times(path)]
                self.assertEqual(len(every_time), len(set(every_time)))
                for path in self.series():
                    self.assert_true_stacks(folded(path))
                self.assert_perf_names_all(self.series()[-1])

    def test_files_by_size_and_their_number(self):
        (self.here / "perf.data.1999123123595999").write_text("of another run")
        options = ("--switch-output=30K", "--switch-max-files", 3)
        recorder = self.start_recorder(*SNAPSHOTS, *options, self.maze, FOREVER, 1)
        for _ in range(4):
            self.assertRegex(recorder.stderr.readline(), "wrote")
        recorder.terminate()
        recorder.wait()
        self.assertEqual((len(self.series()), len(list(self.here.iterdir()))), (3, 4))
        for path in self.series()[:-1]:
            self.assertGreaterEqual(path.stat().st_size, 30 << 10)
            self.assert_true_stacks(folded(path))

    def test_files_by_time_also_while_nothing_runs(self):
        recorder = self.start_recorder(*CLOCK, "--switch-output=1s,1G", "sleep", 1000)
        wait_until(self.series)
        recorder.send_signal(signal.SIGUSR2)  # not asked for, and so without effect
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        self.assertIn("has no samples", unspool("folded", self.series()[-1], check=False).stderr)

    def test_the_time_in_a_name_is_local(self):
        zone = {"TZ": "XYZ-7"}
        before = run("/bin/date", "+%Y%m%d%H%M%S00", env=zone).stdout.strip()
        log = self.record("--timestamp-filename", "-o", "out", "/bin/true", env=zone).stderr
        after = run("/bin/date", "+%Y%m%d%H%M%S99", env=zone).stdout.strip()
        (name,) = (path.name for path in self.here.glob("out*"))
        self.assertTrue(f"out.{before}" <= name <= f"out.{after}", name)
        self.assertIn(f"to {name}\n", log)

    def test_refusals(self):
        for options, status, message in (
            (("--overwrite=1K",), 2, "a size from 4K"),
            (("--overwrite", "20M"), 2, "write --overwrite=20M"),
            (("--switch-output", "10s"), 2, "write --switch-output=10s"),
            (("--overwrite", "--max-size=1M"), 2, "give none to --max-size"),
            (("--overwrite", "--switch-output=1M"), 2, "give none to --switch-output"),
            (("--switch-max-files=2",), 2, "needs --switch-output"),
            (("--switch-output", "-o-"), 1, "needs a file"),
            (("--timestamp-filename", "-o/dev/null"), 1, "needs a file"),
            *(
                ((f"--switch-output={when}",), 2, "a time with s")
                for when in ("10", "0s", "1s,", "1x", "999999999d")
            ),
        ):
            done = self.record(*options, "true", check=False)
            self.assertEqual((done.returncode, list(self.here.iterdir())), (status, []))
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    harness.main()
