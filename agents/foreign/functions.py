"""Makes a policy of whatever form a user's agent has."""

import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardhall.agents.agent import Agent, Policy
from cardhall.agents.foreign.networks import ModelPolicy
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import Player, TurnError, reseed
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief


def as_policy(game: Game, agent: Any, name: str) -> Policy:
    if inspect.isclass(agent) or _required_arguments(agent) == 0:
        try:
            with redirect_stdout(sys.stderr):  # standard output is for results
                agent = agent()
        except (Exception, SystemExit) as error:
            raise InputError(f"making the agent {name} raised {error!r}") from error
    if type(agent) is Agent and hasattr(agent.policy, "fallback"):  # an `AskedPolicy`
        return agent.policy
    if isinstance(agent, Player):
        return _PlayerPolicy(agent)
    if hasattr(agent, "predict") and hasattr(agent, "action_space"):
        return ModelPolicy.of(game, agent, name)
    if _required_arguments(agent) == 1:
        return TurnPolicy(agent)
    if _required_arguments(agent) == 2:
        policy: Policy = agent
        return policy
    raise InputError(
        f"{name} is no agent: expected a function of (turn) or of (view, rng), an object with "
        f"choose(view), or an SB3 model, but found {brief(agent)}"
    )


@dataclass(frozen=True)
class _PlayerPolicy:
    player: Player

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        return self.player.choose(view)

    def reseed(self, seed: int) -> None:
        reseed(self.player, seed)


@dataclass(frozen=True)
class TurnPolicy:
    """Asks a plain function about one game at a time."""

    function: Callable[[Any], Any]
    before_turn: Callable[[], None] | None = None  # to start a clock

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        moves = np.zeros(len(view), np.int64)
        for row in range(len(view)):
            try:
                turn = view.readable(row)
                if self.before_turn is not None:
                    self.before_turn()
                moves[row] = move_of(self.function(turn), view, row)
            except (Exception, SystemExit) as error:
                raise TurnError(row) from error
        return moves


def move_of(answer: Any, view: View, row: int) -> int:
    """The move that a function of one turn gave, in any spelling or as a list of cards."""
    is_list = isinstance(answer, list | tuple | set)
    try:
        return view.parse_move(" ".join(map(str, answer)) if is_list else str(answer), row)
    except InputError as error:
        raise IllegalMoveError(f"it answered {brief(answer)}: {error}") from None


def attribute_of(policy: Policy, name: str) -> Any:
    """Of a policy, or of the user's own object or function that it wraps; or else None."""
    if isinstance(policy, _PlayerPolicy):
        return getattr(policy.player, name, None)
    return getattr(policy.function if isinstance(policy, TurnPolicy) else policy, name, None)


def is_slow(agent: Agent) -> bool:
    """Whether it asks for small batches, as a search or a text agent does."""
    return any(attribute_of(agent.policy, name) for name in ("games_at_once", "at_once"))


def _required_arguments(agent: Any) -> int | None:
    if not callable(agent) or isinstance(agent, Player) or hasattr(agent, "predict"):
        return None
    try:
        parameters = inspect.signature(agent).parameters.values()
    except ValueError:
        return None
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return sum(each.default is each.empty for each in positional)
