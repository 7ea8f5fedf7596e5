"""Small debug information that would cost libdw time or memory in the square of its size."""
from naming import functions, symbolize
from support.harness import TestCase, compiler, main, run

MANY = 4000
COMPILE_UNIT, SUBPROGRAM, RANGES, EXTERNAL = 0x11, 0x2E, 0x55, 0x3F
SEC_OFFSET, FLAG_PRESENT = 0x17, 0x19


def unit(entries):
    """Of DWARF 4, with the first table of abbreviations."""
    return f".long 2f - 1f\n1: .short 4\n.long 0\n.byte 8\n{entries}\n2:\n"


def many(text):
    return f".rept {MANY}\n{text}\n.endr\n"


class WastefulDwarf(TestCase):
    def check(self, message, abbreviations, units):
        folder = self.scratch()
        (folder / "program.s").write_text(
            ".globl _start\n.type _start, @function\n_start: nop\n.size _start, 1\n"
            f".section .debug_abbrev\n{abbreviations}\n.byte 0\n.section .debug_info\n{units}\n"
            f".section .debug_ranges\n{many('.quad _start, _start + 1')}.quad 0, 0\n"
        )
        run(*compiler("x86-64"), "-nostdlib", "-static", "program.s", "-o", "program", cwd=folder)
        warnings = []
        [place] = symbolize(folder / "program", [functions(folder / "program")[0].start], warnings=warnings)
        self.assertEqual([frame.function for frame in place.frames], ["_start"])
        self.assertRegex("".join(warnings), message)

    def test_all_functions_share_one_long_list_of_ranges(self):
        self.check(
            "repeats itself",
            f".byte 1, {COMPILE_UNIT}, 1, {RANGES}, {SEC_OFFSET}, 0, 0\n"
            f".byte 2, {SUBPROGRAM}, 0, {RANGES}, {SEC_OFFSET}, 0, 0",
            unit(".byte 1\n.long 0\n" + many(".byte 2\n.long 0") + ".byte 0"),
        )

    def test_all_units_share_it(self):
        self.check(
            "repeats itself",
            f".byte 1, {COMPILE_UNIT}, 0, {RANGES}, {SEC_OFFSET}, 0, 0",
            many(unit(".byte 1\n.long 0")),
        )

    def test_all_units_need_the_last_of_many_abbreviations(self):
        table = "".join(f".uleb128 {code}, {COMPILE_UNIT}, 0, 0, 0\n" for code in range(MANY, 0, -1))
        self.check("repeats itself", table, many(unit(".byte 1")))

    def test_entries_have_countless_attributes_that_take_no_room(self):
        table = f".byte 1, {COMPILE_UNIT}, 0\n{many(f'.byte {EXTERNAL}, {FLAG_PRESENT}')}.byte 0, 0"
        self.check("is damaged", table, many(unit(".byte 1")))


if __name__ == "__main__":
    main()
