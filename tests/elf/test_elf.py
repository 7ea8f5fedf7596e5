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


def headers_by_readelf(path):
    text, lines = run("readelf", "-WSl", path).stdout, []
    for row in re.findall(r"\] (\.\S+) +\w+ +(\w+) (\w+) (\w+) (\w+) +[A-Z]* +(\d+) +(\d+) +(\d+)\n", text):
        lines.append(" ".join([row[0], *(f"{int(number, 16):x}" for number in row[1:5]), *row[5:]]))
    for *numbers, flags, align in re.findall(r"0x(\w+) 0x(\w+) \w+ 0x(\w+) 0x(\w+) ([RWE ]{3}) (\w+)", text):
        bits = sum({"R": 4, "W": 2, "E": 1, " ": 0}[flag] for flag in flags)
        lines.append(" ".join(f"{int(number, 16):x}" for number in (*numbers, str(bits), align)))
    return lines


def headers(path):
    return run(tool("elf"), path, "headers").stdout.splitlines()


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
            self.assertEqual(headers(path), headers_by_readelf(path))
            bare = objcopy(path, self.folder / "bare", "--strip-sections")
            for file, table in (path, "symtab"), (path, "dynsym"), (bare, "dynsym"):
                expected = functions_by_readelf(path, table)
                self.assertEqual(expected.count("\n"), 60)
                self.assertEqual(run(tool("elf"), file, table).stdout, expected)

    def changed(self, content):
        (self.folder / "changed").write_bytes(content)
        return self.folder / "changed"

    def test_counts_that_stand_in_the_first_section_header(self):
        content = bytearray(build(self.folder / "x", arch="x86-64", source=MANY).path.read_bytes())
        (table,) = struct.unpack_from("<Q", content, 40)
        segments, _, sections, names = struct.unpack_from("<4H", content, 56)
        struct.pack_into("<4H", content, 56, 0xFFFF, 64, 0, 0xFFFF)
        struct.pack_into("<QII", content, table + 32, sections, names, segments)
        path = self.changed(content)
        self.assertEqual(len(headers(path)), sections - 1 + segments)
        self.assertEqual(headers(path), headers_by_readelf(path))

    def test_a_cut_file_keeps_only_its_whole_tables(self):
        path = build(self.folder / "x", arch="x86-64", source=MANY).path
        segments = [line for line in headers_by_readelf(path) if line[0] != "."]
        self.assertEqual(headers(self.changed(path.read_bytes()[:-1])), [*segments, "cut short"])
        self.assertEqual(headers(self.changed(path.read_bytes()[: 64 + 3 * 56 - 1])), ["cut short"])

    def test_an_unknown_class_byte_order_or_version_is_no_elf_file(self):
        whole = self.library.read_bytes()
        for content in whole[:51], *(whole[:at] + b"\3" + whole[at + 1 :] for at in (4, 5, 6)):
            done = run(tool("elf"), self.changed(content), "headers", check=False)
            self.assertIn("is not an ELF file", done.stderr)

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
                without = run(tool("elf"), self.folder / method, ".debug_info", "no-expander").stdout
                self.assertEqual(without, "absent")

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
