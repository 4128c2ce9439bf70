"""Finds out an agent's mixed strategy, which a response to it is allowed to know."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cardhall.agents import load
from cardhall.agents.big_small.solver.positions import Mix, Stages, stages_by_role
from cardhall.agents.foreign.functions import attribute_of
from cardhall.agents.mixes import stated_chances
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big_small import Rules, View, bet
from cardhall.envs.big_small.actions import ACTION_COUNT
from cardhall.envs.big_small.rules import MAX_CARDS, is_legal
from cardhall.envs.big_small.view import BET, CARD, DEALER_CARD
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import AgentError, TurnError
from cardhall.envs.core.seeds import checked_seed, derive_seed
from cardhall.support.errors import whole_number

_VIEWS_AT_ONCE = 20_000


class Opponent:
    """An agent, as the probabilities of its moves.

    A policy with a method `mix(view)` states them. Any other is asked `samples` times for its
    move, which is exact as long as the answer never varies.
    """

    def __init__(self, agent: Any, rules: Rules, samples: int, seed: int) -> None:
        self.agent, self.rules = load("big-small", agent, checked_seed(seed)), rules
        self.samples = whole_number("samples", samples, 2, _VIEWS_AT_ONCE)
        self.estimated = False  # whether any probabilities so far rest on chance
        self.reseed(seed)
        self.states_mix = attribute_of(self.agent.policy, "mix") is not None

    @property
    def width(self) -> int:
        """About how many moves a mix lists."""
        if isinstance(self.agent.policy, NetworkPolicy):
            return ACTION_COUNT
        return MAX_CARDS if self.states_mix else self.samples

    def reseed(self, seed: int) -> None:
        self.agent.reseed(derive_seed(seed, "opponent"))
        self._rng = np.random.default_rng(derive_seed(seed, "history"))

    def mix_across(self, view: View) -> Mix:
        """At its move in this round, from the other seat's view. It needs no secret."""
        return self._mix(view.across(), lambda seen: seen)

    def mix_in(self, stages: Stages, role: int) -> Mix:
        """In positions with no history. Each sample gets a made-up one that fits the cards."""
        view = stages.view(self.rules, role)
        if isinstance(self.agent.policy, NetworkPolicy):
            view = self._with_history(view)  # it reads the last card that was shown
            self.estimated |= bool(view.round.any())
        return self._mix(view, self._with_history)

    def _mix(self, view: View, shown: Callable[[View], View]) -> Mix:
        if self.states_mix and (stated := stated_chances(self.agent, view)) is not None:
            rows = view.legal.rows[stated > 0]
            columns = np.arange(len(rows)) - rows.searchsorted(rows)
            shape = len(view), columns.max() + 1
            mix = Mix(np.zeros(shape, np.int64), np.zeros(shape))
            mix.moves[rows, columns] = view.legal.moves[stated > 0]
            mix.chances[rows, columns] = stated[stated > 0]
            return mix
        rows = np.arange(len(view)).repeat(self.samples)
        parts = np.array_split(rows, 1 + len(rows) // _VIEWS_AT_ONCE)
        answers = np.concatenate([self.answers(shown(view[part])) for part in parts])
        moves = answers.reshape(len(view), self.samples)
        self.estimated |= bool((moves != moves[:, :1]).any())
        return Mix(moves, np.full(moves.shape, 1 / self.samples))

    def answers(self, view: View) -> Ints:
        """Its move in each game, checked."""
        try:
            moves = np.asarray(self.agent.choose(view))
        except Exception as error:
            cause = error.__cause__ if isinstance(error, TurnError) else error
            raise self._failure(f"raised {cause!r}") from error
        if moves.shape != (len(view),) or moves.dtype.kind not in "iu":
            raise self._failure("must answer with one whole-number move for each game")
        moves = moves.astype(np.int64)
        legal = is_legal(moves, view.hands[:, 0], view.chips[:, 0], view.contesting)
        if not legal.all():
            row = int(legal.argmin())
            move = view.move_text(moves[row])
            raise self._failure(f"made the illegal move {move!r} at {view.readable(row)}")
        return moves

    def _with_history(self, view: View) -> View:
        rng, games, played = self._rng, len(view), int(view.round[0])
        contester = int(not view.contesting[0])
        unseen = view.dealer_left.copy()
        unseen[:, contester] |= 1 << view.dealer_card
        history = np.full((games, self.rules.rounds, 3), -1, np.int32)
        ago = np.arange(played, 0, -1)
        players, order = (contester + ago) % 2, (ago - 1) // 2
        for column, left, low, high in (
            (DEALER_CARD, unseen, 1, self.rules.dealer_cards + 1),
            (CARD, view.hands, 0, self.rules.cards),
        ):
            held = bits.unpack(left, high)[..., low:]
            gone_first = (rng.random(held.shape, np.float32) + held).argsort(axis=2) + low
            history[:, :played, column] = gone_first[:, players, order]
        stakes = rng.integers(self.rules.chips + 1, size=(games, played))
        history[:, :played, BET] = bet(rng.integers(2, size=stakes.shape), stakes)
        return replace(view.with_history(history), seat=rng.integers(2, size=games))

    def _failure(self, what: str) -> AgentError:
        return AgentError(f"agent {self.agent.name!r} {what}")


class Response(ABC):
    """A policy that plays against one agent only, and replies to its strategy in every round."""

    def __init__(self, opponent: Opponent) -> None:
        self.opponent = opponent

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        mix = self.opponent.mix_across(view)
        moves = np.zeros(len(view), np.int64)
        for rows, stages, role in stages_by_role(view):
            moves[rows] = self.replies(stages, role, mix[rows])
        return moves

    def reseed(self, seed: int) -> None:
        self.opponent.reseed(seed)

    @abstractmethod
    def replies(self, stages: Stages, role: int, mix: Mix) -> Ints:
        """Its move in each stage, when it has `role` and the opponent plays `mix`."""
