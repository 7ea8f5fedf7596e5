"""The differential flame graph of `unspool diff`, as a page."""
import math

from flamegraph.reading import Reading
from flamegraph.recordings import two_builds

# Machado, Oliveira and Fernandes (2009), at full severity; they apply to linear RGB.
DEFICIENCIES = {
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}


def seen_with(matrix, colour):
    linear = [(channel / 255) ** 2.2 for channel in colour[:3]]
    mixed = (sum(factor * channel for factor, channel in zip(row, linear)) for row in matrix)
    return [255 * min(max(channel, 0), 1) ** (1 / 2.2) for channel in mixed]


class Comparison(Reading):
    """At depth 3, in tenths of the width: fresh 1, grown 4, old 1, same 4."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.page = cls.write("diff.html", *two_builds(cls.folder), command="diff")

    def test_figures_of_both_sides(self):
        self.browser.open(self.page)
        self.assertRegex(self.hover(0.05, 3), "^fresh .* Total new 0.00 ms → 100.00 ms")
        self.assertRegex(
            self.hover(0.3, 3), r"^grown .* Total \+200.0% 100.00 ms → 300.00 ms .*%, significant"
        )
        self.assertRegex(self.hover(0.55, 3), "^old .* Total gone 100.00 ms → 0.00 ms")
        self.assertRegex(self.hover(0.8, 3), r"^same .* Total \+0.0% .*, not significant")
        self.assertEqual(self.hottest()[0], "+50.0%* +50.0%* grown")
        self.assertIn("−25.0%* −25.0%* old", self.hottest())
        self.browser.fill("#search", "grown")
        self.assertEqual(self.browser.text("#matched"), "25.0% → 50.0%")
        self.browser.click("#before")
        self.assertRegex(self.hover(0.05, 3), "^grown")

    def test_changes_are_told_by_place_and_by_colours_that_all_can_see(self):
        for theme in "light", "dark":
            self.browser.open(self.page, f"theme={theme}")
            new, kept, grown, gone, same = (self.colour(share, 3) for share in (0.05, 0.2, 0.3, 0.55, 0.8))
            self.assertEqual((new, kept), (grown, same))
            for name, matrix in DEFICIENCIES.items():
                for pair in (grown, gone), (grown, same), (gone, same):
                    distance = math.dist(*(seen_with(matrix, colour) for colour in pair))
                    self.assertGreater(distance, 70, (theme, name, pair))
