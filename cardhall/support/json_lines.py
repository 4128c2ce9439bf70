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
_BLOCK = 2**17
# What may stand between objects. Joining files leaves byte order marks and end marks there.
_BETWEEN = re.compile(rf"[\s,\ufeff\x1a]+|(?:#|//|```).{{,{MAX_LENGTH - 1}}}+(?!.)")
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
                yield from _entries(text, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


def _entries(file: TextIO, name: str) -> Iterator[Entry]:
    decoder = json.JSONDecoder(object_pairs_hook=_by_lower_key, parse_float=_number)
    blocks = iter(lambda: file.read(_BLOCK), "")
    text, at, line = "", 0, 1
    in_array = False
    try:
        while True:
            # With more in hand than an object may have, one call decodes it or finds its fault.
            while len(text) - at <= MAX_LENGTH and (more := next(blocks, "")):
                text, at = text[at:] + more, 0
            if at == len(text):
                break
            if text[at] == "{":
                fields, end = _object(decoder, text, at, line)
                yield Entry(fields, name, line)
            elif text[at] == ("]" if in_array else "["):
                in_array = not in_array
                end = at + 1
            elif gap := _BETWEEN.match(text, at):
                end = gap.end()
            else:
                found = text[at : at + 100].partition("\n")[0]
                raise InputError(f"expected a JSON object in {{ }}, but found {brief(found)}")
            line += text.count("\n", at, end)
            at = end
        if in_array:
            raise InputError("the file is cut off before the ] of its array")
    except InputError as error:
        raise InputError(f"{name}, line {line}: {error}") from None


def _object(decoder: json.JSONDecoder, text: str, at: int, line: int) -> tuple[dict[str, Any], int]:
    """The object that starts at `at`, on that line, and where it ends."""
    try:
        fields, end = decoder.raw_decode(text, at)
    except json.JSONDecodeError as error:
        rest = text[error.pos :]
        ran_out = error.msg.startswith("Unterminated") or not rest.strip()
        if (len(text) if ran_out else error.pos) - at > MAX_LENGTH:
            raise InputError(_TOO_LONG) from None
        line += text.count("\n", at, error.pos)
        found = brief(start) if (start := rest[:20].partition("\n")[0]) else "its end"
        what = f"{error.msg.removesuffix(' at').lower()} on line {line}, at {found}"
        invalid = "" if ran_out else f" or is no valid JSON: {what}"
        raise InputError(f"the object is cut off{invalid}") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a number has too many digits") from None
    if end - at > MAX_LENGTH:
        raise InputError(_TOO_LONG)
    if _too_deep(text[at:end]):
        raise InputError(_TOO_DEEP)
    return fields, end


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
