"""The SVG picture, where its script runs."""
from flamegraph.reading import Reading
from flamegraph.recordings import small_tree
from support.staged import Stage


class Picture(Reading):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.picture = cls.write("flame.svg", *small_tree(cls.folder))

    def setUp(self):
        self.browser.open(self.picture)

    def test_a_button_undoes_a_zoom(self):
        kernel = "#boxes .kernel rect"
        whole = self.browser.place("#boxes .thread rect")["width"]
        self.browser.click(kernel)
        self.assertAlmostEqual(self.browser.place(kernel)["width"], whole, delta=2)
        self.assertRegex(self.browser.query("#details", "textContent"), "^read · total 15.00% .* self 15.00%")
        self.browser.click("#reset")
        self.assertAlmostEqual(self.browser.place(kernel)["width"], 0.15 * whole, delta=2)

    def test_a_tall_picture_opens_at_its_root_with_the_button_in_sight(self):
        stage = Stage(self.scratch(), ["deep", "read_[k]"])
        stage.sample(*["deep"] * 100)
        stage.sample("read_[k]")
        self.browser.open(self.write("tall.svg", *stage.write()))
        self.browser.wait_until(
            "scrollY > 0 && document.querySelector('#reset').getBoundingClientRect().y >= 0"
        )
        for target, is_whole in ("#boxes .kernel rect", False), ("#reset", True):
            self.browser.click(target)
            self.assertEqual(self.browser.query("#reset", "disabled"), is_whole)

    def test_search_is_that_of_the_page(self):
        for text, answer in (
            ("walk", "35.0% of all"),
            ("[kernel]", "15.0% of all, found in binaries"),
            ("std::sort<...>", "10.0% of all"),
            ("read|copy", "75.0% of all, taken as a regular expression"),
            ("(sort", "0.00% of all, not found, and not a valid regular expression"),
        ):
            self.browser.fill("#search", text)
            self.assertEqual(self.browser.text("#matched"), answer)
