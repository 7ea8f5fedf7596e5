"""Where the kernel refuses, the recorder falls back or names the remedy."""
import errno
import os
import shutil
import subprocess
from pathlib import Path

from record.recording_case import RECORDER, RecordingCase, folded
from support import harness
from support.harness import need, run, unspool


class Refusals(RecordingCase):
    def test_fallbacks_are_told(self):
        log = self.record(self.maze, 30000, 1, env=self.kernel("user-only")).stderr
        self.assertIn("cannot sample cycles; sampling cpu-clock", log)
        self.assertRegex(log, "user space only.*kernel.perf_event_paranoid")
        self.assertIn("cpu-clock:u", unspool("folded", self.data).stderr)
        self.assertIn(
            "sampling cpu-clock", self.record("-e", "cycles:P", "true", env=self.kernel("user-only")).stderr
        )
        self.assertIn("frame-pointer chains", self.record("true", env=self.kernel("no-snapshots")).stderr)
        self.assertIn("kernel.perf_event_max_sample_rate", self.record("-F", 10**9, "-g", "true").stderr)
        self.assertEqual(self.record("-q", "true", env=self.kernel("user-only")).stderr, "")

    def test_a_user_without_privileges_can_record(self):
        need("setpriv")
        nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        if (
            int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
            or run(*nobody, "true", check=False).returncode
        ):
            self.skipTest("no other user can be assumed, or allowed to record")
        self.folder.chmod(0o755)
        self.here.chmod(0o777)
        run(*nobody, shutil.copy(RECORDER, self.here), self.maze, 50000, 2, cwd=self.here)
        self.assert_true_stacks(folded(self.data))

    def test_a_refusal_names_its_remedy_and_runs_nothing(self):
        for kernel, options, remedy in (
            (errno.EACCES, (), "kernel.perf_event_paranoid"),
            (errno.ENOSYS, (), "CONFIG_PERF_EVENTS"),
            (errno.EMFILE, (), "ulimit"),
            ("user-only", ("-e", "cpu-clock:k"), "kernel.perf_event_paranoid"),
            ("no-snapshots", ("--call-graph", "dwarf"), "--call-graph fp"),
            (0, ("-e", "cache-misses"), "-e cpu-clock"),
            (0, ("-m", "1"), "raise -m"),
            (0, ("--max-size", "100"), "--max-size"),
            (0, ("-p", 2**31 - 1), "no process 2147483647"),
            (0, ("-p", os.getpid(), "-C", 8000), "processor 8000 does not exist"),
            (0, ("-o", "missing/data"), "missing/data: No such file"),
        ):
            with self.subTest(kernel=kernel, options=options):
                done = self.record(*options, "touch", "ran", env=self.kernel(kernel), check=False)
                self.assertEqual((done.returncode, os.listdir(self.here)), (1, []))
                self.assertIn(remedy, done.stderr)

    def test_a_terminal_gets_no_recording(self):
        controller, terminal = os.openpty()
        done = subprocess.run([RECORDER, "-o", "-", "true"], stdout=terminal, stderr=subprocess.PIPE)
        os.close(controller)
        os.close(terminal)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"is a terminal", done.stderr)


if __name__ == "__main__":
    harness.main()
