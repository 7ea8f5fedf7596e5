"""The ELF reader, against readelf and objcopy."""
import random
import re
import struct

from support import harness
from support.harness import need, run, tool
from support.scene import build, objcopy

MANY = "".join(f"int function{n}(int x) {{ return x * {n}; }}\n" for n in range(60))


def functions_by_readelf(path, table):
    text = run("readelf", "-Ws", path).stdout.split(f"'.{table}'")[1].split("Symbol table")[0]
    rows = re.findall(r"\d+: (\w+) +(\d+) FUNC +\w+ +\w+ +\d+ (\S+)", text)
    return "".join(f"{int(value, 16):x} {size} {name}\n" for value, size, name in rows)


class ElfFiles(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = build(cls.folder / "library.so", source=MANY).path

    def test_symbols_of_each_class_and_byte_order_also_without_sections(self):
        for arch, flags in (
            ("arm", ["-Wl,--hash-style=gnu"]),
            ("arm64", ["-mbig-endian", "-Wl,--hash-style=sysv"]),
            ("x86-64", []),
        ):
            path = build(self.folder / arch, "unused", *flags, arch=arch, source=MANY).path
            bare = objcopy(path, self.folder / "bare", "--strip-sections")
            for file, table in (path, "symtab"), (path, "dynsym"), (bare, "dynsym"):
                expected = functions_by_readelf(path, table)
                self.assertEqual(expected.count("\n"), 60)
                self.assertEqual(run(tool("elf"), file, table).stdout, expected)

    def compress(self, method):
        need("objcopy")
        path = self.folder / method
        if run("objcopy", f"--compress-debug-sections={method}", self.library, path, check=False).returncode:
            self.skipTest(f"objcopy lacks {method}")
        self.assertLess(path.stat().st_size, self.library.stat().st_size)
        return path

    def test_compressed_sections(self):
        objcopy(self.library, self.folder / "unused", f"--dump-section=.debug_info={self.folder}/info")
        for method in "zlib-gabi", "zlib-gnu", "zstd":
            with self.subTest(method):
                inflated = run(tool("elf"), self.compress(method), ".debug_info", text=False).stdout
                self.assertEqual(inflated, (self.folder / "info").read_bytes())

    def test_a_section_that_claims_a_huge_size_is_empty(self):
        path = self.compress("zlib-gabi")
        offset = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", run("readelf", "-WS", path).stdout)[1], 16)
        content = bytearray(path.read_bytes())
        struct.pack_into("<Q", content, offset + 8, 2**32)
        path.write_bytes(content)
        self.assertEqual(run(tool("elf"), path, ".debug_info").stdout, "")

    def test_damaged_headers(self):
        whole, generator = self.library.read_bytes(), random.Random(1)
        for turn in range(90):
            content = bytearray(whole[: generator.randrange(1, len(whole))] if turn % 5 == 0 else whole)
            for _ in range(12):
                content[generator.randrange(-1500, 500) % len(content)] = generator.choice([0, 1, 0x7F, 0xFF])
            (self.folder / "damaged").write_bytes(content)
            done = run(
                tool("elf"),
                self.folder / "damaged",
                ["symtab", "dynsym", ".debug_info"][turn % 3],
                check=False,
            )
            self.assertRegex(f"{done.returncode} {done.stderr}", r"^(0 |1 \S+ is not an ELF file\n)$")


if __name__ == "__main__":
    harness.main()
