"""Which recording is read when none is named."""
import gzip
import os
import pty
import subprocess

from support import harness
from support.harness import UNSPOOL, unspool
from support.staged import Stage


class DefaultInput(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, ["older", "newer"])
        stage.sample("older")
        stage.write()
        stage.data.records.pop()
        stage.sample("newer")
        cls.stream = stage.data.pipe_bytes()

    def pipe(self, contents=b""):
        """Its writer stays."""
        ends = [open(end, mode, buffering=0) for end, mode in zip(os.pipe(), ("rb", "wb"))]
        for end in ends:
            self.addCleanup(end.close)
        ends[1].write(contents)
        return ends

    def test_a_recording_in_a_pipe_comes_before_an_older_file(self):
        archive = unspool("archive", "-i", "-", "-o", "-", input=self.stream, text=False).stdout
        for contents in (self.stream, gzip.compress(self.stream), archive):
            for folder in (self.folder, self.scratch()):
                reader, writer = self.pipe(contents)
                writer.close()
                done = unspool("folded", stdin=reader, cwd=folder)
                self.assertEqual(done.stdout, "app;_start;newer 1\n")
                self.assertEqual("and not perf.data" in done.stderr, folder == self.folder)

    def test_a_loops_lines_are_left_to_the_loop(self):
        reader, _ = self.pipe(b"next\n")
        done = unspool("folded", "-q", stdin=reader, cwd=self.folder)
        self.assertEqual((done.stdout, done.stderr, reader.read(99)), ("app;_start;older 1\n", "", b"next\n"))

    def test_an_empty_pipe_holds_up_no_script_but_is_told_of(self):
        for has_writer in (True, False):
            reader, writer = self.pipe()
            if not has_writer:
                writer.close()
            done = unspool("folded", "-q", stdin=reader, cwd=self.folder)
            self.assertEqual(done.stdout, "app;_start;older 1\n")
            self.assertRegex(done.stderr, "reading perf.data.*-i -")

    def test_a_named_file_is_read_without_a_word(self):
        done = unspool("folded", "-q", "perf.data", stdin=self.pipe(self.stream)[0], cwd=self.folder)
        self.assertEqual((done.stdout, done.stderr), ("app;_start;older 1\n", ""))

    def test_at_a_terminal_a_slow_recorder_is_waited_for(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
        with subprocess.Popen([UNSPOOL, "folded", "-q"], cwd=self.folder, **pipes) as process:
            os.close(terminal)
            said = b""
            while b"\n" not in said:
                said += os.read(screen, 200)
            self.assertIn(b"waiting for a recording", said)
            self.assertEqual(process.communicate(self.stream, timeout=60)[0], b"app;_start;newer 1\n")


if __name__ == "__main__":
    harness.main()
