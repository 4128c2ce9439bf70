"""The errors that bad input raises, and the checks on plain values that all modules share."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import cast

import numpy as np


class InputError(ValueError):
    """Something given to cardhall is wrong. The message names the cause; nothing has changed."""


class IllegalMoveError(InputError):
    """A move breaks the rules. `game` is its game's index in the batch."""

    def __init__(self, reason: str, game: int = 0, games: int = 1) -> None:
        super().__init__(reason if games == 1 else f"game {game}: {reason}")
        self.reason = reason
        self.game = game


class WriteError(OSError, InputError):
    """A file could not be written, as on a full disk."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}"


def brief(value: object, limit: int = 60) -> str:
    """A value as an error quotes it: on one line, and short however large it is."""
    text = " ".join(repr(value).split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def whole_number(
    name: str, value: object, low: int, high: int, error: type[InputError] = InputError
) -> int:
    whole = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if not whole or not low <= (number := int(cast(int, value))) <= high:
        raise error(f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}")
    return number


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    value = value.item() if isinstance(value, np.generic) else value
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        allowed = " or ".join(map(repr, choices))
        raise InputError(f"{name} must be {allowed}, not {brief(value)}")


def listed(name: str, value: object, length: int | None = None) -> list[object]:
    """`value` as a list, which has `length` items if that is given."""
    scalar_array = getattr(value, "ndim", 1) == 0
    if isinstance(value, str | bytes | dict) or not isinstance(value, Collection) or scalar_array:
        raise InputError(f"{name} must be a list, not {brief(value)}")
    items = list(value)
    if length is not None and len(items) != length:
        raise InputError(f"{name} must have {length} entries, not {len(items)}")
    return items


def nearest(name: object, known: Iterable[str], closeness: float = 0.7) -> str | None:
    """The known name that `name` is probably a slip for."""
    return next(iter(get_close_matches(str(name)[:100].lower(), list(known), 1, closeness)), None)


def unknown(kind: str, name: object, known: Collection[str]) -> InputError:
    guess = nearest(name, known)
    hint = f"did you mean {guess!r}? Choose" if guess else "choose"
    return InputError(f"unknown {kind} {brief(name)}; {hint} from {', '.join(known)}")


@contextmanager
def needs_extra(extra: str, purpose: str, error: type[InputError] = InputError) -> Iterator[None]:
    """For a block of imports that only work once one of the package's extras is installed."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise error(f"{purpose} needs {missing.name}: pip install 'cardhall[{extra}]'") from None


def is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C inside a numba function comes out as a `SystemError` that it caused."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
