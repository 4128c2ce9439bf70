"""What a Big2 network reads: the position, and what each move does to the hand. See `columns`."""

from copy import copy
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from cardhall.agents import features
from cardhall.agents.big2.features import columns
from cardhall.agents.big2.features.choices import describe
from cardhall.agents.big2.features.columns import OTHERS, as_matrix, size_of
from cardhall.agents.big2.features.hands import describe_deals
from cardhall.agents.big2.features.history import SHOWN, read_history
from cardhall.agents.big2.seen import as_seen, gather, plain_book, seen_in
from cardhall.agents.features import Inputs
from cardhall.envs.big2 import Engine, Rules, View, all_sets, fields
from cardhall.envs.big2 import actions as compact
from cardhall.envs.big2.cards import MAX_PLAYERS
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.observation import SIGHT
from cardhall.envs.big2.switches import CHOICES, PRESETS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game

_ALL_RULES: tuple[dict[str, Any], ...] = (
    *[{}] * 72,
    *({"players": players} for players in (3, 2) for _ in range(9)),
    *({"preset": name} for name in PRESETS for _ in range(16)),
    *({"preset": name, "players": players} for name in PRESETS for players in (3, 2)),
    *[{"opening": "lowest", "payment": "winner"}] * 2,
    # Each switch alone, as a preset does not show which of its switches does what.
    *({name: each} for name in CHOICES for each in CHOICES[name] if each != getattr(Rules(), name)),
)


class Features(features.Features):
    version = 3
    older_versions = MappingProxyType(columns.OLDER_VERSIONS)
    history_size, hidden_size = size_of(columns.HISTORY), size_of(columns.HIDDEN)
    seat_size = size_of(columns.SEAT)
    all_rules = _ALL_RULES
    stochastic = False
    _observed_rules = Rules()

    def __init__(self, game: Game) -> None:
        self.state_size, self.move_size = size_of(columns.POSITION), size_of(columns.MOVE)
        self.seats = MAX_PLAYERS

    def under(self, rules: Rules) -> Self:
        other = copy(self)
        other._observed_rules = rules
        return other

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        flags, rules = fields(observations), self._observed_rules
        hand, sights = bits.pack(flags.hand), np.zeros(len(observations), SIGHT)
        sights["hand"] = hand
        sights["table"] = all_sets(rules).find(bits.pack(flags.table))
        sights["owner"] = flags.owner.argmax(axis=1)
        sights["played"] = bits.pack(flags.played)
        sights["cards_left"] = bits.count(bits.pack(flags.cards_left))
        sights["passed"] = flags.passed != 0
        book = rule_book(replace(rules, players=MAX_PLAYERS))  # a missing seat is all zero
        seen = gather(sights, book)
        moves = LegalMoves.from_rows(rows, compact.to_moves(hand[rows], actions, book), len(seen))
        return _describe(seen, moves, rules)

    def of_view(self, view: View, history: bool | Bools = False) -> Inputs:
        seen, legal, rules = seen_in(view), view.legal, view.rules
        if history is False:
            return Inputs(legal, *_describe(seen, legal, rules))
        past = view.history, view.history_seats, view.turns * history
        recalled, shown = read_history(*past, seen, plain_book(rules))
        states, moves = _describe(seen, legal, rules, shown)
        return Inputs(legal, np.concatenate((states, as_matrix(recalled)), axis=1), moves)

    def states(self, view: View) -> Floats:
        no_moves = LegalMoves(np.zeros(0, np.int64), np.zeros(len(view) + 1, np.int64))
        return _describe(seen_in(view), no_moves, view.rules)[0]

    def to_moves(self, view: View, options: Ints) -> Ints:
        return options

    def secrets(self, engine: Engine, games: Ints) -> Ints:
        """Every hand, starting with the mover's."""
        seats = (engine.seat[games, None] + np.arange(engine.rules.players)) % engine.rules.players
        return np.take_along_axis(engine.hands(games), seats, axis=1)

    def hidden(self, view: View, secrets: Ints) -> Floats:
        """Every hand, how they fare against each other, and the state of the round."""
        books = rule_book(view.rules), plain_book(view.rules)
        hidden = describe_deals(np.ascontiguousarray(secrets), seen_in(view), *books)
        hidden["switches"] = _switch_flags(view.rules)
        return as_matrix(hidden)

    def reward_scale(self, game: Game, rules: Rules) -> float:
        # Taiwan's doublings make payoffs about three times as wide.
        return super().reward_scale(game, rules) * (3 if rules.payment == "taiwan" else 1)


def _describe(
    seen: Records, legal: LegalMoves, rules: Rules, shown: Records | None = None
) -> tuple[Floats, Floats]:
    shown = np.zeros((len(seen), OTHERS), SHOWN) if shown is None else shown
    positions, moves = describe(seen, legal.moves, legal.offsets, shown, plain_book(rules))
    positions["switches"] = _switch_flags(rules)
    return as_matrix(positions), as_matrix(moves)


def rank_preferences(guesses: Floats, rules: Rules) -> Floats:
    """(games, seats, rank, mask of suits): the part of `guesses @ hidden` that adds up by rank.

    The observer's row is zero.
    """
    by_seat = np.ascontiguousarray(guesses).view(columns.HIDDEN)[:, 0]["seats"]["hand"][:, 1:]
    held = bits.unpack(np.arange(16), 4)
    counts, places = held.sum(axis=1), rule_book(rules)[0].singles[:4] - 1
    sums = by_seat["by_rank"][..., None] * counts / 2 + by_seat["alone"][..., None] * (counts == 1)
    sums[:, :, -1] += by_seat["twos"][..., places] @ held.T
    return np.pad(sums.astype(np.float32), ((0, 0), (1, 0), (0, 0), (0, 0)))


@cache
def _switch_flags(rules: Rules) -> Floats:
    """The order of the suits has none, as the suits are renamed instead."""
    flags = [
        getattr(as_seen(rules), name) == value
        for name, values in CHOICES.items()
        for value in values
        if value != getattr(Rules(), name)
    ]
    return np.array(flags, np.float32)
