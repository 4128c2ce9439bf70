"""An agent: a policy, a name and its own random numbers. Also what surrounds it in play."""

import random
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.adapters.one_game import OneGame
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import AgentError, TurnError
from cardhall.envs.core.seeds import checked_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief

# One legal move for each game of a view. A policy may also have the methods `reseed(seed)`, if it
# has randomness of its own, and `for_encoding(encoding)`, which gives the policy that `act` uses.
Policy: TypeAlias = Callable[[Any, np.random.Generator], Ints]


class CannotPlayError(AgentError):
    """An agent has declined to play, as a solver does under rules that it has no values for."""


class Agent:
    """A policy with a name and random numbers of its own. `load` makes one."""

    def __init__(
        self, policy: Policy, name: str = "agent", seed: int | None = None, game: str | None = None
    ) -> None:
        self.policy = policy
        self.name = name
        self.game = game
        self._rng = np.random.default_rng()
        if seed is not None:
            self.reseed(seed)

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, game={self.game!r})"

    def reseed(self, seed: int) -> None:
        self._rng = np.random.default_rng(checked_seed(seed))
        if not hasattr(self.policy, "reseed"):
            return
        try:
            try:
                self.policy.reseed(seed)
            except (ValueError, OverflowError):
                # np.random.seed takes only 32 bits. A policy that can use all 64 still gets them.
                self.policy.reseed(seed % 2**32)
        except (Exception, SystemExit) as error:
            raise AgentError(f"the reseed of agent {self.name!r} raised {error!r}") from error

    def choose(self, view: View) -> Ints:
        """One engine move for each game of a view of seats that are to move."""
        if np.count_nonzero(view.to_move) < len(view):
            raise InputError(f"{self.name} is not to move in game {view.to_move.argmin()}")
        return self.policy(view, self._rng) if len(view) else np.zeros(0, np.int64)

    def act(self, env: Any) -> int:
        """The action for the seat to move in a PettingZoo or Gymnasium env."""
        inner = getattr(env, "unwrapped", env)
        if not isinstance(inner, OneGame):
            raise InputError(f"act needs a cardhall env of one game, not {brief(env)}")
        if self.game not in (None, inner.game.name):
            raise InputError(f"{self.name} plays {self.game}, not {inner.game.name}")
        view = inner.view()
        if not view.to_move[0]:
            raise InputError("the game is over, so there is no move to choose")
        # A policy that could use any move may know how to make the best of the env's actions.
        adapt = getattr(self.policy, "for_encoding", None)
        policy = self.policy if adapt is None else adapt(inner.encoding)
        try:
            moves = policy(view, self._rng)
        except TurnError as error:  # with one game, which row it was tells nothing
            raise error.__cause__ or error from None
        inner.engine.check(moves)
        return int(inner.encoding.to_actions(view, np.asarray(moves))[0])


def uniform(view: View, rng: np.random.Generator) -> Ints:
    """Uniform over the legal moves."""
    return view.legal.sample(rng)


@contextmanager
def agents_contained() -> Iterator[None]:
    """Keeps what agents print off standard output, and restores `random` and `np.random`."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def seed_shared_generators(seed: int) -> None:
    """`random` and `np.random`, which plain functions tend to use."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def refusals_named(agents: Sequence[Agent]) -> Iterator[None]:
    """An `InputError` from cardhall's own code is no crash, and needs no position to explain it."""
    try:
        yield
    except AgentError as error:
        cause = error.__cause__
        if isinstance(cause, InputError) and not isinstance(cause, IllegalMoveError):
            frames = traceback.walk_tb(cause.__traceback__)
            if all(
                frame.f_globals.get("__name__", "").startswith("cardhall.") for frame, _ in frames
            ):
                name = next(a.name for a in agents if str(error).startswith(f"agent {a.name!r} "))
                raise CannotPlayError(f"{name} cannot play here: {cause}") from None
        raise
