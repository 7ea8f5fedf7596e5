"""The page's graph, table and search, as a reader uses them."""
import itertools

from flamegraph.reading import Reading
from flamegraph.recordings import MARKUP, SORT, small_tree
from support.harness import ROOT
from support.staged import Stage

# The texts of one painting of the graph.
LABELS = """((texts) => {
    byId("canvas").getContext("2d").fillText = (text) => texts.push(text);
    page.graph.paint();
    return texts;
})([])"""


class SmallTree(Reading):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.page = cls.write("flame.html", "--title", MARKUP, *small_tree(cls.folder))

    def setUp(self):
        self.browser.open(self.page)

    def test_the_head_tells_what_was_recorded_and_markup_stays_text(self):
        head = self.browser.text("header")
        for fact in MARKUP, "perf record app", "5 samples of cpu-clock", "2 samples lost", "100% of stacks":
            self.assertIn(fact, head)
        self.assertIn(MARKUP, self.hover(0.05, 4))
        self.assertIn(f"0.00% 10.0% {MARKUP}", self.hottest())
        self.assertEqual(self.browser.evaluate("document.images.length"), 0)

    def test_self_and_total_count_recursion_once(self):
        self.assertEqual(self.hottest()[:3], ["60.0% 60.0% copy", "15.0% 35.0% walk", "15.0% 15.0% read"])
        self.assertEqual(
            self.hover(0.8, 4),
            "walk app Of all CPU time Total 35.0% 35 ns 2 samples Self 15.0% 15 ns 1 sample",
        )
        self.browser.click("#by-total")
        self.assertEqual(self.hottest()[:2], ["0.00% 100.0% _start", "0.00% 100.0% main"])

    def test_zoom_is_kept_in_the_address(self):
        self.browser.drag(self.box(0.8, 4))
        self.browser.open(self.page, self.address())
        self.assertRegex(self.hover(0.05, 6), "^copy")
        self.browser.press("Escape")
        self.assertIn(MARKUP, self.hover(0.05, 4))
        self.browser.evaluate("history.back()")
        self.browser.wait_until("!byId('reset').hidden")

    def test_text_is_found_as_it_is_shown(self):
        before = self.colour(0.5, 4)
        self.browser.press("/", *"WALK")
        self.assertEqual(self.browser.text("#matched"), "35.0%")
        self.assertNotEqual(self.colour(0.5, 4), before)
        for text, share, note in (
            ("[kernel]", "15.0%", "found in binaries"),
            ("[unknown]", "0.00%", "not found"),
            ("std::sort<...>", "10.0%", ""),
            ("sort<std::reverse_iterator<", "10.0%", ""),
            ("(sort", "0.00%", "not found, and not a valid regular expression"),
            ("^(read|copy)$", "75.0%", "taken as a regular expression"),
            ("/w.lk/", "35.0%", "taken as a regular expression"),
        ):
            self.browser.fill("#search", text)
            shown = [self.browser.query(selector, "textContent") for selector in ("#matched", "#search-note")]
            self.assertEqual(shown, [share, note], text)
        self.browser.press("Escape")
        self.assertEqual(self.colour(0.5, 4), before)

    def test_callers_and_all_calls_of_a_function(self):
        self.browser.click("#callers")
        self.assertRegex(self.hover(0.3, 1), "^copy .* Self 60.0%")
        self.assertRegex(self.hover(0.3, 2), "^parse .* On this path 40.0%")
        self.browser.click("#hottest tr:nth-child(2)")
        self.assertRegex(self.hover(0.9, 1), "^main .* On this path 35.0%")
        self.browser.press("c")
        self.assertRegex(self.hover(0.5, 0), "^walk .* Total 35.0%")

    def test_shares_say_what_they_are_of(self):
        self.assertEqual(self.browser.text("#scope"), "100% is 100 ns of CPU time (5 samples)")
        self.assertEqual(self.browser.query("option:last-child", "text"), "app 101 – 35.0%")
        self.browser.fill("#thread", "tid:101:app")
        self.assertEqual(self.hottest()[:2], ["57.1% 57.1% copy", "42.9% 100.0% walk"])
        self.assertEqual(
            self.browser.text("#scope"),
            "100% is 35 ns of CPU time (2 samples) in thread app 101: 35.0% of the recording's",
        )
        self.assertRegex(self.browser.text("#facts"), "^2 of 5 samples of cpu-clock")
        self.assertIn("Of the CPU time in thread app 101 Total 100.0%", self.hover(0.5, 4))

    def test_a_chosen_function_is_undimmed_and_says_its_share(self):
        self.browser.click("#hottest tr[title=walk]")
        self.browser.point(*(self.browser.place("#hottest tr[title=walk] td")[axis] + 5 for axis in "xy"))
        self.assertGreater(self.colour(0.2, 2)[3], 200)
        self.assertEqual(self.browser.evaluate(LABELS), ["walk", "35.0%", "walk", "copy"])

    def test_keys_move_a_visible_focus(self):
        edge = (self.box(0.3, 4)[0], self.box(0.3, 4)[1] - 9)
        plain = self.pixel("#canvas", *edge)
        self.browser.press(*["ArrowDown"] * 4)
        self.assertRegex(self.tooltip(), "^parse")
        self.assertNotEqual(self.pixel("#canvas", *edge), plain)
        self.assertEqual(self.browser.evaluate("document.activeElement.id"), "scroller")
        self.browser.press("ArrowRight", "Enter", "ArrowDown", "ArrowDown")
        self.assertRegex(self.tooltip(), "^copy .* Total 20.0%")

    def test_enter_on_a_row_keeps_the_focus(self):
        self.browser.query("#by-total", "focus()")
        self.browser.press("Tab", "ArrowDown", "Enter")
        self.assertEqual(self.browser.text("#focus"), "walk")
        self.assertEqual(self.browser.evaluate("document.activeElement.title"), "walk")

    def test_a_tap_asks_and_a_second_zooms(self):
        self.browser.drag(self.box(0.8, 4), by="touch")
        self.browser.wait_until("!byId('tooltip').hidden")
        self.assertRegex(self.tooltip(), "^walk")
        self.assertEqual(self.address(), "")
        self.browser.drag(self.box(0.9, 4), by="touch")
        self.browser.wait_until("location.hash.includes('zoom')")

    def test_colours(self):
        program, kernel = self.colour(0.3, 5), self.colour(0.6, 5)
        self.assertTrue(program[0] > program[2] and kernel[0] < kernel[2], (program, kernel))
        self.browser.prefer("dark")
        self.addCleanup(self.browser.prefer, "light")
        self.assertNotEqual(self.colour(0.3, 5), program)
        self.browser.press("t")
        self.assertEqual(self.colour(0.3, 5), program)

    def test_a_damaged_address_shows_the_whole(self):
        self.browser.open(self.page, "zoom=9999.x&focus=-1&time=5,1&window=a&weight=none&view=%")
        self.assertEqual(self.hottest()[0], "60.0% 60.0% copy")


class OtherPages(Reading):
    def test_the_page_says_why_stacks_are_bad(self):
        self.browser.open(self.write("bad.html", ROOT / "examples/cards.data"))
        self.assertRegex(
            self.browser.text("#findings ol"), r"(?s)cards was not found.*build-id \w{40}.*--sysroot"
        )

    def test_the_table_shows_where_long_names_differ(self):
        scope = "_ZN" + "".join(f"20a_long_namespace_n{level:02}" for level in range(5))
        names = [f"{scope}5clearEv", f"{scope}6insertEv", SORT, SORT.replace("Pi", "Pd")]
        stage = Stage(self.scratch(), names)
        for index, name in enumerate(names):
            stage.sample(name, period=9 - index)
        self.browser.open(self.write("names.html", *stage.write()))
        for row, end in (1, "clear"), (2, "insert"):
            selector = f"#hottest tr:nth-child({row}) .name > :last-child"
            self.assertEqual(self.browser.text(selector), end)
            self.assertLess(self.browser.place(selector)["right"], self.browser.place("aside")["right"])
        self.assertIn("<int*>", self.browser.text("#hottest tr:nth-child(3)"))
        self.assertIn("<double*>", self.browser.text("#hottest tr:nth-child(4)"))

    def test_a_view_builds_only_the_boxes_that_it_can_draw(self):
        digits = [f"f{digit}" for digit in range(8)]
        stage = Stage(self.scratch(), digits)
        for stack in itertools.product(digits, repeat=5):
            stage.sample(*stack)
        self.browser.open(self.write("many.html", *stage.write()), "search=f7")
        self.assertEqual(self.browser.text("#matched"), f"{100 * (1 - (7 / 8)**5):.1f}%")
        count = "(function count(box) { return [box, ...(box.knownChildren || []).flatMap(count)]; })"
        self.assertLess(self.browser.evaluate(f"{count}(page.root).length"), 5000)
        self.browser.drag(self.box(0.55, 5))
        self.assertRegex(self.hover(0.995, 7), "^f7 .* Total <0.01% 1 ns 1 sample")
