"""Real Node.js, Java and Python programs, recorded by perf with stack snapshots."""
import re
from pathlib import Path

import call_tree
from support.harness import TestCase, main, need, need_perf, parse_folded, run, unspool
from support.jitdump import collect_jit_files

PROGRAMS = Path(__file__).parent / "programs"
CALLS = re.compile(r"(outer|Interpreter)[^;]*;[^;]*(middle|Interpreter)[^;]*;[^;]*hotLeaf")


def stacks_of(recording, *options):
    return parse_folded(unspool("folded", "--weight", "samples", "-i", recording, *options).stdout)


class Runtimes(TestCase):
    def record(self, *command):
        """Leaves the recording in a new folder, with the runtime's files beside it."""
        need_perf()
        folder = self.scratch()
        options = "-q", "-N", "-m", "16M", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf,32768"
        run(
            "perf",
            "record",
            *options,
            "-o",
            "perf.data",
            "sh",
            "-c",
            'echo $$ >pid; exec "$@"',
            "sh",
            *command,
            cwd=folder,
        )
        collect_jit_files(int((folder / "pid").read_text()), folder)
        return folder / "perf.data"

    def check(self, recording):
        stacks = stacks_of(recording)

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

    def node(self, flag, program=PROGRAMS / "spin.js"):
        need("node")
        return self.record("node", flag, "--no-turbo-inlining", program)

    def test_node_with_a_perf_map(self):
        self.check(self.node("--perf-basic-prof"))

    def test_node_with_a_jitdump(self):
        recording = self.node("--perf-prof")
        self.check(recording)
        stacks = stacks_of(recording, "--lines")
        self.assertRegex(max(stacks, key=stacks.get)[-1], r"hotLeaf.*spin\.js:[34]\b")

    def java(self, source=PROGRAMS / "Spin.java", frame_pointer="+PreserveFramePointer"):
        need("java", "javac")
        run("javac", "-J-XX:TieredStopAtLevel=1", "-d", self.folder, source)
        flags = frame_pointer, "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit", "-Inline"
        return self.record("java", *(f"-XX:{flag}" for flag in flags), "-cp", self.folder, source.stem)

    def test_java(self):
        self.check(self.java())

    def test_samples_in_prologues_and_epilogues(self):
        script, source = call_tree.write(self.folder)
        for name, record, least_exact in [
            ("node --perf-prof", lambda: self.node("--perf-prof", script), 0.98),
            ("node --perf-basic-prof", lambda: self.node("--perf-basic-prof", script), 0.85),
            ("java", lambda: self.java(source), 0.85),
            ("java without frame pointers", lambda: self.java(source, "-PreserveFramePointer"), 0),
        ]:
            with self.subTest(name):
                verdicts = call_tree.judge(stacks_of(record()))
                print(f"{name}: {dict(verdicts)}")
                total = sum(verdicts.values())
                self.assertGreater(total, 50)
                self.assertGreaterEqual(verdicts["exact"], total * least_exact)
                self.assertLessEqual(verdicts["invented"], total * 0.02)
                self.assertLessEqual(verdicts["caller skipped"], 2 + total * 0.005)

    def test_python(self):
        need("python3")
        if run("python3", "-c", "import sys; sys.activate_stack_trampoline", check=False).returncode:
            self.skipTest("python3 is older than 3.12")
        stacks = stacks_of(self.record("python3", "-X", "perf", PROGRAMS / "spin.py"), "--no-inline")
        hottest = max(stacks, key=stacks.get)
        functions = [frame.split(":")[2] for frame in hottest if frame.startswith("py::")]
        self.assertEqual(functions, ["<module>", "outer", "middle", "hot_leaf"])
        self.assertNotIn(hottest[1], ("[truncated]", "[incomplete]"))


if __name__ == "__main__":
    main()
