"""Stacks from the Last Branch Record, in recordings made from the format."""
from support import harness
from support.harness import need, parse_folded, run, unspool
from support.perfdata import BRANCH_STACK, KERNEL, USER, USUAL, Event
from support.scene import Elf, doctor
from support.staged import KERNEL_TEXT, PID, link, start_recording

USER_CALL_STACK, HARDWARE_INDEX = 1 | 1 << 11, 1 << 17
FUNCTION = """
.globl {0}; .type {0}, @function
{0}: .cfi_startproc; {1}; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
mov %rsp, %rbp; .cfi_def_cfa_register %rbp
in_{0}: call *%rax
after_{0}: {2}; pop %rbp; .cfi_def_cfa %rsp, 8; {3}; .cfi_endproc; .size {0}, . - {0}
"""
SOURCE = "".join(
    [
        FUNCTION.format("_start", ".cfi_undefined %rip", "", "hlt"),
        *(FUNCTION.format(name, "", "", "ret") for name in ("main", "outer", "inner")),
        FUNCTION.format("tail_caller", "", "", "jmp inner"),
        FUNCTION.format("stub", "", "", "jmp *%rax"),
        FUNCTION.format("long_jumper", "", "jmp *%rdx", "ret"),
    ]
)


class Lbr(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "app.s").write_text(SOURCE)
        link(cls.folder / "app", cls.folder / "app.s")
        cls.at = Elf(cls.folder / "app").symbols
        run("objcopy", "--wildcard", "-N", "in_*", "-N", "after_*", cls.folder / "app")

    def record(self, *samples, kernel=(), chain=(), index=HARDWARE_INDEX):
        """Each sample is its calls, "caller>callee" from the root, and then the sampled function."""
        event = Event(name="cycles", type=0, fields=USUAL | BRANCH_STACK, branch_type=USER_CALL_STACK | index)
        data = start_recording(self.folder / "app", event)
        for *calls, sampled in map(str.split, samples):
            pairs = [call.split(">") for call in reversed(calls)]
            entries = [word for a, b in pairs for word in (self.at[f"in_{a}"], self.at[b], 0)]
            data.sample(
                PID,
                chain=[*kernel, USER, *(self.at[f"after_{name}"] for name in (sampled, *chain))],
                branches=data.words([len(pairs), *[5] * bool(index), *entries]),
            )
        return data.write(self.scratch() / "perf.data")

    def stacks(self, *arguments):
        return sorted(" ".join(stack[1:]) for stack in parse_folded(unspool("folded", *arguments).stdout))

    def assert_stack(self, sample, expected, **options):
        self.assertEqual(self.stacks(self.record(sample, **options)), [expected])

    def test_only_a_root_makes_it_complete(self):
        for index in 0, HARDWARE_INDEX:
            data = self.record("_start>main main>inner inner", "outer>main main>inner inner", index=index)
            self.assertEqual(self.stacks(data), ["[incomplete] outer main inner", "_start main inner"])
        self.assertEqual([finding["problem"] for finding in doctor(data)["findings"]], ["lbr"])

    def test_a_whole_chain_is_preferred(self):
        self.assert_stack("main>inner inner", "_start main inner", chain=("main", "_start"))
        self.assert_stack("main>inner inner", "[incomplete] main inner", chain=("outer",))

    def test_a_tail_call_shows_the_function_that_runs(self):
        self.assert_stack("_start>main main>tail_caller inner", "_start main inner")
        self.assert_stack("_start>main main>stub inner", "_start main inner")

    def test_stale_calls(self):
        for sample, expected in (
            ("_start>main main>outer main", "_start main"),
            ("_start>main main>outer outer>long_jumper main>inner inner", "_start main inner"),
            ("_start>main main>main main>outer main>inner inner", "[incomplete] main inner"),
            ("_start>main main>outer inner", "[incomplete] inner"),
            ("_start>main main>outer outer>tail_caller main", "_start main"),
            ("_start>main main>outer outer>stub main", "[incomplete] main"),
            ("_start>stub main>outer outer>stub main", "_start main outer main"),
        ):
            self.assert_stack(sample, expected)

    def test_as_perf_shows_it_before_and_after_inject(self):
        need("perf")

        def frames(*script):
            words = run(*script, "-F", "ip,sym", "--kallsyms", kallsyms).stdout.split()
            return [(int(address, 16) % 0x1000, name) for address, name in zip(words[::2], words[1::2])]

        kallsyms = self.folder / "kallsyms"
        kallsyms.write_text(
            f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 16:x} T work\n{KERNEL_TEXT + 0x100000:x} T _etext\n"
        )
        data = self.record("_start>main main>outer outer>inner inner", kernel=(KERNEL, KERNEL_TEXT + 20))
        ours, theirs = frames(harness.UNSPOOL, "script", "-i", data), frames("perf", "script", "-i", data)
        self.assertEqual([name for _, name in ours], ["work", "inner", "outer", "main", "_start"])
        self.assertEqual(theirs, [ours[0], (self.at["inner"] % 0x1000, "inner"), *ours[2:]])
        unspool("inject", data, "-o", self.folder / "injected")
        self.assertEqual(frames("perf", "script", "-i", self.folder / "injected"), ours)

    def test_its_end_and_its_binaries_travel(self):
        data = self.record("main>outer outer>inner inner")
        for command in "inject", "archive":
            unspool(command, data, "-o", self.folder / command)
            self.assertEqual(self.stacks(self.folder / command), ["[incomplete] main outer inner"])
            self.assertEqual(doctor(self.folder / command)["ends"]["lbr"], 1)


if __name__ == "__main__":
    harness.main()
