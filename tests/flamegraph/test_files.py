"""What the page and the picture hold, read without a browser."""
import re
from collections import Counter

from flamegraph.contents import BLOCKED, PREEMPTED, RUNNING, SAMPLED, page_data, stacks_of, tooltips
from flamegraph.recordings import tangled_lines, two_waiters
from support import harness
from support.harness import ROOT, parse_folded, unspool
from support.staged import Stage


class Files(harness.TestCase):
    def test_a_page_holds_every_stack_of_every_weight(self):
        lines, waits = tangled_lines(self.scratch()), two_waiters(self.scratch())
        for recording, weight, series in (
            (lines, "period", [SAMPLED]),
            (waits, "period", [SAMPLED]),
            (waits, "off-cpu", [BLOCKED, PREEMPTED]),
            (waits, "wall", [RUNNING, BLOCKED, PREEMPTED]),
        ):
            expected = parse_folded(unspool("folded", "--weight", weight, *recording).stdout)
            self.assertEqual(stacks_of(page_data(*recording), *series), expected)

    def test_a_page_has_the_findings_of_doctor(self):
        example = ROOT / "examples/cards.data"
        said = " ".join(unspool("doctor", example, check=False).stdout.split())
        for recordings in [example], [example, example]:
            (finding,) = page_data(*recordings)["findings"]
            self.assertEqual(finding["share"], "100%")
            for text in finding["title"], finding["buildId"], *finding["remedies"]:
                self.assertIn(text, said)
        self.assertEqual(page_data("--sysroot", ROOT / "examples/board", example)["findings"], [])

    def test_a_picture_lists_the_hottest_lines(self):
        recording, lines = tangled_lines(self.scratch()), Counter()
        for stack, weight in parse_folded(unspool("folded", "--lines", *recording).stdout).items():
            frames = [frame for frame in stack[1:] if frame != "[incomplete]"]
            if frames[1].startswith("play "):
                lines[re.search(r":(\d+)", frames[1])[1]] += weight
        expected = [(f"{100 * weight / lines.total():.1f}", line) for line, weight in lines.most_common()]
        plays = [text for text in tooltips(*recording) if text.startswith("play\n")]
        self.assertIn(expected, [re.findall(r"([\d.]+)% of this box at .*:(\d+)", text) for text in plays])

    def test_a_picture_leaves_out_what_is_too_narrow_to_see(self):
        stage = Stage(self.scratch(), ["wide", "narrow", "under"])
        stage.sample("wide", period=100_000)
        stage.sample("wide", "narrow", "under", period=5)
        stage.sample("under", period=11)
        names = [text.split("\n")[0] for text in tooltips(*stage.write())]
        self.assertCountEqual(names, ["all", "app", "_start", "wide", "under"])


if __name__ == "__main__":
    harness.main()
