"""What text agents and programs share: the fallback, its counts, and when to give up on them."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents.foreign.functions import move_of
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import NoAnswerError, TurnError
from cardhall.envs.core.registry import all_games
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief
from cardhall.support.terminal import inert

COUNTS = ("asked", "retries", "timeouts", "fallbacks")
MOST_SILENT_TURNS = 5


class Answer(NamedTuple):
    """A move, and what it took to get it."""

    move: int  # `NO_MOVE` until the fallback has moved
    asked: int = 0  # 1, unless the turn was forced
    retries: int = 0
    timeouts: int = 0
    fallbacks: int = 0
    replies: Sequence[str] = ()  # those that a record keeps

    @property
    def is_silent(self) -> bool:
        """Whether no reply came at all, as against one that was refused."""
        return bool(self.fallbacks and not self.replies)


@dataclass(eq=False, kw_only=True)
class AskedPolicy(ABC):
    """Asks something outside for each move, and lets a fallback move where it gives none."""

    name: str
    given_name: str | None  # by its maker, which stays when it is loaded as "file.py:attr"
    timeout: float | None
    fallback: Callable[[Any], Any] | None
    is_counted: bool = False  # whether the caller reports its fallbacks
    latest: Sequence[Answer] = field(default=(), init=False)  # for each row of the last view
    _silent_turns: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if not (self.fallback is None or callable(self.fallback)):
            raise InputError(f"fallback must be a function, not {brief(self.fallback)}")
        if self.timeout is not None:
            require_seconds("timeout", self.timeout)

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        answers = enumerate(self._answers(view, rng))
        self.latest = [self.settled(answer, view, row, rng) for row, answer in answers]
        if not self.is_counted and any(each.fallbacks for each in self.latest):
            self.is_counted = True
            note = "cardhall: a fallback moved for %s, which gave no legal move; this is said once"
            logging.getLogger(__name__).warning(note, inert(self.name))
        return np.array([each.move for each in self.latest])

    def reseed(self, seed: int) -> None:
        self._silent_turns = 0

    def settled(self, answer: Answer, view: View, row: int, rng: np.random.Generator) -> Answer:
        """With the fallback's move, if it has none. Any fixed move would be a strategy."""
        if answer.move != NO_MOVE:
            return answer
        if self.fallback is None:
            return answer._replace(move=int(rng.choice(view.legal[row])))
        try:
            return answer._replace(move=move_of(self.fallback(view.readable(row)), view, row))
        except (Exception, SystemExit) as error:
            raise TurnError(row) from error

    @abstractmethod
    def _answers(self, view: View, rng: np.random.Generator) -> list[Answer]:
        """For each row. A failure is raised as the cause of a `TurnError`."""

    def _count_silent_turn(self, cause: str, most: int = MOST_SILENT_TURNS) -> None:
        """Several in a row are an outage, which must not be scored as play."""
        self._silent_turns += 1
        if (turns := self._silent_turns) >= most:
            self._silent_turns = 0
            raise NoAnswerError(f"gave no reply on {turns} turns in a row: {cause}")


def legal_move(text: str, view: View, row: int = 0, *, explain: bool = True) -> int:
    """The move that `text` names, or an `InputError`. To `explain` which rule bars it is slow."""
    move = view.parse_move(text, row)
    if move in view.legal[row]:
        return move
    reason = f"{view.move_text(move)} is not a legal move"
    for engine in (game.engine for game in all_games() if explain):
        if isinstance(view.rules, engine.rules_type) and hasattr(engine, "imagine"):
            try:
                engine.imagine(view[row], seed=0).check([move])
            except IllegalMoveError as error:
                reason += f": {error.reason}"
    raise InputError(reason)


def require_seconds(name: str, seconds: object) -> None:
    if not (isinstance(seconds, Real) and seconds > 0):  # type: ignore[operator]
        raise InputError(f"{name} must be a number of seconds above 0, not {brief(seconds)}")
