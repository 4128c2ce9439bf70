"""What a Big2 network reads: the position, and what each move does to the hand. See `columns`."""

from copy import copy
from dataclasses import replace
from functools import cache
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
from cardhall.envs.big2 import Engine, Rules, View, all_sets, compact, fields
from cardhall.envs.big2.cards import MAX_PLAYERS
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.switches import CHOICES, PRESETS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game

_OWN_RISKS = 3  # the only columns of the mover's `HAND` that the position does not tell
_ALL_RULES: tuple[dict[str, Any], ...] = (
    *[{}] * 100,
    *({"players": players} for players in (3, 2) for _ in range(12)),
    *({"preset": name} for name in PRESETS for _ in range(7)),
    *({"preset": name, "players": players} for name in PRESETS for players in (3, 2)),
    *[{"opening": "lowest", "payment": "winner"}] * 4,
    # Each switch alone, as a preset does not show which of its switches does what.
    *({name: each} for name in CHOICES for each in CHOICES[name] if each != getattr(Rules(), name)),
)


class Features(features.Features):
    """Version 1 reads mostly ranks. Version 2 adds the rules, more suits and more history."""

    newest_version = 2
    mixes = False
    _observed_rules = Rules()

    def __init__(self, game: Game, version: int = 1) -> None:
        self.version = version
        self.seats = MAX_PLAYERS
        self._more = more = version > 1
        self.all_rules = _ALL_RULES if more else ()
        self.state_size = size_of(columns.POSITION)
        self.state_size += more * (size_of(columns.MORE_POSITION) + len(_rule_flags(Rules())))
        self.move_size = size_of(columns.MOVE) + more * size_of(columns.MORE_MOVE)
        self.history_size = OTHERS * size_of(columns.HISTORY)
        self.history_size += more * OTHERS * size_of(columns.MORE_HISTORY)
        self.hidden_size = _OWN_RISKS + OTHERS * size_of(columns.HAND)
        self.hidden_size += more * MAX_PLAYERS * size_of(columns.MORE_HAND)

    def under(self, rules: Rules) -> Self:
        other = copy(self)
        other._observed_rules = rules
        return other

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        flags, rules = fields(observations), self._observed_rules
        hand, table, played, tally = map(
            bits.pack, (flags.hand, flags.table, flags.played, flags.cards_left)
        )
        known = hand, all_sets(rules).find(table), flags.owner.argmax(axis=1), played
        book = rule_book(replace(rules, players=MAX_PLAYERS))  # a missing seat is all zero
        seen = gather(*known, bits.count(tally), flags.passed != 0, book)
        moves = LegalMoves.from_rows(rows, compact.to_moves(hand[rows], actions, book), len(seen))
        return self._describe(seen, moves, rules, np.zeros((len(seen), OTHERS), SHOWN))

    def of_view(self, view: View, history: bool | Bools = False) -> Inputs:
        seen, legal, rules = seen_in(view), view.legal, view.rules
        if history is False:
            nothing = np.zeros((len(view), OTHERS), SHOWN)
            return Inputs(legal, *self._describe(seen, legal, rules, nothing))
        past = view.history, view.history_seats, view.turns * history
        *recalled, shown = read_history(*past, seen, plain_book(rules), self._more)
        return Inputs(legal, *self._describe(seen, legal, rules, shown, *recalled))

    def states(self, view: View) -> Floats:
        no_moves = LegalMoves(np.zeros(0, np.int64), np.zeros(len(view) + 1, np.int64))
        nothing = np.zeros((len(view), OTHERS), SHOWN)
        return self._describe(seen_in(view), no_moves, view.rules, nothing)[0]

    def to_moves(self, view: View, options: Ints) -> Ints:
        return options

    def secrets(self, engine: Engine, games: Ints) -> Ints:
        """Every hand, starting with the mover's."""
        seats = (engine.seat[games, None] + np.arange(engine.rules.players)) % engine.rules.players
        return np.take_along_axis(engine.hands(games), seats, axis=1)

    def hidden(self, view: View, secrets: Ints) -> Floats:
        """The other hands, and how all of them fare against each other."""
        books = rule_book(view.rules), plain_book(view.rules)
        deals = np.ascontiguousarray(secrets)
        hands, more = map(as_matrix, describe_deals(deals, view.table, *books, self._more))
        return np.concatenate((hands[:, :_OWN_RISKS], hands[:, size_of(columns.HAND) :], more), 1)

    def reward_scale(self, game: Game, rules: Rules) -> float:
        # Taiwan's doublings make payoffs about three times as wide.
        return super().reward_scale(game, rules) * (3 if rules.payment == "taiwan" else 1)

    def _describe(
        self, seen: Records, legal: LegalMoves, rules: Rules, shown: Records, *history: Records
    ) -> tuple[Floats, Floats]:
        described = describe(seen, legal.moves, legal.offsets, shown, plain_book(rules), self._more)
        states, moves, more_states, more_moves = map(as_matrix, described)
        parts = [states]
        if self._more:
            parts += [more_states, _rule_flags(rules)[None].repeat(len(seen), axis=0)]
            moves = np.concatenate((moves, more_moves), axis=1)
        return np.concatenate((*parts, *map(as_matrix, history)), axis=1), moves


def rank_preferences(guesses: Floats, rules: Rules) -> Floats:
    """(games, seats, rank, mask of suits): the part of `guesses @ hidden` that adds up by rank.

    The observer's row is zero.
    """
    others = guesses[:, _OWN_RISKS : _OWN_RISKS + OTHERS * size_of(columns.HAND)]
    by_seat = np.ascontiguousarray(others).view(columns.HAND)
    held = bits.unpack(np.arange(16), 4)
    counts, places = held.sum(axis=1), rule_book(rules)[0].singles[:4] - 1
    sums = by_seat["by_rank"][..., None] * counts / 2 + by_seat["alone"][..., None] * (counts == 1)
    sums[:, :, -1] += by_seat["twos"][..., places] @ held.T
    return np.pad(sums.astype(np.float32), ((0, 0), (1, 0), (0, 0), (0, 0)))


@cache
def _rule_flags(rules: Rules) -> Floats:
    """A flag for each value that is not the default. The suits are renamed instead."""
    default, choices = Rules(), CHOICES | {"players": range(2, MAX_PLAYERS + 1)}
    flags = [
        getattr(as_seen(rules), name) == value
        for name, values in choices.items()
        for value in values
        if value != getattr(default, name)
    ]
    return np.array(flags, np.float32)
