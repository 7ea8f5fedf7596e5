"""The flame graphs, as a reader uses them in Chromium."""
import itertools
import json

from support import harness
from support.browser import Browser
from support.harness import unspool
from support.staged import PID, Stage, inlining_program

MARKUP = "</script><img src=x>"
ROW_HEIGHT = 20


class FlameGraph(harness.TestCase):
    """From the root down: all, app, _start, main; then MARKUP (10%), parse (55%) and walk (35%)."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = Browser(cls.folder / "browser")
        cls.addClassCleanup(cls.browser.close)
        stage = Stage(cls.folder, ["main", "parse", "walk", "copy", "read_[k]", MARKUP])
        stage.data.fork(PID, PID, tid=101)
        stage.data.lost(2)
        stage.sample("main", "parse", "copy", period=40)
        stage.sample("main", "parse", "read_[k]", period=15)
        stage.sample("main", "walk", "walk", "copy", period=20, tid=101)
        stage.sample("main", "walk", period=15, tid=101)
        stage.sample("main", MARKUP, period=10)
        cls.page, cls.picture = cls.folder / "flame.html", cls.folder / "flame.svg"
        for path in (cls.page, cls.picture):
            unspool("flamegraph", "-o", path, "--title", MARKUP, *stage.write())

    def setUp(self):
        self.browser.prefer("light")
        self.browser.open(self.page)

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])
        self.assertEqual(len(self.browser.requests()), 1, "nothing is fetched but the file itself")

    def point(self, share, depth, click=False):
        """The lines of the tooltip at that share of the width."""
        canvas = self.browser.evaluate("document.querySelector('canvas').getBoundingClientRect().toJSON()")
        self.browser.point(
            canvas["x"] + canvas["width"] * share, canvas["y"] + (depth + 0.5) * ROW_HEIGHT, click
        )
        return self.tooltip()

    def tooltip(self):
        return self.browser.text("#tooltip").split("\n")

    def colour(self, share, depth):
        canvas = "document.querySelector('canvas')"
        place = f"{canvas}.width * {share}, {depth * ROW_HEIGHT + 2}"
        return self.browser.evaluate(f"{canvas}.getContext('2d').getImageData({place}, 1, 1).data.join()")

    def hottest(self):
        cells = "Array.from(row.cells, (cell) => cell.firstChild.textContent).join(' ')"
        return self.browser.evaluate(
            f"Array.from(document.querySelectorAll('#hottest tr'), (row) => {cells})"
        )

    def test_the_page_tells_what_was_recorded(self):
        head = self.browser.text("header")
        for fact in (
            MARKUP,
            "perf record app",
            "5 samples of cpu-clock",
            "2 samples lost",
            "100% of stacks complete",
        ):
            self.assertIn(fact, head)

    def test_markup_in_a_name_stays_text(self):
        self.assertEqual(self.point(0.05, 4)[0], MARKUP)
        self.assertIn(f"10.0% 10.0% {MARKUP}", self.hottest())
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)

    def test_the_table_counts_recursion_once(self):
        self.assertEqual(self.hottest()[:3], ["60.0% 60.0% copy", "15.0% 35.0% walk", "15.0% 15.0% read"])
        self.browser.click("#by-total")
        self.assertEqual(self.hottest()[:2], ["0.00% 100.0% _start", "0.00% 100.0% main"])

    def test_zoom_is_kept_in_the_address(self):
        self.point(0.8, 4, click=True)
        self.assertEqual(self.point(0.05, 5)[0], "walk")
        self.browser.open(self.page, self.browser.evaluate("location.hash")[1:])
        self.assertEqual(self.point(0.05, 6)[0], "copy")
        self.browser.press("Escape")
        self.assertEqual(self.point(0.05, 4)[0], MARKUP)

    def test_search_gives_the_matched_share(self):
        before = self.colour(0.5, 4)
        for text, share in (("WALK", "35.0%"), ("^(read|copy)$", "75.0%"), ("(", "0.00%")):
            self.browser.press("/", *text)
            self.assertEqual(self.browser.text("#matched"), share)
            self.assertNotEqual(self.colour(0.5, 4), before)
            self.browser.press("Escape")
        self.assertEqual(self.colour(0.5, 4), before)

    def test_callers(self):
        self.browser.click("#callers")
        self.assertEqual(self.point(0.3, 1)[0], "copy")
        self.assertRegex(" ".join(self.point(0.3, 2)), "^parse 40.0%")
        self.assertRegex(" ".join(self.point(0.5, 2)), "^walk 20.0%")

    def test_all_calls_of_a_function(self):
        self.browser.click("#hottest tr:nth-child(2)")
        self.assertRegex(" ".join(self.point(0.5, 0)), "^walk 35.0%")
        self.browser.press("c")
        self.assertRegex(" ".join(self.point(0.9, 1)), "^main 35.0%")

    def test_thread_filter(self):
        select = "document.querySelector('select')"
        self.assertEqual(self.browser.text("option:last-child"), "app 101 – 35.0%")
        self.browser.evaluate(f"{select}.selectedIndex = 2; {select}.dispatchEvent(new Event('change'))")
        self.assertEqual(self.hottest()[:2], ["57.1% 57.1% copy", "42.9% 100.0% walk"])

    def test_keys(self):
        self.browser.press(*["ArrowDown"] * 4)
        self.assertEqual(self.tooltip()[0], "parse")
        self.browser.press("ArrowRight", "Enter", "ArrowDown", "ArrowDown")
        self.assertRegex(" ".join(self.tooltip()), "^copy 20.0%")

    def test_colours(self):
        def hue(share, depth):
            red, _, blue, _ = map(int, self.colour(share, depth).split(","))
            return "warm" if red > blue else "cool"

        self.assertEqual([hue(0.3, 5), hue(0.6, 5)], ["warm", "cool"])
        light = self.colour(0.3, 5)
        self.browser.prefer("dark")
        self.assertNotEqual(self.colour(0.3, 5), light)
        self.browser.press("t")
        self.assertEqual(self.colour(0.3, 5), light)

    def test_tooltips_give_file_and_line(self):
        folder = self.scratch()
        unspool("flamegraph", "-o", folder / "flame.html", *inlining_program(folder))
        self.browser.open(folder / "flame.html")
        self.assertEqual(self.point(0.5, 4)[2:], ["app, inlined", f"{folder}/app.c:3"])

    def test_the_work_of_a_view_follows_its_width_and_not_the_profile(self):
        digits = [f"f{digit}" for digit in range(10)]
        stage = Stage(self.scratch(), digits)
        for stack in itertools.product(digits, repeat=5):
            stage.sample(*stack)
        unspool("flamegraph", "-o", stage.folder / "flame.html", *stage.write())
        self.browser.open(stage.folder / "flame.html", "search=f7")
        self.assertEqual(self.browser.text("#matched"), f"{100 * (1 - 0.9**5):.1f}%")
        self.assertLess(self.browser.evaluate("painter.rows.flat().length"), 2000)
        self.point(0.55, 5, click=True)
        self.assertRegex(" ".join(self.point(0.995, 7)), "^f9 0.00% .* 1 sample")

    def test_the_picture_zooms_and_searches(self):
        self.browser.open(self.picture)
        box = (
            "Array.from(document.querySelectorAll('#boxes svg')).find((e) => e.lastChild.textContent === {})"
        )
        self.browser.evaluate(f"{box.format(json.dumps(MARKUP))}.dispatchEvent(new Event('click'))")
        for name, width in ((MARKUP, 100), ("walk", 0)):
            self.assertEqual(
                self.browser.evaluate(f"{box.format(json.dumps(name))}.width.baseVal.valueInSpecifiedUnits"),
                width,
            )
        self.browser.evaluate("search('walk')")
        self.assertEqual(
            self.browser.evaluate("document.getElementById('search').textContent"), "walk: 35.0%"
        )


if __name__ == "__main__":
    harness.main()
