"""What the page and the picture hold, read without a browser."""
import itertools
import re
from collections import Counter
from xml.etree import ElementTree

from flamegraph.colours import least_distance
from flamegraph.contents import (
    AFTER,
    BEFORE,
    BLOCKED,
    PREEMPTED,
    RUNNING,
    SAMPLED,
    SVG,
    page_data,
    stacks_of,
    tooltips,
    written,
)
from flamegraph.recordings import LINES_SOURCE, tangled_lines, two_builds, two_waiters
from support import harness
from support.harness import ROOT, parse_folded, unspool
from support.perfdata import USER
from support.staged import PID, TEXT, Stage, start_recording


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

    def test_only_a_picture_says_that_it_leaves_the_waits_out(self):
        recording = two_waiters(self.scratch())
        for kind in "html", "svg":
            done = unspool("flamegraph", "--format", kind, *recording)
            for text in done.stdout, done.stderr:
                self.assertEqual("context-switches" in text, kind == "svg")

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

    def test_a_library_is_known_by_its_name(self):
        for name, kind in (
            ("libc.so.6", "library"),
            ("libfoo.so (deleted)", "library"),
            ("libnet.socket.so", "library"),
            ("net.socket", "program"),
        ):
            recording = start_recording(f"/nowhere/{name}")
            recording.sample(PID, chain=[USER, TEXT])
            data = page_data(recording.write(self.scratch() / "perf.data"))
            kinds = {data["texts"][function[2]]: function[3] for function in data["functions"]}
            self.assertEqual(kinds[name], kind, name)

    def test_all_can_tell_the_kinds_of_code_apart(self):
        recording, kinds = two_waiters(self.scratch()), "program|library|kernel|inline|jit|marker"
        page = re.findall(rf"--({kinds}): #(\w+)", written(".html", "flamegraph", recording))
        picture = re.findall(rf"\.({kinds}) rect {{ fill: #(\w+)", written(".svg", "flamegraph", recording))
        self.assertEqual((len(page), picture), (12, page))
        for theme in page[:6], page[6:]:
            for pair in itertools.combinations(theme, 2):
                self.assertGreater(least_distance(*(bytes.fromhex(colour) for _, colour in pair)), 6, pair)


class Comparisons(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.sides = two_builds(cls.folder)

    def test_a_page_holds_both_sides(self):
        data = page_data(*self.sides, command="diff")
        for series, path in zip((BEFORE, AFTER), self.sides):
            expected = {
                stack[1:]: weight for stack, weight in parse_folded(unspool("folded", path).stdout).items()
            }
            self.assertEqual(+stacks_of(data, series), expected)

    def test_a_picture_shows_what_is_new_and_what_is_gone(self):
        drawn = {}
        for box in ElementTree.fromstring(written(".svg", "diff", self.sides)).find(f"{SVG}svg"):
            changes = [
                (part.get("class"), part.get("x"), part.get("width"))
                for part in box.findall(f"{SVG}rect")[1:]
            ]
            drawn[box.find(f"{SVG}text").text] = [float(box.get("width")[:-1]), *changes]
        self.assertEqual(drawn["fresh"], [10, ("grown", "0.00%", "100.00%")])
        self.assertEqual(drawn["grown"], [40, ("grown", "50.00%", "50.00%")])
        self.assertEqual(drawn["old"], [10, ("shrunk", "0.00%", "100.00%")])
        self.assertEqual(drawn["same"], [40])

    def test_a_caller_that_one_side_lacks_is_not_called_noise(self):
        sides = []
        for callers in ["main"], ["main", "wrapper"]:
            stage = Stage(self.scratch(), ["main", "wrapper", "rare", "work"])
            for _ in range(100):
                stage.sample(*callers, "work", period=1000)
            stage.sample("main", *["rare"] * (len(callers) - 1), "work", period=1000)
            sides.append(stage.write()[1])
        boxes = ElementTree.fromstring(written(".svg", "diff", sides)).find(f"{SVG}svg")
        by_name = {box.find(f"{SVG}text").text: box for box in boxes}
        for name, look, words in ("wrapper", "grown", "Only one side"), (
            "rare",
            "grown unsure",
            "not signif",
        ):
            self.assertEqual(by_name[name].findall(f"{SVG}rect")[1].get("class"), look)
            self.assertIn(words, by_name[name].find(f"{SVG}title").text)

    def test_a_runtime_s_names_are_not_shortened(self):
        folder, name = self.scratch(), "py::<listcomp>:/srv/app.py"
        (folder / f"perf-{PID}.map").write_text(f"10000000 100 {name}\n")
        recording = start_recording("/nowhere/python")
        recording.mmap(PID, 0x10000000, 0x1000, "//anon")
        recording.sample(PID, chain=[USER, 0x10000010])
        path = recording.write(folder / "perf.data")
        data = page_data("--jit-dir", folder, path, path, command="diff")
        shown = {data["texts"][full]: data["texts"][short] for full, short, *_ in data["functions"]}
        self.assertEqual(shown[name], name)

    def test_fractions_of_a_sample_are_kept(self):
        arguments = ["--normalize", "--weight", "samples", *self.sides]
        (same,) = (text for text in tooltips(*arguments, command="diff") if text.startswith("same\n"))
        self.assertIn("total from 200 samples to 133 samples: -33.3%", same)


class Source(harness.TestCase):
    def setUp(self):
        self.file = self.scratch() / "app.c"
        self.recording = tangled_lines(self.file.parent)

    def carried(self, *options):
        """The first and last line of each excerpt."""
        ranges = set()
        for excerpt in page_data(*options, *self.recording)["excerpts"]:
            first, end = excerpt["firstLine"], excerpt["firstLine"] + len(excerpt["lines"])
            self.assertEqual(excerpt["lines"], LINES_SOURCE.expandtabs(4).splitlines()[first - 1 : end - 1])
            ranges.add((first, end - 1))
        return ranges

    def test_a_page_holds_source_only_on_request(self):
        self.assertNotIn("MARK;", written(".html", "flamegraph", self.recording))
        self.assertEqual(self.carried("--source"), {(2, 5), (6, 10), (11, 15), (16, 19)})
        self.assertEqual(self.carried("--source=1"), {(2, 5), (6, 10)})

    def test_source_that_has_moved_is_sought_where_the_user_says(self):
        moved = self.file.rename(self.scratch() / "app.c")
        moved.write_bytes(b"\xef\xbb\xbf" + LINES_SOURCE.replace("\n", "\r\n").encode())
        self.assertIn(f"cannot find {self.file}", unspool("flamegraph", "--source", *self.recording).stderr)
        self.assertEqual(len(self.carried("--source", "--source-dir", moved.parent)), 4)

    def test_tabs_and_cuts_count_characters(self):
        line = "/*\u00e9\t*/ MARK; /*" + "\u20ac" * 500 + "*/"
        self.file.write_text(LINES_SOURCE.replace("\tMARK;", line), encoding="utf-8")
        excerpts = page_data("--source", *self.recording)["excerpts"]
        lines = [text for excerpt in excerpts for text in excerpt["lines"]]
        self.assertIn(line.expandtabs(4)[:400] + "...", lines)

    def test_a_file_that_does_not_match_is_left_out(self):
        self.file.write_text("/* private */\n")
        done = unspool("flamegraph", "--source", *self.recording)
        self.assertIn("does not match the binary", done.stderr)
        self.assertNotIn("/* private */", done.stdout)

    def test_misuse(self):
        for options, words in (
            (["--source=0"], "from 1 to"),
            (["--source", "--format=svg"], "a picture holds none"),
            (["--source", self.recording[1]], "one recording"),
            (["--source-dir", self.folder], "only with --source"),
        ):
            done = unspool("flamegraph", *self.recording, *options, check=False)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(words, done.stderr)


if __name__ == "__main__":
    harness.main()
