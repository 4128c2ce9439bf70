"""What the browser tests do with a page."""

from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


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


def settled(page):
    """Wait until the room has answered all that the page has sent."""
    page.evaluate("import('./socket.js').then(socket => socket.ask('ping'))")
