# SPDX-License-Identifier: GPL-2.0-only
"""Headless Chromium, driven through its DevTools pipe with real key presses and mouse movements."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage"]
COMMAND_FD, REPLY_FD = 3, 4
PATIENCE_SECONDS = 120
SHIFT = 8
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}
UNTIL_READY = """new Promise(done => {
    const look = () => document.body?.dataset.ready || document.querySelector('#warnings p') &&
        /damaged/.test(document.body.innerText) ? done() : setTimeout(look, 20);
    look();
})"""


class Browser:
    def __init__(self):
        self.profile = tempfile.mkdtemp(prefix="memprobe-browser-")
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():
            spare = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in (commands, replies)]
            os.dup2(spare[0], COMMAND_FD)
            os.dup2(spare[1], REPLY_FD)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self.profile}", "about:blank"],
            preexec_fn=place_pipes, close_fds=False, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.unread, self.serial, self.session, self.events = b"", 0, None, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)
        try:
            self.process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.replies)
        shutil.rmtree(self.profile, ignore_errors=True)

    def _receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], PATIENCE_SECONDS)[0]
            more = os.read(self.replies, 1 << 20) if ready else b""
            assert more, "the browser has ended or does not answer"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(message)
        if "method" in message:
            self.events.append(message)
            assert message["method"] != "Page.javascriptDialogOpening", "the page opened a dialog"
        return message

    def call(self, method, **params):
        self.serial += 1
        session = {"sessionId": self.session} if self.session else {}
        request = {"id": self.serial, "method": method, "params": params, **session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, scheme="light", width=1280, height=1400):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()
        self.evaluate(UNTIL_READY)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                          returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, member="textContent"):
        """One property of every element that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".map(found => found.{member})")

    def _mouse(self, kind, selector, text, across):
        x, y = self.evaluate(f"""(() => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(found => found.textContent.startsWith({json.dumps(text)}));
            found.scrollIntoView({{block: "nearest"}});
            const box = found.getBoundingClientRect();
            return [box.left + box.width * {across}, box.top + box.height / 2];
        }})()""")
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, clickCount=1,
                  button="none" if kind == "mouseMoved" else "left")

    def hover(self, selector, text="", across=0.5):
        self._mouse("mouseMoved", selector, text, across)

    def drag(self, selector, start, end, text=""):
        """Between two fractions of the width of the first element whose text starts so."""
        self._mouse("mousePressed", selector, text, start)
        self._mouse("mouseReleased", selector, text, end)

    def click(self, selector, text=""):
        self.drag(selector, 0.5, 0.5, text)

    def press(self, *keys, shift=False):
        for key in keys:
            text = {"text": key} if len(key) == 1 else {"text": "\r"} if key == "Enter" else {}
            common = {"key": key, "modifiers": SHIFT * shift,
                      "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", **common, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
