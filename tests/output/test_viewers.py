"""Every format gives the same totals, in its own text and in the programs that read it."""
import base64
import gzip
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from flamegraph.contents import SAMPLED, SVG, page_data, stacks_of
from support import harness
from support.chromium import Chromium
from support.harness import need, parse_folded, run, unspool
from support.perfdata import snapshot_event
from support.staged import BUILD_ID, PID, Stage, inlining_program

NAMES = ["main", "parse", "walk", "<[u8; 64] as T>::go", "</script><img src=x>", 'a&b"]]>\\', "bad\udcff\n"]


def printable(name):
    return name.replace("\udcff\n", "\\xff\\x0a")


class Viewers(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        stage = Stage(cls.folder, NAMES)
        stage.data.fork(PID, PID, tid=101)
        chance = random.Random(7)
        cls.stacks, cls.own, cls.inclusive, cls.threads = Counter(), Counter(), Counter(), Counter()
        for _ in range(300):
            names = chance.choices(NAMES, k=chance.randint(1, 5))
            whole, period, tid = chance.random() < 0.9, chance.randint(100, 900), chance.choice([PID, 101])
            stage.sample(*names, whole=whole, period=period, tid=tid)
            stack = ("_start" if whole else "[incomplete]", *map(printable, names))
            cls.stacks[stack] += period
            cls.own[stack[-1]] += period
            cls.inclusive.update(dict.fromkeys(stack, period))
            cls.threads[tid] += period
        cls.total = sum(cls.stacks.values())
        cls.arguments = stage.write()

    def write(self, command, name, *arguments):
        path = self.scratch() / name
        unspool(command, "-o", path, *(arguments or self.arguments))
        return path

    def test_folded(self):
        expected = {
            ("app", *(name.replace(";", ":") for name in s)): weight for s, weight in self.stacks.items()
        }
        self.assertEqual(parse_folded(unspool("folded", *self.arguments).stdout), expected)

    def test_report(self):
        text = unspool("report", "--sort", "sym", *self.arguments).stdout
        rows = {
            name: (children, own) for children, own, name in re.findall(r"(?m)^ *(\S+)% +(\S+)%  (.*)", text)
        }
        shares = {
            n: tuple(f"{100 * w / self.total:.2f}" for w in (self.inclusive[n], self.own[n]))
            for n in self.inclusive
        }
        self.assertEqual(rows, shares)

    def test_flame_graph_page(self):
        stacks = stacks_of(page_data(*self.arguments), SAMPLED)
        self.assertEqual({stack[1:]: weight for stack, weight in stacks.items()}, self.stacks)

    def test_flame_graph_picture(self):
        boxes = ElementTree.parse(self.write("flamegraph", "flame.svg")).find(f"{SVG}svg")
        spans = [
            (
                -int(box.get("y")),
                float(box.get("x")[:-1]),
                float(box.get("width")[:-1]),
                box.find(f"{SVG}title").text,
            )
            for box in boxes
        ]
        drawn = {}
        for height, x, width, _ in spans:
            below = sorted(s for s in spans if s[0] <= height and s[1] < x + width / 2 < s[1] + s[2])
            drawn[tuple(span[3].split("\n")[0] for span in below[2:])] = round(width * self.total / 100)
        expected = Counter()
        for stack, weight in self.stacks.items():
            expected.update({stack[:depth]: weight for depth in range(len(stack) + 1)})
        self.assertEqual(drawn, expected)

    def test_speedscope_file(self):
        document = json.loads(self.write("export", "profile.json").read_text())
        stacks = Counter()
        for profile in document["profiles"]:
            self.assertEqual(profile["endValue"], self.threads[int(profile["name"].split("/")[1])])
            for frames, weight in zip(profile["samples"], profile["weights"]):
                stacks[tuple(document["shared"]["frames"][frame]["name"] for frame in frames)] += weight
        self.assertEqual(stacks, self.stacks)

    def test_cut_and_stitched_stacks_are_marked(self):
        stage = Stage(self.scratch(), ["main", *"abcd"], snapshot_event("x86_64", stack_size=48))
        for _ in range(5):
            stage.snapshot("main", "a", "b")
        stage.snapshot("main", "a", "b", "c", "d")
        cut = stage.write()
        stitched = [*cut, "--stitch"]
        self.assertIn("app;[truncated];a;b;c;d 1\n", unspool("folded", *cut).stdout)
        self.assertIn("app;_start;main;a;b;c;d 1\n", unspool("folded", *stitched).stdout)
        marks = {
            ("report",): " main (inferred)\n",
            ("script",): " main+0x5 (inferred)\n",
            ("flamegraph", "--format", "svg"): "inferred from other samples",
            ("export", "--format", "speedscope"): '"main (inferred)"',
        }
        for command, mark in marks.items():
            self.assertNotIn(mark, unspool(*command, *cut).stdout)
            self.assertIn(mark, unspool(*command, *stitched).stdout)
        self.assertIn(b"inferred", gzip.decompress(self.write("export", "a.pb.gz", *stitched).read_bytes()))

    def pprof(self, path, *options):
        need("go")
        return run("go", "tool", "pprof", "-unit=ns", *options, path).stdout

    def test_pprof(self):
        path = self.write("export", "profile.pb.gz")
        top = self.pprof(path, "-top", "-nodefraction=0")
        rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+%  (.*)", top)
        self.assertEqual(
            {name: (int(own), int(inclusive)) for own, inclusive, name in rows},
            {name: (self.own[name], self.inclusive[name]) for name in self.inclusive},
        )
        self.assertIn(f"File: app\nBuild ID: {BUILD_ID}\nperf record app\n300 samples of cpu-clock", top)
        self.assertIn(f"accounting for {self.threads[101]}ns", self.pprof(path, "-top", "-tagfocus=tid=101"))

    def test_pprof_lines_and_inline_frames(self):
        folder = self.scratch()
        traces = self.pprof(
            self.write("export", "profile.pprof", *inlining_program(folder)), "-traces", "-lines"
        )
        inlined = [("inner", "usr/include/lib.h:2 (inline)"), ("middle", "app.c:3 (inline)")]
        self.assertEqual(
            re.findall(rf"(\w+) {folder}/(.*)", traces),
            [*inlined, ("outer", "app.c:4"), ("_start", "app.c:5")],
        )

    def test_flamegraph_pl(self):
        program = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
        if not Path(program).exists():
            self.skipTest("flamegraph.pl is not installed")
        done = run("perl", program, self.write("folded", "stacks.folded"))
        self.assertEqual(done.stderr, "")
        self.assertIn(f"<title>all ({self.total:,} samples", done.stdout)
        self.assertIn(f"<title>_start ({self.inclusive['_start']:,} samples", done.stdout)

    def test_speedscope(self):
        """Its own importers read the export, `folded` and `script`."""
        need("speedscope")
        page = Path(shutil.which("speedscope")).resolve().parents[1] / "dist/release/index.html"
        browser = Chromium.shared()
        files = [
            ("export", "profile.json", "(1/2)"),
            ("folded", "stacks.txt", "stacks"),
            ("script", "perf.txt", "(1/2)"),
        ]
        for command, name, heading in files:
            with self.subTest(command):
                loader = self.scratch() / "loader.js"
                encoded = base64.b64encode(self.write(command, name).read_bytes()).decode()
                loader.write_text(f"speedscope.loadFileFromBase64('{name}', '{encoded}')")
                browser.open(page, f"localProfilePath={loader}&view=sandwich")
                shown = browser.wait_for_text("walk")
                self.assertIn(heading, shown)
                self.assertIn("</script><img src=x>", shown)
                if command == "folded":
                    self.assertRegex(
                        shown, rf"{self.inclusive['walk']:,} \(.*\s+{self.own['walk']:,} \(.*\s+walk"
                    )


if __name__ == "__main__":
    harness.main()
