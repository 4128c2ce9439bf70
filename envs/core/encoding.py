"""How a game looks to a learning library: observations, action ids, rewards and their spaces."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.engine import Engine, Outcome, ViewT
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.stepper import Stepper
from cardhall.support.errors import IllegalMoveError, InputError, brief, one_of, whole_number
from cardhall.support.tables import Table

_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)


@dataclass(frozen=True)
class Field:
    """One named part of an observation, with the range of its numbers."""

    name: str
    shape: tuple[int, ...]
    meaning: str
    low: float = 0.0
    high: float = 1.0


class Layout:
    """Fields laid end to end. Call it on an observation, or on a batch, to get them by name."""

    def __init__(self, *fields: Field) -> None:
        self.fields = fields
        self.slices: dict[str, slice] = {}
        self.size = 0
        for field in fields:
            self.slices[field.name] = slice(self.size, self.size + prod(field.shape))
            self.size += prod(field.shape)
        sizes = [prod(field.shape) for field in fields]
        self.low = np.repeat([field.low for field in fields], sizes).astype(np.float32)
        self.high = np.repeat([field.high for field in fields], sizes).astype(np.float32)

    def __call__(self, observation: Any) -> SimpleNamespace:
        flat = observation["observation"] if isinstance(observation, dict) else observation
        if flat.shape[-1] != self.size:
            raise InputError(f"expected {self.size} numbers an observation, not {flat.shape[-1]}")
        batch = tuple(flat.shape[:-1])
        return SimpleNamespace(
            **{f.name: flat[..., self.slices[f.name]].reshape(batch + f.shape) for f in self.fields}
        )

    def table(self) -> str:
        """The layout as the Markdown table that the manual shows."""
        rows = [
            {
                "field": f"`{field.name}`",
                "slice": f"{span.start}:{span.stop}",
                "shape": " x ".join(map(str, field.shape)),
                "meaning": field.meaning,
            }
            for field, span in zip(self.fields, self.slices.values(), strict=True)
        ]
        return Table(rows).markdown(markup=True)


@dataclass(frozen=True)
class Encoding(ABC, Generic[ViewT]):
    """Works from views alone, so that no observation can hold what its seat may not know.

    Unless a game says otherwise, its action ids are its engine's moves and rewards are payoffs.
    """

    rules: Any
    layout: ClassVar[Layout]

    @property
    @abstractmethod
    def action_count(self) -> int: ...

    @property
    @abstractmethod
    def worst_reward(self) -> float:
        """What an illegal action costs in the Gymnasium envs."""

    @abstractmethod
    def _write(self, view: ViewT, out: Floats) -> None:
        """Fill all of `out` (games, layout.size)."""

    @property
    def most_legal_actions(self) -> int:
        """No turn has more."""
        return self.action_count

    @property
    def reward_scale(self) -> float:
        """About the size of a typical reward. Trainers divide by it, for values near 1."""
        return max(1, -self.worst_reward / 4)

    def action_spaces(self) -> list[Self]:
        """This encoding with each action space that the game has, the smallest first."""
        return [self]

    def observe(self, view: ViewT, out: Floats | None = None) -> Floats:
        """(games, layout.size) float32 observations. Reusing `out` spares a large allocation."""
        out = _buffer(out, (len(view), self.layout.size), _FLOAT32)
        self._write(view, out)
        return out

    def mask(self, view: ViewT, out: NDArray[np.int8] | None = None) -> NDArray[np.int8]:
        """(games, action_count) int8, with 1 for each legal action."""
        out = _buffer(out, (len(view), self.action_count), _INT8)
        self._write_mask(view, out)
        return out

    def to_actions(self, view: ViewT, moves: Ints) -> Ints:
        """The action id for one legal move per game."""
        return moves

    def to_moves(self, view: ViewT, actions: Ints) -> Ints:
        """The move for one action id per game; `NO_MOVE` where the id names none just now."""
        return actions

    def rewards(self, outcome: Outcome) -> Floats:
        return outcome.payoffs.astype(np.float32)

    def state(self, engine: Engine[Any, ViewT]) -> Floats:
        """Everything about each game, hidden cards included, for centralised critics."""
        seats = range(self.rules.players)
        return np.hstack([self.observe(engine.view(seats=seat)) for seat in seats])

    @property
    def reads_history(self) -> bool:
        """Whether `observe` needs a view with its history."""
        return False

    def stepper(self, engine: Engine[Any, ViewT]) -> Stepper:
        return Stepper(engine, self)

    def checked_action(self, action: object) -> int:
        if type(action) is int and 0 <= action < self.action_count:
            return action
        if isinstance(action, np.ndarray) and action.size == 1:
            action = action.item()
        return whole_number("an action", action, 0, self.action_count - 1, IllegalMoveError)

    def action_to_move(self, view: ViewT, action: object) -> int:
        """The move that an action id names in a view of one game, or an error that says why not."""
        checked = self.checked_action(action)
        move = int(self.to_moves(view, np.array([checked]))[0])
        if move == NO_MOVE:
            raise IllegalMoveError(self._why_no_move(view, checked))
        return move

    def text_to_action(self, view: ViewT, text: str) -> int:
        """The action id that names exactly the typed move, in a view of one game."""
        move = view.parse_move(str(text))
        action = int(self.to_actions(view, np.array([move]))[0])
        in_space = 0 <= action < self.action_count
        if not in_space or self.to_moves(view, np.array([action]))[0] != move:
            raise InputError(self._why_no_action(view, move))
        return action

    def _write_mask(self, view: ViewT, out: NDArray[np.int8]) -> None:
        out.fill(0)
        out.ravel()[view.legal.rows * out.shape[1] + view.legal.moves] = 1

    def _why_no_move(self, view: ViewT, action: int) -> str:
        return f"action {action} names no move now"

    def _why_no_action(self, view: ViewT, move: int) -> str:
        return f"no action plays {view.move_text(move)} now"


def _buffer(out: NDArray[Any] | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    if out is None:
        return np.empty(shape, dtype)
    if out.shape != shape or out.dtype != dtype or not out.flags.carray:
        wanted = f"a writable, contiguous {dtype} array of shape {shape}"
        raise InputError(f"out must be {wanted}, not {out.dtype} of shape {brief(out.shape)}")
    return out


def observation_box(encoding: Encoding[Any]) -> Space[Any]:
    return Box(encoding.layout.low, encoding.layout.high, dtype=np.float32)


def observation_dict(encoding: Encoding[Any]) -> Dict:
    mask = Box(0, 1, (encoding.action_count,), np.int8)
    return Dict({"observation": observation_box(encoding), "action_mask": mask})


def action_space(encoding: Encoding[Any]) -> "Discrete[np.int64]":
    return Discrete(encoding.action_count)


@dataclass(frozen=True)
class ObservationForm:
    """Where the mask goes: in the info beside a "flat" observation, or inside a "dict" one."""

    name: str

    def __post_init__(self) -> None:
        one_of("observation", self.name, ["flat", "dict"])

    def space(self, encoding: Encoding[Any]) -> Space[Any]:
        return observation_box(encoding) if self.name == "flat" else observation_dict(encoding)

    def pack(self, observation: Floats, mask: NDArray[np.int8]) -> tuple[Any, dict[str, Any]]:
        """The observation and the info, for one game or for many."""
        if self.name == "flat":
            return observation, {"action_mask": mask}
        return {"observation": observation, "action_mask": mask}, {}
