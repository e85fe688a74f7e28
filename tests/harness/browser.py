"""Drives headless Chromium through a pipe, by the DevTools protocol. It reaches no network."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

from .gpu import TIMEOUT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    # Chromium refuses to sandbox itself for root, as in a container.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, profile: Path):
        commands, self._commands = os.pipe()
        self._answers, answers = os.pipe()
        # Above the 3 and 4 that Chromium wants, so that neither is overwritten on the way.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, answers)]
        script = f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}'
        self._process = subprocess.Popen(
            ["bash", "-c", script, "-", CHROMIUM, *_FLAGS, f"--user-data-dir={profile}"],
            pass_fds=ends,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for end in (commands, answers, *ends):
            os.close(end)
        self._unread, self._count, self._session = b"", 0, {}
        self._events: list[dict] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.close(self._commands)  # Chromium ends with its pipe.
        self._process.wait(TIMEOUT)
        os.close(self._answers)

    def call(self, method: str, **parameters) -> dict:
        self._count += 1
        command = {"id": self._count, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._count:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, page: Path, width: int = 1100, dark: bool = False, scripts: bool = True) -> None:
        """Loads a page, and checks that it asks for no other file and has no error."""
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        theme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", features=[theme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self._events.clear()
        self.call("Page.navigate", url=page.absolute().as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()
        self._check()
        requests = [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]
        assert len([url for url in requests if not url.startswith("data:")]) == 1, requests

    def evaluate(self, expression: str):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        self._check()
        return answer["result"].get("value")

    def text(self, selector: str) -> str:
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def mouse(self, action: str, selector: str, x: float, y: float, held: bool = False) -> None:
        """`action` is Moved, Pressed or Released, at a point counted from the element's corner."""
        left, top = self.evaluate(
            f"{{ const node = document.querySelector({json.dumps(selector)});"
            "node.scrollIntoView({block: 'center'});"
            "const box = node.getBoundingClientRect(); [box.left, box.top] }"
        )
        down = held or action != "Moved"
        state = {"button": "left" if down else "none", "clickCount": int(action != "Moved")}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=left + x, y=top + y, **state)

    def screenshot(self, path: Path, height: int | None = None) -> None:
        width, whole = self.evaluate("[innerWidth, document.body.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height or whole, "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(image["data"]))

    def _seen(self, method: str) -> list[dict]:
        return [event["params"] for event in self._events if event["method"] == method]

    def _check(self) -> None:
        for trouble in ("Runtime.exceptionThrown", "Log.entryAdded"):
            assert not self._seen(trouble), self._seen(trouble)

    def _receive(self) -> dict:
        while b"\0" not in self._unread:
            assert select.select([self._answers], [], [], TIMEOUT)[0], "Chromium hangs"
            chunk = os.read(self._answers, 1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message
