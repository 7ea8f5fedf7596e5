"""The page's timeline, under mouse, finger and keys."""
from flamegraph.reading import Reading
from flamegraph.recordings import two_waiters, waits_in_a_library

LANES = {"all": 36, 7: 57, 8: 75}  # from the top of the canvas


class Timeline(Reading):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.recording = two_waiters(cls.folder)
        cls.page = cls.write("flame.html", *cls.recording)

    def at(self, milliseconds, lane="all"):
        canvas = self.browser.place("#lanes-canvas")
        x = self.browser.evaluate(f"page.timeline.painter.xOf({milliseconds}e6)")
        return canvas["x"] + x, canvas["y"] + LANES[lane]

    def range(self):
        """In whole milliseconds."""
        text = self.browser.evaluate("new URLSearchParams(location.hash.slice(1)).get('time')")
        return text and [round(1000 * float(end)) for end in text.split(",")]

    def test_lanes_show_running_and_waiting(self):
        self.browser.open(self.page)
        lanes = [
            [self.pixel("#lanes-canvas", *self.at(time, lane)) for time in (10, 40, 65, 90)]
            for lane in (7, 8)
        ]
        running, blocked, preempted = lanes[0][0], lanes[0][1], lanes[1][2]
        self.assertEqual(len({running, blocked, preempted}), 3)
        self.assertEqual(
            lanes, [[running, blocked, blocked, running], [blocked, blocked, preempted, running]]
        )
        self.browser.point(*self.at(40, 7))
        self.assertIn("app 7 blocked for 60.00 ms from 0.020000 s, in [app+0x200]", self.tooltip())

    def test_a_drag_selects_a_range_which_the_address_keeps(self):
        self.browser.open(self.page)
        self.browser.drag(self.at(78), self.at(60), self.at(22))
        self.assertEqual(self.range(), [22, 78])
        self.browser.open(self.page, self.address())
        self.assertEqual(self.hottest()[0], "100.0% 100.0% [app+0x308]")
        self.assertIn("18.00 ms of CPU time (18 samples) from 0.02", self.browser.text("#scope"))
        self.assertRegex(self.hover(0.1, 1), "^other")
        self.browser.drag(self.at(78), self.at(85), self.at(90), by="touch")
        self.assertEqual(self.range(), [22, 90])
        self.browser.click("#range-clear")
        self.assertIsNone(self.range())

    def test_keys_select_a_range_and_a_thread(self):
        self.browser.open(self.page)
        self.browser.press("r", "ArrowRight", "ArrowRight", "Shift+ArrowRight")
        self.assertEqual(self.range(), [2, 14])
        self.assertEqual(self.hottest()[0], "100.0% 100.0% [app+0x307]")
        self.browser.press("End", "ArrowDown", "ArrowDown", "Enter")
        self.assertEqual(self.address(), "thread=tid%3A8%3Aother&time=0.088,0.1&window=0.088,0.1")
        self.browser.press("Escape", "Escape", "ArrowUp", "ArrowUp")
        self.assertEqual(self.address(), "")

    def test_the_weight_is_switched(self):
        self.browser.open(self.write("off.html", "--weight", "off-cpu", *self.recording))
        self.assertIn("120.00 ms of off-CPU time (3 waits)", self.browser.text("#scope"))
        self.browser.click("#wall")
        self.assertIn("200.00 ms of wall time", self.browser.text("#scope"))
        self.assertIn("80.00 ms running, 110.00 ms blocked, 10.00 ms preempted", self.hover(0.5, 0))
        self.browser.press("w")
        self.assertIn("80.00 ms of CPU time (80 samples)", self.browser.text("#scope"))
        self.assertEqual(self.address(), "weight=cpu")

    def test_the_table_tells_whose_waits_they_are(self):
        self.browser.open(self.write("own.html", *waits_in_a_library(self.scratch())), "weight=off-cpu")
        self.assertEqual(self.browser.text("#by-self"), "Own")
        self.assertEqual(
            self.hottest()[:4],
            ["60.0% 90.0% book", "30.0% 90.0% [libc.so.6+0x100]", "10.0% 10.0% [libc.so.6+0x200]"]
            + ["0.00% 100.0% [incomplete]"],
        )
        self.browser.click("#hottest tr[title=book]")
        self.assertRegex(self.hover(0.5, 0), "^book .* Total 90.0% .* Own 60.0% 60.00 ms 1 wait")
        self.browser.press("w", "w")
        self.assertEqual(self.browser.text("#by-self"), "Self")

    def test_a_phone_shows_the_buttons_of_a_range(self):
        self.browser.resize(360, 720)
        self.addCleanup(self.browser.resize, 1280, 720)
        self.browser.open(self.page, "window=0.01,0.09")
        height = self.browser.place(".bar")["height"]
        self.browser.drag(self.at(20), self.at(40), self.at(60), by="touch")
        self.browser.wait_until("location.hash.includes('time')")
        self.assertEqual(self.browser.place(".bar")["height"], height)
        for button in "#range-in", "#range-out", "#range-clear":
            self.assertIn(round(self.browser.place(button)["right"]), range(40, 360))
