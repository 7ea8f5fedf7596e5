"""The layouts of the table that the installed Go does not write, and tables that are not to be believed."""
import struct

from go.tables import BASE, MAGICS, MODULE, TEXT, TREE, program
from support import harness
from symbol.naming import symbolize

INLINED = TEXT + 16


class Layouts(harness.TestCase):
    def frames(self, image, *addresses):
        path = self.scratch() / "program"
        path.write_bytes(image)
        return [[tuple(frame) for frame in place.frames] for place in symbolize(path, addresses, warnings=[])]

    def test_names_lines_and_inlined_calls(self):
        for version in MAGICS.keys() - {"1.2"}:
            with self.subTest(version=version):
                self.assertEqual(
                    self.frames(program(version), INLINED, INLINED + 4, TEXT + 32, TEXT + 64),
                    [
                        [("main.inner", "a.go", 20), ("main.outer", "a.go", 10)],
                        [("main.outer", "a.go", 11)],
                        [("runtime.systemstack", "asm.s", 10)],
                        [("??", "??", 0)],
                    ],
                )

    def test_the_oldest_layout_gives_only_names(self):
        self.assertEqual(self.frames(program("1.2"), INLINED), [[("main.outer", "??", 0)]])

    def test_code_in_several_sections(self):
        for version in ("1.18", "1.20", "1.26"):
            with self.subTest(version=version):
                found = self.frames(program(version, veneers=16), TEXT + 28, TEXT + 32, TEXT + 48, TEXT + 76)
                names = [frames[-1][0] for frames in found]
                self.assertEqual(names, ["main.outer", "??", "runtime.systemstack", "runtime.systemstack"])

    def test_a_table_that_is_only_data_names_nothing(self):
        image = bytearray(program("1.16"))
        struct.pack_into("<Q", image, MODULE - BASE, 0)
        self.assertEqual(self.frames(image, INLINED), [[("??", "??", 0)]])

    def test_a_damaged_tree_gives_no_inlined_call_and_not_its_line(self):
        for field, value in ((4, 3), (8, 16), (8, 999)):  # half a name; its own caller; a call elsewhere
            with self.subTest(field=field, value=value):
                image = bytearray(program("1.20"))
                struct.pack_into("<I", image, TREE - BASE + field, value)
                self.assertEqual(self.frames(image, INLINED), [[("main.outer", "??", 0)]])


if __name__ == "__main__":
    harness.main()
