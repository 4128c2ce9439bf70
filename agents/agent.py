"""An agent: a policy, a name and its own random numbers. Also what surrounds it in play."""

import random
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from cardhall.envs.adapters.one_game import OneGame
from cardhall.envs.core.arrays import Ints, as_array
from cardhall.envs.core.players import AgentError, TurnError, name_of
from cardhall.envs.core.seeds import checked_seed, derive_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief

# One legal move for each game of a view. A policy may also have the methods `reseed(seed)`, if it
# has randomness of its own, and `for_encoding(encoding)`, which gives the policy that `act` uses.
Policy: TypeAlias = Callable[[Any, np.random.Generator], Ints]

# Policies from these modules run none of the user's code, so they are spared the seeding of torch.
_BUILT_IN = tuple(
    f"cardhall.agents.{name}"
    for name in ("agent", "big2.", "big_small.", "network", "foreign.programs")
)


class CannotPlayError(AgentError):
    """An agent has declined to play, as a solver does under rules that it has no values for."""


class Agent:
    """A policy with a name and random numbers of its own. `load` makes one."""

    given_name: str | None = None  # by its maker, which stays when it is loaded as "file.py:attr"

    def __init__(
        self, policy: Policy, name: str = "agent", seed: int | None = None, game: str | None = None
    ) -> None:
        self.policy = policy
        self.name = name
        self.game = game
        self._seed: int | None = None
        self._calls = 0  # since it was seeded
        if seed is not None:
            self.reseed(seed)

    @classmethod
    def made_from(
        cls, source: object, policy: Policy, name: str | None, seed: int | None, game: str | None
    ) -> Self:
        """Without a `name`, it is called after `source`, the user's function or object."""
        agent = cls(
            policy, name or getattr(source, "__name__", None) or name_of(source), seed, game
        )
        agent.given_name = name
        return agent

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, game={self.game!r})"

    @cached_property
    def _rng(self) -> np.random.Generator:
        """Without a seed it is drawn at first use, so that copies made before differ."""
        return np.random.default_rng()

    @property
    def is_seeded(self) -> bool:
        return self._seed is not None

    def reseed(self, seed: int) -> None:
        self._seed = checked_seed(seed)
        self._calls = 0
        self._rng = np.random.default_rng(self._seed)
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
        return self._ask(self.policy, view) if len(view) else np.zeros(0, np.int64)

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
            moves = self._ask(policy, view)
        except TurnError as error:  # with one game, which row it was tells nothing
            raise error.__cause__ or error from None
        inner.engine.check(moves)
        return int(inner.encoding.to_actions(view, as_array(moves))[0])

    def _ask(self, policy: Policy, view: View) -> Ints:
        self._calls += 1
        is_built_in = str(getattr(policy, "__module__", "")).startswith(_BUILT_IN)
        if self._seed is None or is_built_in or sys.modules.get("torch") is None:
            return policy(view, self._rng)
        # Not drawn from `_rng`, whose numbers must not depend on whether torch is loaded.
        with _seeded_torch(derive_seed(self._seed, "torch", self._calls)):
            return policy(view, self._rng)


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
def _seeded_torch(seed: int) -> Iterator[None]:
    """So that an agent that samples with torch repeats, and leaves torch's generators alone."""
    torch = sys.modules["torch"]
    with ExitStack() as stack:
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would reseed every device
        if torch.cuda.is_initialized():
            stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            torch.cuda.manual_seed_all(seed)
        if torch.backends.mps.is_available():
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
            torch.mps.manual_seed(seed)
        yield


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
