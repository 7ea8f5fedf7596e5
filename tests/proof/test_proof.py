"""A quick part of the single-step proof; prove.py runs all of it."""
import re

from proof.explain import explain
from proof.matrix import GENERATED, all_cases
from proof.workbench import Workbench
from support.harness import TestCase, main, run, tool

# Each target, compiler, level and kind of table at least once.
BUILDS = (
    "x86-64/gcc/O2/plain",
    "x86-64/clang/Os/bare",
    "x86-64/clang/O2/lazy-bfd",
    "arm64/gcc/O2/records",
    "arm64/gcc/O0/plain",
    "arm64-pac/clang/O2/c++",
    "arm64-pac/gcc/Os/bare",
    "arm/gcc/O2/apcs",
    "arm/clang/O0/bare-records",
    "thumb/gcc/O2/bare",
    "thumb/gcc/O2/c++",
    "thumb/clang/Os/plain",
    "thumb/clang/O2/bare-random",
    "thumb/gcc/O2/veneers-lld",
)


class ProofTest(TestCase):
    def check_decoders(self, workbench):
        *disagreements, totals = run(tool("effects"), workbench.trace).stdout.splitlines()
        steps, predicted_values = map(int, totals.split())
        self.assertEqual(disagreements, [])
        self.assertGreater(predicted_values, steps / 4)

    def check_unwinder(self, workbench, case):
        result = workbench.judge(case)
        self.assertGreater(result.counts["in_program"], 3000)
        self.assertTrue(result.counts["escapes"] or case.build.source == GENERATED)
        self.assertLess(result.unknowable, result.counts["steps"] / 5)
        if result.shortfall():
            self.fail(f"{result.shortfall()}\n{explain([result], ('wrong', 'short', 'gapped'), limit=5)}")

    def check_build(self, name):
        cases = [case for case in all_cases() if case.build.name == name]
        workbench = Workbench(cases[0].build, self.folder)
        workbench.prepare()
        self.check_decoders(workbench)
        for case in cases:
            with self.subTest(case.name):
                self.check_unwinder(workbench, case)


for build in BUILDS:
    setattr(ProofTest, "test_" + re.sub(r"\W", "_", build), lambda self, name=build: self.check_build(name))

if __name__ == "__main__":
    main()
