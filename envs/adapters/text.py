"""The Gymnasium env of any game in words: a prompt goes out, and a reply comes in."""

import string
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import CustomSpaceError
from gymnasium.vector.utils import create_shared_memory

from cardhall.envs.adapters.learner_seat import LearnerSeat, Lineup, WithOpponents
from cardhall.envs.adapters.rendering import render_metadata
from cardhall.envs.core.arrays import Bools, Ints
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import checked_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, one_of

_LONGEST_SAMPLE = 100


class AnyText(gymnasium.spaces.Text):
    """Every string, of any length and script. Only its samples are short and plain."""

    def __init__(self) -> None:
        super().__init__(_LONGEST_SAMPLE, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(space: AnyText, *_: Any, **__: Any) -> None:
    """`AsyncVectorEnv` then asks for `shared_memory=False`, rather than garble the prompts."""
    raise CustomSpaceError("a prompt has no fixed length")


class _MoveSeat(LearnerSeat):
    """Takes the engine's own moves, as a reply may name one that has no action id."""

    def _play(self, actions: Ints, games: Ints, illegal: Bools) -> Ints:
        illegal[:] = actions == NO_MOVE
        games = games[~illegal[games]]
        self.engine.advance(actions[games], games)
        return games

    def _count_forfeits(self, excess: int) -> None:
        """There is no mask to remind the learner of."""


class TextEnv(WithOpponents, gymnasium.Env[str, str]):
    """A reply that gives no legal move forfeits the game at the worst reward.

    `read(reply, view)` gives the legal move, or raises an `InputError` with the reason why not.
    """

    metadata = render_metadata()
    price: Callable[[View, int], float] | None = None  # what a move, or `NO_MOVE`, loses

    def __init__(
        self,
        game: Game,
        pool: Sequence[Lineup],
        read: Callable[[Any, View], int],
        version: int = 1,
        **options: Any,
    ) -> None:
        self.metadata = render_metadata()
        self._learner = learner = _MoveSeat(game, 1, pool, **options)
        self.illegal = learner.illegal
        self.game, self.engine, self.version = game, learner.engine, version
        self._read = read
        prompt_of(game, self.engine.view().readable(), version)
        self.observation_space, self.action_space = AnyText(), AnyText()

    @property
    def illegal(self) -> str:
        """What a reply without a legal move does: "forfeit" or "raise"."""
        return self._learner.illegal

    @illegal.setter
    def illegal(self, illegal: str) -> None:
        # A substitute would sometimes win the game for a reply that said nothing.
        one_of("illegal", illegal, ["forfeit", "raise"])
        self._learner.illegal = illegal

    @property
    def render_mode(self) -> str | None:
        return self._learner.renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._learner.renderer.set_mode(mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        seed = None if seed is None else checked_seed(seed)
        self._learner.reset(self._learner.all, seed, options)
        super().reset(seed=seed)
        return self._observe()

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        view = self.view()
        if not view.to_move[0]:
            raise InputError("no game is running; call reset()")
        try:
            move = self._read(action, view)
            verdict: dict[str, Any] = {"move": view.move_text(move), "refusal": ""}
        except InputError as error:
            if self.illegal == "raise":
                raise IllegalMoveError(f"the reply was refused: {error}") from None
            move, verdict = NO_MOVE, {"move": "", "refusal": str(error)}
        verdict["illegal_action"] = move == NO_MOVE
        if self.price:
            verdict["lost"] = self.price(view, move)
        result = self._learner.step(np.array([move]), self._learner.all)
        prompt, info = self._observe()
        if len(result.outcome.games):
            info |= result.outcome.summary(0, self._learner.seat)
        return prompt, float(result.rewards[0]), bool(result.ended[0]), False, info | verdict

    def view(self) -> View:
        """What the learner's seat may know, as agents take it."""
        return self._learner.view()

    def render(self) -> Any:
        return self._learner.render(0)

    def _observe(self) -> tuple[str, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        turn = self.view().readable()
        return prompt_of(self.game, turn, self.version), {"legal": list(turn.legal)}


def prompt_of(game: Game, turn: Any, version: int) -> str:
    if not hasattr(turn, "prompt"):
        raise InputError(f"{game.name} has no prompts: `View.readable` must give a turn with one")
    return str(turn.prompt(version))
