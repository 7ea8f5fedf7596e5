"""The judges themselves can fail: the maze's, the comparison with the baseline, and the targets."""
import shutil
from collections import Counter

from proof.baseline import FOLDER, Baseline
from proof.matrix import QUICK_BUILDS, all_cases
from proof.outcomes import Outcomes
from proof.targets import KNOWN_MISSES, LIMITS, shortfall
from proof.workbench import Result
from support.harness import TRIPLES, TestCase, main
from support.maze import Maze

CASES = {case.name: case for case in all_cases()}
SNAPSHOT = CASES["arm64/gcc/O2/records/eh_frame/symbols/snapshot"]
CHAIN = CASES["arm64/gcc/O2/records/eh_frame/symbols/chain"]


class MazeTest(TestCase):
    def check(self, verdict, *stacks):
        for stack in stacks:
            with self.subTest(stack):
                self.assertEqual(Maze(1).judge(stack.split()), verdict)

    def test_stacks_without_a_gap(self):
        self.check("exact", "main worker n n_l0 n_l0_d1", "worker n n_l1 n_l1_d1 qsort_r msort n_l1_d1_q2")
        self.check("short", "[truncated] n_l0 n_l0_d1", "_start")
        self.check("wrong", "worker n n_l0_d1", "worker n n n_l0", "main n_l0", "worker n n_l0 qsort_r")

    def test_true_frames_above_a_gap_leave_the_verdict_to_those_below(self):
        self.check("short", "main worker n [gap] n_l0_d1", "worker [gap] n_l0 [gap] n_l0_d1_d0")
        self.check("exact", "_start [gap] worker n n_l0")

    def test_a_part_above_a_gap_is_false_in_itself(self):
        self.check(
            "wrong",
            "worker n_l0 [gap] n_l0_d1_d0",
            "worker n qsort_r [gap] n_l0_d1",
            "worker [gap] n n_l0_d1 [gap] n_l0_d1_d0",
        )

    def test_a_function_above_a_gap_is_no_ancestor(self):
        self.check(
            "wrong",
            "worker n n_l1 [gap] n_l0_d1",
            "worker n n_l0 [gap] n_l0 n_l0_d1",
            "worker n n_l0 n_l0_d1 [gap] n_l0",
            "worker [gap] worker n",
        )


class BaselineTest(TestCase):
    def compare(self, text, trace_id="first", toolchain=None):
        folder = shutil.copytree(FOLDER, self.scratch() / "baseline")
        Baseline(folder).record(
            [Result(CHAIN, "first", Outcomes("5e0 3s2 2g4 1w0"), {}, 0, [])], [CHAIN.name]
        )
        baseline = Baseline(folder)
        baseline.toolchains["arm64"] = toolchain or baseline.toolchains["arm64"]
        found = baseline.compare(Result(CHAIN, trace_id, Outcomes(text), {}, 0, []))
        return {part: sentence for part, sentence in found._asdict().items() if sentence}

    def test_the_same_steps(self):
        self.assertEqual(self.compare("5e0 3s2 2g4 1w0"), {})

    def test_a_better_step_does_not_cancel_a_worse_one(self):
        self.assertEqual(
            self.compare("4e0 1s2 1e0 2s2 2g4 1w0"),
            {
                "worse": "1 steps are worse; step 4 was exact, and is short with 2 frames",
                "better": "1 steps are better; step 5 was short with 2 frames, and is exact",
            },
        )

    def test_worse_steps(self):
        for text in (
            "5e0 3s1 2g4 1w0",
            "5e0 3g1 2g4 1w0",
            "5e0 3s2 2s4 1w0",
            "4e0 1x9 3s2 2g4 1w0",
            "5e0 3m0 2g4 1w0",
        ):
            with self.subTest(text):
                self.assertEqual(set(self.compare(text)), {"worse"})

    def test_better_steps(self):
        for text in ("5e0 3s3 2g4 1w0", "5e0 5g4 1w0", "5e0 3s2 2g4 1s1", "11e0"):
            with self.subTest(text):
                self.assertEqual(set(self.compare(text)), {"better"})

    def test_another_trace_needs_another_toolchain(self):
        self.assertEqual(set(self.compare("9e0", "second")), {"stale"})
        self.assertEqual(set(self.compare("9e0", "second", "gcc=1")), {"foreign"})

    def test_the_same_trace_is_compared_whatever_made_it(self):
        self.assertEqual(set(self.compare("11w0", "first", "gcc=1")), {"worse"})

    def test_it_holds_every_emulated_case_and_agrees_with_its_counts(self):
        baseline = Baseline()
        self.assertEqual(
            list(baseline.cases), [name for name, case in CASES.items() if not case.build.is_native]
        )
        self.assertEqual(baseline.counts_text(), (FOLDER / "counts.tsv").read_text())


class TargetTest(TestCase):
    def miss(self, case, text):
        return shortfall(case, Outcomes(text).counts) or ""

    def test_a_misled_step_is_a_wrong_one(self):
        self.assertEqual(self.miss(SNAPSHOT, "9999e0 1x1"), "")
        self.assertIn("wrong", self.miss(SNAPSHOT, "9999e0 1m0"))

    def test_excuses_are_limited(self):
        self.assertIn("escaping", self.miss(SNAPSHOT, "9900e0 100x1"))

    def test_chains_have_floors(self):
        self.assertEqual(self.miss(CHAIN, "9000e0 1000g3"), "")
        self.assertIn("exact", self.miss(CHAIN, "40e0 9960s2"))
        self.assertIn("caller", self.miss(CASES["arm/gcc/O2/apcs/exidx/symbols/chain"], "1000s1"))

    def test_the_baseline_meets_them(self):
        for name, (_, outcomes) in Baseline().cases.items():
            self.assertIsNone(shortfall(CASES[name], outcomes.counts), name)

    def test_every_allowance_names_a_case(self):
        for allowance in LIMITS + KNOWN_MISSES:
            self.assertTrue(any(map(allowance.covers, CASES.values())), allowance.cases)


class QuickPartTest(TestCase):
    def test_it_has_each_architecture_with_each_input_and_language(self):
        quick = [case for case in CASES.values() if case.build.name in QUICK_BUILDS]
        kinds = {(case.build.arch, case.input, case.build.source.endswith(".cc")) for case in quick}
        self.assertEqual(Counter(arch for arch, _, _ in kinds), dict.fromkeys(TRIPLES, 4))
        self.assertEqual({case.table for case in quick}, {case.table for case in CASES.values()})


if __name__ == "__main__":
    main()
