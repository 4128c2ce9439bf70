"""Whole games, played through the page."""

import json
import re

from playwright.sync_api import expect

from cardhall.envs.records import restore
from tests.room import deals
from tests.room.clients import fetch, play, seated
from tests.room.pages import PHONE, at_turn, button, cards, fits, go, own_client, pick

MARKUP = "<img src=x onerror=f()>"


def gather(visit, title, mode):
    """A player on a desktop, one on a phone, and an observer, at one table."""
    north, south, observer = visit("North"), visit(MARKUP, PHONE), visit("Observer")
    offer = north.get_by_role("region", name=title)
    button(offer, mode).click()
    button(offer, "Open a table").click()
    button(north, "Sit in seat 1").click()
    expect(north.locator(".near .plate")).to_contain_text("North")
    south.get_by_role("link", name="Go", exact=True).tap()
    button(south, "Sit").tap()
    observer.locator(".tables li", has_text=MARKUP).dblclick()
    expect(north.locator(".toolbar")).to_contain_text("1 observer")
    return north, south, observer


def test_two_players_and_an_observer_go_through_a_game_of_big2(visit, stack_deck):
    north, south, observer = gather(visit, "Big2", "2 seats")
    north.get_by_label("Bet").fill("3")
    north.keyboard.press("Enter")
    expect(observer.locator(".toolbar")).to_contain_text("bet 3 a card")
    stack_deck(deals.SWEEP)
    button(south, "Accept 3 a card").tap()
    button(south, "Deal").tap()

    at_turn(north, 1)
    assert cards(north, ".felt") == deals.SWEEP["hands"][0].split()
    north.keyboard.press("s")
    assert " ".join(cards(north, ".hand")) == "3D 5D 6D 7D 8D TD JD QD 4C 9C 2C 2H 2S"
    for key in ("ArrowRight", "Space", "ArrowRight", "Space", "Enter"):
        north.keyboard.press(key)
    expect(north.get_by_role("alert")).to_have_text("3♦\ufe0e5♦\ufe0e is no pair")
    for key in ("Space", "Enter"):
        north.keyboard.press(key)
    at_turn(observer, 2)
    assert cards(observer, ".felt") == ["3D"]

    south.reload()
    at_turn(south, 2)
    assert fits(south)
    moves = ["AH", "2C", "pass", "4C 5D 6D 7D 8D", "pass", "2H 2S", "pass", "9C", "pass"]
    for turn, move in enumerate([*moves, "TD", "pass", "JD", "pass", "QD"], 2):
        page = south if turn % 2 == 0 else north
        at_turn(page, turn)
        pick(page, move.removeprefix("pass"))
        button(page, "Pass" if move == "pass" else "Play").click()

    for page in (north, south, observer):
        expect(page.locator(".sheet h2")).to_have_text("North wins")
        expect(page.locator(".debts tr")).to_have_text(
            [f"{MARKUP} → North12 cards \xd7 6 · owes 2 bets a card: holds 12 cards72"]
        )
        expect(page.locator(".assistant")).to_contain_text(f"{MARKUP} is the assistant")
        assert page.locator("main img").count() == 0
        assert fits(page)
    expect(south.locator(".money")).to_have_text("928")


def test_two_players_and_an_observer_go_through_a_game_of_big_small(visit, stack_deck):
    north, south, observer = gather(visit, "Big Small", "Quick")
    stack_deck(deals.DUEL | {"rounds": 10})
    button(north, "Deal").click()
    # The dealer's cards are 6 7 5 2 3 1 2 3 1 6.
    rounds = [(9, "BIG", 4), (7, "BIG", 2), (0, "SMALL", "all"), (1, "BIG", 3)]
    rounds += [(card, "SMALL", 1) for card in (1, 2, 2, 3, 3, 4)]
    for index, (card, side, stake) in enumerate(rounds):
        contester, bettor = (south, north) if index % 2 else (north, south)
        at_turn(contester, 2 * index + 1)
        contester.locator(f".hand [data-card='{card}']").click()
        button(contester, "Put face down").click()
        at_turn(bettor, 2 * index + 2)
        if index == 0:
            at_turn(observer, 2)
            assert cards(observer, ".centre") == cards(bettor, ".centre") == ["6"]
            expect(bettor.get_by_role("timer")).to_be_visible()
            assert fits(bettor)
        if stake == "all":
            button(bettor, "All in").click()
        else:
            bettor.get_by_label("Stake slider").fill(str(stake))
        button(bettor, side).click()
        if index == 0:
            expect(observer.locator(".last")).to_contain_text("9 against 6")
            expect(observer.locator(".last")).to_contain_text("called BIG for 4: +4")
            expect(south.locator(".far .spent")).to_have_text(["9"])
            south.get_by_role("switch", name="Tracker").click()
            assert cards(south, ".far") == []
    for page in (north, south, observer):
        expect(page.locator(".sheet h2")).to_have_text(f"{MARKUP} wins")
        expect(page.locator(".totals b")).to_have_text(["12 chips", "29 chips"])
        expect(page.locator(".verdict")).to_have_text("SMALL")


def test_one_click_starts_a_game_against_champions_and_a_hint_can_be_played(visit, stack_deck):
    page = visit("North")
    stack_deck(deals.ASSISTED | {"leader": 0, "moves": []})
    button(page.get_by_role("region", name="Big2"), "Play the champions").click()
    expect(page.locator(".plate.agent")).to_have_count(3)
    button(page, "Hint").click()
    page.locator(".hints button").first.click()
    button(page, "Play").click()
    expect(page.locator(".log li").last).to_contain_text("North")


def test_a_game_under_house_rules_is_played_reviewed_and_tried_again(visit, room, stack_deck):
    page, south = visit("North"), room.visit("South")
    offer = page.get_by_role("region", name="Big2")
    offer.get_by_label("House rules").select_option("taiwan")
    button(offer, "Open a table").click()
    button(page, "Sit").click()
    expect(button(page, "Stand up")).to_be_visible()
    page.get_by_text("Taiwan rules").click()
    expect(page.locator(".rules")).to_contain_text("suits ♣ ♦ ♥ ♠")
    expect(page.get_by_label("Bet")).to_have_count(0)
    north = own_client(room, page)
    for client in (north, south):
        client.ask("go", table=1)
    south.ask("sit")
    stack_deck(deals.TAIWAN)
    south.ask("deal")
    at_turn(page, 1)
    assert cards(page, ".hand")[2:5] == ["5C", "5D", "5H"]
    pick(page, "5C 5D 5H")
    button(page, "Play").click()
    expect(page.get_by_role("alert")).to_contain_text("this table's rules have no such triple")
    expect(page.get_by_role("alert").locator(".chip")).to_have_count(3)
    play([north, south], deals.TAIWAN["moves"])
    expect(page.locator(".debts em")).to_contain_text("holds four of a rank")
    expect(page.locator(".scores tr")).to_have_text(["North1 game+3,328", "South1 game\u22123,328"])
    expect(page.locator(".money")).to_have_text("1,000")

    go(page, page.get_by_role("link", name="Review with the coach").get_attribute("href"))
    page.locator(".losses button", has_text="South").click()
    decisions = json.loads(fetch(f"{room.url}/games/1/review"))["decisions"]
    own = [each for each in decisions if each["seat"] == 1]
    worst = max(own, key=lambda each: each["lost"])
    expect(page.locator(".losses b").last).to_have_text(f"{sum(e['lost'] for e in own):.1f}")
    expect(page.locator(".chart polyline:not(.dot)")).to_have_count(2)
    page.locator(".mistakes button").first.click()
    expect(page.locator(".toolbar")).to_contain_text(f"Move {worst['number'] - 1} of 7")
    expect(page.locator(".advice")).to_contain_text("Played Pass")
    assert set(
        page.locator(".near .better").evaluate_all("all => all.map(c => c.dataset.card)")
    ) == set(worst["better"].split())
    button(page, "Try it again").click()
    expect(page.locator(".toolbar")).to_contain_text("Taiwan · practice")
    expect(page.locator(".plate.agent")).to_have_count(1)
    pick(page, worst["better"])
    button(page, "Play").click()
    expect(page.locator(".log li").nth(-worst["number"])).to_contain_text("North")


def test_a_finished_game_can_be_stepped_through_and_downloaded(visit, room, stack_deck):
    players = room.visitors(4)
    seated("big2", *players)
    stack_deck(deals.ASSISTED)
    players[0].ask("deal")
    play(players, deals.ASSISTED["moves"])
    page = visit("Observer", PHONE)
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".seat [data-card]")).to_have_count(52)
    button(page, "Next move").click()
    assert cards(page, ".pile") == deals.ASSISTED["moves"][0].split()
    assert fits(page)
    page.keyboard.press("End")
    expect(page.locator(".assistant")).to_contain_text("Player 2 is the assistant")
    expect(page.locator(".debts tr").first).to_have_text(
        re.compile("Player 2 → Player 3.*for Player 1")
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    record = json.loads(download.value.path().read_text())
    assert restore(record).outcome().payoffs.tolist() == [deals.ASSISTED["expect"]["payoffs"]]
