"""The instruction decoders against objdump, on all of libc, libm and libstdc++ and on random encodings."""
import random
import re
from pathlib import Path

import disassembly
from support.harness import TRIPLES, TestCase, compiler, main, need, run, tool

ALWAYS = 14
LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t(.*)$", re.M)
# Data, and encodings that objdump rejects or that the architecture leaves unpredictable.
NO_INSTRUCTION = re.compile(r"^\.|^$|\(bad\)|undefined|unpredictable|illegal|<und|<overflow|\?\?", re.I)
# What objdump prints, as "CODE: TEXT", although no processor that runs Linux programs gives it that meaning.
ARM_ODDITIES = [
    r"r15|\bpc\b|\^|\{\}|#-?0\]!|\], #-?0$",  # pc as any operand, other modes' registers, nothing to move
    r": (ldc|stc|mrc2|mrrc2|cf|[ls]fm|ldf|pldw\t\[\w+\],)",  # coprocessors of the past
    r": (bf(l|x|lx|csel)?\w?\w?\t[0-9a-f]+,|bl?xns|clrm|[wd]ls|le(tp)?\t)",  # microcontrollers
    r": (ldr|str)d\w*\t(r\d?[13579]|r14), \[",  # impossible pairs
    r"^.1[0246]\w+: (tst|teq|cmp|cmn|msr)|^f[89][0-7]. .[0-7]..: ",  # reserved bits that are set
]
ODDITIES = {
    # Lone prefixes, 16-bit and kernel code; and APX, at which analysis stops.
    "x86-64": r"rex\S*$|\b(jmpw|callw|xbeginw|vmwrite|[cd]r\d+)\b|^((66|67|f[023]|[23][6e]|6[45]) )*d5 ",
    "i386": r"\b(jmpw|callw|xbeginw|vmwrite|[cdt]r\d+|addr16|data16)\b|^((67|f[023]|[23][6e]"
    r"|6[45]) )*66 .*: .*j\w+ |^d6 ",
    "riscv64": r"\.\dbyte",
    "arm64": r": (dcps|rcw|m[rs]rs|msrr|sysp)|#0(\]!)?$",  # debug state, kernel code, write-back of nothing
    "arm": "|".join(ARM_ODDITIES),
    "thumb": "|".join([*ARM_ODDITIES, r": (ld|st)m.*\{.*r13"]),  # sp in a list
}

# instruction set: (architecture, objdump's options, its reader, the registers never to be written falsely)
SETS = {
    "x86-64": ("x86-64", ("-Mintel", "--insn-width=15"), disassembly.x86_64, {6, 7}),
    "arm64": ("arm64", (), disassembly.arm64, {29, 30, 31}),
    "arm": ("arm", ("-Mreg-names-raw",), disassembly.arm, {7, 11, 13, 14}),
    "thumb": ("arm", ("-Mreg-names-raw",), disassembly.arm, {7, 11, 13, 14}),
    "riscv64": ("riscv64", ("-Mno-aliases,numeric",), disassembly.riscv64, set(range(32))),
    "i386": ("i386", ("-Mintel", "--insn-width=15"), disassembly.i386, {4, 5}),
}


def disassemble(isa, *arguments):
    """{bytes as objdump groups them: (address, text)}, with each encoding once."""
    arch, options = SETS[isa][:2]
    need(f"{TRIPLES[arch]}-objdump")
    listing = run(f"{TRIPLES[arch]}-objdump", *options, *arguments).stdout
    return {code: (address, text) for address, code, text in LINE.findall(listing)}


def disagreement(isa, size, text, decoded):
    if decoded == "invalid":
        return "invalid"
    meaning, sacred = SETS[isa][2](text), SETS[isa][3]
    decoded_size, flow, condition, target, mask = (int(w) if w.isdigit() else w for w in decoded.split())
    written = {number for number in range(mask.bit_length()) if mask >> number & 1}
    is_conditional = condition != ALWAYS
    if (decoded_size, flow) != (size, meaning.flow):
        return f"{flow} of {decoded_size} bytes"
    if meaning.target is not None and target != meaning.target:
        return f"target {target:x}"
    # Thumb's branches may have their condition from an IT block.
    if flow == "jump" and is_conditional != meaning.is_conditional and (isa != "thumb" or is_conditional):
        return f"condition {condition}"
    if meaning.written - written or (written - meaning.written) & sacred:
        return f"writes {sorted(written)}"
    return None


def disagreements(isa, listing):
    rows = [
        (address, b"".join(bytes.fromhex(unit)[::-1] for unit in code.split()), text)
        for code, (address, text) in listing.items()
        if not (isa in ("x86-64", "i386") and code.startswith("9b "))  # objdump joins fwait to what follows
        and code != "e8 00 00 00 00"  # on i386 it only reads the pc
        and not NO_INSTRUCTION.search(re.sub(r"(?<=\w) <\S+>$", "", text))
    ]
    lines = "".join(f"{address} {code.hex()}\n" for address, code, _ in rows)
    answers = run(tool("decode"), isa, input=lines).stdout.splitlines()
    assert len(answers) == len(rows)
    found = (
        (code, text, disagreement(isa, len(code), text, answer))
        for (_, code, text), answer in zip(rows, answers)
    )
    return len(rows), [f"{code.hex()} {text}: {why}" for code, text, why in found if why]


class ObjdumpTest(TestCase):
    def check(self, isa, listing, at_least):
        count, found = disagreements(isa, listing)
        print(f"{isa}: {count} distinct encodings")
        self.assertGreater(count, at_least)
        self.assertEqual(len(found), 0, "\n" + "\n".join(found[:40]))

    def libraries(self, arch, *names):
        command = compiler(arch, cxx=True)
        return [Path(run(*command, f"-print-file-name={name}").stdout.strip()) for name in names]

    def test_shared_libraries(self):
        for isa in ("x86-64", "arm64", "riscv64", "i386"):
            with self.subTest(isa):
                files = self.libraries(isa, "libc.so.6", "libm.so.6", "libstdc++.so.6")
                self.check(isa, disassemble(isa, "-d", *files), 80000)

    def test_32_bit_arm_libraries(self):
        """The shared libraries are stripped of the symbols that tell ARM from Thumb from data."""
        program = self.scratch() / "everything"
        archives = self.libraries("arm", "libc.a", "libm.a", "libstdc++.a")
        leniency = "-Wl,--allow-multiple-definition,--unresolved-symbols=ignore-all"
        whole = ("-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive")
        run(*compiler("arm"), "-static", leniency, *whole, "-o", program)
        listing = disassemble("arm", "-d", program)
        self.check("arm", {code: row for code, row in listing.items() if len(code) == 8}, 500)
        self.check("thumb", {code: row for code, row in listing.items() if len(code) != 8}, 50000)

    def test_random_encodings(self):
        """These reach what the libraries do not use, which is most of the ARM instruction set."""
        noise = self.scratch() / "noise"
        noise.write_bytes(random.Random(1).randbytes(200000))
        machines = {
            "x86-64": ["i386:x86-64"],
            "arm64": ["aarch64"],
            "riscv64": ["riscv:rv64"],
            "i386": ["i386"],
            "arm": ["armv8-a"],
            "thumb": ["armv8-a", "-Mforce-thumb"],
        }
        for isa, machine in machines.items():
            with self.subTest(isa):
                listing = disassemble(isa, "-D", "-b", "binary", "-m", *machine, noise)
                odd = re.compile(ODDITIES[isa])
                usual = {code: row for code, row in listing.items() if not odd.search(f"{code}: {row[1]}")}
                self.check(isa, usual, 10000)


if __name__ == "__main__":
    main()
