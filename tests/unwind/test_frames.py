"""States that are rare in real recordings, staged on programs whose every instruction is known."""
import staging
from staging import SP, VDSO
from support import harness
from support.perfdata import KERNEL


class Arm64(staging.Staged):
    arch, machine, abi, lr, sp, pc = "arm64", "aarch64", 2, 30, 31, 32

    def test_caller_comes_from_lr_exactly_where_the_record_is_not_linked(self):
        whole = ("_start;main;parent", "root")
        for place in ("entry", "unlinked", "return"):
            self.assertEqual(self.chain(place, "start", lr="main"), whole, place)
        self.assertEqual(self.chain("linked", "main", "start", lr="main"), whole)
        self.assertEqual(self.chain("parent", "main", "start", lr="parent"), whole)
        self.assertEqual(
            self.chain("leaf", "main", "start", lr="parent"), ("_start;main;parent;leaf", "root")
        )

    def test_recursion_is_neither_doubled_nor_lost(self):
        expected = ("_start;main;parent;parent;parent", "root")
        self.assertEqual(self.chain("unlinked", "recursion", "main", "start", lr="recursion"), expected)
        self.assertEqual(
            self.chain("linked", "recursion", "recursion", "main", "start", lr="recursion"), expected
        )

    def test_a_jump_buffer_is_no_frame(self):
        stack = [SP + 16, "main", 0, "start"]
        before = self.snapshot("leaf", stack, more={0: SP, 29: SP, 30: "before_jump"})
        self.assertEqual(before, ("_start;main;jumps_back;leaf", "root"))
        during = self.snapshot("jumping", stack, more={0: SP - 80, 29: SP, 30: "parent"})
        self.assertEqual(during[0], "incomplete;jumps_back")
        self.assertEqual(
            self.chain("pointer_loaded", "start", lr="parent")[0], "_start;gap;parent;jumps_back"
        )

    def test_longjmp_keeps_lr_in_another_register(self):
        found = self.snapshot(
            "leaf", [0, "start"], more={0: SP - 80, 13: "main", 29: SP, 30: "frameless_jump"}
        )
        self.assertEqual(found, ("_start;main;jumps_frameless;leaf", "root"))

    def test_a_call_overwrites_the_link_register(self):
        for place, function in ("forgotten", "forgets_lr"), ("read", "reads_lr"):
            stack = self.snapshot("leaf", [0, "start"], more={29: SP, 30: place})
            self.assertEqual(stack[0], f"incomplete;{function};leaf")

    def test_chain_of_one_entry(self):
        self.assertEqual(self.chain("leaf", lr="parent"), ("incomplete;parent;leaf", "broken_chain"))

    def test_a_signal_that_is_half_delivered_leaves_the_interrupted_stack(self):
        kept = {number: 1000 + number for number in range(19, 29)}
        old_sp = SP + 8 * 80
        saved = {**kept, 29: old_sp, 30: "parent", 31: old_sp, 32: "leaf"}
        frame = [*[0] * 39, *(saved.get(number, 0) for number in range(41))]
        stack = [*frame, old_sp + 32, "main", 0, 0, 0, "start"]

        def sampled(pc, changes):
            more = {**kept, 29: SP + 8 * 78, 30: "parent", **changes}
            return self.snapshot(pc, stack, more=more, chain=[KERNEL, 2**63], ip=2**63)

        whole = self.snapshot("leaf", [SP + 32, *stack[81:]], more={29: SP, 30: "parent"})
        self.assertEqual(whole, ("_start;main;parent;leaf", "root"))
        self.assertEqual(sampled("leaf", {}), whole)
        self.assertEqual(sampled("entry", {}), whole)  # pc is the handler's, and lr is not yet
        self.assertEqual(sampled("leaf", {30: VDSO}), whole)
        self.assertNotEqual(sampled("leaf", {20: 7}), whole)

    def test_signed_link_register_at_each_address_width(self):
        for signature in (0x2B << 48, 0x1A2B << 39):
            stack, _ = self.chain("leaf", "main", "start", lr=self.at["parent"] | signature)
            self.assertEqual(stack, "_start;main;parent;leaf")

    def test_unknowable_callers_are_gaps(self):
        self.assertEqual(self.chain("leaf", "main", "start")[0], "_start;main;gap;leaf")
        self.assertEqual(
            self.chain("linked", "unchained", "start", lr="unchained")[0], "_start;gap;unchained;parent"
        )
        self.assertEqual(self.chain("linked", "leaf", 0x1234, "start", lr="main")[0], "_start;gap;parent")

    def test_signal_record(self):
        raised = self.chain("linked", "restorer", "stale", "raised", "main", "start", lr="restorer")
        self.assertEqual(raised[0], "_start;main;parent;raises;restorer;parent")
        elsewhere = self.chain("linked", "restorer", "parent", "main", "start", lr="restorer")
        self.assertEqual(elsewhere[0], "_start;main;gap;restorer;parent")
        returning = self.chain(
            "past_restorer", "stale", "raised", "main", "start", lr="restorer", in_kernel=True
        )
        self.assertEqual(returning[0], "_start;main;parent;raises;restorer")

    def test_limits(self):
        self.assertEqual(self.chain("linked", *["recursion"] * 126, lr="recursion")[1], "kernel_limit")
        limited = self.chain("leaf", "main", "start", lr="parent", options=["--max-stack", "2"])
        self.assertEqual(limited, ("incomplete;parent;leaf", "depth_limit"))

    def test_snapshot_ends(self):
        frames = [0, "main", 0, "start"]
        self.assertEqual(self.snapshot("parent", frames), ("_start;main;parent", "root"))
        self.assertEqual(self.snapshot("parent", frames[:2], room=16), ("truncated;main;parent", "truncated"))
        self.assertEqual(self.snapshot("parent", frames[:2]), ("incomplete;main;parent", "bad_memory"))
        self.assertEqual(
            self.snapshot("parent", [0, "leaf", 0, "start"]), ("incomplete;parent", "bad_memory")
        )
        self.assertEqual(self.snapshot("parent", frames, path="/gone"), ("incomplete;gone", "binary_missing"))

    def test_epilogue_that_cfi_does_not_describe(self):
        self.assertEqual(
            self.snapshot("return", [0, "start"], more={30: "main"}), ("_start;main;parent", "root")
        )

    def test_record_is_unlinked_in_a_long_epilogue(self):
        self.assertEqual(self.chain("large_epilogue", "start", lr="main"), ("_start;main;large", "root"))

    def test_leaf_that_keeps_its_size_in_a_register(self):
        stack = self.snapshot("large_leaf", [0] * (4112 // 8) + [0, "start"], more={12: 4112, 30: "main"})
        self.assertEqual(stack, ("_start;main;program", "root"))

    def test_switch_after_arguments_are_released_is_no_tail_call(self):
        stack = self.snapshot(
            "argument_release", [0, 0, 0, "main", 0, "start"], more={29: SP + 16, 30: "argument_release"}
        )
        self.assertEqual(stack, ("_start;main;switches", "root"))

    def test_jump_through_x16_is_a_tail_call(self):
        stack = self.snapshot("thunk", [0, "start"], more={29: SP, 30: "main"})
        self.assertEqual(stack, ("_start;main;switches", "root"))

    def test_outlined_call_after_the_epilogue(self):
        stack = self.snapshot("leaf", [0, "start"], more={2: "main", 29: SP, 30: "outlined"})
        self.assertEqual(stack, ("_start;main;outlines;leaf", "root"))

    def test_tail_called_function_that_saves_its_arguments(self):
        stack = self.snapshot("leaf", [SP + 32, "main", 0, 0, 0, "start"], more={30: "resolver"})
        self.assertEqual(stack, ("_start;main;resolver;leaf", "root"))

    def test_record_that_an_exception_overwrites(self):
        def stack(saved_pointer):
            words = [saved_pointer, "main_by_pointer", 0, 0, 0, "start"]
            return self.snapshot("leaf", words, more={30: "raise_exception"})[0]

        self.assertEqual(stack(SP + 32), "_start;main;raise_exception;leaf")
        self.assertEqual(stack(SP + 64), "incomplete;raise_exception;leaf")
        self.assertEqual(
            self.chain("leaf", "parent", "start", lr="raise_exception")[0], "_start;gap;raise_exception;leaf"
        )

    def test_new_thread_has_no_caller(self):
        self.assertEqual(self.snapshot("cloned", [0, "start"], more={0: 0, 30: "main"}), ("clone", "root"))
        self.assertEqual(
            self.snapshot("cloned", [0, "start"], more={0: 8, 30: "main"}), ("_start;main;clone", "root")
        )

    def test_vdso_that_is_not_at_hand(self):
        frame = [0, "main_by_pointer", 0, 0]
        self.assertEqual(
            self.snapshot(VDSO, [*frame, 0, "start"], more={29: SP}), ("_start;main;vdso", "root")
        )
        self.assertEqual(self.snapshot(VDSO, frame, more={29: SP}), ("incomplete;vdso", "binary_missing"))


class X86(staging.Staged):
    arch, machine, abi, sp, pc = "x86-64", "x86_64", 2, 7, 8

    def test_a_block_that_uses_the_frame_pointer_starts_no_function(self):
        stack = [1, "once", 0, SP + 40, "main_once", 0, "start"]  # a stale return address among the locals
        self.assertEqual(
            self.snapshot("pushing_arguments", stack, more={6: SP + 24}), ("_start;main;program", "root")
        )

    def test_skipped_caller_is_deduced_only_where_one_call_fits(self):
        self.assertEqual(self.chain("leaf", "main_once", "start"), ("_start;main;once;leaf", "root"))
        self.assertEqual(self.chain("leaf", "main_twice", "start"), ("_start;main;gap;leaf", "root"))

    def test_stale_record_is_dropped(self):
        self.assertEqual(self.chain("misdescribed", "once", "main_once")[0], "incomplete;misdescribed")

    def test_prologue_of_a_realigned_frame(self):
        stack = [SP + 32, "main_once", 0, "main_once", 0, "start"]
        self.assertEqual(
            self.snapshot("realigning", stack, more={6: SP, 18: SP + 32}), ("_start;main;realigned", "root")
        )

    def test_epilogue_of_a_realigned_frame(self):
        stack = ["once", SP + 24, "main_once", 0, "start"]
        found = self.snapshot("realigned_epilogue", stack, more={6: SP + 8, 18: SP + 8})
        self.assertEqual(found, ("_start;main;once;realigned", "root"))

    def test_assembly_that_keeps_its_old_sp_in_an_aligned_frame(self):
        stack = [0, SP + 32, "once", 0, SP + 48, "main_once", 0, "start"]
        for name in ("with_rbp", "without_rbp"):
            found = self.snapshot(
                f"aligned_{name}", stack, more={6: SP + 8 if name == "with_rbp" else SP + 48}
            )
            self.assertEqual(found, (f"_start;main;aligns_{name}", "root"))

    def test_a_stale_copy_of_the_old_sp_is_not_used(self):
        stack = [SP + 8, SP + 24, "once", SP + 48, "main_once", 0, 0, "start"]
        self.assertNotIn("once", self.snapshot("storing_sp", stack, more={0: SP + 24})[0])

    def test_one_row_of_cfi_for_a_whole_interpreter(self):
        callers = ["main_once", 0, "start"]
        leaving = self.snapshot("interpreter_epilogue", [SP + 16, *callers, *["once"] * 8])
        self.assertEqual(leaving, ("_start;main;interprets", "root"))
        stack = ["interpreter_subroutine", "interpreting", *[0] * 7, SP + 88, *callers]
        found = self.snapshot("leaf", stack)
        self.assertEqual(found, ("_start;main;interprets;interprets;leaf", "root"))

    def test_freeing_an_array_is_no_epilogue(self):
        stack = [0, "once", SP + 32, "main_once", 0, "start"]
        self.assertEqual(
            self.snapshot("array", stack, more={1: SP + 8, 6: SP + 16}), ("_start;main;frees_array", "root")
        )

    def test_a_block_that_begins_with_a_push_is_no_function(self):
        stack = ["looped", 0, "once", SP + 40, "main_once", 0, "start"]
        self.assertEqual(
            self.snapshot("leaf", stack, more={6: SP + 24}), ("_start;main;program;leaf", "root")
        )

    def test_the_nearest_record_serves_unless_a_caller_may_lie_below_it(self):
        for local, expected in (0, "_start;main;program;leaf"), ("once", "incomplete;program;leaf"):
            stack = ["built", 0, 0, 0, local, SP + 56, "main_once", 0, "start"]
            self.assertEqual(self.snapshot("leaf", stack, more={6: SP + 40})[0], expected)

    def test_instructions_overrule_cfi_that_leads_nowhere(self):
        stack = [5, "main_once", 0, "start"]
        self.assertEqual(
            self.snapshot("misdescribed", stack, more={6: SP + 16}), ("_start;main;misdescribed", "root")
        )

    def test_a_guess_counts_only_if_the_walk_goes_on_from_it(self):
        stack = ["once", SP + 24, "main_once", 0, "start"]
        self.assertEqual(self.snapshot("built", stack, more={6: SP + 8})[0], "_start;main;once;program")
        self.assertEqual(self.snapshot("built", stack, more={6: 0})[0], "incomplete;program")

    def test_switch_after_arguments_are_released_is_no_tail_call(self):
        stack = self.snapshot("argument_release", [0, "once", "main_once", 0, "start"], more={6: SP + 24})
        self.assertEqual(stack, ("_start;main;switches", "root"))

    def test_the_last_jump_of_longjmp_is_no_tail_call(self):
        stack = ["once", SP + 24, "main_once", 0, "start"]  # the first is a stale local of the landing
        registers = {3: "other", 5: 0x1000, 6: SP + 8, 16: SP}
        self.assertEqual(self.snapshot("jumping", stack, more=registers)[0], "incomplete;jumps_back")

    def test_a_coroutine_has_a_root(self):
        self.assertEqual(self.snapshot("once", [0, "context_start"], more={6: SP}), ("once", "root"))
        self.assertEqual(self.chain("once", "context_start"), ("once", "root"))

    def test_a_vdso_that_is_not_at_hand_is_not_left_by_one_of_two_rivals(self):
        for second, expected in (0, "_start;main;by_pointer;vdso"), ("by_rcx", "incomplete;vdso"):
            stack = ["by_rax", second, SP + 32, "main_once", 0, "start"]
            self.assertEqual(self.snapshot(VDSO, stack, more={6: SP + 16})[0], expected)


class Arm(staging.Staged):
    arch, machine, abi, lr, sp, pc = "arm", "armv7l", 1, 14, 13, 15
    MAIN_FRAME = [0, SP + 32, "start", 0]

    def test_apcs_chain_is_repaired(self):
        self.assertEqual(self.chain("leaf", "start", lr="main"), ("_start;main;leaf", "root"))

    def test_other_layouts_keep_only_what_is_sure(self):
        self.assertEqual(
            self.chain("leaf", "main", "start", lr="modern"), ("incomplete;modern;leaf", "frame_layout")
        )

    def test_deep_stack_in_which_each_frame_pointer_depends_on_the_last(self):
        depth, words = 500, []
        for index in range(1, depth + 1):
            words += [SP + 16 * index + 12, SP + 16 * index, "recursion" if index < depth else "start", 0]
        stack = self.snapshot("leaf", words, more={11: SP + 12, 14: "recursion"})
        self.assertEqual(stack, ("_start;" + "recursive;" * depth + "leaf", "root"))

    def test_conditional_epilogue_is_settled_by_the_stack(self):
        expected = ("_start;main;conditional", "root")
        self.assertEqual(
            self.snapshot("conditional", [0, 0, 0, "main", *self.MAIN_FRAME], more={11: SP + 28}), expected
        )
        self.assertEqual(
            self.snapshot("conditional", [0, "main", 0, SP + 24, "start", 0], more={11: SP + 20}), expected
        )

    def test_code_without_tables(self):
        functions = {"switch": "switches", "old_return": "old_return", "jump_by_lr": "jumps_by_lr"}
        functions["after_pool"] = "program"
        for place, function in functions.items():
            stack = self.snapshot(
                place, [0, "main", 0, SP + 24, "start", 0], more={11: SP + 20, 14: "modern"}
            )
            self.assertEqual(stack, (f"_start;main;{function}", "root"))

    def test_frame_is_not_borrowed_from_beyond_a_literal_pool(self):
        words = [0, self.at["never_returns"] | 1, 0, "main", *self.MAIN_FRAME]
        self.assertEqual(self.snapshot("old_return", words, more={11: SP + 28})[1], "no_rule")

    def test_sigpage_with_either_kind_of_frame_under_either_kernel(self):
        for padding in (8, 40):
            for kernel in ("armv7l", "aarch64"):
                interrupted_sp = SP + 4 * (padding + 16)
                context = [0] * 11 + [interrupted_sp + 12, 0, interrupted_sp, "main", "leaf"]
                words = [0] * padding + context + [0, interrupted_sp + 16, "start", 0]
                stack = self.snapshot("leaf", words, more={14: VDSO + 0x1100}, kernel=kernel)
                self.assertEqual(stack, ("_start;main;leaf;sigpage;leaf", "root"), (padding, kernel))


if __name__ == "__main__":
    harness.main()
