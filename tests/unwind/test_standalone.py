"""The unwinder needs only base/, elf/, isa/ and a little of the C library: shown statically on ARM."""
import re
from pathlib import Path

from support.harness import ROOT, TRIPLES, TestCase, compiler, main, need, run

LAYERS = ("unwind", "isa", "elf", "base")
# Memory, strings and locks; and what base/ needs to format an error, or to say that memory has run out.
ALLOWED = re.compile(
    r"(m|c|re)alloc(array)?|free|madvise|mem\w+|str\w+|qsort|pthread_mutex_(un)?lock|v?[sa]n?s?printf"
    r"|fputs|fwrite|stderr|_?exit|__errno_location|__aeabi_\w+"
    r"|fnmatch|__popcount[sd]i2|explicit_bzero|_GLOBAL_OFFSET_TABLE_"
)


class Standalone(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need("qemu-arm")
        for layer in LAYERS:  # no other layer's header can be found
            (cls.folder / layer).symlink_to(ROOT / "src" / layer)
        cls.gcc = [*compiler("arm"), "-std=c17", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-I."]
        for layer in LAYERS:
            for index, source in enumerate(sorted((ROOT / "src" / layer).rglob("*.c"))):
                run(*cls.gcc, "-c", source, "-o", f"{layer}{index}.o", cwd=cls.folder)
        objects = {path.name for path in cls.folder.glob("*.o")}
        base = {name for name in objects if name.startswith("base")}
        cls.binutil("ar", "rcs", "base.a", *base)
        cls.binutil("ld", "-r", "-o", "all", *sorted(objects - base), "base.a")

    @classmethod
    def binutil(cls, name, *arguments):
        return run(f"{TRIPLES['arm']}-{name}", *arguments, cwd=cls.folder).stdout

    def test_it_opens_no_file_and_needs_no_other_library(self):
        needed = self.binutil("nm", "--undefined-only", "--format=just-symbols", "all").split()
        self.assertIn("free", needed)
        self.assertEqual([name for name in needed if not ALLOWED.fullmatch(name)], [])

    def test_a_static_program_unwinds_itself(self):
        source = Path(__file__).parent / "programs/standalone.c"
        run(*self.gcc, "-O2", "-static", source, "all", "-o", "program", cwd=self.folder)
        *frames, end = run("qemu-arm", "program", "program", cwd=self.folder).stdout.splitlines()
        addresses, vias = zip(*map(str.split, frames))
        names = self.binutil("addr2line", "-f", "-e", "program", *addresses).splitlines()[::2]
        self.assertEqual(end, "complete")
        self.assertEqual(names[names.index("inner") :][:3], ["inner", "outer", "main"])
        self.assertEqual(names[-1], "_start")
        self.assertEqual(vias[names.index("main")], "analysis")


if __name__ == "__main__":
    main()
