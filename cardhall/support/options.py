"""Turns options, as people type and save them, into dataclasses, with errors that name the slip."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, field, fields, replace
from functools import cache, lru_cache, wraps
from inspect import signature
from typing import Any, TypeVar, cast

from cardhall.support.errors import InputError, brief, one_of, unknown

_Settings = TypeVar("_Settings", bound=Any)
_Value = TypeVar("_Value")
_TRUTHS = {"true": True, "false": False}
_PRESETS: dict[type[Any], Mapping[str, Mapping[str, Any]]] = {}


def option_names(kind: type[Any]) -> list[str]:
    names = [each.name for each in fields(kind) if each.init]
    return [*names, "preset"] if kind in _PRESETS else names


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
    built: _Settings = kind(**options)
    return built


def with_presets(
    presets: Mapping[str, Mapping[str, Any]],
) -> Callable[[type[_Settings]], type[_Settings]]:
    """Gives a dataclass the argument `preset`, which names values for the fields not given."""

    def decorate(kind: type[_Settings]) -> type[_Settings]:
        plain_init, parameters = kind.__init__, signature(kind)

        @wraps(plain_init)
        def init(self: Any, *arguments: Any, **named: Any) -> None:
            plain_init(self, **_spelled_out(kind, parameters.bind(*arguments, **named).arguments))

        _PRESETS[kind] = presets
        kind.__init__ = init
        return kind

    return decorate


def added_later(default: _Value) -> _Value:
    """A field that format 1 of the stored files lacks, so they hold it only where it is set."""
    return field(default=default, metadata={"added_later": True})


def stored_fields(settings: Any) -> dict[str, Any]:
    """`asdict`, without the fields that were `added_later` and have their defaults."""
    unset = [
        each.name
        for each in fields(settings)
        if each.metadata.get("added_later") and getattr(settings, each.name) == each.default
    ]
    return {name: value for name, value in asdict(settings).items() if name not in unset}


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


def _spelled_out(kind: type[Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
    if kind not in _PRESETS or options.get("preset") is None:
        return options
    name = options["preset"]
    name = plain_key(name).replace("_", "-") if isinstance(name, str) else name
    one_of("preset", name, _PRESETS[kind])
    return {**_PRESETS[kind][name], **options, "preset": None}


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
