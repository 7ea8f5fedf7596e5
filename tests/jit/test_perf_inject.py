"""Recordings that went through `perf inject --jit`, which writes an ELF file for each function."""
import os
import shutil
from pathlib import Path

from support.harness import TestCase, compiler, main, need_perf, need_x86_64, parse_folded, run, unspool

TRUE_STACK = "main", "jit_0", "jit_1", "jit_2", "native"


class Injected(TestCase):
    def test_in_place_in_a_sysroot_and_in_an_archive(self):
        need_perf()
        need_x86_64()
        here = self.scratch()
        run(*compiler("x86-64"), "-O1", Path(__file__).parent / "programs/chain.c", "-o", here / "chain")
        options = "-q", "-N", "-k", "mono", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", "dwarf,2048"
        run("perf", "record", *options, "-o", "raw.data", "./chain", cwd=here)
        os.umask(0o077)  # perf takes the files' mode for the protection of their mappings
        run("perf", "inject", "--jit", "-i", "raw.data", "-o", "perf.data", cwd=here)
        unspool("archive", "-i", "perf.data", "-o", "all.tar.zst", cwd=here)
        self.check("-i", here / "perf.data")
        root = self.scratch()
        shutil.copytree(here, root / here.relative_to("/"))
        for path in [*here.glob("jit*")]:
            path.unlink()
        self.check("-i", here / "all.tar.zst")
        self.check("-i", here / "perf.data", "--sysroot", root)

    def check(self, *options):
        stacks = parse_folded(unspool("folded", *options).stdout)
        inside = [stack for stack in stacks if "jit" in stack[-1] or stack[-1] == "native"]
        self.assertGreater(len(inside), 1, stacks)
        for stack in inside:
            self.assertEqual(stack[stack.index("main") :], TRUE_STACK[: TRUE_STACK.index(stack[-1]) + 1])


if __name__ == "__main__":
    main()
