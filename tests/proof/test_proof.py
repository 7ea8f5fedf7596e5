"""A quick part of the single-step proof; prove.py runs all of it."""
import re
from pathlib import Path

from proof.baseline import RECORD, Baseline
from proof.explain import explain
from proof.matrix import GENERATED, QUICK_BUILDS, all_cases
from proof.targets import shortfall
from proof.workbench import CACHE, Workbench
from support.harness import TestCase, main, run, tool


class ProofTest(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.baseline = Baseline()

    def check_decoders(self, workbench):
        *disagreements, totals = run(tool("effects"), workbench.trace).stdout.splitlines()
        steps, predicted_values = map(int, totals.split())
        self.assertEqual(disagreements, [])
        self.assertGreater(predicted_values, steps / 4)

    def check_unwinder(self, workbench, case):
        result = workbench.judge(case)
        by_folder = ((Path(path).parent, steps) for path, steps in result.steps_by_module.items())
        self.assertGreater(sum(steps for folder, steps in by_folder if folder == workbench.folder), 1000)
        self.assertTrue(result.escapes or case.build.source in (GENERATED, "indirect.c"))
        found = self.baseline.compare(result)
        if found.better:
            print(f"NOTE {case.name}: {found.better}; keep that with {RECORD}")
        fault = found.worse or found.stale or shortfall(case, result.outcomes.counts)
        if fault:
            self.fail(f"{fault}\n{explain([result], ('wrong', 'misled', 'short', 'gapped'), limit=5)}")
        return found.foreign

    def check_build(self, name):
        cases = [case for case in all_cases() if case.build.name == name]
        workbench = Workbench(cases[0].build, CACHE)
        workbench.prepare()
        self.check_decoders(workbench)
        reasons = set()
        for case in cases:
            with self.subTest(case.name):
                reasons.add(self.check_unwinder(workbench, case))
        for reason in reasons - {None}:
            print(f"NOTE {name} is held to the targets alone: {reason}")


for build in QUICK_BUILDS:
    setattr(ProofTest, "test_" + re.sub(r"\W", "_", build), lambda self, name=build: self.check_build(name))

if __name__ == "__main__":
    main()
