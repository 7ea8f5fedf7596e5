"""Which threads and events a recording has samples of."""
import os
import subprocess

from record.recording_case import CLOCK, HERE, RecordingCase, count_samples, folded, told_samples
from support import harness
from support.harness import parse_folded, run, unspool
from support.processes import wait_until


class Targets(RecordingCase):
    def sampled_threads(self):
        return set(unspool("script", "-F", "tid", self.data, check=False).stdout.split())

    def test_every_thread_of_a_process_or_only_those_named(self):
        maze = self.start_maze(threads=3)
        threads = set(os.listdir(f"/proc/{maze.pid}/task"))
        for option, ids, expected in (("-p", maze.pid, threads), ("-t", max(threads), {max(threads)})):
            with self.subTest(option=option):
                self.data.unlink(missing_ok=True)
                recorder = self.start_recorder(*CLOCK, option, ids)
                self.wait_for_samples()
                wait_until(lambda: self.sampled_threads() >= expected)
                recorder.terminate()
                self.assertEqual(recorder.wait(), 0)
                self.assertEqual(self.sampled_threads(), expected)
                self.assert_true_stacks(folded(self.data))

    def test_threads_that_start_while_attaching_are_sampled_exactly_once(self):
        run("gcc", "-O1", "-pthread", HERE / "late_threads.c", "-o", self.here / "late")
        program = self.start(self.here / "late", stdin=subprocess.PIPE)
        options = ("-e", "faults:u", "-c", 1, "-g", "-p", program.pid)
        recorder = self.start_recorder(*options, env=self.kernel("slow"))
        self.assertIn("recording until", recorder.stderr.readline())
        program.stdin.close()
        self.assertEqual(recorder.wait(), 0)
        stacks = parse_folded(folded(self.data))
        self.assertEqual(sum(count for stack, count in stacks.items() if stack[-1] == "touch_pages"), 60 * 20)

    def test_two_events_keep_their_own_samples(self):
        log = self.record("-e", "cpu-clock:u", "-e", "faults:u", self.maze, 50000, 1).stderr
        counts = [count_samples(self.data, "--event", name) for name in ("cpu-clock:u", "faults:u")]
        self.assertEqual(sum(counts), told_samples(log))
        self.assert_true_stacks(folded(self.data, "--event", "cpu-clock:u"))


if __name__ == "__main__":
    harness.main()
