"""Clicks, keys and fields."""

from playwright.sync_api import expect

from tests.room import deals
from tests.room.clients import play, seated
from tests.room.pages import (
    at_turn,
    button,
    cards,
    go,
    own_client,
    pick,
    settled,
    sit_first,
    stop_time,
)


def click_twice(page, name):
    """The second click comes after the room's answer. As on some phones, it is not counted."""
    box = button(page, name).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        settled(page)
    page.clock.run_for(600)
    expect(page.get_by_role("alert")).to_have_text("")


def test_a_double_click_acts_once(visit, room, stack_deck):
    page, south = visit("North", prepare=stop_time), room.visit("South")
    go(page, f"#/table/{seated('big-small', south)}")
    for name, taken in ("Sit", True), ("Stand up", False), ("Sit", True):
        click_twice(page, name)
        assert bool(south.look()["seats"][1]) == taken
    stack_deck(deals.DUEL)
    click_twice(page, "Deal")
    south.move("7")
    at_turn(page, 2)
    click_twice(page, "BIG")
    assert south.look()["turn"] == 3


def test_sorting_keeps_the_focus_and_enter_plays_after_a_click_on_sort_or_a_hint(
    visit, room, stack_deck, fixed_hints
):
    page, south = visit("North"), room.visit("South")
    sit_first(page, south, "big2")
    south.ask("sit")
    stack_deck(deals.SWEEP)
    south.ask("deal")
    page.locator(".hand [data-card='2S']").dblclick()
    button(page, "Sort by suit").dblclick()
    expect(button(page, "Sort by rank")).not_to_be_focused()
    page.keyboard.press("Enter")
    at_turn(page, 2)
    assert cards(page, ".pile") == ["2S"]
    south.move("pass")
    fixed_hints("2C 2H")
    button(page, "Hint").click()
    page.locator(".hints button").click()
    page.keyboard.press("Enter")
    at_turn(page, 4)
    assert cards(page, ".pile") == ["2C", "2H"]

    play([south], ["pass"])
    at_turn(page, 5)
    pick(page, "4C")
    for sort in (lambda: page.keyboard.press("s"), button(page, "Sort by suit").click):
        before = cards(page, ".hand")
        sort()
        assert cards(page, ".hand") != before
        expect(page.locator(".hand [data-card='4C']")).to_be_focused()
    page.keyboard.press("Enter")
    at_turn(page, 6)
    south.move("AH")
    at_turn(page, 7)
    fixed_hints("pass")
    pick(page, "3D")
    page.keyboard.press("h")
    page.locator(".hints button").click()
    at_turn(page, 8)
    expect(page.locator(".hand [aria-pressed=true]")).to_have_count(0)


def test_only_what_was_chosen_for_this_turn_is_played(visit, room, stack_deck, fixed_hints):
    page, south = visit("North"), room.visit("South")
    north = own_client(room, page)
    north.ask("go", table=sit_first(page, south, "big-small"))
    page.get_by_label("Agent for seat 2").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    settled(page)
    assert south.look()["seats"][1] is None
    page.keyboard.press("Enter")
    south.until(lambda table: table["seats"][1])
    north.ask("agent", seat=1, agent=None)
    south.ask("sit")
    stack_deck(deals.DUEL | {"first": 1})
    south.ask("deal")
    south.move("9")

    stake = page.get_by_role("spinbutton", name="Stake")
    stake.click()
    page.keyboard.press("Home")
    page.keyboard.press("3")
    expect(stake).to_have_value("3")
    page.keyboard.press("0")
    button(page, "BIG").click()
    expect(page.get_by_role("alert")).to_have_text("The stake must be a whole number from 0 to 10")
    button(page, "All in").click()
    north.move("small 0")  # as the clock would
    at_turn(page, 3)
    page.locator(".hand [data-card='9']").click()
    play([north, south], ["0", "small 0", "8"])
    at_turn(page, 6)
    expect(stake).to_have_value("")
    fixed_hints("small 2")
    button(page, "Hint").click()
    page.locator(".hints button").click()
    page.keyboard.press("Enter")
    at_turn(page, 7)
    expect(page.locator(".log li").first).to_contain_text("SMALL 2")
    expect(button(page, "Put face down")).to_be_disabled()
