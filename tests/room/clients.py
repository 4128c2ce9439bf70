"""A scripted visitor, which speaks to a room as the page does."""

import json
import time
from urllib.request import ProxyHandler, build_opener

import pytest
from websockets.sync.client import connect

from tests.room import deals

PATIENCE = 120  # seconds; only a failing test waits this long


class RefusedError(Exception):
    pass


def refused(reason):
    return pytest.raises(RefusedError, match=reason)


def open_socket(url, **options):
    address = url.replace("http", "ws") + "/socket"
    return connect(address, proxy=None, open_timeout=PATIENCE, **{"max_queue": None} | options)


def fetch(request):
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return response.read().decode()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Client:
    def __init__(self, socket, name="", token=None, **options):
        self.socket, self.heard, self.screen = socket, [], None
        self.ask("hello", name=name, token=token, **options)
        self.token, self.games = self.heard[0]["token"], self.heard[0]["games"]
        self.ask("go", table=None)

    def hear(self):
        message = json.loads(self.socket.recv(PATIENCE))
        self.heard.append(message)
        if message["type"] in ("lobby", "table"):
            self.screen = message
        return message

    def say(self, text):
        self.socket.send(text)
        while (message := self.hear())["type"] != "done":
            if message["type"] == "refused":
                raise RefusedError(message["reason"])
        return self.screen

    def ask(self, kind, **fields):
        return self.say(json.dumps({"type": kind, **fields}))

    def look(self):
        """The screen as it is now: by the time of any answer, all earlier screens have come."""
        with refused("only once"):
            self.ask("hello")
        return self.screen

    def until(self, condition):
        self.look()
        while not condition(self.screen):
            self.hear()
        return self.screen

    def move(self, text):
        return self.ask("move", move=text, turn=self.look()["turn"])

    @property
    def money(self):
        return self.look()["you"]["money"]


def is_over(screen):
    return not screen["running"]


def own_turn(screen):
    deal = screen["deal"]
    return screen["running"] and deal["private"][deal["mover"]] is not None


def simple_move(screen):
    deal = screen["deal"]
    public, mover = deal["public"], deal["mover"]
    if legal := deal["private"][mover].get("legal"):
        return legal[-1]
    return "big 1" if public["card_is_down"] else str(public["unshown"][mover][-1])


def seated(game, *clients, **options):
    """Open a table, seat the clients in order, and return its number."""
    number = clients[0].ask("open", game=game, **options)["number"]
    for client in clients:
        client.ask("go", table=number)
        client.ask("sit")
    return number


def come_back(room, clients, table):
    clients = [room.visit(token=each.token) for each in clients]
    for client in clients:
        client.ask("go", table=table)
    return clients


def raise_bet(clients, bet):
    """The first client sets it, and the others accept."""
    clients[0].ask("bet", bet=bet)
    for client in clients[1:]:
        client.ask("accept", bet=bet)


def sweep(stack_deck, winner, loser, bet):
    """A game in which the loser pays 26 bets."""
    raise_bet([winner, loser], bet)
    stack_deck(deals.SWEEP)
    winner.ask("deal")
    play([winner, loser], deals.SWEEP["moves"])


def mover(*clients):
    return next(client for client in clients if own_turn(client.look()))


def play(clients, moves):
    for text in moves:
        mover(*clients).move(text)


def play_out(*clients):
    """To the end, where the clients are all the players."""
    while not is_over(clients[0].look()):
        client = mover(*clients)
        client.move(simple_move(client.screen))
    return clients[0].screen


def play_alone(client):
    """To the end, where the room moves for all the others."""
    while not is_over(client.until(lambda screen: is_over(screen) or own_turn(screen))):
        client.move(simple_move(client.screen))
    return client.screen
