"""Drives headless Firefox through Marionette, on a port of loopback. It is given no network."""
import base64
import json
import os
import shutil
import socket
import subprocess
import time
import unittest

from support.browser import Browser

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.navigation.navigationRateLimit.count": 0,
    "general.smoothScroll": False,
}
# With the first, Firefox ends itself rather than connect to another machine.
ENVIRONMENT = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
KEYS = {"Backspace": 3, "Tab": 4, "Enter": 6, "Shift": 8, "Escape": 12, "End": 16, "Home": 17}
KEYS |= {"ArrowLeft": 18, "ArrowUp": 19, "ArrowRight": 20, "ArrowDown": 21}
PAGE_ERRORS = """return Services.console.getMessageArray()
    .filter((each) => each instanceof Ci.nsIScriptError && !each.flags && each.sourceName.startsWith("file:"))
    .map(String)"""


class Firefox(Browser):
    def __init__(self, folder, width=1280, height=720):
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        if not program:
            raise unittest.SkipTest("firefox-esr is not installed")
        lines = [
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()
        ]
        (folder / "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [program, "--headless", "--marionette", "--remote-allow-system-access", "--profile", folder],
            env={**os.environ, **ENVIRONMENT, "HOME": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.socket = socket.create_connection(("127.0.0.1", self.wait_for_port(folder)), timeout=300)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.answers, self.count = self.socket.makefile("rb"), 0
        self.receive()
        self.call("WebDriver:NewSession", timeouts={"script": 300_000})
        self.resize(width, height)

    def wait_for_port(self, folder):
        path, deadline = folder / "MarionetteActivePort", time.monotonic() + 300
        while not (path.exists() and path.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise AssertionError("Firefox did not start")
            time.sleep(0.05)
        return int(path.read_text())

    def close(self):
        self.call("Marionette:Quit", flags=["eForceQuit"])
        self.answers.close()
        self.socket.close()
        self.process.wait(timeout=60)

    def receive(self):
        length = b""
        while (byte := self.answers.read(1)) != b":":
            if not byte:
                raise AssertionError("Firefox has ended")
            length += byte
        return json.loads(self.answers.read(int(length)))

    def call(self, method, **parameters):
        self.count += 1
        message = json.dumps([0, self.count, method, parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        if error:
            raise AssertionError(f"{method}: {error['message']}")
        return result

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def command_browser(self, script):
        self.call("Marionette:SetContext", value="chrome")
        result = self.call("WebDriver:ExecuteScript", script=script, args=[])["value"]
        self.call("Marionette:SetContext", value="content")
        return result

    def navigate(self, url):
        self.command_browser("Services.console.reset()")
        # Marionette's isLoadEventExpected() waits for no load if the fragment stays the same.
        self.evaluate("location.hash && history.replaceState(null, '', '#')")
        self.call("WebDriver:Navigate", url=url)

    def resize(self, width, height):
        """Of the page: the window itself cannot be as narrow as a phone."""
        self.call("WebDriver:SetWindowRect", width=max(width, 1280) + 40, height=max(height, 900) + 140)
        style = f"width: {width}px; height: {height}px; min-height: 0; min-width: 0"
        self.command_browser(f"gBrowser.selectedBrowser.style = '{style}'")
        self.wait_until(f"innerWidth === {width} && innerHeight === {height}")

    def set_scheme(self, scheme):
        name = "layout.css.prefers-color-scheme.content-override"
        self.command_browser(f"Services.prefs.setIntPref('{name}', {int(scheme == 'light')})")

    def move_pointer(self, points, presses, by):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0} for x, y in points]
        if presses:
            steps = [
                steps[0],
                {"type": "pointerDown", "button": 0},
                *steps[1:],
                {"type": "pointerUp", "button": 0},
            ]
        source = {"type": "pointer", "id": by, "parameters": {"pointerType": by}, "actions": steps}
        self.call("WebDriver:PerformActions", actions=[source])

    def stroke(self, key, with_shift):
        values = [
            chr(0xE000 + KEYS[name]) if name in KEYS else name for name in ["Shift"] * with_shift + [key]
        ]
        steps = [{"type": "keyDown", "value": value} for value in values]
        steps += [{"type": "keyUp", "value": value} for value in reversed(values)]
        self.call("WebDriver:PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def screenshot(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)["value"])

    def complaints(self):
        """Errors since the page was opened. Its policy makes one of any attempt to fetch something."""
        return self.command_browser(PAGE_ERRORS)
