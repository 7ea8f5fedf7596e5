"""Builds the examples against the libunspool that is installed under $UNSPOOL_PREFIX, and runs them."""
import os
import signal
from pathlib import Path

from library.calling import VICTIM
from support.harness import ROOT, TestCase, main, need_perf, parse_folded, run
from support.maze import Maze

PREFIX = Path(os.environ["UNSPOOL_PREFIX"]).resolve()
EXAMPLES = PREFIX / "share/doc/unspool/examples"
LIBRARIES = next(PREFIX.glob("lib*/**/libunspool.so")).parent
CARDS = ROOT / "examples/cards.data", ROOT / "examples/board"
os.environ.update(PKG_CONFIG_PATH=str(LIBRARIES / "pkgconfig"), LD_LIBRARY_PATH=str(LIBRARIES))


class Installed(TestCase):
    def build(self, name, *before):
        flags = run(
            "pkg-config", "--cflags", "--libs", *["--static"] * bool(before), "unspool"
        ).stdout.split()
        run("gcc", "-Wall", "-Werror", EXAMPLES / f"{name}.c", *before, *flags, "-o", self.folder / name)
        return self.folder / name

    def assert_finds_hottest(self, program, is_static):
        self.assertEqual("libunspool.so.1" not in run("readelf", "--dynamic", program).stdout, is_static)
        folded = run(PREFIX / "bin/unspool", "folded", "--no-inline", "-i", CARDS[0], "--sysroot", CARDS[1])
        weights = parse_folded(folded.stdout)
        share, function = run(program, *CARDS).stdout.splitlines()[0].split()
        own = {leaf: sum(w for stack, w in weights.items() if stack[-1] == leaf) for *_, leaf in weights}
        self.assertEqual(function, max(own, key=own.get))
        self.assertEqual(share, f"{own[function] / sum(own.values()):.2%}")

    def test_the_hottest_functions_with_either_library(self):
        self.assert_finds_hottest(self.build("hottest"), is_static=False)
        self.assert_finds_hottest(self.build("hottest", "-l:libunspool.a", "-Wl,--as-needed"), is_static=True)

    def test_the_cmake_package(self):
        folder = self.scratch()
        lines = [
            "cmake_minimum_required(VERSION 3.18)",
            "project(user C)",
            "find_package(unspool 1.0 REQUIRED)",
        ]
        for name in ("unspool", "static"):
            lines += [
                f"add_executable({name} {EXAMPLES}/hottest.c)",
                f"target_link_libraries({name} unspool::{name})",
            ]
        (folder / "CMakeLists.txt").write_text("\n".join(lines))
        run("cmake", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={PREFIX}")
        run("cmake", "--build", folder)
        self.assert_finds_hottest(folder / "unspool", is_static=False)
        self.assert_finds_hottest(folder / "static", is_static=True)

    def test_the_stack_of_a_crash(self):
        crash, victim = self.build("crash"), self.folder / "victim"
        run("gcc", "-O2", "-g", "-D_GNU_SOURCE", VICTIM, "-o", victim)
        for way, top in ("leaf", ["inlined", "leaf"]), ("null", ["??"]):
            done = run(crash, victim, way, check=False, cwd=self.folder)
            if "cannot trace" in done.stderr:
                self.skipTest(done.stderr.strip())
            _, *frames, end = done.stdout.splitlines()
            names = [frame.split()[2] for frame in frames]
            self.assertEqual(names[: len(top) + 3], [*top, "sized", "outer", "main"])
            self.assertEqual((names[-1], end, done.returncode), ("_start", "complete", 128 + signal.SIGSEGV))

    def test_the_sampler(self):
        sampler, maze = self.build("sampler"), Maze(3)
        need_perf()
        program = maze.build(self.scratch(), ["gcc", "-O1"])
        stacks = run(sampler, program, 300000, 1).stdout.splitlines()
        score = maze.score("".join(f"maze;{stack} 1\n" for stack in stacks))
        self.assertEqual(score.wrong_stacks, {})
        self.assertGreater(score.inside["exact"], 0)
        self.assertEqual(score.percent_inside("exact"), 100)


if __name__ == "__main__":
    main()
