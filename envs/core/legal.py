"""The legal moves of a batch of games, as one ragged list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from cardhall.envs.core.arrays import Floats, Ints, Records, as_array
from cardhall.support.compiled import bounds_checked
from cardhall.support.errors import InputError

NO_MOVE = -1


@dataclass(eq=False)
class LegalMoves:
    """Game `i` may play `moves[offsets[i]:offsets[i + 1]]`, which are in ascending order."""

    moves: Ints  # (all legal moves,)
    offsets: Ints  # (games + 1,)

    @classmethod
    def from_rows(cls, rows: Ints, moves: Ints, games: int) -> Self:
        """From each move's game, as `np.nonzero` gives them for a dense mask."""
        offsets = np.zeros(games + 1, np.int64)
        np.add.accumulate(np.bincount(rows, minlength=games), out=offsets[1:])
        return cls(moves, offsets)

    @classmethod
    def from_runs(cls, firsts: Ints, counts: Ints) -> Self:
        """Game `i` may play the `counts[i]` consecutive moves from `firsts[i]` up."""
        offsets = np.zeros(len(counts) + 1, np.int64)
        np.add.accumulate(counts, out=offsets[1:])
        # Narrow numbers halve the traffic. Any that wrap around here wrap back in the sum.
        moves = (firsts - offsets[:-1]).astype(np.int32).repeat(counts)
        moves += np.arange(len(moves), dtype=np.int32)
        return cls(moves, offsets)

    @classmethod
    def of_one_game(cls, moves: Ints) -> Self:
        return cls(moves, np.array([0, len(moves)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, game: int) -> Ints:
        game = range(len(self))[game]
        return self.moves[self.offsets.item(game) : self.offsets.item(game + 1)]

    @cached_property
    def counts(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> Ints:
        """The game of each move."""
        return np.arange(len(self)).repeat(self.counts)

    def sample(self, rng: np.random.Generator) -> Ints:
        """One move per game, uniformly; `NO_MOVE` for a game that has none."""
        games = len(self.offsets) - 1
        chosen = np.empty(games, np.int64)
        _pick(self.moves, self.offsets, rng.random(games), chosen)
        return chosen

    def best(self, scores: Floats | Ints) -> Ints:
        """Each game's move with the highest score, the lowest such move on a tie."""
        given: Any = as_array(scores)
        chosen = np.empty(len(self), np.int64)
        if given.dtype not in (np.float32, np.int64):
            given = given.astype(np.float64, copy=False)
        if given.shape != self.moves.shape or not _best(self.moves, self.offsets, given, chosen):
            raise InputError(f"expected a score that is no NaN for each of {len(self.moves)} moves")
        return chosen


def listed_by(
    fill: Callable[..., int], rows: Records, books: Records, dtype: np.dtype[Any], spare: int
) -> LegalMoves:
    """From a compiled `fill(rows, books, moves, offsets)`, which says -1 if `moves` is too short.

    Outputs are preallocated, because returning an array from numba costs a microsecond.
    """
    moves = np.empty(56 * len(rows) + spare, dtype)  # a first lead in Big2 has about 40
    offsets = np.empty(len(rows) + 1, np.int64)
    while (count := fill(rows, books, moves, offsets)) < 0:
        moves = np.empty(4 * len(moves), dtype)
    return LegalMoves(moves[:count], offsets)


@bounds_checked
def _pick(moves: Ints, offsets: Ints, uniforms: Floats, chosen: Ints) -> None:
    for game in range(len(chosen)):
        count = offsets[game + 1] - offsets[game]
        chosen[game] = moves[offsets[game] + int(uniforms[game] * count)] if count else NO_MOVE


@bounds_checked
def _best(moves: Ints, offsets: Ints, scores: Floats | Ints, chosen: Ints) -> bool:
    """Says whether all the scores are numbers."""
    for game in range(len(chosen)):
        best = offsets[game]
        for place in range(offsets[game], offsets[game + 1]):
            if scores[place] != scores[place]:
                return False
            best = place if scores[place] > scores[best] else best
        chosen[game] = moves[best] if best < offsets[game + 1] else NO_MOVE
    return True
