"""Drives an ordinary install of Firefox through WebDriver BiDi, which needs no driver program.

Playwright wants its own build, or a newer one than Debian has.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

import psutil
from websockets.sync.client import connect

from tests.room.clients import PATIENCE, eventually

ENTER, ARROW_DOWN = "\ue007", "\ue015"
# It can then look up no name, and so reaches nothing but the room's address.
OFF_THE_NETWORK = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
# Should it try another machine all the same, it aborts before it connects, and reports to nobody.
LOCAL_ONLY = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
# Where an element with this text is, once it is in sight, enabled and under nothing else.
SPOT = """(selector, text) => {
  const found = [...document.querySelectorAll(selector)].find((e) => e.innerText.includes(text));
  if (!found || found.disabled) return "";
  const { left, top, height } = found.getBoundingClientRect();
  const spot = [Math.round(left + Math.min(12, height / 2)), Math.round(top + height / 2)];
  return found.contains(document.elementFromPoint(...spot)) ? JSON.stringify(spot) : "";
}"""


@contextmanager
def open_firefox(program, profile):
    preferences = (f"user_pref({json.dumps(each)[1:-1]});" for each in OFF_THE_NETWORK.items())
    (profile / "user.js").write_text("\n".join(preferences))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    environment = os.environ | LOCAL_ONLY | {"HOME": str(profile)}
    log = profile / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            eventually(lambda: "BiDi listening on" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            address = log.read_text().partition("BiDi listening on")[2].split()[0]
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE) as socket:
                yield Tab(socket)
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            psutil.wait_procs(children, timeout=1)


class Tab:
    def __init__(self, socket):
        self.errors = []
        self._socket, self._ids = socket, count()
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.getTree")["contexts"][0]["context"]

    def goto(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self._ask("browsingContext.setViewport", context=self._context, viewport=viewport)

    def evaluate(self, expression):
        target = {"context": self._context}
        answer = self._ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return answer["result"].get("value")

    def see(self, selector, text=""):
        return json.loads(eventually(lambda: self.evaluate(f"({SPOT})(...{[selector, text]})")))

    def click(self, selector, text=""):
        x, y = self.see(selector, text)
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press])

    def type(self, keys):
        self._act("key", [{"type": k, "value": key} for key in keys for k in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._ask("input.performActions", context=self._context, actions=[source])

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
