from contextlib import ExitStack
from threading import Thread

import pytest

from cardhall.envs.records import restore
from cardhall.room.games import GAMES
from cardhall.room.server import Server
from cardhall.room.settings import Settings
from tests.room.clients import Client, open_socket

# Nothing happens by time alone, unless a test asks for it.
_WAITS = dict.fromkeys(["grace", "patience", "thinking", "greeting"], 3600) | {"silence": 10**5}
UNHURRIED = {"pace": 0, "niceness": 0, "burst": 10**6, **_WAITS}


class RunningRoom:
    def __init__(self, cleanup, settings):
        self._cleanup, self._server = cleanup, Server(settings)
        self._thread = Thread(target=self._server.run)
        self.url, self.room = self._server.url, self._server.room
        self._thread.start()
        cleanup.callback(self.stop)

    def stop(self):
        self._server.stop()
        self._thread.join()

    def connect(self, **options):
        return self._cleanup.enter_context(open_socket(self.url, **options))

    def visit(self, name="", token=None):
        return Client(self.connect(), name, token)

    def visitors(self, count):
        return [self.visit(f"Player {number + 1}") for number in range(count)]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(GAMES["big-small"], "clock", 3600)
    with ExitStack() as cleanup:
        yield lambda **settings: RunningRoom(
            cleanup, Settings(**{"data": tmp_path / "room", "port": 0} | UNHURRIED | settings)
        )


@pytest.fixture
def room(serve):
    return serve()


@pytest.fixture
def stack_deck(monkeypatch):
    """Make a game's next deal that of a record."""

    def stack(record):
        game = GAMES[record["game"]]

        def deal_once(*_):
            monkeypatch.setattr(game, "deal", type(game).deal.__get__(game))
            return restore(record, 0)

        monkeypatch.setattr(game, "deal", deal_once)

    return stack
