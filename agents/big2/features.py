"""What a Big2 network reads: the position by ranks, and what each move does to the hand."""

from typing import NamedTuple

import numpy as np

from cardhall.agents import features
from cardhall.agents.big2.counting import rivals
from cardhall.agents.big2.splitting import cheapest_splits, sets_in
from cardhall.agents.big2.tells import TELLS, tells
from cardhall.agents.features import Inputs, one_hot, side_by_side
from cardhall.envs.big2 import PASS, Engine, Rules, View, all_sets, compact, fields
from cardhall.envs.big2.cards import DIAMONDS, FULL_DECK, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.sets import FIRST_FIVE, FIRST_PAIR, FIRST_TRIPLE, MOVE_COUNT
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.registry import Game

_OTHERS = MAX_PLAYERS - 1
_SUITS = DIAMONDS << np.arange(4)[:, None]
_FIRST_ACE = 44
_RISKS = 3  # columns, with which each hand's hidden features begin
_FIRST_OF_SIZE = np.array([1, FIRST_PAIR, FIRST_TRIPLE, FIRST_FIVE, MOVE_COUNT])
_SIZE_INDEX = np.maximum(_FIRST_OF_SIZE.searchsorted(np.arange(MOVE_COUNT), "right") - 1, 0)
_FIRST_BEATING = all_sets().strength.searchsorted(all_sets().strength, side="right")
_HALF = np.float32(0.5)


class _Seen(NamedTuple):
    """What a view and an observation both tell. Missing seats hold and have played nothing."""

    hand: Ints
    table: Ints
    played: Ints
    cards_left: Ints
    owner: Ints
    passed: Bools


class Features(features.Features):
    history_size = _OTHERS * TELLS
    hidden_size = _OTHERS * 41 + 3
    mixes = False

    def __init__(self, game: Game) -> None:
        self.state_size, self.move_size, self.seats = 262, 64, MAX_PLAYERS

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        flags = fields(observations)
        hand, table, played, tally = map(
            bits.pack, (flags.hand, flags.table, flags.played, flags.cards_left)
        )
        owner, passed = flags.owner.argmax(axis=1), flags.passed != 0
        seen = _Seen(hand, all_sets().find(table), played, bits.count(tally), owner, passed)
        return _describe(seen, rows, compact.to_moves(hand[rows], actions, rule_book(Rules())))

    def of_view(self, view: View) -> Inputs:
        played, cards_left, passed = map(_all_seats, (view.played, view.cards_left, view.passed))
        seen = _Seen(view.hand, view.table, played, cards_left, view.owner, passed)
        return Inputs(view.legal, *_describe(seen, view.legal.rows, view.legal.moves))

    def to_moves(self, view: View, options: Ints) -> Ints:
        return options

    def history(self, view: View) -> Floats:
        return tells(view)

    def secrets(self, engine: Engine, games: Ints) -> Ints:
        """Every hand, starting with the mover's."""
        seats = (engine.seat[games, None] + np.arange(engine.rules.players)) % engine.rules.players
        return np.take_along_axis(engine.hands(games), seats, axis=1)

    def hidden(self, view: View, secrets: Ints) -> Floats:
        """The other hands, and how all of them fare against each other."""
        hands = _all_seats(secrets).T.ravel()
        held = sets_in(hands)
        rows, sizes = held.rows, _SIZE_INDEX[held.moves]
        best = np.zeros((4, len(hands)), np.int64)  # by size; a hand's sets come weakest first
        best[sizes, rows] = held.moves
        by_seat = best.reshape(4, MAX_PLAYERS, -1)
        rivals_best = np.maximum.reduce([np.roll(by_seat, k, 1) for k in range(1, MAX_PLAYERS)])
        beaten = rivals_best.reshape(4, -1)[sizes, rows] >= _FIRST_BEATING[held.moves]
        plays, risks = cheapest_splits(held, (1, beaten), hands, np.arange(len(hands)))
        table = np.tile(view.table, MAX_PLAYERS)
        each = side_by_side(
            risks / 4,
            risks <= 1,
            risks == 2,
            *_described_ranks(hands),
            plays / 6,
            plays == 1,
            plays == 2,
            (np.maximum(best.T - _FIRST_OF_SIZE[:-1] + 1, 0) / np.diff(_FIRST_OF_SIZE))[:, [1, 3]],
            best[2] > 0,
            best[3] > 0,
            best[_SIZE_INDEX[table], np.arange(len(hands))] >= _FIRST_BEATING[table],
        )
        own, *others = np.split(each, MAX_PLAYERS)
        return side_by_side(own[:, :_RISKS], *others)


def rank_tastes(tastes: Floats) -> Floats:
    """(games, seats, rank, mask of suits): the part of `tastes @ hidden` that adds up by rank.

    The observer's row is zero.
    """
    holdings = np.arange(16) << 4 * np.arange(13)[:, None]
    described = side_by_side(*_described_ranks(holdings.ravel()))
    others = tastes[:, _RISKS:].reshape(len(tastes), _OTHERS, -1)
    sums = others[:, :, _RISKS : _RISKS + described.shape[1]] @ described.T
    return np.pad(sums, ((0, 0), (1, 0), (0, 0))).reshape(len(tastes), MAX_PLAYERS, 13, 16)


def _describe(seen: _Seen, rows: Ints, moves: Ints) -> tuple[Floats, Floats]:
    sets, hand, games = all_sets(), seen.hand, len(seen.hand)
    unseen, others = FULL_DECK ^ hand ^ seen.played.sum(axis=1), seen.cards_left[:, 1:]
    cards, every = sets.cards[moves], np.arange(games)
    rest = hand[rows] ^ cards

    # Four ways to price a split: by its plays, by those that might be beaten (at one or none, the
    # hand runs out from a lead), by leads lost less leads won, and by its singles.
    held = sets_in(hand)
    beaten = 1 - np.exp(-rivals(held.moves, held.rows, unseen, others))
    costs = 1, beaten, 2 * beaten - 1, held.moves < FIRST_PAIR
    splits = cheapest_splits(held, costs, np.append(hand, rest), np.append(every, rows))
    before, after = np.split(splits.astype(np.float32), [games], axis=1)
    (plays, risks, _, singles), change = after, after - before.take(rows, axis=1)
    move_rivals, plays_a_set = rivals(moves, rows, unseen, others), moves != PASS
    left = np.bitwise_count(rest)

    states = side_by_side(
        *_described_cards(hand),
        *_described_cards(unseen),
        _by_rank(sets.cards[seen.table]) * _HALF,
        one_hot(sets.kind[seen.table], 9),
        np.exp(-rivals(seen.table, every, unseen, others)) * (seen.table != PASS),
        *((count > np.arange(HAND_SIZE)[:, None]).T for count in seen.cards_left.T),
        *(_by_rank(played) * _HALF for played in seen.played.T[1:]),
        one_hot(seen.owner - 1, _OTHERS),
        seen.passed,
        one_hot(before[0] - 1, 9),
        before.T / 4,
    )
    return states, side_by_side(
        one_hot(sets.kind[moves], 9),
        _by_rank(cards) * _HALF,
        _by_rank(rest) * _HALF,
        one_hot(plays, 7),
        one_hot(change[0] + 1, 2),
        after.T / 4,
        change.T / 2,
        risks <= 1,
        np.clip(2 - risks, 0, 1),
        (move_rivals == 0) & plays_a_set,
        np.exp(-move_rivals) * plays_a_set,
        np.log1p(move_rivals) / 2,
        left / HAND_SIZE,
        left >= 10,
        cards > rest,  # it spends the highest card, as the assistant rule may demand
        rest > unseen[rows],  # it keeps the highest card in play
        (others[rows, 0] == 1) * np.minimum(move_rivals, 1),
        ((others == 1).any(axis=1)[rows]) * np.minimum(singles, 3) / 2,
        np.bitwise_count(unseen[rows] & -bits.lowest_bit(rest)) / np.bitwise_count(unseen)[rows],
    )


def _described_cards(cards: Ints) -> list[np.ndarray]:
    counts, by_suit = _by_rank(cards), np.bitwise_count(cards & _SUITS).T
    return [*(counts > least for least in range(4)), _top_ranks(cards), by_suit / np.float32(5)]


def _described_ranks(hands: Ints) -> list[np.ndarray]:
    counts = _by_rank(hands)
    return [counts * _HALF, counts == 1, _top_ranks(hands)[:, 4:]]


def _by_rank(cards: Ints) -> Ints:
    as_bytes = np.ascontiguousarray(cards).view(np.uint8).reshape(-1, 8).T.copy()
    counts = np.empty((14, len(cards)), np.uint8)  # a byte holds two ranks
    counts[::2], counts[1::2] = as_bytes[:7] & 15, as_bytes[:7] >> 4
    counts -= counts >> 1 & 5  # adding neighbouring bits twice counts all four
    return ((counts & 3) + (counts >> 2))[:13].T


def _top_ranks(cards: Ints) -> Bools:
    """The aces and the 2s, whose suits decide who wins a round."""
    return bits.unpack(cards >> _FIRST_ACE, 8)


def _all_seats(by_seat: np.ndarray) -> np.ndarray:
    padded = np.zeros((MAX_PLAYERS, len(by_seat)), by_seat.dtype).T
    padded[:, : by_seat.shape[1]] = by_seat
    return padded
