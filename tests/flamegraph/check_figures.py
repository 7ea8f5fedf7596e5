"""Every box of every view, beside `folded --lines`."""
import itertools
import json
import re
from collections import Counter, defaultdict

from flamegraph.reading import Reading
from flamegraph.recordings import tangled_lines, two_waiters
from support.harness import ROOT, parse_folded, unspool

# The path, weight and lines of each box.
ALL_BOXES = """(function list(box, above) {
    const path = [...above, box.func.name];
    return [[path, box.weight, box.lines], ...box.children.flatMap((child) => list(child, path))];
})(page.root, [])"""


def paths_of(stack, is_upwards, focus):
    """A stack as a view shows it: (function, line) from its root on."""
    frames = [re.fullmatch(r"(.*?)(?: \(\S*:(\d+)\))?", frame).groups() for frame in stack]
    if not focus:
        return [("all", None), *(frames[::-1] if is_upwards else frames)]
    names = [name for name, _ in frames]
    if focus not in names:
        return []
    return frames[names.index(focus) :: -1 if is_upwards else 1]


class Figures(Reading):
    def compare(self, state, arguments, is_upwards=False, focus=None):
        function = f"page.profile.functions.find((each) => each.name === {json.dumps(focus)})"
        changes = json.dumps({**state, "view": "callers" * is_upwards})
        self.browser.evaluate(f"page.update({{...{changes}, focus: String({function}?.id ?? '')}}, false)")
        shown, expected = defaultdict(Counter), defaultdict(Counter)
        for path, weight, lines in self.browser.evaluate(ALL_BOXES):
            shown[tuple(path)].update(
                {"all": weight, **{str(each["line"]): each["weight"] for each in lines}}
            )
            weights = [each["weight"] for each in lines]
            self.assertEqual(weights, sorted(weights, reverse=True))
        for stack, weight in parse_folded(unspool("folded", "--lines", *arguments).stdout).items():
            frames = paths_of(stack, is_upwards, focus)
            for depth, (_, line) in enumerate(frames, 1):
                path = tuple(name for name, _ in frames[:depth])
                expected[path].update({key: weight for key in ("all", line) if key})
        self.assertGreater(len(expected), 1)
        self.assertEqual(shown, expected)

    def test_lines_in_every_view(self):
        recording = tangled_lines(self.scratch())
        self.browser.open(self.write("lines.html", *recording))
        selections = [
            ({"thread": "", "time": ""}, []),
            ({"thread": "tid:101:app", "time": ""}, ["--tid", 101]),
            ({"thread": "", "time": "0.02,0.07"}, ["--time", "+0.02,+0.07"]),
        ]
        for (state, options), is_upwards, focus in itertools.product(
            selections, (False, True), (None, "play")
        ):
            with self.subTest(state, is_upwards=is_upwards, focus=focus):
                self.compare(state, recording + options, is_upwards, focus)

    def test_each_weight_in_a_range(self):
        recording = two_waiters(self.scratch())
        self.browser.open(self.write("waits.html", *recording))
        for key, weight in ("cpu", "period"), ("off-cpu", "off-cpu"), ("wall", "wall"):
            for time, options in ("", []), ("0.0105,0.065", ["--time", "+0.0105,+0.065"]):
                with self.subTest(weight, time=time):
                    self.compare({"weight": key, "time": time}, [*recording, "--weight", weight, *options])

    def test_a_caller_shows_the_line_of_its_call(self):
        example = ["--sysroot", ROOT / "examples/board", ROOT / "examples/cards.data"]
        self.browser.open(self.write("cards.html", *example))
        self.browser.click("#hottest tr[title=shuffle]")
        self.browser.click("#callers")
        self.assertRegex(self.hover(0.5, 1), r"^play .* 207 samples .* this box 100.0% \S*cards.c:57$")
