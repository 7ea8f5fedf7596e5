"""A copy of a stack that stops early: at an untouched page, at the stack's end, or for no known cause."""
from support import harness
from support.perfdata import snapshot_event
from support.scene import Elf, doctor
from support.staged import PID, link, start_recording

PAGE, BOUNDARY = 4096, 0x7FFF_0000
# Its table puts the return address at rbp, so each sample chooses which word is wanted.
SOURCE = """
.globl _start; _start: hlt; .type work, @function
work: .cfi_startproc; .cfi_def_cfa %rbp, 8; sampled: jmp sampled; .cfi_endproc; .size work, . - work
"""


class ShortCopies(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.folder / "app.s").write_text(SOURCE)
        link(cls.folder / "app", cls.folder / "app.s")
        cls.pc = Elf(cls.folder / "app").symbols["sampled"]

    def problem(self, wanted, copied=512, short_by=0, stack_end=None, room=8192):
        """The sampled sp is 512 bytes below BOUNDARY; `wanted` and `stack_end` count from there."""
        data = start_recording(self.folder / "app", snapshot_event("x86_64", room))
        if stack_end is not None:
            data.mmap(PID, BOUNDARY - PAGE, PAGE + stack_end, "[stack]", executable=False)
        registers = {6: BOUNDARY + wanted, 7: BOUNDARY - 512, 8: self.pc}
        data.sample(PID, self.pc, chain=[], registers=registers, stack=bytes(copied - short_by))
        (finding,) = doctor(data.write(self.folder / "data"))["findings"]
        return finding["problem"]

    def test_the_wanted_word_lies_beyond_a_whole_page(self):
        self.assertEqual(self.problem(PAGE), "untouched-page")
        self.assertEqual(self.problem(PAGE - 8), "bad-memory")
        self.assertEqual(self.problem(-PAGE), "bad-memory")
        self.assertEqual(self.problem(16 << 20), "bad-memory")

    def test_the_copy_stops_at_a_page_or_as_on_arm_just_before(self):
        self.assertEqual(self.problem(2 * PAGE, short_by=48), "untouched-page")
        self.assertEqual(self.problem(2 * PAGE, short_by=256), "bad-memory")

    def test_the_page_of_sp_itself(self):
        self.assertEqual(self.problem(8, copied=0), "untouched-page")
        self.assertEqual(self.problem(-16, copied=0), "bad-memory")

    def test_the_stacks_mapping_shows_its_true_end(self):
        self.assertEqual(self.problem(2 * PAGE, stack_end=3 * PAGE), "untouched-page")
        self.assertEqual(self.problem(2 * PAGE, stack_end=0), "bad-memory")

    def test_a_full_snapshot_is_merely_too_small(self):
        self.assertEqual(self.problem(2 * PAGE, room=512), "truncated")


if __name__ == "__main__":
    harness.main()
