import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.room.clients import PATIENCE
from tests.room.pages import DESKTOP

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="package")
def browser():
    """The one named by CHROMIUM, or else one on the PATH."""
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    chromium = os.environ.get("CHROMIUM") or next(found, None)
    if chromium is None:
        pytest.skip("left out the browser tests: install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def fixed_hints(room, monkeypatch):
    """Have the champion advise these moves, without loading it."""

    def fix(*moves):
        async def advise(deal):
            return [{"move": move, "probability": 1 / len(moves)} for move in moves]

        monkeypatch.setattr(room.room.agent_pool, "advise", advise)

    return fix


@pytest.fixture
def visit(browser, room):
    """Opens the room under a name. No page may raise an error, or load anything from elsewhere."""
    errors, requests = [], []

    def visit(name, device=DESKTOP, prepare=lambda page: None, newcomer=False):
        context = contexts.enter_context(browser.new_context(**device))
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        prepare(page)
        page.goto(room.url)
        if not newcomer:
            page.evaluate("localStorage.setItem('read big-small', 'yes')")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("main.lobby")).to_be_visible()
        return page

    with ExitStack() as contexts:
        yield visit
    assert errors == []
    assert [url for url in requests if not url.startswith(room.url)] == []
