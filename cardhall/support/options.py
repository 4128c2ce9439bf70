"""Settings are frozen dataclasses. This builds and checks them, with errors that name the slip."""

import os
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import MISSING, Field, field, fields, replace
from functools import cache, lru_cache, wraps
from inspect import signature
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

import numpy as np

from cardhall.support.errors import InputError, brief, one_of, unknown

_Settings = TypeVar("_Settings", bound=Any)
_Value = TypeVar("_Value")
_TRUTHS = {"true": True, "false": False}
_PRESETS: dict[type[Any], Mapping[str, Mapping[str, Any]]] = {}
_KINDS = {int: "a whole number", float: "a number", str: "text", dict: "a dict", list: "a list"}


def setting(
    default: Any = MISSING,
    help: str = "",
    low: float | None = None,
    high: float | None = None,
    metavar: str = "",
) -> Any:
    """A field with limits for `check`, and with what the command line says of it."""
    return field(
        default=default, metadata={"help": help, "low": low, "high": high, "metavar": metavar}
    )


def check(settings: Any, skip: Collection[str] = ()) -> None:
    """For `__post_init__`: holds each field to its annotation and its limits, with pydantic.

    NumPy's scalars and paths become plain values, which JSON can store.
    """
    values = vars(settings)
    for each in fields(settings):
        # Defaults need no check, so importing cardhall does not wait for pydantic.
        if each.name in skip or (value := values[each.name]) is each.default:
            continue
        value = value.item() if isinstance(value, np.generic) else value
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        try:
            values[each.name] = _validator(each)(value, strict=True)
        except ValueError:
            raise InputError(f"{each.name} must be {_wanted(each)}, not {brief(value)}") from None


def value_type(each: Field[Any]) -> Any:
    """A field's annotation, without `| None`."""
    return get_args(each.type)[0] if isinstance(each.type, UnionType) else each.type


def choices_of(each: Field[Any]) -> tuple[Any, ...]:
    """All the values that a field can take, if it is a flag or a `Literal`."""
    if value_type(each) is bool:
        return True, False
    return get_args(each.type) if get_origin(each.type) is Literal else ()


@cache
def _validator(each: Field[Any]) -> Callable[..., Any]:
    import pydantic

    limits = pydantic.Field(ge=each.metadata.get("low"), le=each.metadata.get("high"))
    annotation: Any = Annotated[each.type, limits]
    return pydantic.TypeAdapter(annotation).validate_python


def _wanted(each: Field[Any]) -> str:
    if choices := choices_of(each):
        return " or ".join(map(repr, choices))
    kind = get_origin(value_type(each)) or value_type(each)
    if each.metadata.get("low") is None:
        return _KINDS[kind]
    low, high = (format(each.metadata[end], "," if kind is int else "g") for end in ("low", "high"))
    return f"{_KINDS[kind]} from {low} to {high}"


def option_names(kind: type[Any]) -> list[str]:
    names = [each.name for each in fields(kind) if each.init]
    return [*names, "preset"] if kind in _PRESETS else names


def values_of(settings: Any) -> dict[str, Any]:
    """As `asdict`, but the values themselves, so that they can be passed to `build`."""
    return {each.name: getattr(settings, each.name) for each in fields(settings)}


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
        return replace(base, **_spelled_out(kind, options)) if options else base
    for name in _required(cast(Hashable, kind)):
        if name not in options:
            raise InputError(f"the {what} {name!r} is missing")
    built: _Settings = kind(**_spelled_out(kind, options))
    return built


def with_presets(
    presets: Mapping[str, Mapping[str, Any]],
) -> Callable[[type[_Settings]], type[_Settings]]:
    """Gives a dataclass the argument `preset`, which names values for the fields not given."""

    def decorate(kind: type[_Settings]) -> type[_Settings]:
        plain_init, parameters = kind.__init__, signature(kind)

        @wraps(plain_init)
        def init(self: Any, *arguments: Any, preset: str | None = None, **named: Any) -> None:
            if preset is None:
                plain_init(self, *arguments, **named)
                return
            given = parameters.bind(*arguments, **named).arguments
            meant = _spelled_out(kind, {"preset": preset})
            if len(given) == len(fields(kind)) and given | meant != given:
                raise InputError(
                    f"the preset {preset!r} would have no effect, as every switch is given beside "
                    f"it, which dataclasses.replace does; call {kind.__name__}(preset={preset!r}) "
                    "with only the switches that differ"
                )
            plain_init(self, **meant | given)

        _PRESETS[kind] = presets
        kind.__init__ = init
        return kind

    return decorate


def remembered(function: Callable[[_Settings], _Value]) -> Callable[[_Settings], _Value]:
    """Caches a function of frozen settings. A repeated call spares even the hash of the fields."""
    cached: Callable[[Any], _Value] = lru_cache(maxsize=32)(function)
    latest: tuple[Any, Any] = object(), None

    @wraps(function)
    def recall(settings: _Settings) -> _Value:
        nonlocal latest
        known, value = latest
        if known is not settings:
            latest = _, value = settings, cached(settings)
        return value  # type: ignore[no-any-return]

    return recall


def _spelled_out(kind: type[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """`options`, with a preset's values in place of its name."""
    given = dict(options)
    if kind not in _PRESETS or (name := given.pop("preset", None)) is None:
        return given
    name = plain_key(name).replace("_", "-") if isinstance(name, str) else name
    one_of("preset", name, _PRESETS[kind])
    return {**_PRESETS[kind][name], **given}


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
