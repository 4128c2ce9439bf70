"""Reads JSON objects one at a time from a file, however people have saved it.

That is one object a line, or pretty-printed, or all in one array; in UTF-8, UTF-16 or UTF-32, with
any line ends, and with comments or code fences between the objects. Keys come out in lower case,
and `3.0` as `3`.
"""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO

from cardhall.support.errors import InputError, brief
from cardhall.support.files import user_path

MAX_LENGTH = 2**20  # characters in one object
MAX_DEPTH = 32
_TOO_LONG = f"the object is longer than the limit of {MAX_LENGTH:,} characters"
_TOO_DEEP = f"the object is nested deeper than the limit of {MAX_DEPTH} levels"
_BLOCK = 2**16
_COMMENTS = "#", "//", "```"
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")  # joining files leaves byte order and end marks inside
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]')
_DEEPER = {"[": 1, "{": 1, "]": -1, "}": -1}


@dataclass(frozen=True)
class Entry:
    fields: dict[str, Any]
    file: str
    line: int  # where the object starts

    @contextmanager
    def blamed(self) -> Iterator[dict[str, Any]]:
        """Gives the fields, and adds the file and line to an `InputError` about them."""
        try:
            yield self.fields
        except InputError as error:
            raise InputError(f"{self.file}, line {self.line}: {error}") from None


def read_objects(path: str | Path) -> Iterator[Entry]:
    """The objects of a file, or of standard input for "-". Those before a fault still come out."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        source = sys.stdin.fileno() if str(path) == "-" else user_path(path)
        with open(source, "rb", closefd=isinstance(source, Path)) as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            with io.TextIOWrapper(file, encoding, errors="replace") as text:
                yield from _Reader(text, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


class _Reader:
    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._decoder = json.JSONDecoder(object_pairs_hook=_by_lower_key, parse_float=_number)
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[Entry]:
        in_array = False
        while mark := self._next_mark():
            if mark == "{":
                line = self._line
                yield Entry(self._object(), self._name, line)
            elif mark == ("]" if in_array else "["):
                in_array = not in_array
                self._advance(self._at + 1)
            else:
                self._skip_comment()
        if in_array:
            raise self._error("the file is cut off before the ] of its array")

    def _next_mark(self) -> str:
        """The next character that is more than a separator, or "" at the end."""
        while True:
            between = _BETWEEN.match(self._text, self._at)
            self._advance(between.end() if between else self._at)
            if self._at < len(self._text) or not self._read(_BLOCK):
                return self._text[self._at : self._at + 1]

    def _skip_comment(self) -> None:
        while (end := self._text.find("\n", self._at)) < 0:
            if len(self._text) - self._at > MAX_LENGTH or not self._read(_BLOCK):
                end = len(self._text)
                break
        line = self._text[self._at : end]
        if not line.startswith(_COMMENTS) or len(line) > MAX_LENGTH:
            raise self._error(f"expected a JSON object in {{ }}, but found {brief(line[:100])}")
        self._advance(end)

    def _object(self) -> dict[str, Any]:
        while True:
            try:
                fields, end = self._decoder.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                held = len(self._text) - self._at
                if held > MAX_LENGTH or not self._read(max(held, _BLOCK)):
                    raise self._error(self._cause(error, held)) from None
            except RecursionError:
                raise self._error(_TOO_DEEP) from None
            except InputError as error:
                raise self._error(str(error)) from None
            except ValueError:
                raise self._error("a number has too many digits") from None
        if end - self._at > MAX_LENGTH:
            raise self._error(_TOO_LONG)
        if _too_deep(self._text[self._at : end]):
            raise self._error(_TOO_DEEP)
        self._advance(end)
        return dict(fields)

    def _cause(self, error: json.JSONDecodeError, held: int) -> str:
        good, rest = error.doc[-held : error.pos], error.doc[error.pos :]
        ran_out = error.msg.startswith("Unterminated") or not rest.strip()
        if (held if ran_out else len(good)) > MAX_LENGTH:
            return _TOO_LONG
        if ran_out:
            return "the object is cut off"
        line = self._line + good.count("\n")
        found = brief(rest[:20].partition("\n")[0]) if rest[0] != "\n" else "its end"
        what = error.msg.removesuffix(" at").lower()
        return f"the object is cut off or is no valid JSON: {what} on line {line}, at {found}"

    def _read(self, characters: int) -> bool:
        more = self._file.read(characters)
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._name}, line {self._line}: {cause}")


def _by_lower_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        kept = fields.setdefault(key.strip().lower(), value)
        if kept is not value and kept != value:
            raise InputError(f"the key {brief(key)} appears twice, with different values")
    return fields


def _number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    steps = (_DEEPER.get(token, 0) for token in _STRING_OR_BRACKET.findall(text))
    return max(accumulate(steps)) > MAX_DEPTH
