"""What tests do with a browser, as a reader would. chromium.py and firefox.py each drive one."""
import atexit
import functools
import itertools
import json
import shutil
import tempfile
from pathlib import Path

LOADS = itertools.count()
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    """A subclass has: close, navigate, evaluate, resize, set_scheme, move_pointer, stroke, screenshot,
    complaints."""

    @classmethod
    @functools.cache
    def shared(cls):
        """One for all tests of the process, since its start costs more than they do."""
        folder = Path(tempfile.mkdtemp(prefix="unspool-browser-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        browser = cls(folder)
        atexit.register(browser.close)
        return browser

    def open(self, path, fragment=""):
        """The query makes it a new load even where only the fragment differs."""
        self.navigate(f"{path.as_uri()}?{next(LOADS)}{fragment and '#'}{fragment}")
        self.settle()

    def settle(self):
        self.evaluate(NEXT_FRAME)

    def wait_until(self, condition):
        for _ in range(1000):
            if self.evaluate(condition):
                return self.settle()
            self.settle()
        raise AssertionError(f"never came true: {condition}")

    def query(self, selector, expression):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{expression}")

    def text(self, selector):
        return self.query(selector, "innerText")

    def place(self, selector):
        return self.query(selector, "getBoundingClientRect().toJSON()")

    def wait_for_text(self, wanted):
        """All the text of the page, once it holds `wanted`."""
        self.wait_until(f"document.body.innerText.includes({json.dumps(wanted)})")
        return self.text("body")

    def point(self, x, y):
        self.move_pointer([(x, y)], presses=False, by="mouse")
        self.settle()

    def drag(self, *points, by="mouse"):
        """Presses at the first point and lets go at the last, `by` "mouse" or "touch"."""
        self.move_pointer(points, presses=True, by=by)
        self.settle()

    def click(self, selector, by="mouse"):
        box = self.place(selector)
        self.drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), by=by)

    def fill(self, selector, value):
        """Gives a field or a list its value in one step."""
        self.query(selector, f"value = {json.dumps(value)}")
        for kind in "input", "change":
            self.query(selector, f"dispatchEvent(new Event('{kind}'))")

    def press(self, *keys):
        """Each is a character or a name such as "Enter" or "Shift+ArrowLeft"."""
        for key in keys:
            self.stroke(key.removeprefix("Shift+"), key.startswith("Shift+"))
        self.settle()

    def prefer(self, scheme):
        self.set_scheme(scheme)
        self.wait_until(f"matchMedia('(prefers-color-scheme: {scheme})').matches")
        self.settle()  # a frame may have been under way, and listeners are told at the start of one
