"""The manual's pages, and the parts of a page."""

import re

from tests.games import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "benchmarks/README.md"]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [code for language, code in found if language in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))
