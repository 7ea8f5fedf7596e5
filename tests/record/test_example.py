"""The recording behind `make demo` resolves to the calls that its source makes."""
from support import harness
from support.harness import ROOT, parse_folded, unspool

PLAY = ("cards", "_start", "main", "play")
LEAVES = {
    (*PLAY, "shuffle", "next_random"),
    (*PLAY, "shuffle", "swap"),
    (*PLAY, "sort_hand", "swap"),
    (*PLAY, "count_pairs", "rank"),
}


class Example(harness.TestCase):
    def test_every_leaf_has_its_caller_back(self):
        output = unspool("folded", "--sysroot", ROOT / "examples/board", ROOT / "examples/cards.data").stdout
        stacks = set(parse_folded(output))
        self.assertLessEqual(LEAVES, stacks)
        self.assertLessEqual(stacks, {leaf[:depth] for leaf in LEAVES for depth in range(2, len(leaf) + 1)})


if __name__ == "__main__":
    harness.main()
