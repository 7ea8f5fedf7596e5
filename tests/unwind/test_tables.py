"""The decoders of CFI, exidx and SFrame against readelf."""
import re
import unittest
from pathlib import Path

from support import harness
from support.harness import compiler, need, run, tool
from support.maze import Maze

X86_NAMES = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
SP = {"x86-64": 7, "arm64": 31, "arm": 13}
PC = 32  # arm64's: the last column that is kept
FP = {"x86-64": 6, "arm64": 29}


def ask(mode, path, addresses):
    """What the unwinder says of each address, as a dictionary."""
    lines = run(tool("rules"), mode, path, input="".join(f"{a:x}\n" for a in addresses)).stdout.split("\n")[
        :-1
    ]
    assert len(lines) == len(addresses)
    return [dict(field.split("=") for field in line.split()) for line in lines]


def library(arch, name):
    path = Path(run(*compiler(arch, cxx=True), f"-print-file-name={name}").stdout.strip())
    if not path.is_file():
        raise unittest.SkipTest(f"{name} is not installed for {arch}")
    return path.resolve()


def number_of(name):
    if name in X86_NAMES[:8] or name == "rip":
        return X86_NAMES.index(name)
    if name in ("sp", "vg"):
        return 31 if name == "sp" else 46
    prefix, digits = re.fullmatch(r"([a-z]+)(\d+)", name).groups()
    return int(digits) + {"r": 0, "x": 0, "v": 64, "xmm": 17}[prefix]


def location_of(cell):
    if cell in ("exp", "vexp"):
        return "memory-expression" if cell == "exp" else "value-expression"
    if cell[0] in "cv":
        return f"{'memory' if cell[0] == 'c' else 'value'}:cfa:{int(cell[1:])}"
    return f"value:{number_of(cell)}:0"


def readelf_rows(path):
    """Yield (first address, last address, columns) for each row of each function."""
    text = run("readelf", "--debug-dump=frames-interp", "--debug-dump=no-follow-links", path).stdout
    common = {}
    for block in text.split("\n\n"):
        head, *lines = block.strip("\n").split("\n")
        if " CIE" not in head and " FDE " not in head:
            continue
        offset = head.split()[0]
        returns = (
            re.search(r"ra=(\d+)", head)[1] if " CIE" in head else common[re.search(r"cie=(\w+)", head)[1]][0]
        )
        names = (
            [returns if name == "ra" else str(number_of(name)) for name in lines[0].split()[2:]]
            if lines
            else []
        )
        rows = {}
        for line in lines[1:]:
            address, cfa, *cells = re.sub(r" \(\w+\)", "", line).split()
            base = re.fullmatch(r"(\w+)([+-]\d+)", cfa)
            row = {"cfa": f"value:{number_of(base[1])}:{int(base[2])}" if base else "value-expression"}
            row.update(
                (name, location_of(cell)) for name, cell in zip(names, cells) if cell not in ("u", "s")
            )
            rows[int(address, 16)] = row
        if " CIE" in head:
            common[offset] = returns, rows.get(0)
            continue
        start, end = (int(bound, 16) for bound in re.search(r"pc=(\w+)\.\.(\w+)", head).groups())
        rows = rows or {start: common[re.search(r"cie=(\w+)", head)[1]][1]}
        for (first, row), following in zip(rows.items(), [*list(rows)[1:], end]):
            if first < following:
                yield first, following - 1, row


class Cfi(harness.TestCase):
    def check(self, path, least):
        need("readelf")
        rows = list(readelf_rows(path))
        self.assertGreater(len(rows), least)
        for edge in (0, 1):
            for row, got in zip(rows, ask("cfi", path, [row[edge] for row in rows])):
                # readelf prints "u" both for an undefined register and for one that is not mentioned.
                got = {name: place for name, place in got.items() if place != "undefined"}
                if got != {name: place for name, place in row[2].items() if name == "cfa" or int(name) <= PC}:
                    self.fail(f"{path} at {row[edge]:#x}: {got}, but readelf has {row[2]}")
        print(f"{path.name}: {len(rows)} rows agree")

    def test_every_row_of_the_system_libraries(self):
        for arch in ("x86-64", "arm64"):
            for name in ("libc.so.6", "libstdc++.so.6"):
                with self.subTest(arch=arch, name=name):
                    self.check(library(arch, name), 10000)

    def test_debug_frame_and_eh_frame_without_a_header(self):
        builds = [
            ("arm", "gcc", ["-g"]),
            (
                "arm64",
                "clang",
                ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-nostartfiles"],
            ),
            ("x86-64", "gcc", ["-Wl,--no-eh-frame-hdr"]),
        ]
        for arch, family, flags in builds:
            with self.subTest(arch=arch):
                program = Maze(5).build(self.scratch(), [*compiler(arch, family), "-O2", *flags])
                self.check(program.with_name("libmaze.so"), 100)


def register_list(text):
    numbers = []
    for first, last in re.findall(r"[rD](\d+)(?:-[rD](\d+))?", text):
        numbers += range(int(first), int(last or first) + 1)
    return numbers


def rule_of_steps(steps):
    """Follow readelf's words for the opcodes. None where sp is taken from the stack."""
    base, offset, saved = 13, 0, {}
    for opcode, step in steps:
        if found := re.fullmatch(r"vsp = vsp ([+-]) (\d+)", step):
            offset += int(found[1] + found[2])
        elif found := re.fullmatch(r"vsp = r(\d+)", step):
            base, offset = int(found[1]), 0
        elif step.startswith("pop {D"):
            offset += 8 * len(register_list(step)) + (
                4 if opcode[:2] == "b3" or "b8" <= opcode[:2] <= "bf" else 0
            )
        elif step.startswith("pop {r"):
            for number in register_list(step):
                saved[number] = offset
                offset += 4
        elif step == "finish":
            break
        else:
            raise AssertionError(f"readelf says {step!r}")
    if 13 in saved:
        return None
    rule = {str(number): f"memory:cfa:{slot - offset}" for number, slot in saved.items()}
    link = rule.pop("14", "value:14:0")
    return {**rule, "ra": rule.pop("15", link), "cfa": f"value:{base}:{offset}"}


class Exidx(harness.TestCase):
    def check(self, path, least):
        need("readelf")
        text = run("readelf", "-u", path).stdout
        entries = {}
        for address, head, body in re.findall(r"^0x(\w+)(.*)\n((?:  .*\n)*)", text, re.M):
            steps = re.findall(r"^  ((?:0x\w\w )+) *(.*)$", body, re.M)
            entries[int(address, 16)] = head, [(re.sub("0x| ", "", code), step) for code, step in steps]
        decoded = 0
        for (address, (head, steps)), got in zip(entries.items(), ask("exidx", path, list(entries))):
            where = f"{path} at {address:#x}"
            self.assertEqual(int(got.pop("start"), 16), address, where)
            opcodes = got.pop("opcodes")
            self.assertEqual("cantunwind" in head, not got, where)
            if not steps:  # readelf decodes a personality routine's data only if it can name the routine
                continue
            decoded += 1
            self.assertEqual(opcodes, "".join(code for code, _ in steps), where)
            if expected := rule_of_steps(steps):
                expected.pop("15", None)
                self.assertEqual({k: v for k, v in got.items() if k not in ("source", "14")}, expected, where)
        self.assertGreater(decoded, least)
        print(f"{path.name}: {len(entries)} entries agree, {decoded} of them with opcodes")

    def test_every_entry_of_the_system_libraries(self):
        for name in ("libc.so.6", "libstdc++.so.6"):
            with self.subTest(name=name):
                self.check(library("arm", name), 300)

    def test_personality_routines_of_the_whole_static_libraries(self):
        source = self.scratch() / "empty.cc"
        source.write_text("int main() {}\n")
        whole = ["-Wl,--whole-archive", library("arm", "libstdc++.a"), "-Wl,--no-whole-archive"]
        run(*compiler("arm", cxx=True), "-static", source, *whole, "-o", source.with_suffix(""))
        self.check(source.with_suffix(""), 2000)


class SFrame(harness.TestCase):
    def check(self, arch, flags):
        folder = self.scratch()
        probe = run(
            *compiler(arch), "-Wa,--gsframe", "-c", "-xc", "-", "-o", folder / "o", input="", check=False
        )
        if probe.returncode:
            self.skipTest("the assembler cannot write SFrame")
        built = (
            Maze(7).build(folder, [*compiler(arch), "-O2", "-Wa,--gsframe", *flags]).with_name("libmaze.so")
        )
        path = folder / "only-sframe"
        run(f"{harness.TRIPLES[arch]}-objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", built, path)
        rows = []
        for function in run("readelf", "--sframe", path).stdout.split("func idx")[1:]:
            start = int(re.search(r"pc = (\w+)", function)[1], 16) if "[m]" in function else 0
            found = re.findall(r"^ +([0-9a-f]{16}) +(\w\w)\+(\d+) +(\S+) +([^\s\[]+)", function, re.M)
            rows += {start + int(row[0], 16): (start + int(row[0], 16), *row[1:]) for row in found}.values()
        self.assertGreater(len(rows), 100)
        for (address, base, offset, fp, ra), got in zip(rows, ask("tables", path, [row[0] for row in rows])):
            default_ra = "memory:cfa:-8" if arch == "x86-64" else "value:30:0"
            expected = {
                "cfa": f"value:{(SP if base == 'sp' else FP)[arch]}:{offset}",
                "ra": location_of(ra) if ra[0] == "c" else default_ra,
                **({str(FP[arch]): location_of(fp)} if fp[0] == "c" else {}),
            }
            self.assertEqual(
                {k: v for k, v in got.items() if k not in ("source", "30")}, expected, f"{address:#x}"
            )

    def test_x86_64(self):
        self.check("x86-64", [])

    def test_arm64_with_signed_return_addresses(self):
        self.check("arm64", ["-mbranch-protection=standard"])


if __name__ == "__main__":
    harness.main()
