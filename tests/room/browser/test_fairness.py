"""Nothing happens to a player that they did not agree to, or were not told."""

import re

import pytest
from playwright.sync_api import expect

from cardhall.room.games import GAMES
from tests.room import deals
from tests.room.clients import come_back, play, raise_bet, refused, seated, sweep
from tests.room.pages import (
    DESKTOP,
    at_turn,
    button,
    go,
    own_client,
    port_of,
    seat,
    settled,
    sit_first,
    stop_time,
)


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
    button(page, "Rules").click()
    expect(page.get_by_role("dialog")).to_contain_text("a clock gives you 60 minutes for a move")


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
    page.set_viewport_size({"width": 320, "height": 568})
    banner, header = (page.locator(each).bounding_box() for each in (".notices p", "header"))
    assert banner["y"] >= header["y"] + header["height"]
    page.mouse.click(banner["x"] + banner["width"] - 20, banner["y"] + 10)
    expect(page.get_by_role("alert")).to_have_text("")
    settled(page)
    expect(button(page, "Stand up")).to_be_visible()


def test_a_refused_bet_stops_the_deal_and_a_raise_waits_for_the_others(visit, room):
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
    page.get_by_label("Agent for seat 3").select_option("lowest")
    button(page, "Deal").click()
    expect(page.locator(".dealing")).to_contain_text("Waiting for South to accept the bet")
    expect(button(page, "Deal")).to_be_disabled()
    assert not south.look()["running"]
    button(page, "Deal without them").click()
    deal = south.until(lambda table: table["running"])["deal"]
    assert (deal["bet"], deal["places"]) == (12, [0, 2])


def test_a_player_is_dealt_in_only_at_a_bet_that_they_saw_and_while_they_are_there(
    visit, room, stack_deck
):
    north, page = room.visit("North"), visit("South", prepare=stop_time)
    number = seated("big2", north)
    go(page, f"#/table/{number}")
    expect(page.locator(".toolbar")).to_contain_text("bet 1 a card")
    north.ask("bet", bet=3)
    expect(page.locator(".toolbar")).to_contain_text("bet 3 a card")
    button(page, "Sit").click()  # too soon to have read it
    expect(button(page, "Accept 3 a card")).to_be_disabled()
    with refused("South sits out: has not accepted a bet of 3"):
        north.ask("deal")
    page.clock.run_for(1000)
    button(page, "Accept 3 a card").click()
    north.until(lambda table: table["seats"][1]["dealt_in"])
    stack_deck(deals.SWEEP)
    north.ask("deal")
    *opening, last = deals.SWEEP["moves"]
    for turn, move in enumerate(opening, 1):
        at_turn(page, turn)
        page.keyboard.press("p") if move == "pass" else north.move(move)
    at_turn(page, 5)
    page.get_by_role("link", name="Lobby").click()
    north.until(lambda table: table["seats"][1]["away"])
    north.move(last)
    with refused("South sits out: away"):
        north.ask("deal")
    expect(page.get_by_role("alert")).to_contain_text("while you were away: you lost $78")
    expect(page.locator(".money")).to_have_text("922")


def test_who_reads_a_review_in_another_tab_keeps_the_seat_and_is_not_dealt_in(
    visit, room, stack_deck
):
    north, page = room.visit("North"), visit("South")
    south = own_client(room, page)
    number = seated("big2", north, south)
    sweep(stack_deck, north, south, 1)
    go(page, f"#/table/{number}")
    review = page.get_by_role("link", name="Review with the coach")
    expect(review).to_have_attribute("target", "_blank")
    south.ask("go", table=None)
    page.context.route("**/review", lambda route: route.abort())
    review.click()
    north.until(lambda table: table["seats"][1]["away"])
    with refused("South sits out: away"):
        north.ask("deal")
    page.evaluate("dispatchEvent(new Event('focus'))")  # no tab of a headless browser loses it
    north.until(lambda table: table["seats"][1]["dealt_in"])


def test_a_name_that_reads_like_a_card_stays_text_in_a_notice(visit, room):
    page, south = visit("North"), room.visit("JD")
    number = sit_first(page, south, "big2")
    south.ask("sit")
    south.ask("go", table=number, away=True)
    button(page, "Deal").click()
    expect(page.get_by_role("alert")).to_contain_text("JD sits out: away")


def test_a_player_without_money_is_told_where_it_is_and_starts_afresh_at_the_lowest_bet(
    visit, room, stack_deck
):
    page = visit("North", DESKTOP | {"viewport": {"width": 320, "height": 568}})
    north, elsewhere, south = own_client(room, page), own_client(room, page), room.visit("South")
    go(page, f"#/table/{seated('big2', north)}")
    north.ask("bet", bet=12)
    seated("big2", south, elsewhere)
    sweep(stack_deck, south, elsewhere, 12)
    sweep(stack_deck, south, elsewhere, 16)
    raise_bet([south, elsewhere], 10)
    stack_deck(deals.SWEEP)
    south.ask("deal")
    north.ask("agent", seat=1, agent="lowest")
    reason = page.locator(".dealing p")
    expect(reason).to_contain_text(
        "needs $26 to cover the worst loss, and has $260 at stake at table 2"
    )
    play([south, elsewhere], deals.SWEEP["moves"])
    expect(reason).to_have_text("Your seat sits out: needs $26 to cover the worst loss.")
    expect(reason).to_be_in_viewport(ratio=1)
    elsewhere.ask("afresh")  # as in another tab
    expect(page.locator(".money")).to_have_text("1,000")
    expect(page.get_by_label("Bet")).to_have_value("1")
    expect(reason).to_have_count(0)


def test_who_sits_out_is_labelled_with_the_reason(visit, room, stack_deck):
    north, south, east, west = room.visitors(4)
    number = seated("big2", north, south)
    sweep(stack_deck, north, south, 12)
    for client in (east, west):
        client.ask("go", table=number)
        client.ask("sit")
    west.socket.close()
    north.until(lambda table: table["seats"][3]["away"])
    raise_bet([north, south, east], 14)
    assert north.ask("deal")["deal"]["places"] == [0, 2]
    page = visit("Observer")
    go(page, f"#/table/{number}")
    expect(seat(page, 2)).to_contain_text("sits out: needs $728 to cover the worst loss")
    expect(seat(page, 4)).to_contain_text("sits out: away")
    expect(page.locator(".felt")).not_to_contain_text("next deal")
    south.ask("stand")
    (west,) = come_back(room, [west], number)
    expect(seat(page, 4)).to_contain_text("sits out: has not accepted a bet of 14")
    west.ask("accept", bet=14)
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
    port = port_of(room)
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
