"""What is in sight, on small screens too."""

import pytest
from playwright.sync_api import expect

from tests.room import deals
from tests.room.clients import play, seated
from tests.room.pages import PHONE, at_turn, button, fits, go

SIZES = [(320, 568), (375, 553), (390, 664), (568, 320), (844, 390), (1366, 625), (1280, 800)]
LONG_NAME = "Bartholomew Featherstone"
PROXY_ERROR = {"status": 502, "content_type": "text/html", "body": "<h1>Bad Gateway</h1>"}
# All of the table, and every control on it, is on the screen and under nothing else.
OUT_OF_SIGHT = """
() => [...document.querySelectorAll(`.felt, .felt :is(button, input, .plate, .tracker),
    .felt :is(.hand, .shown) .card`)]
  .filter((each) => {
    const { left, top, right, bottom, height } = each.getBoundingClientRect();
    const covered = !each.contains(document.elementFromPoint(left + 8, top + height / 2));
    return covered || left < 0 || top < 0 || right > innerWidth || bottom > innerHeight;
  })
  .map((each) => `${each.className} ${each.innerText}`)
"""
CUT_NAMES = """
() => [...document.querySelectorAll("main bdi")]
  .flatMap((name) => [name, name.parentElement])
  .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth)
  .map((each) => each.innerText)
"""


@pytest.fixture
def room(serve):
    """Its reveals last until something cuts them short."""
    return serve(pace=3600)


def check_each_size(page, check=OUT_OF_SIGHT):
    expect(page.locator(".click-cover")).to_have_count(0)  # it guards against a double click
    faults = {}
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        found = page.evaluate(check) + page.evaluate(CUT_NAMES) + ["too wide"] * (not fits(page))
        if found:
            faults[width, height] = found
    assert faults == {}


def name_widths(page):
    return page.locator(".plate .label").evaluate_all("all => all.map(each => each.offsetWidth)")


def show_hint(page):
    button(page, "Hint").click()
    expect(page.locator(".hints")).to_be_visible()


def test_big2_needs_no_scrolling_with_a_hint_open(visit, room, stack_deck, fixed_hints):
    page = visit("Featherstone Bartholomew")
    first, *others = (room.visit(name) for name in ("North", LONG_NAME, "Champion 3", "East"))
    number = seated("big2", first, *others)
    stack_deck(deals.ASSISTED)
    first.ask("deal")
    play([first, *others], deals.ASSISTED["moves"])
    first.ask("stand")
    go(page, f"#/table/{number}")
    button(page, "Sit").click()
    expect(button(page, "Stand up")).to_be_visible()
    check_each_size(page, "[]")
    stack_deck(deals.ASSISTED | {"leader": 3, "moves": []})
    legal = others[2].ask("deal")["deal"]["private"][3]["legal"]
    page.set_viewport_size({"width": 568, "height": 320})
    expect(page.locator(".right .clock")).to_be_visible()
    with_clock = name_widths(page)
    others[2].move(legal[-1])
    expect(page.locator(".near .clock")).to_be_visible()
    assert name_widths(page) == with_clock
    fixed_hints("TD JD QD KD AD", "TC JC QC KC AC", "TS TH TC TD 2S")
    show_hint(page)
    check_each_size(page)
    button(page, "Last result").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    check_each_size(page, "[]")


def test_big_small_needs_no_scrolling_in_either_role(visit, room, stack_deck, fixed_hints):
    page = visit(LONG_NAME)
    north, south = room.visit("North"), room.visit(LONG_NAME.upper())
    number = seated("big-small", north, south)
    stack_deck(deals.DUEL)
    south.ask("deal")
    play([north, south], ["0", "big 10"])  # a first game, so that Last result takes its room
    north.ask("stand")
    go(page, f"#/table/{number}")
    button(page, "Sit").click()
    south.until(lambda table: table["seats"][0])
    stack_deck(deals.DUEL | {"first": 1})
    south.ask("deal")
    south.move("9")
    button(page, "All in").click()
    button(page, "BIG").click()
    at_turn(page, 6)
    fixed_hints("8", "9", "10")
    show_hint(page)
    check_each_size(page)
    page.locator(".hand [data-card='9']").click()
    page.keyboard.press("Enter")
    at_turn(page, 7)
    play([south], ["small 3", "8"])
    fixed_hints("small 10", "small 20", "big 10")
    show_hint(page)
    check_each_size(page)


def test_a_newcomer_reads_the_rules_before_a_clock_starts_and_a_hint_ends_a_reveal(
    visit, room, stack_deck, fixed_hints
):
    south, page = room.visit("South"), visit("North", newcomer=True)
    go(page, f"#/table/{seated('big-small', south)}")
    button(page, "Sit").click()
    expect(page.get_by_role("dialog")).to_contain_text("The Bettor calls BIG")
    assert south.look()["seats"][1] is None
    button(page, "Got it, play").click()
    south.until(lambda table: table["seats"][1])
    stack_deck(deals.DUEL)
    south.ask("deal")
    south.move("9")
    button(page, "BIG").click()
    expect(page.locator(".verdict")).to_have_text("BIG")
    fixed_hints("8")
    show_hint(page)
    expect(page.locator(".round")).to_have_text("Round 2 of 18")


def test_the_list_of_games_recovers_and_its_reviews_fit_every_screen(
    visit, room, stack_deck, monkeypatch
):
    async def review(record):
        """An early move was a mistake, with the longest of moves as the better one."""
        number, better = (2, "TD JD QD KD AD") if record["game"] == "big2" else (3, "10")
        row = {"number": number, "seat": 0, "played": record["moves"][0], "better": better}
        return {"decisions": [row | {"lost": 12.5, "kind": "wrong", "mistake": True}]}

    monkeypatch.setattr(room.room.agent_pool, "review", review)
    players = [room.visit(name) for name in (LONG_NAME, "Champion 2", "Champion 3", "East")]
    seated("big-small", *players[:2], mode="quick")
    stack_deck(deals.DUEL | {"rounds": 10, "dealer": [list(range(9, 0, -1))] * 2})
    players[0].ask("deal")
    play(players[:2], [move for turn in range(10) for move in (str(turn // 2), "big 0")])
    seated("big2", *players)
    stack_deck(deals.ASSISTED)
    players[0].ask("deal")
    play(players, deals.ASSISTED["moves"])

    def fail_once(page):
        page.route("**/games", lambda route: route.abort(), times=1)
        page.route("**/games/2", lambda route: route.fulfill(**PROXY_ERROR), times=1)

    page = visit("Observer", PHONE | {"viewport": {"width": 320, "height": 400}}, fail_once)
    rows = page.locator(".history li")
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("quick")
    expect(rows.last).to_contain_text("Draw")
    expect(rows.first).not_to_contain_text("Draw")
    go(page, "#/game/2")
    expect(page.get_by_role("alert")).to_have_text("The room does not answer (error 502)")
    for link in ("Go", "Review"):
        go(page, "#/")
        expect(rows).to_have_count(2)
        page.get_by_role("link", name=link, exact=True).first.scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 0
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("main.table")).to_be_visible()
        assert page.evaluate("scrollY") == 0
    check_each_size(page)
    page.locator(".mistakes button").first.click()
    check_each_size(page)
    page.keyboard.press("End")
    check_each_size(page)

    go(page, "#/game/1/2")
    expect(page.locator(".verdict")).to_have_text("SMALL")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".round")).to_have_text("Round 2 of 10")
    expect(page.locator(".advice")).to_be_visible()
    check_each_size(page)
