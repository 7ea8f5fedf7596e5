"""A frame without a name goes by its function's start, which the symbols of the unstripped file give."""
import re

from support import harness
from support.harness import TRIPLES, compiler, parse_folded, run, unspool
from support.maze import Maze
from support.perfdata import Recording

BASE = 0x400000
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


class FunctionStarts(harness.TestCase):
    def check(self, arch, machine, flags):
        folder = self.scratch()
        library = Maze(3).build(folder, [*compiler(arch), "-O2", *flags]).with_name("libmaze.so")
        hidden = folder / "hidden.so"
        script = folder / "exports"
        script.write_text("{ local: *; };")
        linking = [f"-Wl,--version-script={script},--build-id=0x{'cd' * 20}", "-shared", "-fPIC"]
        run(*compiler(arch), "-O2", *flags, *linking, library.with_suffix(".c"), "-o", hidden)
        listing = run(f"{TRIPLES[arch]}-objdump", "-d", "--no-show-raw-insn", hidden).stdout
        run(f"{TRIPLES[arch]}-strip", hidden)

        recording = Recording(arch=machine)
        recording.mmap(1, BASE, 0x100000, "/hidden.so", build_id="cd" * 20)
        for start, body in re.findall(r"^0*(\w+) <n\w*>:\n((?:.+\n)+)", listing, re.M):
            recording.comm(1, start)
            for address, mnemonic in re.findall(r"^ *(\w+):\t(.*)", body, re.M):
                if not re.search(r"nop|xchg|^\.", mnemonic):
                    recording.sample(1, BASE + int(address, 16))
        recording.write(folder / "data")
        stacks = parse_folded(unspool("folded", "--sysroot", folder, folder / "data").stdout)
        self.assertGreater(sum(stacks.values()), 1000)
        self.assertEqual([stack for stack in stacks if stack[-1] != f"[hidden.so+0x{stack[0]}]"], [])

    def test_with_cfi(self):
        self.check("x86-64", "x86_64", [])

    def test_with_merged_exidx_entries(self):
        self.check("arm", "armv7l", ["-funwind-tables"])

    def test_without_tables(self):
        self.check("arm", "armv7l", NO_TABLES)
        self.check("arm64", "aarch64", NO_TABLES)


if __name__ == "__main__":
    harness.main()
