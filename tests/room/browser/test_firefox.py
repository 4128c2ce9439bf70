"""A game of each kind in Firefox."""

import os
import shutil

import pytest

from tests.room import deals
from tests.room.clients import own_turn
from tests.room.firefox import ARROW_DOWN, ENTER, open_firefox


@pytest.fixture
def tab(tmp_path):
    """In the Firefox named by FIREFOX, or else one on the PATH."""
    program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("left out the Firefox test: install firefox")
    with open_firefox(program, tmp_path) as tab:
        yield tab
    assert tab.errors == []


def test_both_games_are_played_and_one_is_reviewed(tab, room, stack_deck):
    south = room.visit("South")
    south.ask("open", game="big2")
    tab.resize(1280, 800)
    tab.goto(f"{room.url}/#/table/1")
    tab.click("input")
    tab.type(f"North{ENTER}")
    tab.click("header button", "Sit")
    tab.see("header button", "Stand up")
    tab.evaluate("document.querySelector('.seat select').focus()")
    tab.type(ARROW_DOWN)
    tab.see(".agents button", "Add")
    south.ask("sit", seat=1)
    stack_deck(deals.SWEEP)
    tab.click("button", "Deal")
    for turn, move in enumerate(deals.SWEEP["moves"], 1):
        if move == "pass":
            south.until(own_turn)
            south.move(move)
        else:
            tab.see(f"[data-turn='{turn}'] .hand")
            for card in move.split():
                tab.click(f".hand [data-card='{card}']")
            tab.type(ENTER)
    tab.see(".sheet h2", "North wins")
    tab.see(".money", "1,026")

    south.ask("open", game="big-small")
    tab.resize(568, 320)
    tab.goto(f"{room.url}/#/table/2")
    tab.click("header button", "Sit")
    tab.click("button", "Got it, play")
    south.until(lambda table: table["seats"][0])
    south.ask("sit")
    stack_deck(deals.DUEL)
    south.ask("deal")
    tab.click(".hand [data-card='9']")
    tab.click("button", "Put face down")
    south.until(own_turn)
    south.move("big 1")
    south.move("0")
    tab.click(".stake input")
    tab.type("13")
    tab.click(".call", "BIG")
    tab.see(".sheet h2", "South wins")

    tab.resize(1280, 800)
    tab.goto(f"{room.url}/#/game/2")
    tab.click(".mistakes button")
    tab.see(".advice", "Better")
    tab.see(".chart")
    assert tab.evaluate("document.querySelector('.chart polyline').getBBox().width") == 4
