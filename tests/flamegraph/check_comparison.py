"""The differential flame graph of `unspool diff`, as a page."""
from flamegraph.colours import least_distance
from flamegraph.reading import Reading
from flamegraph.recordings import two_builds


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
            new, kept, grown, gone, same = (self.colour(share, 3) for share in (0.05, 0.28, 0.32, 0.55, 0.8))
            self.assertEqual((new, kept), (grown, same))
            for pair in (grown, gone), (grown, same), (gone, same):
                self.assertGreater(least_distance(*pair), 12, (theme, pair))
