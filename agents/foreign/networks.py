"""Agents that were trained on an env: they take observations and masks, and give action ids."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cardhall.agents.agent import Agent
from cardhall.envs.adapters.actions import nearest_legal
from cardhall.envs.core.arrays import Bools, Floats, Ints, as_array
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.players import TurnError
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief, needs_extra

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
    return Agent.made_from(
        act, ActionPolicy(act, encoding, encoding.action_count), name, seed, game.name
    )


@dataclass(frozen=True)
class ActionPolicy:
    act: Act
    encoding: Encoding[Any]
    width: int  # of the masks in training; other rules may need fewer actions
    guessed: bool = False  # whether only the width tells the action space, and nothing the rules

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        encoding = self._encoding_under(view.rules)
        masks = np.zeros((len(view), self.width), np.bool_)
        masks[:, : encoding.action_count] = encoding.mask(view)
        answer = self.act(encoding.observe(view), masks.copy())  # it may write to its own
        return encoding.to_moves(view, _checked(answer, masks))

    def _encoding_under(self, rules: Any) -> Encoding[Any]:
        encoding = replace(self.encoding, rules=rules)
        spaces = encoding.action_spaces()
        if self.guessed:
            encoding = next((s for s in spaces if s.action_count == self.width), spaces[-1])
        if self.width < encoding.action_count:
            raise InputError(f"the model has {self.width} actions, not {encoding.action_count}")
        # House rules number the moves anew, and only a game's first action space hides that.
        if encoding != spaces[0] and (own := _house_switches(self.encoding.rules)):
            same = own == _house_switches(rules)
            if self.guessed:  # it counts as having learned the default rules if it has their width
                usual = replace(encoding, rules=self.encoding.rules).action_count
                same = self.width == encoding.action_count and (same or self.width != usual)
            if not same:
                raise InputError(
                    "the model's action ids name other moves under these rules; score it with its "
                    "env attached, under the rules that it learned, or train it with the default "
                    "action space"
                )
        return encoding


class ModelPolicy(ActionPolicy):
    """A Stable-Baselines3 policy, which samples among the legal actions as it did in training."""

    @classmethod
    def of(cls, game: Game, model: Any, name: str) -> Self:
        with needs_extra("train", "an SB3 model"):
            from cardhall.agents.foreign.sb3 import training_of

        network, training = getattr(model, "policy", model), training_of(game, model, name)
        masked = "action_masks" in inspect.signature(network.predict).parameters
        # A recurrent policy would need its state carried from turn to turn.
        if not masked and (not training.substitutes or hasattr(network, "lstm_actor")):
            raise InputError(
                f"{name} takes no action masks; train it with MaskablePPO, or attach an env with "
                "illegal='substitute'"
            )
        act = partial(_predict if masked else _predict_nearest, network, training.inputs)
        width = int(getattr(model.action_space, "n", 0))
        return cls(act, training.encoding, width, training.guessed)

    @property
    def learned_rules(self) -> tuple[Any, ...] | None:
        return None if self.guessed else (self.encoding.rules,)

    def for_encoding(self, encoding: Encoding[Any]) -> Self:
        """In an env with its own action space, a model sees what that env would show it."""
        fits = encoding.action_count == self.width
        fits &= encoding.layout.size == self.encoding.layout.size
        return replace(self, encoding=encoding, guessed=False) if fits else self


def _predict(network: Any, inputs: Act, observations: Floats, masks: Bools) -> Any:
    return network.predict(inputs(observations, masks), action_masks=masks)[0]


def _predict_nearest(network: Any, inputs: Act, observations: Floats, masks: Bools) -> Any:
    return nearest_legal(network.predict(inputs(observations, masks))[0], masks)


def _house_switches(rules: Any) -> dict[str, Any]:
    return getattr(rules, "house_switches", {})


def _checked(answer: ArrayLike, masks: Bools) -> Ints:
    actions = as_array(answer)
    games, width = masks.shape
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
