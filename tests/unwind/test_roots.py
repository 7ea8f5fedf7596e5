"""A stack is complete only at what is shown to be a root, and has a gap only where a caller is missing."""
import staging
from staging import SP
from support.harness import main


class X86(staging.Staged):
    prefix, arch, machine, abi, sp, pc = "roots-", "x86-64", "x86_64", 2, 7, 8

    def test_a_function_that_ends_its_thread_is_no_root(self):
        stack = ["before_exit", 0, "main", 0, "start"]
        self.assertEqual(
            self.snapshot("leaf", stack, more={6: SP + 24}), ("_start;main;calls_then_exits;leaf", "root")
        )
        self.assertEqual(
            self.snapshot("test", ["main", 0, "start"], more={0: 0, 6: SP + 8})[0],
            "_start;main;exits_on_zero",
        )

    def test_glibc_s_wrapper_of_main_is_no_root_although_the_cfi_of_start_covers_it(self):
        self.assertEqual(
            self.snapshot("wrapper", ["work", 0, "start"], more={6: SP + 8}), ("_start;work;_start", "root")
        )

    def test_clone_is_the_root_of_the_new_thread_alone(self):
        self.assertEqual(self.snapshot("leaf", ["in_thread", "start"]), ("clone;leaf", "root"))
        self.assertEqual(self.snapshot("forked", ["start"], more={0: 0}), ("clone", "root"))
        self.assertEqual(self.snapshot("forked", ["start"], more={0: 9}), ("_start;clone", "root"))

    def test_musl_s_clone_sets_only_a_byte_of_the_number_of_exit(self):
        self.assertEqual(self.snapshot("leaf", ["in_musl_thread", "start"]), ("musl_clone;leaf", "root"))

    def test_a_chain_may_end_only_in_the_c_library_s_starter(self):
        self.assertEqual(self.chain("work", "start_thread"), ("start_thread;work", "root"))
        self.assertEqual(self.chain("work", "serve"), ("incomplete;serve;work", "broken_chain"))
        self.assertEqual(self.chain("work", "serve", "main", "start")[0], "_start;main;gap;serve;work")

    def test_zero_or_a_function_is_a_root_only_in_the_true_slot(self):
        for word in 0, "main_entry":
            self.assertEqual(
                self.snapshot("leaf", ["work", 0, word], more={6: SP + 8}), ("work;leaf", "root")
            )
            self.assertEqual(self.snapshot("leaf", ["misdescribed", word])[0], "incomplete;misdescribed;leaf")

    def test_a_stub_that_calls_what_a_switch_has_handed_it_is_a_root(self):
        self.assertEqual(self.snapshot("leaf", ["entry_stub", "start"]), ("entry_stub;leaf", "root"))
        self.assertEqual(self.chain("work", "entry_stub", "main", "start"), ("entry_stub;work", "root"))
        self.assertEqual(self.snapshot("leaf", ["traps", "start"]), ("_start;traps;leaf", "root"))

    def test_sentinels_end_a_stack_and_what_lies_beyond_them_is_not_shown(self):
        for sentinel in "start_context", "finish":
            self.assertEqual(self.snapshot("leaf", [sentinel, "start"]), ("leaf", "root"))
            self.assertEqual(self.chain("work", sentinel, "main", "start"), ("work", "root"))
            self.assertEqual(self.chain("leaf", sentinel, "main", "start"), ("gap;leaf", "root"))
        self.assertEqual(self.snapshot("leaf", ["case"])[0], "incomplete;leaf")
        self.assertEqual(self.chain("work", "serve", "start_context")[0], "incomplete;serve;work")

    def test_a_table_that_leads_far_away_is_a_stack_switch(self):
        for cfa, end in (SP + 64, "truncated"), (SP - 64, "stack_switch"), (SP + 2**20, "stack_switch"):
            self.assertEqual(self.snapshot("leaf", ["fiber_start", cfa], room=16)[1], end)

    def test_a_retpoline_s_target_is_neither_a_root_nor_a_caller(self):
        for target in "main_entry", "work":
            self.assertEqual(self.snapshot("overwritten", [target, "start"]), ("_start;bare_thunk", "root"))


class Arm64(staging.Staged):
    prefix, arch, machine, abi, lr, sp, pc = "roots-", "arm64", "aarch64", 2, 30, 31, 32

    def test_coroutines(self):
        for sentinel in "start_context", "finish":
            self.assertEqual(self.snapshot("leaf", [0], more={30: sentinel}), ("leaf", "root"))
            self.assertEqual(self.chain("leaf", "main", "start", lr=sentinel), ("leaf", "root"))
        self.assertEqual(self.chain("leaf", "start", lr="entry_stub"), ("entry_stub;leaf", "root"))

    def test_a_start_context_that_calls_the_coroutine_is_a_root_throughout(self):
        for pc in "calling_start_context", "coroutine_end":
            self.assertEqual(self.snapshot(pc, [0], more={30: 0}), ("calling_start_context", "root"))
        self.assertEqual(
            self.snapshot("leaf", [0], more={30: "coroutine_end"}), ("calling_start_context;leaf", "root")
        )

    def test_a_null_return_address_is_a_root_below_the_programs_arguments(self):
        text = staging.SP + 0x100
        for above, expected in (
            ([1, text, 0], "jumped_to;leaf"),
            ([1, text, 7], "incomplete;jumped_to;leaf"),
            ([1, 0, 0], "incomplete;jumped_to;leaf"),
        ):
            for null in 0, 0x5A << 48:  # plain, and signed
                self.assertEqual(
                    self.snapshot("leaf", [0, null, *above], more={30: "jumped_to"})[0], expected
                )

    def test_parts_of_a_function_that_has_linked_its_record(self):
        for part in "rejoins", "dies":
            self.assertEqual(
                self.chain("leaf", "main", "start", lr=f"linking_{part}")[0],
                f"_start;main;linking_{part};leaf",
            )
        self.assertEqual(
            self.chain("leaf", "main_by_pointer", "start", lr="linking_rejoins")[0],
            "_start;main;linking_rejoins;leaf",
        )
        for place, part in ("veneer", "veneer"), ("dying", "dies"):
            self.assertEqual(
                self.chain(f"linking_{place}", "main", "start", lr="linking")[0],
                f"_start;main;linking_{part}",
            )

    def test_parts_of_a_function_that_has_not(self):
        for part in "rejoins", "dies":
            self.assertEqual(
                self.chain("leaf", "start", lr=f"padding_{part}")[0], f"_start;gap;padding_{part};leaf"
            )
        self.assertEqual(self.chain("padding_dying", "start", lr="padding")[0], "_start;gap;padding_dies")


class Arm(staging.Staged):
    prefix, arch, machine, abi, lr, sp, pc = "roots-", "arm", "armv7l", 1, 14, 13, 15

    def test_coroutines(self):
        for sentinel in "start_context", "finish":
            self.assertEqual(self.snapshot("body", [0, sentinel]), ("body", "root"))
        self.assertEqual(self.snapshot("body", [0, "data"])[0], "incomplete;body")

    def test_musls_clone_calls_by_a_jump(self):
        self.assertEqual(self.snapshot("body", [0, "musl_clone"]), ("musl_clone;body", "root"))

    def test_under_linux32_a_sample_in_the_kernel_has_a_wider_address_than_its_task(self):
        in_kernel = {"ip": 2**63, "chain": [staging.KERNEL, 2**63]}
        self.assertEqual(self.snapshot("body", [0, "finish"], **in_kernel), ("body", "root"))


if __name__ == "__main__":
    main()
