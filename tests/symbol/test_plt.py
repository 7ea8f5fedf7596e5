"""NAME@plt for each linker's PLT. The truth is where the linker pointed the call to NAME."""
import re
import struct

from naming import functions, symbolize
from support.harness import TRIPLES, TestCase, compiler, main, need, run

IMPORTS = ["puts", "getpid", "rand", "atoi"]
SOURCE = """
static int chosen(void) { return 1; }
static void *choose(void) { return chosen; }
__attribute__((ifunc("choose"))) static int indirect(void);
int puts(), getpid(), rand(), atoi();
void *volatile taken;
#define CALLER(name) __attribute__((noinline)) int call_##name(void) { return name() + 1; }
CALLER(puts) CALLER(getpid) CALLER(rand) CALLER(atoi) CALLER(indirect)
__attribute__((noinline)) int call_getuid(void) { int getuid(); return getuid(); }
int main(void) { taken = TAKEN; return 0; }
"""
IBT = ["-fcf-protection", "-Wl,-z,ibtplt"]
FORCE_BTI = ["-mbranch-protection=standard", "-Wl,-z,force-bti", "-no-pie"]
LAYOUTS = {
    "x86-64": {
        "bfd": [[], ["-no-pie"], ["-Wl,-z,now"], IBT, ["-DTAKEN=rand"], [*IBT, "-DTAKEN=rand"], ["-static"]],
        "gold": [[], ["-static"]],
        "lld": [
            [],
            ["-Wl,-z,force-ibt"],
            ["-Wl,-z,retpolineplt"],
            ["-Wl,-z,retpolineplt,-z,now"],
            ["-static"],
        ],
    },
    "arm64": {
        "bfd": [[], FORCE_BTI, ["-Wl,-z,pac-plt"], [*FORCE_BTI, "-Wl,-z,pac-plt"], ["-static"]],
        "gold": [[]],
        "lld": [[], [*FORCE_BTI, "-Wl,-z,pac-plt"], ["-static"]],
    },
    "arm": {
        "bfd": [["-marm"], ["-mthumb"], ["-Wl,--long-plt"], ["-static"]],
        "gold": [["-marm"], ["-marm", "-Wl,--long-plt"]],
        "lld": [["-marm"], ["-marm", "-Wl,--section-start=.got.plt=0x20000000"]],
    },
    "riscv64": {"bfd": [[], ["-no-pie"], ["-static"]]},
    "i386": {
        "bfd": [[], ["-fno-pic", "-no-pie"], IBT, ["-DTAKEN=rand"], ["-static"]],
        "gold": [[]],
        "lld": [[], ["-Wl,-z,force-ibt"]],
    },
}
BRANCH = re.compile(r"\t(?:call|jmp|b|bl|blx|b\.w|j|jal|jalr.*#)\s+([0-9a-f]+) <(?!__x86.get_pc)")


class Plt(TestCase):
    def link(self, arch, linker, flags):
        folder = self.scratch()
        (folder / "calls.c").write_text(SOURCE)
        if linker == "lld":  # a cross gcc looks for it only among its own programs
            need("ld.lld")
            (folder / "ld.lld").symlink_to(run("which", "ld.lld").stdout.strip())
        elif linker == "gold":
            need(f"{TRIPLES[arch]}-ld.gold")
        command = *compiler(arch), "-B.", f"-fuse-ld={linker}", "-std=gnu11", "-w", "-fno-builtin", "-O2"
        run(*command, "-DTAKEN=0", *flags, "calls.c", "-o", "program", cwd=folder)
        return folder / "program"

    def call_targets(self, arch, binary):
        targets = {}
        for name, start, size in functions(binary):
            if name.removeprefix("call_") in [*IMPORTS, "indirect", "getuid"] and name.startswith("call_"):
                limits = f"--start-address={start}", f"--stop-address={start + size}"
                listing = run(f"{TRIPLES[arch]}-objdump", "-d", *limits, binary).stdout
                targets[name.removeprefix("call_")] = int(BRANCH.search(listing)[1], 16)
        return targets

    def assert_named(self, binary, entries, size):
        addresses = [start + offset for start in entries.values() for offset in range(size)]
        found = [place.frames[0].function for place in symbolize(binary, addresses)]
        self.assertEqual(found, [f"{name}@plt" for name in entries for _ in range(size)])

    def check(self, arch, smallest_entry):
        for linker, layouts in LAYOUTS[arch].items():
            for flags in layouts:
                with self.subTest(linker=linker, flags=flags):
                    binary = self.link(arch, linker, flags)
                    entries = self.call_targets(arch, binary)
                    self.assertEqual(len(entries), 6)
                    if "-static" in flags:
                        entries = {"indirect": entries["indirect"]}
                    self.assert_named(binary, entries, smallest_entry)

    def test_x86_64(self):
        self.check("x86-64", 8)

    def test_arm64(self):
        self.check("arm64", 16)

    def test_arm(self):
        self.check("arm", 12)

    def test_riscv64(self):
        self.check("riscv64", 16)

    def test_i386(self):
        self.check("i386", 8)

    def test_the_lazy_half_of_an_entry_and_the_header(self):
        binary = self.link("x86-64", "bfd", [*IBT, "-Wl,-z,lazy"])
        sections = run("readelf", "-SW", binary).stdout
        lazy, called = (
            int(re.search(rf" \{name} +PROGBITS +(\w+)", sections)[1], 16) for name in (".plt", ".plt.sec")
        )
        targets = self.call_targets("x86-64", binary)
        self.assert_named(binary, {name: targets[name] - called + lazy + 16 for name in IMPORTS}, 16)
        self.assertEqual(
            {place.frames[0].function for place in symbolize(binary, range(lazy, lazy + 16))}, {".plt"}
        )

    def test_without_symbols_or_a_section_table(self):
        binary = self.link("x86-64", "bfd", [])
        entries = self.call_targets("x86-64", binary)
        resolver = next(symbol.start for symbol in functions(binary) if symbol.name == "choose")
        entries[f"*ABS*+{resolver:#x}"] = entries.pop("indirect")
        image = bytearray(binary.read_bytes())
        struct.pack_into("<Q", image, 0x28, 0)  # e_shoff
        struct.pack_into("<HH", image, 0x3C, 0, 0)  # e_shnum, e_shstrndx
        binary.write_bytes(image)
        self.assert_named(binary, entries, 16)


if __name__ == "__main__":
    main()
