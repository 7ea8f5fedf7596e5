"""ARM code as distributions ship it: stripped, without tables, and partly written by hand."""
import struct

import staging
from staging import PID, SP, VDSO
from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import Recording, snapshot_event

FPSIMD_MAGIC = 0x46508001


class Untabled(staging.Staged):
    prefix = "untabled-"

    def check(self, expected, pc, words, more):
        self.assertEqual(
            self.snapshot(pc, [*words, 0, "start"], more=more), (f"_start;main;{expected}", "root")
        )


class Thumb(Untabled):
    arch, machine, abi, lr, sp, pc = "arm", "armv7l", 1, 14, 13, 15

    def test_neither_a_literal_nor_half_an_instruction_is_a_prologue(self):
        self.check("program;leaf", "leaf", [0, "lends_word", 0, "main"], {14: "pooled"})

    def test_prologue_after_a_negative_literal_or_arm_code(self):
        self.check("program;leaf", "leaf", [0, 0, 0, "main"], {14: "past_arm"})
        self.check("program;leaf", "leaf", [0, "main"], {14: "past_pool"})

    def test_computed_gotos(self):
        frame = [0, "lends_word", 0, "main"]
        self.check("program;leaf", "leaf", frame, {14: "handler"})
        for place in "handler_body", "last_handler_body":
            self.check("program", place, frame, {14: "handler"})

    def test_return_address_in_a_spare_register(self):
        nested = {14: "keeps_in_r3", 3: "keeps_in_ip", 12: "main"}
        self.check("keeps_in_ip;keeps_in_r3;leaf", "leaf", [], nested)
        self.check("keeps_in_ip", "after_helper", [], {14: "keeps_in_r3", 12: "main"})
        self.check("tail_calls", "tail_call", [], {14: "main", 3: "lends_word"})

    def test_one_register_cannot_hold_two_return_addresses(self):
        stack = self.snapshot("leaf", [0, "start"], more={14: "keeps_in_r3", 3: "keeps_in_r3"})
        self.assertEqual(stack[0], "incomplete;keeps_in_r3;keeps_in_r3;leaf")

    def test_aligned_stack_pointer(self):
        self.check("adds_back;leaf", "leaf", [0, 0, 0, "main"], {14: "adds_back", 7: 8})
        self.check("loads_back", "loads_back", [0, SP + 8, 0, "main"], {14: 0})
        self.check("moves_back", "moves_back", [0, 0, 0, "main"], {3: SP + 8, 14: 0})

    def test_another_stack_is_no_old_stack_pointer(self):
        self.check("changes_stack", "changes_stack", [0, "main"], {3: SP + 8, 14: "main"})

    def test_return_address_in_the_callers_frame(self):
        self.check("lends_word;borrows_word", "borrows_word", [0, "lends_word", 0, "main"], {14: 0})

    def test_helper_that_the_kernel_provides(self):
        self.check("unknown", 0xFFFF0FC4, [], {14: "main"})
        self.assertEqual(self.snapshot(0xFFFF0FC4, [0, "start"], more={14: 0})[1], "bad_memory")

    def test_subroutine_within_an_entry(self):
        more = {14: "subroutine", 4: "whole_interpreter"}
        self.check("whole_interpreter;subroutine;leaf", "leaf", [0, "main"], more)

    def test_stack_pointer_that_the_last_it_block_may_have_loaded(self):
        for words in [0, "main"], [0, SP + 8, 0, "main"]:
            self.check("last_round", "last_round", words, {14: 0})

    def test_saved_link_register_counts_until_a_frame_is_popped_into_it(self):
        def stack(lr):
            words = [0, SP + 24, lr, "lends_word", 0, "main", 0, "start", *[0] * 16]
            return self.snapshot("leaf", words, more={14: "raises"})[0]

        self.assertEqual(stack("whole_interpreter"), "_start;main;whole_interpreter;raises;leaf")
        self.assertEqual(stack("main"), "incomplete;raises;leaf")

    def test_no_function_runs_past_the_end_of_its_entry(self):
        stack = self.snapshot("past_entry", [0, "main", 0, "start"], more={14: 0})
        self.assertEqual(stack[0], "incomplete;program")

    def test_a_zero_is_no_root_on_the_word_of_an_entry_alone(self):
        stack = self.snapshot("leaf", [0, 0, 0, "main", 0, "start"], more={14: "leaves_trace"})
        self.assertEqual(stack[0], "incomplete;leaves_trace;leaf")

    def test_outlined_call_whose_entry_pops_too_little(self):
        for place in "outlines", "outlines_again":
            self.check("outlines;leaf", "leaf", ["main", 0], {14: place})


class Arm64(Untabled):
    arch, machine, abi, lr, sp, pc = "arm64", "aarch64", 2, 30, 31, 32
    RETURN = VDSO + 0x7B0

    def test_return_address_in_a_spare_register(self):
        self.check("outer;inner;leaf", "leaf", [0, 0], {30: "inner", 4: "outer", 11: SP + 16, 15: "main"})
        self.check("outer", "outer", [], {30: "inner", 15: "main"})
        self.check("outer", "outer_entry", [], {30: "main", 15: "inner"})

    def test_helper_that_may_return_for_its_caller(self):
        self.check("outer;leaves_early", "leaves_early", [], {30: "outer", 15: "main"})

    def test_a_result_is_not_kept_across_its_call(self):
        stack = self.snapshot("leaf", [0, "start"], more={30: "result", 0: "main"})
        self.assertEqual(stack[0], "incomplete;jumps_to_result;leaf")

    def signal_frame(self, at, magic=FPSIMD_MAGIC):
        """Of a signal that interrupts `leaf`, with sp `at` words into the snapshot."""
        words = [0] * 80
        words[68:72] = [SP + 8 * (at + 80), "main", SP + 8 * (at + 80), "leaf"]
        words[74] = magic
        return words

    def test_signal_without_the_vdso(self):
        self.check("leaf;vdso;leaf", "leaf", self.signal_frame(0), {30: self.RETURN})
        for pc in self.RETURN, self.RETURN + 4:
            self.check("leaf;vdso", pc, self.signal_frame(0), {30: self.RETURN, 29: SP + 624})
        handler = [0, self.RETURN, *self.signal_frame(2)]
        self.check("leaf;vdso;main;vdso", VDSO + 0x100, handler, {30: "main", 29: SP})

    def test_no_signal_frame_is_made_up(self):
        words = [*self.signal_frame(0, magic=0), 0, "start"]
        self.assertEqual(
            self.snapshot("leaf", words, more={30: self.RETURN}), ("incomplete;vdso;leaf", "binary_missing")
        )

    def test_signal_in_a_chain_without_the_vdso(self):
        expected = ("_start;main;gap;vdso;main", "root")
        self.assertEqual(self.chain("main", self.RETURN, "inner", "main", "start", lr="main"), expected)
        within = self.chain(VDSO + 0x100, VDSO + 0x200, "main", "start", lr=VDSO + 0x200)
        self.assertEqual(within, ("incomplete;_start;main;vdso;vdso", "binary_missing"))

    def test_addresses_of_52_bits(self):
        """The program lies above 48 bits, and another file where it would be without those."""
        high, low = 0xA_FFFF_0000_0000, 0xFFFF_0000_0000
        for sp in low + SP, high + SP:
            for signature in 0, 5 << 52:
                at = {name: address + high | signature for name, address in self.at.items()}
                recording = Recording(snapshot_event(self.machine), arch=self.machine)
                recording.comm(PID, "program")
                recording.mmap(PID, 0x400000, 0x1000, "/program")
                recording.mmap(PID, low + 0x400000, 0x1000, "/other")
                recording.mmap(PID, high + 0x400000, 0x1000, "/program")
                registers = {30: at["main"], 31: sp, 32: self.at["leaf"]}
                stack = struct.pack("<2Q", 0, at["start"])
                recording.sample(PID, self.at["leaf"], chain=[], registers=registers, stack=stack, abi=2)
                data = self.scratch() / "data"
                recording.write(data)
                stacks = parse_folded(unspool("folded", "--sysroot", self.folder, data).stdout)
                self.assertEqual(list(stacks), [("program", "_start", "main", "leaf")], (sp, signature))


if __name__ == "__main__":
    harness.main()
