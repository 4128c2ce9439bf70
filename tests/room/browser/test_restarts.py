"""What outlives a reload of the page, and a restart of the room."""

from playwright.sync_api import expect

from tests.room import deals
from tests.room.clients import come_back, eventually, play, seated, sweep
from tests.room.pages import at_turn, button, go, own_client, pick, port_of


def test_a_seat_the_last_result_and_the_player_outlive_restarts(
    visit, room, serve, stack_deck, tmp_path
):
    page, south, port = visit("North"), room.visit("South"), port_of(room)
    north = own_client(room, page)
    number = seated("big2", north, south)
    sweep(stack_deck, north, south, 1)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    go(page, f"#/table/{number}")
    at_turn(page, 7)
    room.stop()
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")

    other = serve(port=port, data=tmp_path / "other")
    expect(page.locator("main.lobby")).to_be_visible()
    expect(page.locator(".money")).to_have_text("1,000")
    other.stop()

    unattended = serve(grace=0, pace=3600)
    eventually(lambda: len(unattended.room.tables[number].table.gone) == 2)
    unattended.stop()

    room = serve(port=port, pace=3600)
    expect(page.locator(".money")).to_have_text("1,026")
    page.get_by_role("link", name="Return").click()
    button(page, "Last result").click()
    expect(page.get_by_role("dialog")).to_contain_text("North wins")
    page.keyboard.press("Escape")
    pick(page, "2S")
    button(page, "Play").click()
    at_turn(page, 8)
    assert not come_back(room, [south], number)[0].screen["seats"][1]["gone"]


def test_who_returns_to_a_closed_table_learns_the_result_and_reloads_keep_the_place(
    visit, room, serve, stack_deck, monkeypatch
):
    async def review(pool, record):
        return {"decisions": []}

    monkeypatch.setattr(type(room.room.agent_pool), "review", review)
    page, south, port = visit("North"), room.visit("South"), port_of(room)
    north = own_client(room, page)
    page.goto("about:blank")
    number = seated("big2", north, south)
    for _ in range(13):
        sweep(stack_deck, north, south, 1)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    play([north, south], deals.SWEEP["moves"][:-1])
    room.stop()
    room = serve(port=port, grace=0)
    eventually(lambda: not room.room.tables)

    page.goto(f"{room.url}/#/table/{number}")
    expect(page.get_by_role("alert")).to_contain_text("played out while you were away: you won $26")
    page.get_by_role("alert").get_by_role("link", name="Review").click()
    expect(page.locator("h1")).to_contain_text("Game 14")
    button(page, "Next move").dblclick()
    page.wait_for_url("**/#/game/14/2")
    page.reload()
    expect(page.locator(".toolbar")).to_contain_text("Move 2 of 5")

    go(page, "#/")
    button(page, "Show older games").click()
    oldest = page.locator(".history li").nth(13)
    oldest.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("Game 1")
    page.get_by_role("link", name="Lobby").click()
    expect(oldest).to_be_in_viewport()
    page.reload()
    expect(oldest).to_be_in_viewport()
