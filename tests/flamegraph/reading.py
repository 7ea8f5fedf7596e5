"""What the checks in a browser share. `make test-viewers` runs them, in $UNSPOOL_BROWSER."""
import os

from support import harness
from support.chromium import Chromium
from support.firefox import Firefox
from support.harness import unspool

ROW_HEIGHT = 20
BROWSERS = {"chromium": Chromium, "firefox": Firefox}


class Reading(harness.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = BROWSERS[os.environ.get("UNSPOOL_BROWSER", "chromium")].shared()

    @classmethod
    def write(cls, name, *arguments, command="flamegraph"):
        unspool(command, "-o", cls.folder / name, *arguments)
        return cls.folder / name

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])

    def address(self):
        return self.browser.evaluate("location.hash")[1:]

    def box(self, share, depth):
        """The point at that share of the graph's width."""
        canvas = self.browser.place("#canvas")
        return canvas["x"] + canvas["width"] * share, canvas["y"] + (depth + 0.5) * ROW_HEIGHT

    def tooltip(self):
        """Its words, with single spaces."""
        shown = not self.browser.query("#tooltip", "hidden")
        return " ".join(self.browser.text("#tooltip").split()) if shown else ""

    def hover(self, share, depth):
        self.browser.point(*self.box(share, depth))
        return self.tooltip()

    def pixel(self, selector, x, y):
        """Red, green, blue and alpha of a canvas, at a point in the window."""
        canvas = self.browser.place(selector)
        place = f"{x - canvas['x']}, {y - canvas['y']}"
        return self.browser.query(selector, f"getContext('2d').getImageData({place}, 1, 1).data.join()")

    def colour(self, share, depth):
        """Of a box, above its label."""
        x, y = self.box(share, depth)
        return tuple(map(int, self.pixel("#canvas", x, y - ROW_HEIGHT / 2 + 3).split(",")))

    def hottest(self):
        cells = "Array.from(row.cells, (cell) => (cell.querySelector('.name') || cell).textContent).join(' ')"
        return self.browser.evaluate(f"Array.from(byId('hottest').rows, (row) => {cells})")
