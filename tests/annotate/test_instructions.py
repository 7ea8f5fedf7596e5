"""Instructions and their weights, against objdump and llvm-symbolizer on the whole binary."""
import json
import re
import shutil
from collections import Counter

from annotating import Case
from support import harness
from support.harness import need, run, unspool
from support.jitdump import Jitdump
from support.objdump import disassemble, record_at, return_addresses
from support.perfdata import USER, Recording, flat_event
from support.scene import PID, Elf, objcopy

# The compiler's triple and flags, and what uname says.
TARGETS = {
    "x86-64": ("x86_64-linux-gnu", [], "x86_64"),
    "i386": ("x86_64-linux-gnu", ["-m32"], "i686"),
    "arm64": ("aarch64-linux-gnu", [], "aarch64"),
    "arm": ("arm-linux-gnueabihf", ["-marm"], "armv7l"),
    "thumb": ("arm-linux-gnueabihf", ["-mthumb"], "armv7l"),
    "riscv64": ("riscv64-linux-gnu", ["-march=rv64gc_zbb"], "riscv64"),
}
MIXED = """
    .syntax unified
    .globl mixed
    .type mixed, %function
    .arm
mixed:
    push {r4, lr}
    ldr r0, 2f
    blx 1f
    pop {r4, pc}
2:  .word 0xe12fff1e
    .thumb
1:  ldr r1, 3f
    adds r0, r1
    eor r0, r0, #0xff00
    bx lr
    .balign 4
3:  .word 0x47704770
    .size mixed, . - mixed
"""


def plain(text):
    """Without the names of addresses, which come from other symbols."""
    return re.sub(r" ?<[^>]*>", "", text)


class Instructions(Case):
    def assert_listed(self, elf, expected, machine, *arguments):
        """Each instruction gets another number of samples."""
        counts = {a: index % 7 for index, (a, text) in enumerate(expected) if not text.startswith(".")}
        stacks = [([address], count) for address, count in counts.items()]
        data = record_at(elf.path.parent / "perf.data", elf, stacks, flat_event(), machine=machine)
        function = self.annotate(data, *arguments)
        self.assertEqual(
            [(int(i["address"], 16), plain(i["text"]), i["self"]) for i in function["instructions"]],
            [(address, plain(text), counts.get(address, 0)) for address, text in expected],
        )
        return function

    def assert_lines(self, elf, function):
        need("llvm-symbolizer")
        addresses = [instruction["address"] for instruction in function["instructions"]]
        rows = json.loads(run("llvm-symbolizer", "--output-style=JSON", "-e", elf.path, *addresses).stdout)
        lines = Counter()
        for instruction, row in zip(function["instructions"], rows, strict=True):
            frames = [(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in row["Symbol"]]
            self.assertEqual([tuple(frame.values()) for frame in instruction["frames"]], frames)
            lines[frames[0][1:]] += instruction["self"]
        found = {(f["path"], line["line"]): line["self"] for f in function["files"] for line in f["lines"]}
        self.assertEqual(+Counter(found), +lines)
        self.assertIn(3, [len(instruction["frames"]) for instruction in function["instructions"]])

    def test_each_architecture_with_symbols_and_stripped(self):
        for name, (triple, flags, machine) in TARGETS.items():
            with self.subTest(name):
                elf = self.build(f"{triple}-gcc", *flags)
                expected = disassemble(elf.path, f"{triple}-objdump")["work"]
                self.assert_lines(elf, self.assert_listed(elf, expected, machine))
                objcopy(elf.path, elf.path, "--strip-all")
                self.assert_listed(elf, expected, machine, "work")
                self.assertIn("no line information", self.warnings[0])

    def test_a_function_without_any_symbol(self):
        for name in "x86-64", "arm64", "arm", "thumb", "riscv64":
            with self.subTest(name):
                triple, flags, machine = TARGETS[name]
                elf = self.build(f"{triple}-gcc", *flags, "-fvisibility=hidden", "-funwind-tables")
                expected = disassemble(elf.path, f"{triple}-objdump")["work"]
                objcopy(elf.path, elf.path, "--strip-all")
                self.assertNotIn("work", Elf(elf.path).symbols)
                while name == "arm" and expected[-1].text.startswith(".word"):
                    expected.pop()  # nothing tells whose constants those are
                self.assert_listed(elf, expected, machine)

    def test_arm_thumb_and_data_in_one_function(self):
        need("arm-linux-gnueabihf-gcc")
        path = self.scratch() / "libmixed.so"
        flags = "-shared", "-nostdlib", "-Wl,--build-id", "-xassembler", "-", "-o", path
        run("arm-linux-gnueabihf-gcc", *flags, input=MIXED)
        elf, expected = Elf(path), disassemble(path, "arm-linux-gnueabihf-objdump")["mixed"]
        self.assert_listed(elf, expected, "armv7l")
        objcopy(path, path, "--strip-all")
        self.assert_listed(elf, expected, "armv7l")

    def test_generated_code(self):
        """The second instruction jumps over a byte of data, which would swallow the third."""
        folder, start = self.scratch(), 0x7F0000001000
        (folder / "app.js").write_text("function hot() {\n  return 1;\n}\n")
        dump = Jitdump(PID)
        dump.lines(1, start, [(start, 1, bytes(folder / "app.js")), (start + 4, 2, bytes(folder / "app.js"))])
        dump.load(2, start, bytes.fromhex("55 eb01 b8 31c0 ffc0 5d c3"), "JS:*hot app.js:1")
        (folder / f"jit-{PID}.dump").write_bytes(dump.data)
        data = Recording(flat_event())
        data.comm(PID, "node")
        data.mmap(PID, 0x1000, 0x1000, folder / f"jit-{PID}.dump")
        data.mmap(PID, start, 0x1000, "//anon")
        data.sample(PID, ip=start + 4, chain=[USER], period=9)
        function = self.annotate(data.write(folder / "perf.data"), "hot")
        listed = {int(i["address"], 16) - start: (i["text"], i["self"]) for i in function["instructions"]}
        self.assertEqual(
            [listed[offset] for offset in (0, 4, 6, 9)],
            [("push %rbp", 0), ("xor %eax,%eax", 9), ("inc %eax", 0), ("ret", 0)],
        )
        self.assertEqual(
            function["files"][0]["lines"][1], {"line": 2, "text": "  return 1;", "self": 9, "total": 9}
        )


class Calls(Case):
    """10 samples in `work`, 60 below its call of `slow`, and 30 below that of `quick`."""

    def setUp(self):
        self.elf = self.build("x86_64-linux-gnu-gcc", "-O0")
        code = self.code = disassemble(self.elf.path, "x86_64-linux-gnu-objdump")
        stacks = [([next(address for address, text in code["work"] if text.startswith("imul"))], 10)]
        for name, count in ("slow", 60), ("quick", 30):
            stacks.append(([code[name][3].address, *return_addresses(code["work"], name)], count))
        self.data = record_at(self.elf.path.parent / "perf.data", self.elf, stacks)

    def test_time_below_each_call_and_inline_chains(self):
        text = unspool("annotate", "-i", self.data, "work").stdout
        self.assertRegex(text, r"Self: +10\.00% of the profile, 10 samples\nChildren: 100\.00%")
        self.assertRegex(text, r"\n +60\.00% +\w+: +call +\w+ <slow>\n +`- 60\.00% in slow\n")
        self.assertRegex(text, r"\n +30\.00% +21 +sum -= quick\(i\);\n")
        self.assertRegex(text, r"\n +10\.00% +19 +sum \+= step")
        self.assertRegex(text, r"\n +100\.00% +10\.00% +3 +return x \* x;\n")
        self.assertRegex(text, r"work.c:19 > step step.h:8 > square step.h:3  return x \* x;\n")

    def test_choosing_the_function(self):
        self.assertEqual(self.annotate(self.data)["function"], "slow")
        self.assertEqual(self.annotate(self.data, "square")["function"], "work")
        self.assertIn("square was inlined", self.warnings[0])
        done = unspool("annotate", "-i", self.data, "absent", check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("the hottest are slow, quick, work", done.stderr)

    def test_the_function_may_follow_an_optional_argument(self):
        for options, has_colour in (["--color"], True), (["--color", "never"], False):
            text = unspool("annotate", "-i", self.data, *options, "quick").stdout
            self.assertEqual(("quick" in text.splitlines()[0], "\033[" in text), (True, has_colour))

    def test_other_disassemblers_and_none(self):
        need("llvm-objdump")
        folder = self.scratch()
        bare = {"env": {"PATH": str(folder)}}
        done = unspool("annotate", "-i", self.data, check=False, **bare)
        self.assertEqual(done.returncode, 1)
        self.assertIn("install the package binutils-x86-64-linux-gnu", done.stderr)
        self.assertIn(
            "return sink / x", unspool("annotate", "-i", self.data, "--no-instructions", **bare).stdout
        )

        (folder / "llvm-objdump").symlink_to(shutil.which("llvm-objdump"))
        listed = self.annotate(self.data, **bare)["instructions"]
        self.assertEqual([int(i["address"], 16) for i in listed], [i.address for i in self.code["slow"]])
        self.assertEqual(self.annotate(self.data, "-M", "intel")["instructions"][1]["text"], "mov rbp,rsp")

    def test_a_rebuilt_binary_gives_no_instructions(self):
        self.build("x86_64-linux-gnu-gcc", source=self.elf.path.parent / "src")
        self.assertEqual({i["text"] for i in self.annotate(self.data)["instructions"]}, {None})
        self.assertIn("its binary was not found", " ".join(self.warnings))


if __name__ == "__main__":
    harness.main()
