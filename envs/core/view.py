"""What a seat may know: the only thing that an agent is ever handed."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self, cast

import numpy as np

from cardhall.envs.core.arrays import Bools, Ints, arrays_of, take_rows
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, brief, whole_number

NO_HISTORY = "this view was made with history=False"


@dataclass(eq=False)
class View(ABC):
    """One row per game, copied out of the engine. Per-seat columns start with the observer."""

    rules: Any
    seat: Ints  # (games,) the observer
    to_move: Bools  # (games,) whether it is the observer's turn

    _listed = cast(LegalMoves | None, None)

    def __len__(self) -> int:
        return len(self.seat)

    def __getitem__(self, rows: int | slice | Ints | Bools) -> Self:
        return take_rows(self, np.atleast_1d(np.arange(len(self))[rows]))

    @property
    def legal(self) -> LegalMoves:
        """The observer's legal moves: none off turn."""
        # Not `cached_property`, whose lock in Python 3.11 is slow and shared by all views.
        if (legal := self._listed) is None:
            legal = self._listed = self._legal_moves()
        return legal

    @abstractmethod
    def _legal_moves(self) -> LegalMoves:
        """In ascending order, and none where it is not the observer's turn."""

    def key(self, row: int = 0) -> Hashable:
        """Equal for two views exactly when the seat cannot tell them apart, with perfect recall."""
        self.require_history()
        row = whole_number("row", row, -len(self), len(self) - 1)
        return self.rules, b"".join(array[row].tobytes() for array in arrays_of(self).values())

    def require_history(self) -> None:
        """Refuses a view that was made without its history."""
        return

    def move_text(self, move: int) -> str:
        return str(move)

    def parse_move(self, text: str, row: int = 0) -> int:
        """The move that `text` names in one game, whether or not it is legal."""
        if not (text.strip().isdecimal() and len(text) < 19):
            raise InputError(f"{brief(text)} is no move")
        return int(text)

    def readable(self, row: int = 0) -> Any:
        """One game in plain Python values, with its legal moves as text in `.legal`."""
        values = {name: array[row].tolist() for name, array in arrays_of(self).items()}
        return SimpleNamespace(**values, legal=self.legal_texts(row))

    def legal_texts(self, row: int = 0) -> list[str]:
        return [self.move_text(move) for move in self.legal[row].tolist()]


def require_within(ranges: dict[str, tuple[Ints, int, int]]) -> None:
    """For fields of a view, by name: their numbers, and the range that those must lie in."""
    for name, (values, low, stop) in ranges.items():
        if values.size and (values.min() < low or values.max() >= stop):
            raise InputError(f"the view's {name} holds a number that no game can have")
