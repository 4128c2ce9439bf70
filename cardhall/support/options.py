"""Turns options, as people type and save them, into dataclasses, with errors that name the slip."""

from collections.abc import Hashable, Mapping
from dataclasses import fields, replace
from functools import cache
from inspect import signature
from typing import Any, TypeVar, cast

from cardhall.support.errors import InputError, brief, unknown

_Settings = TypeVar("_Settings", bound=Any)
_TRUTHS = {"true": True, "false": False}


def option_names(kind: type[Any]) -> list[str]:
    return [field.name for field in fields(kind) if field.init]


def build(
    kind: type[_Settings], options: object, base: _Settings | None = None, what: str = "option"
) -> _Settings:
    """A `kind` made from `options`, or `base` with those options changed."""
    if not isinstance(options, Mapping):
        raise InputError(f"expected a dict of {what}s, not {brief(options)}")
    for name in options:
        if name not in option_names(kind):
            raise unknown(what, name, option_names(kind))
    if base is not None:
        if not isinstance(base, kind):
            raise InputError(f"expected {kind.__module__}.{kind.__name__}, not {brief(base)}")
        return replace(base, **options) if options else base
    for name in _required(cast(Hashable, kind)):
        if name not in options:
            raise InputError(f"the {what} {name!r} is missing")
    built: _Settings = kind(**options)
    return built


@cache
def _required(kind: Any) -> list[str]:
    return [name for name, each in signature(kind).parameters.items() if each.default is each.empty]


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def plain(value: Any) -> Any:
    """Numbers and truths that were saved as text, and words in any case."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if not isinstance(value, str) or len(value) > 20:
        return value
    word = value.strip().lower()
    return int(word) if word.isdecimal() else _TRUTHS.get(word, word)
