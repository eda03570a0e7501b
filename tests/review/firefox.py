"""A stock Firefox, driven through its Marionette protocol. Playwright needs a build of its own."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

from review.tabs import Tab

_PATIENCE = 60
_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,  # A proxy would reach the network without DNS.
    # Back then loads a page anew, as it does once the browser has dropped it from memory.
    "browser.sessionhistory.max_total_viewers": 0,
}
_KEYS = {"Tab": "\ue004", "Shift": "\ue008", "Escape": "\ue00c"}


class Firefox(Tab):
    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.send("NewSession", timeouts={"implicit": 1000 * _PATIENCE})

    def send(self, command, **parameters):
        body = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(body), body))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value") if result else None

    def open(self, path):
        self.send("Navigate", url=path.as_uri())
        self._find("#packages tbody tr")

    def back(self):
        self.send("Back")
        self._find("#packages tbody tr")

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[], sandbox=None)

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def click_at(self, x, y, times=1):
        clicks = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * times
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *clicks])

    def choose(self, selector, value):
        self.click(f"{selector} [value={value}]")

    def fill(self, selector, text):
        self.send("ElementClear", id=self._find(selector))
        self.send("ElementSendKeys", id=self._find(selector), text=text)

    def press(self, keys):
        codes = [_KEYS[name] for name in keys.split("+")]
        down = [{"type": "keyDown", "value": code} for code in codes]
        self._act("key", [*down, *({"type": "keyUp", "value": code} for code in codes[::-1])])

    def _act(self, device, actions):
        self.send("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])
        self.send("ReleaseActions")

    def _find(self, selector):
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        return element

    def _receive(self):
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))


@contextmanager
def start_firefox(program, profile):
    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env={**os.environ, "HOME": str(profile)}) as process:
        try:
            address = ("127.0.0.1", _wait_for_port(process, profile / "MarionetteActivePort"))
            with socket.create_connection(address, _PATIENCE) as link, link.makefile("rwb") as io:
                yield Firefox(io)
        finally:
            process.terminate()


def _wait_for_port(process, file):
    deadline = time.monotonic() + _PATIENCE
    while not (file.exists() and file.read_text()):
        assert process.poll() is None, "Firefox ended before it opened its port."
        assert time.monotonic() < deadline, "Firefox opened no port."
        time.sleep(0.1)
    return int(file.read_text())
