"""The legal moves of a batch of games, as one ragged list."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from cardhall.envs.core.arrays import Floats, Ints, where_true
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
        moves += _counting(len(moves).bit_length())[: len(moves)]
        return cls(moves, offsets)

    @classmethod
    def of_one_game(cls, moves: Ints) -> Self:
        return cls(moves, np.array([0, len(moves)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, game: int) -> Ints:
        game = range(len(self))[game]
        return self.moves[self.offsets[game] : self.offsets[game + 1]]

    @cached_property
    def counts(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> Ints:
        """The game of each move."""
        return np.arange(len(self)).repeat(self.counts)

    def sample(self, rng: np.random.Generator) -> Ints:
        """One move per game, uniformly; `NO_MOVE` for a game that has none."""
        counts = self.counts
        return self._at(self.offsets[:-1] + (rng.random(len(counts)) * counts).astype(np.int64))

    def best(self, scores: Floats | Ints) -> Ints:
        """Each game's move with the highest score, the lowest such move on a tie."""
        if np.shape(scores) != self.moves.shape or np.isnan(scores).any():
            raise InputError(f"expected a score that is no NaN for each of {len(self.moves)} moves")
        counts = self.counts
        playing = counts > 0
        starts = self.offsets[:-1][playing]
        tops = np.maximum.reduceat(scores, starts).repeat(counts[playing])
        winners = where_true(scores == tops)
        places = np.zeros(len(counts), np.int64)
        places[playing] = winners[winners.searchsorted(starts)]
        return self._at(places)

    def _at(self, places: Ints) -> Ints:
        counts = self.counts
        if np.count_nonzero(counts) == len(counts):
            return self.moves[places]
        return np.append(self.moves, NO_MOVE)[np.where(counts > 0, places, -1)]


@lru_cache(maxsize=4)
def _counting(bits: int) -> Ints:
    return np.arange(1 << bits, dtype=np.int32)
