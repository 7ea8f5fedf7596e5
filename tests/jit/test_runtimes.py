"""Real Node.js and Java programs, recorded by perf with stack snapshots."""
import re
import shutil
from pathlib import Path

from support.harness import TestCase, main, need, need_perf, parse_folded, run, unspool

PROGRAMS = Path(__file__).parent / "programs"
CALLS = re.compile(r"outer[^;]*;[^;]*middle[^;]*;[^;]*hotLeaf")


class Runtimes(TestCase):
    def record(self, *command):
        """Leaves the recording in a new folder, with the runtime's files beside it."""
        need_perf()
        folder = self.scratch()
        options = "-q", "-N", "-m", "16M", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf,32768"
        run("perf", "record", *options, "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *command, cwd=folder)
        perf_map = Path(f"/tmp/perf-{int((folder / 'pid').read_text())}.map")
        if perf_map.exists():
            shutil.move(perf_map, folder)
        return folder / "perf.data"

    def check(self, recording):
        stacks = parse_folded(unspool("folded", "--weight", "samples", "-i", recording).stdout)

        def count(is_counted):
            return sum(samples for stack, samples in stacks.items() if is_counted(stack))

        hot = count(lambda stack: "hotLeaf" in stack[-1])
        exact = count(lambda stack: "hotLeaf" in stack[-1] and CALLS.search(";".join(stack[-3:])))
        fitting = count(lambda stack: stack[1] != "[truncated]")
        complete = count(
            lambda stack: stack[1] not in ("[truncated]", "[incomplete]") and "[gap]" not in stack
        )
        print(
            f"{complete} of {fitting} samples reach the root; {exact} of {hot} in hotLeaf have true callers"
        )
        self.assertGreater(hot, sum(stacks.values()) / 3)
        self.assertGreaterEqual(exact, hot * 0.99)
        self.assertGreaterEqual(complete, fitting * 0.95)

    def node(self, *flags):
        need("node")
        return self.record("node", *flags, "--no-turbo-inlining", PROGRAMS / "spin.js")

    def test_node_with_a_perf_map(self):
        self.check(self.node("--perf-basic-prof"))

    def test_node_with_a_jitdump(self):
        recording = self.node("--perf-prof")
        self.check(recording)
        stacks = parse_folded(unspool("folded", "--lines", "-i", recording).stdout)
        self.assertRegex(max(stacks, key=stacks.get)[-1], r"hotLeaf.*spin\.js:[34]\b")

    def test_node_with_unwind_data(self):
        self.check(self.node("--perf-prof", "--perf-prof-unwinding-info"))

    def test_java(self):
        need("java", "javac")
        run("javac", "-d", self.folder, PROGRAMS / "Spin.java")
        flags = "+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit", "-Inline"
        self.check(self.record("java", *(f"-XX:{flag}" for flag in flags), "-cp", self.folder, "Spin"))


if __name__ == "__main__":
    main()
