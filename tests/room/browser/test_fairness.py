"""Nothing happens to a player that they did not agree to, or were not told."""

import re

import pytest
from playwright.sync_api import expect

from cardhall.room.games import GAMES
from tests.room import deals
from tests.room.clients import play, refused, seated
from tests.room.pages import at_turn, button, go, seat, settled, sit_first


@pytest.fixture
def room(serve):
    """Its agents never get to move."""
    return serve(pace=3600)


def test_the_clock_starts_when_a_second_person_sits_and_warns(visit, room, stack_deck):
    page = visit("North", prepare=lambda page: page.clock.install())
    south = room.visit("South")
    number = sit_first(page, south, "big2")
    page.get_by_label("Agent for seat 2").select_option("lowest")
    stack_deck(deals.SWEEP)
    button(page, "Deal").click()
    at_turn(page, 1)
    expect(page.get_by_role("timer")).to_have_count(0)
    room.room.tables[number].turn_starts -= 2 * room.room.settings.patience
    south.ask("sit")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"(60|59):\d\d"))
    assert not south.look()["seats"][0]["gone"]
    expect(page.get_by_role("alert")).to_have_text("")
    page.clock.fast_forward("59:31")
    expect(page.get_by_role("alert")).to_have_text("Your time is running out")
    expect(page.locator(".log details")).to_contain_text("a clock gives you 60 minutes for a move")


def test_a_timeout_is_shown_on_the_table_and_told_to_the_player(
    visit, room, stack_deck, monkeypatch
):
    page = visit("North")
    sit_first(page, room.visit("South"), "big-small")
    page.get_by_label("Agent for seat 2").select_option("random")
    monkeypatch.setattr(GAMES["big-small"], "clock", 0.01)
    stack_deck(deals.DUEL)
    button(page, "Deal").click()
    expect(seat(page, 1)).to_contain_text("timed out")
    expect(page.get_by_role("alert")).to_contain_text("the room moved for you")


def test_a_refused_bet_stops_the_deal_and_says_why(visit, room):
    page, south = visit("North"), room.visit("South")
    sit_first(page, south, "big2")
    south.ask("sit")
    for bet in ("13", "1e30", "2.5"):
        page.get_by_label("Bet").fill(bet)
        button(page, "Deal").click()
        settled(page)
        expect(page.get_by_role("alert")).to_have_text(
            "The bet must be a whole number from 1 to 12"
        )
        assert not south.look()["running"]
    page.get_by_label("Bet").fill("12")
    button(page, "Deal").click()
    assert south.until(lambda table: table["running"])["bet"] == 12


def test_who_sits_out_is_labelled_with_the_reason(visit, room, stack_deck):
    north, south, east, west = room.visitors(4)
    number = seated("big2", north, south)
    north.ask("bet", bet=12)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    play([north, south], deals.SWEEP["moves"])
    for client in (east, west):
        client.ask("go", table=number)
        client.ask("sit")
    west.socket.close()
    north.until(lambda table: table["seats"][3]["away"])
    north.ask("bet", bet=14)
    assert north.ask("deal")["deal"]["places"] == [0, 2]
    page = visit("Observer")
    go(page, f"#/table/{number}")
    expect(seat(page, 2)).to_contain_text("sits out: needs $728 to cover the worst loss")
    expect(seat(page, 4)).to_contain_text("sits out: away at a raised bet")
    expect(page.locator(".felt")).not_to_contain_text("next deal")
    south.ask("stand")
    room.visit(token=west.token).ask("go", table=number)
    expect(seat(page, 4)).to_contain_text("next deal")


def test_a_settlement_stays_within_reach_and_who_stood_up_stays_up(visit, room, stack_deck):
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    play([north, south], deals.SWEEP["moves"])
    page = visit("player 1")
    go(page, f"#/table/{number}")
    button(page, "Sit").click()
    expect(seat(page, 3).locator(".label b")).to_have_text("player 1 (2)")
    north.ask("deal")
    expect(page.locator(".sheet")).to_have_count(0)
    button(page, "Stand up").click()
    expect(button(page, "Take my seat back")).to_be_visible()
    page.reload()
    button(page, "Last result").click()
    expect(page.get_by_role("dialog").locator(".totals b")).to_have_text(["+26", "\u221226"])
    button(page, "Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert north.look()["seats"][2]["gone"]


def test_an_agent_that_failed_to_load_is_shown_so_and_sits_out(
    visit, room, serve, stack_deck, tmp_path
):
    page = visit("Observer")
    port = int(room.url.rpartition(":")[2])
    room.stop()
    (tmp_path / "mine.py").write_text("def agent(turn): ...")
    first = serve(agents=[f"{tmp_path / 'mine.py'}:agent"], pace=3600)
    north = first.visit("North")
    number = seated("big2", north)
    north.ask("agent", seat=1, agent="mine.py:agent")
    stack_deck(deals.SWEEP)
    north.ask("deal")
    first.stop()

    north = serve(port=port).visit(token=north.token)
    north.ask("go", table=number)
    go(page, f"#/table/{number}")
    for move in deals.SWEEP["moves"][::2]:
        north.until(lambda table: table["deal"]["mover"] == 0)
        north.move(move)
        expect(seat(page, 2)).to_contain_text("failed to load")
    expect(seat(page, 2)).to_contain_text("sits out: failed to load")
    with refused("mine.py:agent 2 sits out: failed to load"):
        north.ask("deal")
