"""Seats agents, lets them play on in a batch of games, and holds them to the rules."""

import re
import traceback
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

import numpy as np

from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.compiled_game import CompiledPolicy
from cardhall.envs.core.engine import NOBODY, Engine
from cardhall.support.errors import IllegalMoveError, InputError, is_interrupt

_Agent = TypeVar("_Agent")

EMPTY_SEAT = NOBODY
_LIBRARY = re.compile(
    r"(site-packages|lib[/\\]python[\d.]+|cardhall[/\\](envs|agents|support))[/\\]"
)


@runtime_checkable
class Player(Protocol):
    """Anything that picks moves. It may also have a `name`, and a method `reseed(seed)`."""

    def choose(self, view: Any) -> Ints:
        """One legal move for each game of the view."""


class AgentError(InputError):
    """An agent raised an exception, or answered with anything but legal moves."""


class NoAnswerError(Exception):
    """An agent cannot be reached. The message follows its name, and needs no position."""


class TurnError(Exception):
    """Says in which row of a view an agent failed. Raise it from the failure itself."""

    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row

    def __str__(self) -> str:
        return f"row {self.row} of the view: {self.__cause__!r}"


def name_of(player: object) -> str:
    return str(getattr(player, "name", type(player).__name__))


def reseed(player: Player, seed: int) -> None:
    if hasattr(player, "reseed"):
        player.reseed(seed)


def play_on(
    engine: Engine[Any, Any],
    players: Sequence[Player],
    seating: Ints,
    games: Ints,
    after_turns: Callable[[Any, Player, Ints], None] | None = None,
) -> None:
    """Play each of `games` until it ends or the turn comes to an `EMPTY_SEAT`.

    `seating` (all games, seats) holds indices into `players`. `after_turns` hears of the moves that
    are made outside compiled code.
    """
    if len(players) == 1 and (policy := _compiled_policy(players[0], engine)):
        policy.play_on(cast(Any, engine), seating, games)
        return
    while len(games):
        games, movers = engine.players_to_move(seating, games)
        for index, player in enumerate(players):
            if len(own := games if len(players) == 1 else games[movers == index]):
                take_turns(engine, player, own)
                if after_turns is not None:
                    after_turns(engine, player, own)


def take_turns(engine: Engine[Any, Any], player: Player, games: Ints) -> Ints:
    """Plays and returns one move by `player` in each of `games`."""
    chosen = None if len(engine) == 1 else games  # which spares their check
    try:
        moves = player.choose(engine.view(chosen))
    except TurnError as error:
        cause = error.__cause__
        if isinstance(cause, NoAnswerError):
            raise AgentError(f"agent {name_of(player)!r} {cause}") from cause
        illegal = isinstance(cause, IllegalMoveError)
        what = f"made an illegal move: {cause}" if illegal else _raised(cause)
        raise _failure(engine, player, int(games[error.row]), what) from cause
    except (Exception, SystemExit) as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        game = _culprit(engine, player, games)
        raise _failure(engine, player, game, _raised(error)) from error
    try:
        engine.advance(moves, chosen)
    except IllegalMoveError as error:
        raise _failure(
            engine, player, error.game, f"made an illegal move: {error.reason}"
        ) from None
    except InputError as error:
        raise _failure(engine, player, int(games[0]), f"gave a bad answer: {error}") from None
    return moves


def _compiled_policy(player: Player, engine: Engine[Any, Any]) -> CompiledPolicy | None:
    policy = getattr(player, "policy", None)
    if not isinstance(policy, CompiledPolicy) or policy.loops is not getattr(engine, "loops", None):
        return None
    # A user's own class may hold such a policy too, and choose in any other way.
    return policy if type(player).__module__.startswith("cardhall.") else None


def _raised(error: BaseException | None) -> str:
    """With the innermost line that is the user's own, as the command line shows no traceback."""
    frames = traceback.extract_tb(None if error is None else error.__traceback__)
    own = [each for each in frames if not _LIBRARY.search(each.filename)]
    return f"raised {error!r}" + (f" at {own[-1].filename}:{own[-1].lineno}" if own else "")


def _culprit(engine: Engine[Any, Any], player: Player, games: Ints) -> int:
    """A game that makes a batched agent raise, found by halving."""
    while len(games) > 1:
        first, second = np.array_split(games, 2)
        try:
            player.choose(engine.view(first))
            games = second
        except (Exception, SystemExit):
            games = first
    return int(games[0])


def _failure(engine: Engine[Any, Any], player: Player, game: int, what: str) -> AgentError:
    return AgentError(
        f"agent {name_of(player)!r} {what}; it had seat {engine.seat[game]} in the deal with seed "
        f"{engine.seeds[game]}, at {engine.view(game).readable()}"
    )


def as_list(opponents: Any) -> list[Any]:
    is_list = isinstance(opponents, Sequence | np.ndarray) and not isinstance(opponents, str)
    return list(opponents) if is_list else [opponents]


def one_for_each(name: str, opponents: Sequence[_Agent], seats: int) -> list[_Agent]:
    if len(opponents) not in (1, seats):
        wanted = "one agent" if seats == 1 else f"one agent or {seats}"
        raise InputError(f"{name} must be {wanted}, not {len(opponents)}")
    return list(opponents) * (seats // len(opponents))
