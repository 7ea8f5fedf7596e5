"""`script -F +via` and `doctor` tell what gave each frame, in programs that leave only one way to find it."""
import collections
import json
import re
import struct

from support import harness
from support.harness import compiler, run, unspool
from support.perfdata import REGS_USER, USER, USUAL, Event, Recording, snapshot_event

PID, SP, VDSO = 7, 0x7F00_0000, 0x7000_0000

# In each, _start calls outer, which calls inner. Only inner has no table.
X86_64 = """
_start:   .cfi_startproc; .cfi_undefined rip; call outer
at_start: hlt; .cfi_endproc
outer:    .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
          mov %rsp, %rbp; .cfi_def_cfa_register rbp; call inner
at_outer: pop %rbp; .cfi_def_cfa rsp, 8; ret; .cfi_endproc
inner:    push %rbp; mov %rsp, %rbp
at_inner: nop; pop %rbp; ret
"""
ARM64 = """
_start:   .cfi_startproc; .cfi_undefined x30; bl outer
at_start: brk 0; .cfi_endproc
outer:    .cfi_startproc; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16
          .cfi_offset x29, -16; .cfi_offset x30, -8; mov x29, sp; bl inner
at_outer: ldp x29, x30, [sp], 16; ret; .cfi_endproc
inner:    nop
at_inner: ret
"""
ARM = """
.arm
.globl __aeabi_unwind_cpp_pr0; .set __aeabi_unwind_cpp_pr0, 0
_start:   .fnstart; .cantunwind; bl outer
at_start: b .; .fnend
outer:    .fnstart; push {r4, lr}; .save {r4, lr}; bl inner
at_outer: pop {r4, pc}; .fnend
inner:    .fnstart; .cantunwind; push {r4, lr}
at_inner: nop; pop {r4, pc}; .fnend
"""


class Via(harness.TestCase):
    def build(self, arch, text, *flags):
        """The addresses of the three frames, innermost first."""
        self.root = self.scratch()
        source, program = self.root / "program.s", self.root / "program"
        ends = {"_start": "outer", "outer": "inner", "inner": "."}
        symbols = "".join(
            f".type {name}, %function; .size {name}, {end} - {name}\n" for name, end in ends.items()
        )
        source.write_text(f".globl _start\n{text}{symbols}")
        layout = "-Wl,-Ttext-segment=0x400000,-z,noseparate-code"
        run(*compiler(arch), "-nostdlib", "-static", "-no-pie", layout, *flags, source, "-o", program)
        at = {line.split()[2]: int(line.split()[0], 16) for line in run("nm", program).stdout.splitlines()}
        labels = ["at_inner", "at_outer", "at_start"]
        run(f"{harness.TRIPLES[arch]}-strip", *(f"-N{label}" for label in labels), program)
        return [at[label] for label in labels]

    def begin(self, *events, arch="x86_64"):
        data = Recording(*events, arch=arch)
        data.comm(PID, "program")
        data.mmap(PID, 0x400000, 0x1000, "/program")
        return data

    def unspool(self, data, *arguments):
        return unspool(*arguments, "--sysroot", self.root, "-i", data.write(self.root / "data")).stdout

    def assert_frames(self, data, *expected):
        """Each sample as its frames' lines; `doctor` must count the same, in both its forms."""
        samples = self.unspool(data, "script", "-F", "sym,via").strip().split("\n\n")
        frames = [[line.split(None, 1)[1] for line in sample.strip().splitlines()] for sample in samples]
        self.assertEqual(frames, list(expected))
        counts = collections.Counter(re.findall(r" via (\S+)", "\n".join(samples)))
        report = json.loads(self.unspool(data, "doctor", "--json"))
        self.assertEqual(report["frames_via"], counts)
        rows = re.findall(r"(\S+)% +(\S+) +(\d+)\n", self.unspool(data, "doctor").split("What gave")[1])
        self.assertEqual([int(count) for _, _, count in rows], sorted(counts.values(), reverse=True))
        for share, via, count in rows:
            self.assertEqual(int(count), counts[via])
            self.assertAlmostEqual(float(share), 100 * counts[via] / sum(counts.values()), delta=0.051)

    def add_x86_snapshot(self, data, inner, outer, start):
        stack = struct.pack("<4Q", SP + 16, outer, 0, start)
        data.sample(PID, inner, chain=[], registers={6: SP, 7: SP, 8: inner}, stack=stack)

    def test_one_stack_that_is_found_in_two_ways(self):
        addresses = self.build("x86-64", X86_64)
        data = self.begin(snapshot_event("x86_64"), Event())
        self.add_x86_snapshot(data, *addresses)
        data.sample(PID, addresses[0], chain=[USER, *addresses], event=data.events[1])
        self.add_x86_snapshot(data, *addresses)
        unwound = ["inner via sample", "outer via analysis", "_start via cfi"]
        self.assert_frames(
            data, unwound, ["inner via sample", "outer via chain", "_start via chain"], unwound
        )

    def test_the_field_only_adds_to_the_line_of_a_frame(self):
        data = self.begin(snapshot_event("x86_64"))
        self.add_x86_snapshot(data, *self.build("x86-64", X86_64, "-g"))
        for options, frames in (([], 3), (["--lines"], 3), (["-G"], 1), (["-G", "--lines"], 1)):
            text = self.unspool(data, "script", "-F", "+via", *options)
            rest, count = re.subn(r"(?m)(?<=\(/program\)) via \w+$", "", text)
            self.assertEqual((rest, count), (self.unspool(data, "script", *options), frames), options)

    def test_a_chain_that_inject_wrote(self):
        data = self.begin(snapshot_event("x86_64"))
        self.add_x86_snapshot(data, *self.build("x86-64", X86_64))
        self.unspool(data, "inject", "-o", self.root / "injected")
        text = unspool("script", "-F", "via", "--sysroot", self.root, self.root / "injected").stdout
        self.assertEqual(re.findall(r"via (\S+)", text), ["sample", "analysis", "cfi"])

    def test_a_runtime_gives_its_name(self):
        _, outer, start = self.build("x86-64", X86_64.replace("call inner", "call *%rax"))
        data = self.begin(snapshot_event("x86_64"))
        data.mmap(PID, VDSO, 0x1000, "[vdso]", build_id="ab" * 20)
        self.add_x86_snapshot(data, VDSO + 0x800, outer, start)
        self.assert_frames(data, ["[unknown] via sample", "outer via no-vdso", "_start via cfi"])

    def test_sframe(self):
        addresses = self.build("x86-64", X86_64.replace(".cfi_undefined rip;", ""), "-Wa,--gsframe")
        run(f"{harness.TRIPLES['x86-64']}-objcopy", "-R", ".eh_frame*", self.root / "program")
        data = self.begin(snapshot_event("x86_64"))
        self.add_x86_snapshot(data, *addresses)
        self.assert_frames(data, ["inner via sample", "outer via analysis", "_start via sframe"])

    def test_exidx(self):
        inner, outer, start = self.build("arm", ARM)
        data = self.begin(snapshot_event("armv7l"), arch="armv7l")
        stack = struct.pack("<4I", 0, outer, 0, start)
        data.sample(PID, inner, chain=[], registers={13: SP, 15: inner}, stack=stack, abi=1)
        self.assert_frames(data, ["inner via sample", "outer via analysis", "_start via exidx"])

    def test_the_link_register_and_a_gap_for_want_of_it(self):
        inner, outer, start = self.build("arm64", ARM64)
        data = self.begin(Event(fields=USUAL | REGS_USER, register_mask=1 << 30), arch="aarch64")
        data.sample(PID, inner, chain=[USER, inner, start], registers={30: outer})
        data.sample(PID, inner, chain=[USER, inner, start])
        self.assert_frames(
            data,
            ["inner via sample", "outer via lr", "_start via chain"],
            ["inner via sample", "[gap]", "_start via chain"],
        )


if __name__ == "__main__":
    harness.main()
