"""The caller that the kernel adds for a uprobe, and the one that a uretprobe hides."""
from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import USER, Event, Recording, snapshot_event
from support.scene import Elf, doctor
from support.staged import BASE, BUILD_ID, PID, STACK_END, TEXT, link

TRAMPOLINE = 0x7FFF_FFFF_E000
FUNCTION = """
.globl {0}; .type {0}, @function
{0}: .cfi_startproc; {1}; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
pushed_{0}: mov %rsp, %rbp; .cfi_def_cfa_register %rbp; {2}
after_{0}: pop %rbp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size {0}, . - {0}
"""
SOURCE = "".join(
    FUNCTION.format(*parts)
    for parts in (
        ("_start", ".cfi_undefined %rip", "call *%rax"),
        ("calls_plain", "", "call plain"),
        ("calls_open", "", "call open_ended"),
        ("plain", "", "nop"),
        ("open_ended", "endbr64", "call *%rax"),
    )
)


class Uprobes(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "app.s").write_text(SOURCE)
        link(cls.folder / "app", cls.folder / "app.s")
        cls.at = {**Elf(cls.folder / "app").symbols, "trampoline": TRAMPOLINE}

    def start(self, event, release="6.12.0"):
        data = Recording(event, release=release)
        data.mmap(PID, TEXT, 0x1000, self.folder / "app", offset=TEXT - BASE, build_id=BUILD_ID)
        data.mmap(PID, TRAMPOLINE, 0x1000, "[uprobes]")
        return data

    def stack(self, data):
        (stack,) = parse_folded(unspool("folded", data.write(self.folder / "perf.data")).stdout)
        return " ".join(stack[1:])

    def chain(self, labels, *start):
        data = self.start(*start)
        data.sample(PID, chain=[USER, *(self.at[label] for label in labels.split())])
        return self.stack(data)

    def problems(self):
        return [finding["problem"] for finding in doctor(self.folder / "perf.data")["findings"]]

    def test_the_event_and_the_kernel_tell(self):
        labels = "open_ended after_calls_open after__start"
        probe = Event(name="probe_app:open_ended", type=2)
        for event in probe, Event(name="uprobe/retprobe=0/", type=9):
            self.assertEqual(self.chain(labels, event), "_start calls_open open_ended")
        for start in (probe, "6.9.3"), (Event(),):
            self.assertIn("[gap]", self.chain(labels, *start))
        self.assertIn("[gap]", self.chain("pushed_plain after__start", probe))

    def test_the_code_tells(self):
        self.assertEqual(
            self.chain("plain after_calls_plain after__start", Event()), "_start calls_plain plain"
        )

    def test_a_return_probe_hides_a_caller(self):
        stack = self.chain("after_plain trampoline after__start", Event())
        self.assertEqual((stack, self.problems()), ("_start [gap] [uprobes+0x0] plain", ["uretprobe"]))

        data = self.start(snapshot_event("x86_64"))
        words = [STACK_END + 16, TRAMPOLINE, 0, self.at["after__start"]]
        pc = self.at["after_plain"]
        data.sample(
            PID, ip=pc, chain=[], registers={6: STACK_END, 7: STACK_END, 8: pc}, stack=data.words(words)
        )
        self.assertEqual(
            (self.stack(data), self.problems()), ("[incomplete] [uprobes+0x0] plain", ["uretprobe"])
        )


if __name__ == "__main__":
    harness.main()
