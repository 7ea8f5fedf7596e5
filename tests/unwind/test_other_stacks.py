"""Real recordings of programs that leave their stack: what a snapshot says of them, and a chain beside it."""
import re
from pathlib import Path

from support.harness import TestCase, compiler, main, need_perf, need_x86_64, parse_folded, run, unspool
from support.scene import doctor

PROGRAMS = Path(__file__).with_name("programs")
STARTER = r"\[?(libc\.so|__libc_start)[^;]*"
TRAMPOLINE = r"\[?(libc\.so|__restore_rt)[^;]*"


class OtherStacks(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        need_perf()
        need_x86_64()
        cls.gcc = [*compiler("x86-64"), "-O0", "-fno-omit-frame-pointer"]
        cls.program = cls.folder / "program"
        run(*cls.gcc, PROGRAMS / "other_stacks.c", "-lboost_context", "-o", cls.program)

    def check(self, command, call_graph, pattern, end, problem=None):
        """All samples in the loop of spin() have one stack, which matches."""
        data = self.scratch() / "data"
        unspool("record", "-e", "cpu-clock:u", "--call-graph", call_graph, "-o", data, "--", *command)
        stacks = parse_folded(unspool("folded", "--weight", "samples", data).stdout)
        stack, count = max(stacks.items(), key=lambda item: item[1])
        self.assertTrue(re.fullmatch(pattern, ";".join(stack[1:])), stack)
        spinning = sum(samples for frames, samples in stacks.items() if frames[-1] == "spin")
        self.assertGreaterEqual(count, 0.95 * spinning, stacks)  # the rest allows for its entry and exit
        report = doctor(data)
        self.assertGreaterEqual(report["ends"][end], count)
        if problem:
            self.assertEqual(report["findings"][0]["problem"], problem)

    def test_a_coroutine_s_entry_is_a_root(self):
        for call_graph in "dwarf", "fp":
            self.check([self.program, "makecontext"], call_graph, "body;spin", "root")
            self.check([self.program, "boost"], call_graph, "fiber;body;spin", "root")

    def test_an_alternate_signal_stack(self):
        command, inner = [self.program, "signal"], f"reach;{TRAMPOLINE};handler;body;spin"
        self.check(command, "dwarf", rf"\[incomplete\];{inner}", "stack_switch", "signal-stack")
        self.check(command, "dwarf+fp", f"{STARTER};main;{inner}", "root")

    def test_a_call_on_another_stack(self):
        command, inner = [self.program, "call"], "call_on_stack;body;spin"
        self.check(command, "dwarf", rf"\[incomplete\];{inner}", "stack_switch", "stack-switch")
        self.check(command, "dwarf+fp", f"{STARTER};main;reach;{inner}", "root")

    def test_a_large_frame_is_no_switch(self):
        command, inner = [self.program, "large"], "large;body;spin"
        self.check(command, "dwarf", rf"\[truncated\];{inner}", "truncated")
        self.check(command, "dwarf+fp,512", f"{STARTER};main;reach;{inner}", "root")

    def test_split_stacks(self):
        program = self.folder / "split"
        run(*self.gcc, "-fsplit-stack", PROGRAMS / "split_stack.c", "-o", program)
        self.check([program], "dwarf", r"\[incomplete\];__morestack;descend;spin", "stack_switch")


if __name__ == "__main__":
    main()
