"""The source that a page carries on request."""
import re
from collections import Counter

from flamegraph.reading import Reading
from flamegraph.recordings import LINES_SOURCE, tangled_lines
from support.harness import parse_folded, unspool

ROWS = """Array.from(document.querySelectorAll('#source tr')).slice(1)
    .map((row) => Array.from(row.cells, (cell) => cell.textContent))"""


def share(part, whole):
    return f"{100 * part / whole:.{2 if part < whole / 10 else 1}f}%" if part else ""


class Source(Reading):
    def test_each_line_has_its_share_of_the_selection(self):
        recording = tangled_lines(self.folder)
        self.browser.open(self.write("flame.html", "--source", *recording), "thread=tid:101:app")
        self.assertIn("holds source from 1 file", self.browser.text("header"))
        self.assertTrue(self.browser.query("#source", "hidden"))
        self.browser.click("#hottest tr[title=deal]")

        stacks = parse_folded(unspool("folded", "--lines", "--tid", 101, *recording).stdout)
        own, total, whole = Counter(), Counter(), sum(stacks.values())
        for stack, weight in stacks.items():
            for counter, frames in (own, stack[-1]), (total, " ".join(stack)):
                counter.update({int(line): weight for line in re.findall(r"deal \(app.c:(\d+)", frames)})
        lines = list(enumerate(LINES_SOURCE.expandtabs(4).splitlines(), 1))[5:10]
        self.assertEqual(
            self.browser.evaluate(ROWS),
            [[share(own[line], whole), share(total[line], whole), str(line), text] for line, text in lines],
        )
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)
