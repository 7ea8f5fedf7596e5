"""Drives headless Chromium through its DevTools pipe. It is given no network."""
import base64
import json
import os
import shutil
import subprocess
import unittest

FLAGS = """--headless --disable-gpu --no-first-run --remote-debugging-pipe --hide-scrollbars --disable-sync
    --disable-background-networking --disable-component-update --disable-quic""".split()
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self, folder, width=1280, height=720, scale=1):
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
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale,
            mobile=False,
        )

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

    def open(self, path, fragment=""):
        for url in ("about:blank", f"{path.as_uri()}#{fragment}"):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not self.seen("Page.loadEventFired"):
                self.receive()
        self.evaluate(NEXT_FRAME)

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def wait_for_text(self, wanted):
        """All the text of the page, once it holds `wanted`."""
        for _ in range(1000):
            if wanted in (shown := self.text("body")):
                return shown
            self.evaluate(NEXT_FRAME)
        raise AssertionError(f"the page does not show {wanted}: {shown}")

    def point(self, x, y, click=False):
        for kind in ("mouseMoved", "mousePressed", "mouseReleased")[: 3 if click else 1]:
            button = {} if kind == "mouseMoved" else {"button": "left", "clickCount": 1}
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)
        self.evaluate(NEXT_FRAME)

    def click(self, selector):
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()"
        )
        self.point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, click=True)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.evaluate(NEXT_FRAME)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        while not self.evaluate(f"matchMedia('(prefers-color-scheme: {scheme})').matches"):
            self.evaluate(NEXT_FRAME)
        for _ in range(2):  # a frame may have been under way, and listeners are told at the start of one
            self.evaluate(NEXT_FRAME)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def complaints(self):
        """Exceptions and console errors since the page was opened."""
        errors = [each for each in self.seen("Log.entryAdded") if each["entry"]["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + errors

    def requests(self):
        return [each["request"]["url"] for each in self.seen("Network.requestWillBeSent")]
