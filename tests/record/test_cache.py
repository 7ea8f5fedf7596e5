"""Recordings outlive their binaries, through the build-id cache."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

from record.recording_case import CLOCK, RECORDER, RecordingCase, folded
from support import harness
from support.harness import BUILD, need_perf, run
from support.processes import wait_until
from support.scene import Elf

LIBRARY = """volatile long sum;
__attribute__((noipa)) void %s(void) { for (int i = 0; i < 200000; i++) sum += i; }
void work(void) { %s(); sum++; }
const char ballast[200000] = {1};
"""
PROGRAM = """#include <stdlib.h>
#include <time.h>
void work(void);
int main(int argc, char **argv) { while (clock() / 1000 < atol(argv[1])) work(); return argc - 2; }
"""
MODES = ("unwind", "dwarf", "dwarf+fp", "fp")


class Cache(RecordingCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        gcc = ("gcc", "-O0", "-Wl,--build-id", "-xc", "-")
        for name in ("one", "two", "six", "idle"):
            run(*gcc, "-shared", "-fPIC", "-o", cls.folder / f"lib{name}.so", input=LIBRARY % (name, name))
        shutil.copy(cls.folder / "libone.so", cls.folder / "libwork.so")
        libraries = (f"-L{cls.folder}", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lwork", "-lidle")
        run(*gcc, "-o", cls.folder / "app", *libraries, input=PROGRAM)

    def setUp(self):
        super().setUp()
        self.cache = self.here / "home" / ".debug"
        self.cache.parent.mkdir()
        self.environment = {**os.environ, "HOME": str(self.cache.parent)}
        for name in ("app", "libwork.so", "libidle.so"):
            shutil.copy(self.folder / name, self.here)

    def rebuild(self, name):
        """In place, which changes every hard link too."""
        (self.here / "libwork.so").write_bytes((self.folder / f"lib{name}.so").read_bytes())

    def record_app(self, *options, program=(BUILD / "unspool", "record")):
        return run(*program, *CLOCK, *options, "./app", 40, cwd=self.here, env=self.environment).stderr

    def link(self, name):
        identity = Elf(self.folder / f"lib{name}.so").build_id
        return self.cache / ".build-id" / identity[:2] / identity[2:]

    def kept(self):
        return [name for name in ("one", "two", "six", "idle") if (self.link(name) / "elf").exists()]

    def stacks(self, path=None):
        return folded(path or self.data, "--buildid-dir", self.cache)

    def perf(self, *arguments):
        return run("perf", *arguments, cwd=self.here, env=self.environment).stdout

    def limit_for(self, libraries):
        """Room for all else that is kept, and for so many of ours."""
        size = (self.folder / "libone.so").stat().st_size
        others = [path for path in self.cache.rglob("elf") if not path.match("libwork.so/*/elf")]
        return f"--buildid-cache={sum(path.stat().st_size for path in others) + libraries * size + 1000}"

    def test_a_rebuild_takes_no_names_in_any_mode(self):
        for mode in MODES:
            with self.subTest(mode=mode):
                shutil.rmtree(self.cache, ignore_errors=True)
                self.rebuild("one")
                self.record_app("--call-graph", mode, "--keep-snapshots=0" if mode == "unwind" else "-q")
                self.rebuild("two")
                self.assertIn("main;work;one ", self.stacks())
                self.assertEqual(self.kept(), ["one", "idle"] if "dwarf" in mode else ["one"])

    def test_what_is_asked_for(self):
        static = (RECORDER,)
        for options, program, expected in (
            (["-N"], (BUILD / "unspool", "record"), None),
            (["--buildid-all", "-B"], (BUILD / "unspool", "record"), None),
            ([], static, None),
            (["--buildid-cache"], static, ["one"]),
            (["--buildid-all"], static, ["one", "idle"]),
        ):
            with self.subTest(options=options):
                self.record_app("-g", *options, program=program)
                self.assertEqual(self.kept() if self.cache.exists() else None, expected)

    def test_each_switched_file_has_its_binaries_while_the_recorder_runs(self):
        script = "./app 40; read line; ./app 40"
        words = ("--buildid-cache", "--switch-output", *CLOCK, "sh", "-c", script)
        recorder = self.start_recorder(*words, stdin=subprocess.PIPE, env=self.environment)
        wait_until(lambda: self.kept()[:1] == ["one"])
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: list(self.here.glob("perf.data.2*")))
        self.rebuild("two")
        recorder.communicate("\n")
        self.rebuild("six")
        first, last = sorted(self.here.glob("perf.data.2*"))
        self.assertIn("main;work;one ", self.stacks(first))
        self.assertIn("main;work;two ", self.stacks(last))

    def test_a_replaced_library_is_taken_from_the_process(self):
        server = self.start("./app", 10**9)
        maps = f"/proc/{server.pid}/map_files"
        wait_until(lambda: "libidle" in Path(f"/proc/{server.pid}/maps").read_text())
        if not all(os.path.exists(f"{maps}/{name}") for name in os.listdir(maps)):
            self.skipTest("/proc/PID/map_files needs CAP_SYS_ADMIN")
        os.replace(shutil.copy(self.folder / "libtwo.so", self.here), self.here / "libwork.so")
        words = ("--buildid-cache", *CLOCK, "-p", server.pid)
        recorder = self.start_recorder(*words, env=self.environment)
        wait_until(lambda: self.kept()[:1] == ["one"])
        server.kill()
        self.assertEqual(recorder.wait(), 0)
        self.assertIn("main;work;one ", self.stacks())
        self.assertEqual(self.link("one").resolve().parent.name, "libwork.so")

    def test_the_least_recently_used_gives_way(self):
        for name in ("one", "two", "one"):
            self.rebuild(name)
            self.record_app("--buildid-all")
        self.rebuild("six")
        self.record_app("--buildid-all", self.limit_for(2))
        self.assertEqual(self.kept(), ["one", "six", "idle"])
        self.assertFalse(self.link("two").is_symlink())
        self.assertEqual(len(list(self.link("one").resolve().parent.iterdir())), 2)

    def test_what_cannot_be_kept_is_told_and_costs_no_recording(self):
        self.assertRegex(self.record_app("--buildid-cache=100K"), "lacks .*outgrow its limit")
        self.assertEqual(self.kept(), [])
        self.environment["PERF_BUILDID_DIR"] = str(self.here / "app" / "cache")
        self.assertRegex(self.record_app(), "lacks .*cannot make .*/app/cache: Not a directory")
        self.assertIn("main;work;one ", folded(self.data))

    def test_a_stripped_copy_gives_way_to_a_fuller_one(self):
        run("strip", self.here / "libwork.so")
        self.record_app()
        self.rebuild("one")
        self.record_app()
        self.assertEqual((self.link("one") / "elf").read_bytes(), (self.folder / "libone.so").read_bytes())

    def test_perf_finds_our_entries_and_keeps_its_own(self):
        need_perf()
        self.record_app("--buildid-all")
        self.assertIn(
            f"{Elf(self.folder / 'libone.so').build_id} {self.here}/libwork.so",
            self.perf("buildid-cache", "-l"),
        )
        self.rebuild("two")
        self.assertRegex(self.perf("script", "-F", "ip,sym"), r" one\n")
        self.perf("buildid-cache", "-a", "libwork.so")
        self.record_app("--buildid-all")  # in place of perf's hard link
        self.rebuild("one")
        self.assertIn("main;work;two ", self.stacks())
        self.perf(
            "record", "-e", "cpu-clock:u", "--no-bpf-event", "--buildid-all", "-o", "own", "./app", "1"
        )  # ours too
        self.rebuild("six")
        self.assertNotIn("lacks", self.record_app("--buildid-cache=300K"))
        self.assertEqual(self.kept(), ["one", "two", "six", "idle"])


if __name__ == "__main__":
    harness.main()
