"""Made-up snapshots at each stage of a generated function's frame. `leaf` was called by `caller`, and that by
`base`, whose own record ends the chain."""
import re
import struct

from support.harness import TestCase, main, parse_folded, unspool
from support.jitdump import Jitdump
from support.perfdata import REGS_USER, USER, USUAL, Event, Recording, snapshot_event

PID, LEAF, CALLER, BASE, STALE, STACK = 7, 0x10000, 0x20000, 0x30000, 0x40000, 0x7FFF_0000
NAMES = {LEAF: "leaf", CALLER: "caller", BASE: "base", STALE: "stale"}
RETURN = CALLER + 0x40
# Words from STACK: two locals of leaf, its record, two locals of caller, its record, and that of base.
LEAF_RECORD, CALLER_RECORD = STACK + 16, STACK + 48
WORDS = [0, STALE + 0x40, CALLER_RECORD, RETURN, 1, 1, STACK + 64, BASE + 0x40, 0, 0]
SLOTS = {"x86_64": {"pc": 8, "sp": 7, "fp": 6, "rcx": 2}, "aarch64": {"pc": 32, "sp": 31, "fp": 29, "lr": 30}}


class Frames(TestCase):
    def setUp(self):
        self.jit_dir = self.scratch()

    def write_map(self, tag=""):
        lines = (f"{address:x} 100 {tag}{name}\n" for address, name in NAMES.items())
        (self.jit_dir / f"perf-{PID}.map").write_text("".join(lines))

    def stack_of(self, arch, offset, words=WORDS, **registers):
        data = Recording(snapshot_event(arch), arch=arch)
        data.mmap(PID, LEAF, 0x40000, "//anon")
        values = {SLOTS[arch][name]: value for name, value in {"pc": LEAF + offset, **registers}.items()}
        stack = struct.pack(f"<{len(words)}Q", *words)[registers["sp"] - STACK :]
        data.sample(PID, LEAF + offset, chain=[], registers=values, stack=stack)
        (stack,) = parse_folded(unspool("folded", data.write(self.jit_dir / "perf.data")).stdout)
        return [re.sub(r"^(JS:\*?|py::|void A\.)|\(\)$", "", frame) for frame in stack[2:]]

    def assert_true_stack(self, *arguments, **registers):
        self.assertEqual(self.stack_of(*arguments, **registers), ["base", "caller", "leaf"])

    def test_x86_64_without_code(self):
        for tag in "", "JS:":
            self.write_map(tag)
            self.assert_true_stack("x86_64", 0, sp=LEAF_RECORD + 8, fp=CALLER_RECORD)
            self.assert_true_stack("x86_64", 8, sp=LEAF_RECORD, fp=CALLER_RECORD)
            self.assert_true_stack("x86_64", 9, sp=LEAF_RECORD, fp=LEAF_RECORD)
            self.assert_true_stack("x86_64", 0x30, [LEAF_RECORD, *WORDS[1:]], sp=STACK, fp=LEAF_RECORD)
        self.write_map()
        self.assert_true_stack("x86_64", 0x80, sp=LEAF_RECORD + 8, fp=CALLER_RECORD)

    def test_cpythons_trampoline_has_no_record(self):
        for size in 11, 15:  # without and with endbr64
            self.write_map()
            path = self.jit_dir / f"perf-{PID}.map"
            path.write_text(path.read_text().replace("100 leaf", f"{size:x} py::leaf"))
            words = [0, 0, STALE + 0x40, *WORDS[3:]]  # its padding holds an old return address
            self.assert_true_stack("x86_64", size - 5, words, sp=LEAF_RECORD, fp=CALLER_RECORD)

    def test_v8_marks_what_may_be_an_epilogue(self):
        self.write_map("JS:*")
        returning = self.stack_of("x86_64", 0x80, sp=LEAF_RECORD + 8, fp=CALLER_RECORD, rcx=1)
        self.assertEqual(returning, ["base", "[gap]", "leaf"])
        self.assert_true_stack("x86_64", 0x30, sp=STACK, fp=LEAF_RECORD, rcx=1)
        # An old return address is on top.
        self.assert_true_stack("x86_64", 0x30, sp=STACK + 8, fp=LEAF_RECORD, rcx=STACK)

    def write_java_map(self, **others):
        names = {address: f"void A.{name}()" for address, name in NAMES.items()}
        names.update({address: name for name, address in others.items()})
        lines = (f"{address:x} 100 {name}\n" for address, name in names.items())
        (self.jit_dir / f"perf-{PID}.map").write_text("".join(lines))

    def test_hotspot_marks_a_frame_that_is_built_before_it_is_linked(self):
        self.write_java_map()
        old_record = [CALLER_RECORD, *WORDS[1:]]
        for offset in 7, 12, 32 + 7, 32 + 12:
            stack = self.stack_of("x86_64", offset, old_record, sp=STACK, fp=CALLER_RECORD)
            self.assertEqual(stack, ["base", "[gap]", "leaf"], offset)
        self.assertEqual(self.stack_of("x86_64", 15, old_record, sp=STACK, fp=STACK), ["leaf"])
        self.assert_true_stack("x86_64", 8, sp=LEAF_RECORD, fp=CALLER_RECORD)
        self.assert_true_stack("x86_64", 0x31, [LEAF_RECORD, *WORDS[1:]], sp=STACK, fp=LEAF_RECORD)

    def test_hotspot_marks_compiled_frames_that_link_no_record(self):
        self.write_java_map(Interpreter=STALE)
        # Both methods have saved the interpreted frame's pointer. Its last sp is two words below its record.
        record = STACK + 64
        words = [0, 0, record, RETURN, record, STALE + 0x40, STACK + 48, 0, record + 16, BASE + 0x40, 0, 0]
        for arch, registers in ("x86_64", {}), ("aarch64", {"lr": LEAF + 0x20}):
            stack = self.stack_of(arch, 0x30, words, sp=STACK, fp=record, **registers)
            self.assertEqual(stack, ["base", "[gap]", "leaf"], arch)

    def test_chains_of_a_jvm_without_frame_pointers(self):
        methods = [LEAF + 0x100 * number for number in range(32)]
        lines = [f"{BASE:x} 100 Interpreter", *(f"{at:x} 100 void A.m{at:x}()" for at in methods)]
        (self.jit_dir / f"perf-{PID}.map").write_text("\n".join(lines))
        interpreted = [[method + 0x80, BASE + 0x40] for method in methods]
        for earlier, has_gap in [
            ([], False),
            ([[LEAF + 0x80, 12345]] * 3, True),
            (interpreted, True),
            ([[LEAF + 0x80, LEAF + 0x180], *interpreted], False),
        ]:
            data = Recording()
            data.mmap(PID, LEAF, 0x40000, "//anon")
            for chain in *earlier, [LEAF + 0x80, BASE + 0x40, BASE + 0x40]:
                data.sample(PID, chain[0], chain=[USER, *chain])
            done = unspool("folded", data.write(self.jit_dir / "perf.data"))
            (last,) = [stack for stack in parse_folded(done.stdout) if stack.count("Interpreter") == 2]
            self.assertEqual("[gap]" in last, has_gap, earlier)
            self.assertIn("in an epilogue", done.stderr)

    def test_dotnet_replaces_a_running_method(self):
        self.write_map()
        path, name = self.jit_dir / f"perf-{PID}.map", "void [A] A::Leaf()[OptimizedTier1OSR]"
        path.write_text(path.read_text().replace("leaf", name))
        words = [CALLER_RECORD, STALE + 0x40, *WORDS[2:]]  # its own record, below that of the old method
        self.assertEqual(self.stack_of("x86_64", 0x30, words, sp=STACK, fp=STACK), ["base", "caller", name])
        data = Recording()
        data.mmap(PID, LEAF, 0x40000, "//anon")
        data.sample(PID, LEAF + 0x30, chain=[USER, LEAF + 0x30, STALE + 0x40, BASE + 0x40])
        (stack,) = parse_folded(unspool("folded", data.write(self.jit_dir / "perf.data")).stdout)
        self.assertEqual(stack[2:], ("base", "[gap]", name))

    def test_arm64_without_code(self):
        self.write_map()
        self.assert_true_stack("aarch64", 0, sp=LEAF_RECORD + 16, fp=CALLER_RECORD, lr=RETURN)
        self.assert_true_stack("aarch64", 0x30, sp=STACK, fp=LEAF_RECORD, lr=RETURN)
        self.assert_true_stack("aarch64", 0x50, sp=STACK, fp=LEAF_RECORD, lr=LEAF + 0x40)
        self.assert_true_stack("aarch64", 0x80, sp=LEAF_RECORD + 16, fp=CALLER_RECORD, lr=RETURN)

    def write_dump(self, code, *unwind_data):
        self.write_map()
        dump = Jitdump(PID)
        if unwind_data:
            dump.unwind(1, *unwind_data)
        dump.load(1, LEAF, code, "leaf")
        (self.jit_dir / f"jit-{PID}.dump").write_bytes(dump.data)

    def test_by_the_code_of_a_jitdump(self):
        # push %rbp; mov %rsp, %rbp; push %rax; nop; leave; ret
        self.write_dump(bytes.fromhex("55 4889e5 50 90 c9 c3"))
        self.assert_true_stack("x86_64", 0, sp=LEAF_RECORD + 8, fp=CALLER_RECORD)
        self.assert_true_stack("x86_64", 1, sp=LEAF_RECORD, fp=CALLER_RECORD)
        self.assert_true_stack("x86_64", 5, sp=STACK + 8, fp=LEAF_RECORD)
        self.assert_true_stack("x86_64", 7, sp=LEAF_RECORD + 8, fp=CALLER_RECORD)

    def callers_by_chain(self, arch, offset, is_linked):
        """What lies between `base` and `leaf`, given the chain that the kernel would walk."""
        has_lr = "lr" in SLOTS[arch]
        event = Event(fields=USUAL | REGS_USER, register_mask=1 << 30) if has_lr else Event()
        data = Recording(event, arch=arch)
        data.mmap(PID, LEAF, 0x40000, "//anon")
        chain = [USER, LEAF + offset, *[RETURN] * is_linked, BASE + 0x40]
        data.sample(PID, LEAF + offset, chain=chain, registers={30: RETURN} if has_lr else None)
        (stack,) = parse_folded(unspool("folded", data.write(self.jit_dir / "perf.data")).stdout)
        return stack[stack.index("base") + 1 : stack.index("leaf")]

    def test_a_chain_is_marked_or_repaired_in_a_prologue(self):
        self.write_map()
        self.assertEqual(self.callers_by_chain("x86_64", 1, False), ("[gap]",))
        self.assertEqual(self.callers_by_chain("x86_64", 0x30, True), ("caller",))
        for offset in 0, 4, 8, 0x80:
            self.assertEqual(self.callers_by_chain("aarch64", offset, offset == 8), ("caller",))

    def test_a_chain_is_checked_by_the_code_of_a_jitdump(self):
        self.write_dump(bytes.fromhex("55 4889e5 50 90 c9 c3"))
        for offset, is_linked in (0, False), (1, False), (4, True), (6, True), (7, False):
            expected = "caller" if is_linked else "[gap]"
            self.assertEqual(self.callers_by_chain("x86_64", offset, is_linked), (expected,), offset)
        # stp x29, x30, [sp, #-16]!; mov x29, sp; nop; ldp x29, x30, [sp], #16; ret
        self.write_dump(struct.pack("<5I", 0xA9BF7BFD, 0x910003FD, 0xD503201F, 0xA8C17BFD, 0xD65F03C0))
        for offset in range(0, 20, 4):
            self.assertEqual(self.callers_by_chain("aarch64", offset, offset in (8, 12)), ("caller",), offset)

    def test_by_unwind_data_with_its_header_first_or_last(self):
        code = b"\x0f\x0b" * 5  # says nothing; the data follows it at the next multiple of 8
        # The CFA is sp + 32, and the return address lies just below.
        cie = struct.pack("<II", 20, 0) + bytes.fromhex("01 7a5200 01 78 10 01 1b 0c0720 9001 0000")
        fde = struct.pack("<IIiI4x", 16, len(cie) + 4, -(16 + len(cie) + 8), len(code))
        for header_first in False, True:
            self.write_dump(code, cie + fde + bytes(4), bytes.fromhex("011b033b") + bytes(16), header_first)
            self.assert_true_stack("x86_64", 4, sp=STACK, fp=CALLER_RECORD)


if __name__ == "__main__":
    main()
