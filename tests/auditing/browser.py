"""Headless Chromium with real keys and clicks, through its DevTools pipe."""

import itertools
import json
import os
import shutil
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1200,800 --remote-debugging-pipe"
)
CODES = {"Enter": 13, "Escape": 27, "Tab": 9, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8
UNTIL = """new Promise((resolve, reject) => {
  const check = (tries) => (%s) ? resolve() : tries ? setTimeout(check, 20, tries - 1) : reject(new Error("never"));
  check(3000);
})"""


class Browser:
    def __init__(self, profile):
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *FLAGS.split()]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes)
        self.numbers, self.unread, self.events = itertools.count(1), b"", []

    def call(self, method, session=None, **params):
        message = {"id": next(self.numbers), "method": method, "params": params}
        self.process.stdin.write(json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.read()).get("id") != message["id"]:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def read(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    @property
    def errors(self):
        return [event["params"] for event in self.events if event.get("method") == "Runtime.exceptionThrown"]

    def close(self):
        self.call("Browser.close")
        self.process.communicate()


class Tab:
    def __init__(self, browser, address):
        self.browser, target = browser, browser.call("Target.createTarget", url="about:blank")
        self.session = browser.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in ("Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.load("Page.navigate", url=address)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def load(self, method, **params):
        self.value("window.isOld = true")
        start, events = len(self.browser.events), self.browser.events
        self.call(method, **params)
        loaded = ("Page.loadEventFired", self.session)
        while not any((event.get("method"), event.get("sessionId")) == loaded for event in events[start:]):
            events.append(self.browser.read())
        assert not self.value("window.isOld")

    def value(self, expression):
        found = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in found, (expression, found)
        return found["result"].get("value")

    def until(self, condition):
        self.value(UNTIL % condition)

    def text(self, selector):
        return " ".join(self.value(f"document.querySelector({selector!r}).innerText").split())

    def press(self, key, **options):
        text = {"text": "\r" if key == "Enter" else key} if len(key) == 1 or key == "Enter" else {}
        event = {"key": key, "windowsVirtualKeyCode": CODES.get(key, 0), **options}
        self.call("Input.dispatchKeyEvent", type="keyDown", **event, **text)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def click(self, selector, times=1):
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
        for count, kind in itertools.product(range(1, times + 1), ("mousePressed", "mouseReleased")):
            self.call("Input.dispatchMouseEvent", type=kind, clickCount=count, **place)
