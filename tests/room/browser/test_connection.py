"""A connection that goes silent. The page's clock is the test's, so nothing here waits."""

import json

from playwright.sync_api import expect

from cardhall.room.settings import Settings
from tests.room import deals
from tests.room.clients import eventually, play, refused, seated
from tests.room.pages import button, go, settled, stop_time


class Line:
    """A page's sockets, of which the latest can go silent.

    Messages pass only during calls to Playwright, so a click is `settled` before a client waits.
    """

    def __init__(self, room):
        self.sockets = []
        self._silence = room.room.settings.silence

    def prepare(self, page):
        stop_time(page)  # as in a hidden tab, whose timers a browser may hold back
        page.route_web_socket("**/socket", self._connect)

    def _connect(self, socket):
        self.sockets.append((socket, socket.connect_to_server()))

    def cut(self):
        for end in self.sockets[-1]:
            end.on_message(lambda message: None)

    def wait_out(self, page):
        opened = len(self.sockets)
        page.clock.fast_forward(1000 * self._silence)
        expect(page.get_by_role("alert")).to_contain_text("Connection lost")
        # In small steps, so that no time passes for the screen that the new socket brings.
        eventually(lambda: page.clock.run_for(50) or len(self.sockets) > opened)
        expect(page.get_by_role("alert")).to_have_text("")
        settled(page)


def test_an_idle_page_asks_for_a_heartbeat_and_answers_it(visit, room):
    assert Settings.silence < 15
    line, sent = Line(room), []
    page = visit("North", prepare=line.prepare)
    assert [client.wants_heartbeat for client in room.room.clients] == [True]
    settled(page)
    to_page, _ = line.sockets[-1]
    to_page.on_message(sent.append)
    to_page.send(json.dumps({"type": "heartbeat"}))
    eventually(lambda: page.evaluate("0") or sent)
    assert sent == ['{"type":"ping"}']


def test_a_raise_during_a_silence_does_not_bind(visit, room):
    line, north = Line(room), room.visit("North")
    page = visit("South", prepare=line.prepare)
    go(page, f"#/table/{seated('big2', north)}")
    button(page, "Sit").click()
    expect(button(page, "Stand up")).to_be_visible()
    line.cut()
    north.ask("bet", bet=12)
    assert not north.screen["seats"][1]["away"]
    with refused("South sits out: has not accepted a bet of 12"):
        north.ask("deal")
    expect(page.locator(".toolbar")).to_contain_text("bet 1 a card")

    line.wait_out(page)
    expect(button(page, "Accept 12 a card")).to_be_disabled()
    with refused("South sits out: has not accepted a bet of 12"):
        north.ask("deal")
    page.clock.run_for(1000)
    button(page, "Accept 12 a card").click()
    settled(page)
    assert north.ask("deal")["deal"]["bet"] == 12


def test_a_silent_connection_is_noticed_and_nothing_chosen_is_lost(visit, room, stack_deck):
    line = Line(room)
    page, south = visit("North", prepare=line.prepare), room.visit("South")
    go(page, f"#/table/{seated('big-small', south)}")
    button(page, "Sit").click()
    settled(page)
    stack_deck(deals.DUEL)
    south.ask("deal")
    south.move("7")
    stake = page.get_by_role("spinbutton", name="Stake")
    stake.fill("10")
    line.cut()
    line.wait_out(page)
    expect(stake).to_have_value("10")
    button(page, "BIG").click()
    settled(page)
    assert south.until(lambda table: table["turn"] == 3)["deal"]["public"]["chips"] == [11, 20]

    east, west = room.visitors(2)
    seated("big2", east, west)
    stack_deck(deals.SWEEP)
    east.ask("deal")
    play([east, west], deals.SWEEP["moves"])
    page.clock.run_for(600)
    go(page, "#/game/1")
    button(page, "Next move").dblclick()
    line.cut()
    line.wait_out(page)
    expect(page.locator(".toolbar")).to_contain_text("Move 2 of 5")
