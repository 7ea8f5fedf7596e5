"""Drives headless Chromium through its DevTools pipe. It is given no network."""
import base64
import json
import os
import shutil
import subprocess
import unittest

from support.browser import Browser

FLAGS = """--headless --disable-gpu --no-first-run --remote-debugging-pipe --hide-scrollbars --disable-sync
    --disable-background-networking --disable-component-update --disable-quic""".split()
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13}  # of those that the browser itself acts on
SHIFT = 8


class Chromium(Browser):
    def __init__(self, folder, width=1280, height=720):
        program = shutil.which("chromium") or shutil.which("google-chrome")
        if not program:
            raise unittest.SkipTest("chromium is not installed")
        flags = [*FLAGS, f"--user-data-dir={folder}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium refuses to start as root otherwise
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.received, self.count, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=60)

    def receive(self):
        while b"\0" not in self.received:
            piece = self.process.stdout.read1()
            if not piece:
                raise AssertionError("Chromium has ended")
            self.received += piece
        text, _, self.received = self.received.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.count += 1
        message = {"id": self.count, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.count:
            pass
        if "error" in answer:
            raise AssertionError(f"{method}: {answer['error']}")
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def navigate(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def resize(self, width, height):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def set_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def move_pointer(self, points, presses, by):
        places = [{"x": round(x), "y": round(y)} for x, y in points]
        if by == "touch":
            for index, place in enumerate(places):
                self.call(
                    "Input.dispatchTouchEvent",
                    type="touchMove" if index else "touchStart",
                    touchPoints=[place],
                )
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            return
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **places[0])
        steps = [("mousePressed", places[0]), *(("mouseMoved", place) for place in places[1:])]
        for kind, place in [*steps, ("mouseReleased", places[-1])] * presses:
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def stroke(self, key, with_shift):
        event = {"key": key, "modifiers": SHIFT * with_shift, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
        text = key if len(key) == 1 else "\r" * (key == "Enter")
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def complaints(self):
        """Exceptions and console errors since the page was opened, and all that it fetched besides itself."""
        errors = [each for each in self.seen("Log.entryAdded") if each["entry"]["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + errors + self.seen("Network.requestWillBeSent")[1:]
