"""Go keeps frame records that its CFI does not mention, and marks a goroutine's root in a way of its own."""
import os
from collections import Counter

from support import harness
from support.harness import need, need_perf, parse_folded, run, unspool

PROGRAM = """package main

//go:noinline
func leaf(x int) int {
    for i := 0; i < 200; i++ { x = x*33 + i }
    return small(x)
}

//go:noinline
func small(x int) int { return x }

//go:noinline
func middle(x int) int { return leaf(x) + 1 }

//go:noinline
func outer(x int) int { return middle(x) + 1 }

func main() {
    for i := 0; i < 2000000; i++ { outer(i) }
}
"""


class Go(harness.TestCase):
    def test_both_kinds_of_call_graph_give_whole_stacks(self):
        need("go")
        need_perf()
        (self.folder / "main.go").write_text(PROGRAM)
        run(
            "go", "build", "-o", "program", "main.go", cwd=self.folder, env={**os.environ, "CGO_ENABLED": "0"}
        )
        for mode in ("fp", "dwarf"):
            with self.subTest(mode=mode):
                data = self.folder / mode
                run(
                    "perf",
                    "record",
                    "-e",
                    "cpu-clock:u",
                    "--call-graph",
                    mode,
                    "-o",
                    data,
                    self.folder / "program",
                )
                stacks = parse_folded(unspool("folded", "--no-inline", "--weight", "samples", data).stdout)
                in_leaf = Counter(
                    {stack[1:]: count for stack, count in stacks.items() if stack[-1] == "main.leaf"}
                )
                expected = ("runtime.main", "main.main", "main.outer", "main.middle", "main.leaf")
                self.assertGreater(in_leaf[expected], 0.95 * sum(in_leaf.values()))  # prologues leave gaps


if __name__ == "__main__":
    harness.main()
