"""The target for real programs can be missed. `make proof-real` runs the programs themselves."""
from proof.outcomes import Outcomes
from proof.real.prove import misses_target
from proof.real.windows import all_programs
from proof.workbench import Result
from support.harness import TestCase, main


class TargetTest(TestCase):
    def misses(self, text, busiest="/usr/bin/lua5.4"):
        case = next(all_programs())
        return bool(misses_target(Result(case, None, Outcomes(text), {busiest: 9, "/libc.so.6": 1}, 0, [])))

    def test_steps_without_a_way_back_are_left_out(self):
        self.assertFalse(self.misses("995e0 5s2 300c3 300l2 300x1"))
        self.assertTrue(self.misses("994e0 3s2 3g2 300c3"))
        self.assertTrue(self.misses("1000l2"))

    def test_one_false_stack_is_too_many(self):
        self.assertTrue(self.misses("999999e0 1w0"))
        self.assertTrue(self.misses("999999e0 1m0"))

    def test_the_loader_is_not_the_program(self):
        self.assertTrue(self.misses("1000e0", "/usr/lib/ld-linux-armhf.so.3"))

    def test_each_window_has_a_name_of_its_own(self):
        names = [program.name for program in all_programs()]
        self.assertEqual(len(set(names)), len(names))


if __name__ == "__main__":
    main()
