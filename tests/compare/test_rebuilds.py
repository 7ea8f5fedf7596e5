"""Functions are matched across real rebuilds. Both sides get the same samples in each function, so every
change that `diff` shows is one that a rebuild faked."""
import hashlib
import json
import re
from pathlib import Path

from support import harness
from support.harness import compiler, need, run, unspool
from support.objdump import disassemble, record_at, return_addresses
from support.perfdata import flat_event
from support.scene import Elf, build, objcopy

PROGRAMS = Path(__file__).parent / "programs"
CLONES = (PROGRAMS / "clones.c").read_text()
SAMPLES = {"by_field": 60, "by_constant": 120, "with_rare_path": 180}
INLINING = """
static INLINE int helper(volatile int *p) { asm volatile("in_helper: nop"); return *p; }
int entry(volatile int *p) { int x = helper(p); asm volatile("in_entry: nop"); return x + *p; }
"""


class Rebuilds(harness.TestCase):
    def build(self, *flags, name="libapp.so", source=CLONES, family="gcc"):
        return build(self.scratch() / name, "unused", "-g0", *flags, source=source, family=family)

    def record(self, elf, samples=SAMPLES):
        """The samples of a function are spread over all symbols that hold its name."""
        stacks = []
        for word, count in samples.items():
            addresses = [address for name, address in elf.symbols.items() if word in name]
            self.assertTrue(addresses, word)
            stacks += [([address], count // len(addresses)) for address in addresses]
        return record_at(elf.path.parent / "perf.data", elf, stacks, flat_event())

    def diff(self, *arguments):
        """{function: (self before, self after)}, of those that have any."""
        done = unspool("diff", "--json", *arguments)
        self.warnings, rows = done.stderr, json.loads(done.stdout)["rows"]
        self.rows = {row["function"]: row for row in rows}
        self.assertEqual(len(self.rows), len(rows))
        weights = {name: (row["self"]["before"], row["self"]["after"]) for name, row in self.rows.items()}
        return {name: pair for name, pair in weights.items() if any(pair)}

    def assert_matched(self, before, after, samples=SAMPLES):
        self.assertNotEqual(before.build_id, after.build_id)
        found = self.diff(self.record(before, samples), self.record(after, samples))
        self.assertEqual(sorted(found.values()), [(count, count) for count in samples.values()], found)
        return sorted(found, key=found.get)

    def test_gcc_s_clones_and_cold_parts(self):
        optimized = self.build("-O3", "-fno-semantic-interposition")
        for suffix in ".isra.", ".constprop.", ".cold":
            self.assertIn(suffix, " ".join(optimized.symbols))
        self.assertEqual(self.assert_matched(self.build("-O0"), optimized), list(SAMPLES))

    def test_clang_s_suffixes_and_another_compiler(self):
        need("ld.lld")
        caller = self.scratch() / "caller.c"
        caller.write_text("long entry(const void *); long outer(const void *p) { return entry(p) + 1; }")
        flags = "-O2", "-flto=thin", "-fuse-ld=lld", "-Wl,-Bsymbolic", "-fno-semantic-interposition", caller
        linked = self.build(*flags, family="clang")
        self.assertIn("by_field.llvm.", " ".join(linked.symbols))
        self.assertEqual(self.assert_matched(self.build("-O2"), linked), list(SAMPLES))

    def test_rust_s_hashes_and_mangling_schemes(self):
        need("rustc")

        def rustc(*flags):
            path = self.scratch() / "libapp.so"
            build_id = hashlib.sha1(" ".join(flags).encode()).hexdigest()  # ld's own ignores the symbols
            options = "--crate-type=cdylib", "-O", "-Cpanic=abort", f"-Clink-arg=-Wl,--build-id=0x{build_id}"
            run("rustc", *options, *flags, PROGRAMS / "generic.rs", "-o", path)
            return Elf(path)

        samples = {"scramble": 60, "twice": 120, "4read": 180}
        first, second = rustc("-Cmetadata=one"), rustc("-Cmetadata=two")
        self.assertNotEqual(set(first.symbols), set(second.symbols))
        self.assertEqual(self.assert_matched(first, second, samples)[0], "generic::scramble")
        self.assert_matched(first, rustc("-Csymbol-mangling-version=v0"), samples)

    def test_lambdas_under_another_compiler_and_overloads(self):
        source = """
            template <class F> __attribute__((noinline)) int apply(F f) { return f(); }
            int scale(int x) { return x * 3; }
            long scale(long x) { return x * 5; }
            int entry(volatile int &x) { return apply([&] { return x + 1; }); }"""
        builds = []
        for family in "gcc", "clang":
            path = self.scratch() / "libapp.so"
            flags = "-O1", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", "-xc++", "-", "-o", path
            run(*compiler("x86-64", family), *flags, input=source)
            builds.append(Elf(path))
        names = self.assert_matched(*builds, {"apply": 60, "scalei": 120, "scalel": 180})
        self.assertEqual(names, ["apply", "scale(int)", "scale(long)"])

    def test_versioned_and_renamed_binaries(self):
        old = self.build(name="libapp-1.2.so.1")
        for name in "libapp-1.10.so.2.0", "other":
            self.assert_matched(old, self.build("-O2", name=name))
            self.assertEqual(self.rows["by_field"]["binary"], name)

    def inlined_and_not(self, *flags):
        """A helper with 200 samples, and its caller with 100."""
        recordings = []
        for attribute in "noinline", "always_inline":
            define = f"-DINLINE=__attribute__(({attribute})) inline"
            elf = self.build("-fno-omit-frame-pointer", "-O0", define, *flags, source=INLINING)
            marks = elf.symbols["in_helper"], elf.symbols["in_entry"]
            objcopy(elf.path, elf.path, "-N", "in_helper", "-N", "in_entry")
            callers = return_addresses(disassemble(elf.path)["entry"], "helper")
            self.assertEqual(len(callers), attribute == "noinline")
            stacks = [([marks[0], *callers], 200), ([marks[1]], 100)]
            recordings.append(record_at(elf.path.parent / "perf.data", elf, stacks))
        return recordings

    def test_changed_inlining_with_debug_information(self):
        self.assertEqual(self.diff(*self.inlined_and_not("-g")), {"helper": (200, 200), "entry": (100, 100)})

    def test_changed_inlining_without(self):
        recordings = self.inlined_and_not()
        for sides in recordings, recordings[::-1]:
            self.assertEqual(self.diff(*sides), {"entry": (300, 300)})
            self.assertEqual(self.rows["entry"]["includes"], ["helper"])

    def test_a_side_whose_binary_was_overwritten(self):
        old = self.build("-O0")
        before, kept = self.record(old).rename(self.scratch() / "before"), self.scratch()
        old.path.rename(kept / "libapp.so")
        after = self.record(build(old.path, "unused", "-g0", source=CLONES))
        self.assertEqual(self.diff(before, after), {"[libapp.so]": (360, 360)})
        self.assertRegex(self.warnings, re.escape("libapp.so lacks names before"))
        self.assertEqual(self.diff(before, after, "--before-debug-dir", kept)["by_field"], (60, 60))


if __name__ == "__main__":
    harness.main()
