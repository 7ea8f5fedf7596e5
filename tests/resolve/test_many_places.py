"""A stack keeps its places in 16 bits each while it can."""
from support import harness
from support.harness import parse_folded, unspool
from support.perfdata import USER, Recording


class ManyPlaces(harness.TestCase):
    def test_stacks_are_whole_on_both_sides_of_the_limit(self):
        data, text = Recording(), 0x400000
        data.comm(7, "app")
        data.mmap(7, text, 0x100000, "/missing")
        stacks = [(1, *range(start, start + 100)) for start in range(2, 66_000, 100)] + [(1, 2), (65_900, 1)]
        for stack in stacks:
            data.sample(7, chain=[USER, *(text + 8 * number for number in stack)], period=1)
        found = parse_folded(unspool("folded", data.write(self.folder / "perf.data")).stdout)
        offsets = [[int(name[len("[missing+") : -1], 16) for name in stack[:1:-1]] for stack in found]
        self.assertEqual({tuple((offset + 1) // 8 for offset in stack) for stack in offsets}, set(stacks))


if __name__ == "__main__":
    harness.main()
