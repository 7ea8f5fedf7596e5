"""Seeded damage to each part of a binary that names come from. None may crash or hang the symbolizer."""
import os
import random
import re

from naming import PROGRAMS, pick_addresses
from support.harness import TestCase, compiler, main, run, tool

ROUNDS = int(os.environ.get("UNSPOOL_MUTATIONS", 40))
SECTION = re.compile(r"\] (\.\w*(?:debug|sym|str|rel|plt|dyn)\S*) +\w+ +\w+ (\w+) (\w+)")


def regions(path):
    """(offset, size) of the section table, and of each section that matters."""
    listing = run("readelf", "-SW", path).stdout
    table = int(re.search(r"starting at offset (\w+)", listing)[1], 16)
    found = [(int(offset, 16), int(size, 16)) for _, offset, size in SECTION.findall(listing)]
    return [(table, path.stat().st_size - table)] + [region for region in found if region[1]]


class DamagedElf(TestCase):
    def check(self, victim, *flags, family="gcc", arch="x86-64"):
        folder = self.scratch()
        sources = PROGRAMS / "shapes.cc", PROGRAMS / "totals.cc"
        run(
            *compiler(arch, family),
            "-O2",
            "-g",
            "-fno-exceptions",
            *flags,
            *sources,
            "-o",
            "program",
            cwd=folder,
        )
        binary, victim = folder / "program", next(folder.glob(victim))
        addresses = pick_addresses(binary, 4000)
        addresses = "".join(f"{address:x}\n" for address in range(min(addresses) - 128, max(addresses), 12))
        original, places, generator = victim.read_bytes(), regions(victim), random.Random(1)
        answers = set()
        for _ in range(ROUNDS):
            damaged = bytearray(original)
            for start, size in generator.sample(places, 3):
                for _ in range(generator.choice([1, 2, 8])):
                    damaged[start + generator.randrange(size)] = generator.choice(
                        [0, 255, generator.randrange(256)]
                    )
            victim.write_bytes(damaged)
            done = run(tool("symbolize"), binary, input=addresses, check=False, timeout=20)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
            answers.add(done.stdout)
        self.assertGreater(len(answers), 2, "the damage never reached the symbolizer")

    def test_gcc(self):
        self.check("program")

    def test_clang(self):
        self.check("program", family="clang")

    def test_32_bit_dwarf_4(self):
        self.check("program", "-gdwarf-4", arch="arm")

    def test_split_unit(self):
        self.check("*shapes.dwo", "-gsplit-dwarf")


if __name__ == "__main__":
    main()
