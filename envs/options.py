"""Turns keyword options into dataclasses, with errors that name the slip."""

from collections.abc import Hashable, Mapping
from dataclasses import fields, replace
from functools import cache
from inspect import signature
from typing import Any, TypeVar, cast

from cardhall.envs.errors import InputError, brief, unknown

_Settings = TypeVar("_Settings", bound=Any)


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
