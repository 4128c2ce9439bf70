"""Agents that were trained on an env: they take observations and masks, and give action ids."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cardhall.agents.agent import Agent
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.players import TurnError, name_of
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief

Act: TypeAlias = Callable[[Floats, Bools], ArrayLike]


def from_network(
    game: str | Game, act: Act, name: str | None = None, seed: int | None = None, **options: Any
) -> Agent:
    """An agent from `act(observations, masks)`, which gives an action id for each row.

    `options` are those of the env that it was trained on, such as `actions` or `tracker`.
    """
    game = find_game(game)
    if not callable(act):
        raise InputError(f"expected a function of (observations, masks), not {brief(act)}")
    encoding = game.configure(**options)
    name = name or getattr(act, "__name__", None) or name_of(act)
    return Agent(ActionPolicy(act, encoding, encoding.action_count), name, seed, game.name)


@dataclass(frozen=True)
class ActionPolicy:
    act: Act
    encoding: Encoding[Any]
    width: int  # of the masks in training; other rules may need fewer actions

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        encoding = replace(self.encoding, rules=view.rules)
        if self.width < encoding.action_count:
            raise InputError(f"the model has {self.width} actions, not {encoding.action_count}")
        masks = np.zeros((len(view), self.width), np.bool_)
        masks[:, : encoding.action_count] = encoding.mask(view)
        with _seeded_torch(rng):
            answer = self.act(encoding.observe(view), masks.copy())  # it may write to its own
        return encoding.to_moves(view, _checked(answer, masks))


class ModelPolicy(ActionPolicy):
    """A Stable-Baselines3 policy, which samples among the legal actions as it did in training."""

    @classmethod
    def of(cls, game: Game, model: Any, name: str) -> Self:
        network, default = getattr(model, "policy", model), game.configure()
        if "action_masks" not in inspect.signature(network.predict).parameters:
            raise InputError(f"{name} takes no action masks; train it with MaskablePPO")
        if model.observation_space.shape != (default.layout.size,):
            raise InputError(f"{name} was not trained on the observations of {game.name}")
        width = int(getattr(model.action_space, "n", 0))
        return cls(partial(_predict, network), _encoding_of(model, width, default), width)

    def for_encoding(self, encoding: Encoding[Any]) -> Self:
        """In an env with its own action space, a model sees what that env would show it."""
        return replace(self, encoding=encoding) if encoding.action_count == self.width else self


def _predict(network: Any, observations: Floats, masks: Bools) -> Any:
    return network.predict(observations, action_masks=masks)[0]


def _encoding_of(model: Any, width: int, default: Encoding[Any]) -> Encoding[Any]:
    with contextlib.suppress(AttributeError, IndexError):  # it may not have an env of ours
        attached: Encoding[Any] = model.get_env().get_attr("encoding", [0])[0]
        return attached
    # An action space whose size depends on the rules can only be checked in play.
    *fixed, last = default.action_spaces()
    return next((each for each in fixed if each.action_count == width), last)


@contextlib.contextmanager
def _seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """So that a network that samples with torch repeats, and leaves torch's generator alone."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield


def _checked(answer: ArrayLike, masks: Bools) -> Ints:
    actions, (games, width) = np.asarray(answer), masks.shape
    if actions.shape != (games,) or actions.dtype.kind not in "iu":
        found = f"{actions.dtype} of shape {actions.shape}"
        raise InputError(f"expected a whole-number action for each of {games} rows, not {found}")
    actions = actions.astype(np.int64)
    inside = actions.clip(0, width - 1)
    allowed = (actions == inside) & masks[np.arange(games), inside]
    if not allowed.all():
        row = int(allowed.argmin())
        raise TurnError(row) from IllegalMoveError(f"its mask rules out action {actions[row]}")
    return actions
