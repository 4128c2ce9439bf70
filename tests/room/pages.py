"""What the browser tests do with a page."""

from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
PHONE = DESKTOP | {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def at_turn(page, turn):
    page.wait_for_selector(f"main[data-turn='{turn}']")


def cards(page, selector):
    return page.locator(f"{selector} [data-card]").evaluate_all(
        "all => all.map(c => c.dataset.card)"
    )


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def seat(page, number):
    """Counting from 1, as the page does."""
    return page.get_by_role("region", name=f"Seat {number}")


def go(page, address):
    page.evaluate("address => { location.hash = address }", address)


def sit_first(page, client, game, **options):
    """Have a scripted client open a table, and the page take its first seat."""
    number = client.ask("open", game=game, **options)["number"]
    go(page, f"#/table/{number}")
    button(page, "Sit").click()
    expect(button(page, "Stand up")).to_be_visible()
    return number


def own_client(room, page):
    """A scripted client of the page's player, for the moves that a test is not about."""
    return room.visit(token=page.evaluate("localStorage.token").split()[0])


def port_of(room):
    return int(room.url.rpartition(":")[2])


def pick(page, move):
    for card in move.split():
        page.locator(f".hand [data-card='{card}']").click(position={"x": 10, "y": 20})


def stop_time(page):
    page.clock.install(time=0)
    page.clock.pause_at(60_000)


def settled(page):
    """Wait until the room has answered all that the page has sent."""
    page.evaluate("import('./socket.js').then(socket => socket.ask('ping'))")
