"""Real recordings of stripped Go programs, and the advice that they get."""
import os

from go.stacks import verdicts
from go.toolchain import build
from support import harness
from support.harness import need_perf, need_x86_64, parse_folded, run, unspool
from support.scene import doctor

ROUND = ("runtime.main", "main.main", "main.round")


class Recorded(harness.TestCase):
    def setUp(self):
        need_x86_64()
        need_perf()

    def record(self, program, mode):
        data = self.scratch() / "data"
        options = ["-N", "-e", "cpu-clock:u", "-F", "4999", "--call-graph", mode, "-o", data]
        run("perf", "record", *options, program, env={**os.environ, "ROUNDS": "x" * 30})
        return data

    def judge(self, mode):
        program, stripped = build(self.folder, "work")
        data = self.record(stripped, mode)
        found = verdicts(program, data)
        self.assertEqual(found["false"] + found["unnamed"], {})
        self.assertLess(sum(found["short"].values()), 0.01 * sum(found["complete"].values()), found["short"])
        self.assertIn((*ROUND, "main.outer", "main.middle", "main.leaf"), found["complete"])
        advice = unspool("doctor", data).stdout
        self.assertNotRegex(advice, r"-fno-|-fasync|-mno|\.cfi|SA_ONSTACK")
        return found, doctor(data), advice

    def assert_some(self, stacks, *names):
        """That they follow each other in a stack."""
        self.assertTrue(
            any(";".join(("", *names, "")) in ";".join(("", *stack, "")) for stack in stacks), names
        )

    def test_snapshots_end_where_the_stack_changes(self):
        found, report, advice = self.judge("dwarf,4096")
        self.assert_some(found["complete"], *ROUND, "main.rescuer", "main.fault", "runtime.sigpanic")
        for switch in ("runtime.systemstack", "runtime.morestack"):
            self.assert_some(found["switched"], "[incomplete]", switch)
        for stack in found["complete"]:
            self.assertFalse({"runtime.morestack", "runtime.mcall"} & set(stack[:-1]), stack)
        self.assertGreater(report["ends"]["stack_switch"], 0.9 * sum(found["switched"].values()))
        self.assertIn("Go keeps frame pointers", advice)

    def test_chains_cross_to_the_goroutine_only_where_it_waits(self):
        found, _, advice = self.judge("fp")
        whole = found["complete"] + found["gapped"]
        self.assert_some(whole, "main.fault", "runtime.sigpanic")
        self.assertTrue(any(stack[:3] == ROUND and "runtime.systemstack" in stack for stack in whole))
        self.assert_some(found["switched"], "[incomplete]", "runtime.morestack", "runtime.newstack")
        self.assertNotIn("Go keeps frame pointers", advice)

    def test_a_chain_continues_a_snapshot_across_the_system_stack(self):
        program, stripped = build(self.folder, "work")
        data, environment = self.scratch() / "data", {**os.environ, "ROUNDS": "x" * 30}
        options = ["-e", "cpu-clock:u", "-F", "4999", "--call-graph", "dwarf+fp", "-o", data]
        unspool("record", *options, "--", stripped, env=environment)
        found = verdicts(program, data)
        self.assertEqual(found["false"], {})
        self.assert_some(found["complete"], *ROUND, "main.large")
        self.assertTrue(
            any(
                stack[:3] == ROUND and "runtime.systemstack" in stack
                for stack in found["gapped"] + found["complete"]
            )
        )

    def test_no_frame_of_c_is_skipped(self):
        _, stripped = build(self.folder, "mixed", "-buildmode=pie")
        stacks = parse_folded(unspool("folded", "--no-inline", self.record(stripped, "dwarf")).stdout)
        starts = {stack[1:3] for stack in stacks if stack[-1] == "main.spin"}
        self.assertEqual(starts, {("runtime.main", "main.main"), ("[incomplete]", "runtime.cgocallback")})
        self.assertIn(("[incomplete]", "runtime.asmcgocall"), {stack[1:3] for stack in stacks})


if __name__ == "__main__":
    harness.main()
