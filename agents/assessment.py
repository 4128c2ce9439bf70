"""The champion's values of moves, on what each seat knows. Advice and review both stand on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, whole_number

GUESSES = 32
_MOST_GUESSES = 100_000


@dataclass(frozen=True, eq=False)
class Assessment:
    """Some or all of each position's legal moves, as an agent sees them."""

    moves: LegalMoves
    probabilities: Floats  # (moves,)
    values: Floats  # (moves,)
    # (moves,) independent standard errors, or (moves, guesses): what each guess at the hidden
    # cards, which the moves of a position share, adds to a value's error.
    errors: Floats
    exact: Bools  # (positions,) whether the values were solved

    def margins(self, others: Ints | None = None) -> Floats:
        """(moves,): the reach of a value's 95% interval, or of its gap to the move at `others`."""
        from scipy.special import ndtri, stdtrit

        own = self.errors
        if own.ndim == 1:
            errors = own if others is None else np.hypot(own, own[others])
            return np.asarray(ndtri(0.975) * errors)
        freedom = max(own.shape[1] - 1, 1)
        scale = stdtrit(freedom, 0.975) * np.sqrt(1 + 1 / freedom)
        errors = np.linalg.norm(own if others is None else own - own[others], axis=1)
        return np.asarray(scale * errors).round(9)  # a sure payoff has no margin

    def pooled(self) -> Self:
        """As one position, if the positions are guesses at one and list the same moves."""
        rows = len(self.moves)
        values = self.values.reshape(rows, -1)
        errors = self.errors.reshape(*values.shape, -1)
        if self.errors.ndim == 1:
            errors = errors.mean(axis=(0, 2))
        else:
            between_rows = (values - values.mean(axis=0))[..., None] / errors.shape[2]
            errors = np.hstack(list(errors + between_rows)) / rows
        return type(self)(
            LegalMoves.of_one_game(self.moves[0]),
            self.probabilities.reshape(rows, -1).mean(axis=0),
            values.mean(axis=0).round(9),
            errors,
            np.array([self.exact.all()]),
        )


class Advisor(NamedTuple):
    """What a game gives advice and review. A row's results never depend on the rest of its view."""

    # (view, guesses, a seed for each row): every legal move.
    assess: Callable[[Any, int, Ints], Assessment]
    # (view, played, closely): each row's played move and then the champion's, or neither if the
    # champion might play the same. A close look shares none of the first look's errors.
    compare: Callable[[Any, Ints, bool], Assessment]
    kinds: Callable[[Any, Ints, Ints], list[str]]  # how each played move differs from a better one
    position: Callable[[Any], tuple[str, str]]  # one game's hand and table, in words
    is_sampled: bool  # whether a close look gives better values


def advisor_of(game: Game) -> Advisor:
    if game.advisor is None:
        raise InputError(f"{game.name} has no champion to value its moves")
    advisor: Advisor = resolve_name(game.advisor)
    return advisor


def move_values(game: str | Game, view: View, guesses: int = GUESSES) -> Floats:
    """For each of `view.legal.moves`, the payoff to expect if the champion then plays every seat.

    In Big2 that is a mean over `guesses` at the hidden hands.
    """
    return assess(game, view, guesses).values


def assess(game: str | Game, view: View, guesses: int = GUESSES) -> Assessment:
    """`move_values`, with the champion's probabilities, the errors, and which values are exact."""
    game = find_game(game)
    advisor = advisor_of(game)
    guesses = whole_number("guesses", guesses, 1, _MOST_GUESSES)
    require_view_of(game, view)
    moving = view[view.to_move]
    exact = np.zeros(len(view), np.bool_)
    if not len(moving):
        return Assessment(view.legal, np.zeros(0), np.zeros(0), np.zeros(0), exact)
    found = advisor.assess(moving, guesses, np.zeros(len(moving), np.int64))
    exact[view.to_move] = found.exact
    return Assessment(view.legal, found.probabilities, found.values, found.errors, exact)


def require_view_of(game: Game, view: object) -> None:
    if not (isinstance(view, View) and isinstance(view.rules, game.engine.rules_type)):
        raise InputError(f"expected a view of {game.name}, as `engine.view()` gives")
    view.require_history()


def champion_of(game: Game) -> str:
    """The exact name of the game's own newest champion, whatever agents a user has registered."""
    return max((name for name in game.agents if name.startswith("champion-v")), key=_version)


def _version(name: str) -> int:
    return int(name.rpartition("v")[2])
