"""Shortages are told and never pass for missing files; an interrupt leaves nothing behind."""
import os
import resource
import signal
from pathlib import Path

from support import harness
from support.harness import need_perf, unspool
from support.processes import preloading, wait_until
from support.staged import PID, Stage


class Mishaps(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, ["work", "schedule_[k]"])
        stage.sample("work", "schedule_[k]")
        stage.data.mmap(PID, 0x1000, 0x1000, "//anon")
        stage.data.sample(PID, 0x1010)
        (cls.folder / f"perf-{PID}.map").write_text("1000 20 generated\n")
        deep = cls.folder / "symbols/of/the/board"
        deep.mkdir(parents=True)
        stage.program.rename(deep / "program")
        cls.arguments = [*stage.write(), "--debug-dir", cls.folder / "symbols"]
        cls.archive = cls.folder / "archive"
        unspool("archive", *cls.arguments, "-o", cls.archive)
        cls.whole = unspool("folded", *cls.arguments).stdout

    def environment(self, mishap, **more):
        return {**preloading(Path(__file__).with_name("mishaps.c"), self.folder), "MISHAP": mishap, **more}

    def test_each_kind_of_file_is_named_with_the_limit(self):
        self.assertRegex(self.whole, r"(?s)generated.*work;schedule|work;schedule.*generated")
        output = self.scratch() / "folded"
        output.write_text("old")
        for mishap, message in (
            ("open:/program", "/program: Too many open files; raise 'ulimit -n'"),
            ("mmap:/program", "/program: Cannot allocate memory; raise 'ulimit -v'"),
            ("open:/kallsyms", "/kallsyms: Too many open files"),
            ("open:.map", ".map: Too many open files"),
        ):
            with self.subTest(mishap):
                done = unspool(
                    "folded", "-q", *self.arguments, "-o", output, env=self.environment(mishap), check=False
                )
                self.assertEqual((done.returncode, output.read_text()), (1, "old"))
                self.assertIn(message, done.stderr)

    def test_no_limit_on_descriptors_gives_a_poorer_result(self):
        statuses = set()
        for arguments in (self.arguments, [self.archive]):
            for most in range(4, 13):
                done = unspool(
                    "folded",
                    "-q",
                    *arguments,
                    check=False,
                    env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},  # which needs descriptors too
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)),
                )
                statuses.add(done.returncode)
                if done.returncode:
                    self.assertIn("Too many open files", done.stderr, most)
                else:
                    self.assertEqual(done.stdout, self.whole, most)
        self.assertEqual(statuses, {0, 1})

    def test_the_recorder_goes_on_and_tells(self):
        need_perf()
        data = self.scratch() / "perf.data"
        done = unspool(
            "record", "-q", "-N", "-o", data, "-p", os.getpid(), "true", env=self.environment("open:/maps")
        )
        self.assertRegex(done.stderr, "names may be missing: Too many open files")
        self.assertTrue(data.exists())

    def test_an_interrupt_as_the_folder_is_made_leaves_none(self):
        temporary = self.scratch()
        done = unspool(
            "folded",
            self.archive,
            check=False,
            env=self.environment("mkdtemp", TMPDIR=str(temporary)),
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.assertEqual(done.returncode, -signal.SIGINT)
        wait_until(lambda: not list(temporary.iterdir()))


if __name__ == "__main__":
    harness.main()
