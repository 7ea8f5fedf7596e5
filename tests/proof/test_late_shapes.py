"""Every instruction of frames that only compilers newer than the baseline's make."""
from proof.explain import explain
from proof.matrix import BOUND_EARLY, RECORDS, TABLES, Build, Case
from proof.workbench import CACHE, Workbench
from support.harness import TestCase, main


class LateShapes(TestCase):
    def check(self, target):
        build = Build(target, "gcc", "O2", "late-shapes", TABLES + RECORDS + BOUND_EARLY, "late_shapes.c")
        workbench = Workbench(build, CACHE)
        workbench.prepare()
        for is_stripped in False, True:
            result = workbench.judge(Case(build, "eh_frame", is_stripped))
            counts = result.outcomes.counts
            self.assertGreater(counts["steps"], 100)
            self.assertEqual(counts["exact"], counts["steps"], explain([result], ("wrong", "short"), limit=9))

    def test_riscv64(self):
        self.check("riscv64")

    def test_arm64(self):
        self.check("arm64")


if __name__ == "__main__":
    main()
