"""What is in sight, on small screens too."""

from playwright.sync_api import expect

from tests.room import deals
from tests.room.clients import play, seated
from tests.room.pages import PHONE, at_turn, button, fits, go

SIZES = [(320, 568), (375, 553), (390, 664), (844, 390), (1366, 625), (1280, 800)]
LONG_NAME = "Bartholomew Featherstone"
# All of the table, and every control on it, is on the screen and under nothing else.
OUT_OF_SIGHT = """
() => [...document.querySelectorAll(".felt, .felt :is(button, input, .hand .card, .plate)")]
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


def check_each_size(page, check=OUT_OF_SIGHT):
    faults = {}
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        found = page.evaluate(check) + page.evaluate(CUT_NAMES) + ["too wide"] * (not fits(page))
        if found:
            faults[width, height] = found
    assert faults == {}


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
    others[2].move(legal[-1])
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


def test_the_list_of_games_recovers_labels_its_games_and_opens_them_at_the_top(
    visit, room, stack_deck
):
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

    page = visit("Observer", PHONE | {"viewport": {"width": 320, "height": 400}}, fail_once)
    rows = page.locator(".history li")
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("quick")
    expect(rows.last).to_contain_text("Draw")
    expect(rows.first).not_to_contain_text("Draw")
    for link in ("Go", "Review"):
        go(page, "#/")
        expect(rows).to_have_count(2)
        page.get_by_role("link", name=link, exact=True).first.scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 0
        page.get_by_role("link", name=link, exact=True).first.click()
        expect(page.locator("main.table")).to_be_visible()
        assert page.evaluate("scrollY") == 0
    page.keyboard.press("End")
    check_each_size(page, "[]")
