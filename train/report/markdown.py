"""Keeps generated tables up to date inside a Markdown page."""

import json
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from cardhall.support.errors import InputError
from cardhall.support.files import write_atomically

_LARGEST_PAGE = 2**24


@dataclass(frozen=True)
class Section:
    """What lies between the lines `<!-- name -->` and `<!-- end -->` of a page."""

    page: Path
    name: str

    @classmethod
    def find(cls, page: Path, name: str) -> Self:
        section = cls(page, name)
        section._locate()
        return section

    def rows(self) -> list[dict[str, str]]:
        """Of the table that it holds, if any."""
        from markdown_it import MarkdownIt

        text, _, (start, stop) = self._locate()
        lines: list[list[str]] = []
        for before, token in pairwise(MarkdownIt().enable("table").parse(text[start:stop])):
            if token.type == "tr_open":
                lines.append([])
            elif before.type in ("th_open", "td_open"):
                lines[-1].append("".join(part.content for part in token.children or ()))
        if not lines and "|" in text[start:stop]:
            raise InputError(f"the table {self.name} in {self.page} has a broken heading")
        return [dict(zip(lines[0], cells, strict=False)) for cells in lines[1:]]

    def replace(self, content: str) -> None:
        text, encoding, (start, stop) = self._locate()
        newline = "\r\n" if "\r\n" in text else "\n"
        lines = newline.join(["", *content.splitlines(), ""])
        write_atomically(self.page, (text[:start] + lines + text[stop:]).encode(encoding))

    def _locate(self) -> tuple[str, str, tuple[int, int]]:
        if self.page.stat().st_size > _LARGEST_PAGE:
            raise InputError(f"{self.page} is larger than the limit of {_LARGEST_PAGE:,} bytes")
        data = self.page.read_bytes()
        encoding = json.detect_encoding(data)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise InputError(f"{self.page} is neither UTF-8 nor UTF-16") from None
        opening = re.search(rf"<!--\s*{re.escape(self.name)}\s*-->", text, re.IGNORECASE)
        # The very next comment must close it, or the text up to a later section would be lost.
        stop = text.find("<!--", opening.end()) if opening else -1
        if not opening or stop < 0 or not re.match(r"(?i)<!--\s*end\s*-->", text[stop : stop + 40]):
            raise InputError(f"{self.page} lacks the lines <!-- {self.name} --> and <!-- end -->")
        return text, encoding, (opening.end(), stop)
