"""Each kind of output, as both programs write it."""
import os
import pty
import stat
import struct
import subprocess

from record.recording_case import CLOCK, RECORDER, RecordingCase
from support import harness
from support.harness import ROOT, UNSPOOL, run, unspool

PIPE_HEADER_SIZE, FILE_HEADER_SIZE = 16, 104


class Outputs:
    """What holds for both. `inject` stands for unspool's commands, since it too writes a recording."""

    def write(self, output, **options):
        return run(*self.command(output), cwd=self.here, text=False, **options)

    def assert_is_recording(self, content, header_size):
        self.assertEqual(struct.unpack("8sQ", content[:16]), (b"PERFILE2", header_size))
        self.assertNotIn(b"cut short", unspool("folded", "-", input=content, text=False).stderr)

    def assert_refused(self, output, message, **options):
        before = sorted(self.here.iterdir())
        done = self.write(output, check=False, **options)
        self.assertEqual((done.returncode, sorted(self.here.iterdir())), (1, before))
        self.assertIn(message, done.stderr.decode())

    def test_a_new_file(self):
        self.write("perf.data", umask=0o022)
        self.assert_is_recording(self.data.read_bytes(), FILE_HEADER_SIZE)
        self.assertEqual(os.listdir(self.here), ["perf.data"])
        self.assertEqual(stat.S_IMODE(self.data.stat().st_mode), self.NEW_MODE)

    def test_an_earlier_file_behind_a_link(self):
        target = self.scratch() / "target"
        target.write_text("earlier")
        target.chmod(0o660)
        self.data.symlink_to(target)
        self.write("perf.data")
        self.assertTrue(self.data.is_symlink())
        self.assert_is_recording(target.read_bytes(), FILE_HEADER_SIZE)
        self.assertEqual(stat.S_IMODE(target.stat().st_mode), self.MODE_AFTER_660)
        others = {path.name: path.read_text() for path in target.parent.iterdir() if path != target}
        self.assertEqual(others, self.KEPT)

    def test_an_empty_file_leaves_an_old_one_alone(self):
        self.data.touch()
        (self.here / "perf.data.old").write_text("older")
        self.write("perf.data")
        self.assertEqual((self.here / "perf.data.old").read_text(), "older")

    def test_standard_output(self):
        for name in ("-", "/dev/stdout", "/dev/fd/1"):
            self.assert_is_recording(self.write(name).stdout, PIPE_HEADER_SIZE)

    def test_an_inherited_file_is_written_and_not_replaced(self):
        self.data.write_text("earlier")
        with self.data.open("a") as output:
            self.write(f"/dev/fd/{output.fileno()}", pass_fds=[output.fileno()])
        self.assertEqual(os.listdir(self.here), ["perf.data"])
        self.assertEqual(self.data.read_bytes()[:7], b"earlier")
        self.assert_is_recording(self.data.read_bytes()[7:], PIPE_HEADER_SIZE)

    def test_a_descriptor_that_was_not_inherited(self):
        """The recorder has opened these for its own ends by then."""
        for number in range(3, 9):
            self.assert_refused(f"/dev/fd/{number}", f"cannot write /dev/fd/{number}: ")

    def test_a_fifo(self):
        os.mkfifo(self.data)
        writer = self.start(*self.command("perf.data"), stderr=subprocess.DEVNULL)
        self.assert_is_recording(run("cat", self.data, text=False).stdout, PIPE_HEADER_SIZE)
        self.assertEqual((writer.wait(), self.data.is_fifo()), (0, True))

    def test_devices(self):
        self.write("/dev/null")
        self.assert_refused("/dev/full", "cannot write /dev/full: No space left on device\n")

    def test_a_terminal(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.assert_refused(os.ttyname(ends[1]), "a terminal")
        self.assert_refused(f"/dev/fd/{ends[1]}", "a terminal", pass_fds=[ends[1]])

    def test_paths_that_lead_to_no_file(self):
        (self.here / "loop").symlink_to("loop")
        self.assert_refused(".", "cannot write .: Is a directory")
        self.assert_refused("absent/data", "cannot write absent/data: No such file")
        self.assert_refused("loop", "cannot write loop: ")


class OfUnspool(Outputs, RecordingCase):
    NEW_MODE, MODE_AFTER_660, KEPT = 0o644, 0o660, {}

    def command(self, output):
        return UNSPOOL, "inject", "-o", output, ROOT / "examples/cards.data"


class OfTheRecorder(Outputs, RecordingCase):
    NEW_MODE, MODE_AFTER_660, KEPT = 0o600, 0o600, {"target.old": "earlier"}

    def command(self, output):
        return RECORDER, *CLOCK, "-o", output, self.maze, 20000, 1

    def test_an_earlier_file_that_cannot_be_kept_stays(self):
        self.data.write_text("earlier")
        (self.here / "perf.data.old").mkdir()
        self.assert_refused("perf.data", "cannot rename")
        self.assertEqual(self.data.read_text(), "earlier")

    def test_the_size_that_is_told_is_the_files(self):
        log = self.write("perf.data").stderr.decode()
        self.assertIn(f"{self.data.stat().st_size / 1024:.1f} KB, to perf.data", log)


if __name__ == "__main__":
    harness.main()
