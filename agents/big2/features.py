"""What a Big2 network reads: the position by ranks, and what each move does to the hand."""

import numpy as np

from cardhall.agents.big2.counting import rivals
from cardhall.agents.big2.splitting import cheapest_split, sets_in
from cardhall.agents.features import one_hot, side_by_side
from cardhall.envs import bits
from cardhall.envs.arrays import Floats, Ints
from cardhall.envs.big2 import Engine, all_sets, compact, fields
from cardhall.envs.big2.sets import FIRST_FIVE, MOVE_COUNT
from cardhall.envs.registry import Game

_RANK_SHIFTS = 4 * np.arange(13)
_AT_LEAST = (np.array([0, 1, 2, 3, 4])[:, None] > np.arange(4)).astype(np.float32)


class Features:
    version = 1
    state_size = 230
    move_size = 58
    hidden_size = 3 * 22
    seats = 4
    mixes = False

    def __init__(self, game: Game) -> None:
        """Nothing here depends on the rules in force."""

    def __call__(self, observations: Floats, rows: Ints, actions: Ints) -> tuple[Floats, Floats]:
        seen, sets, games = fields(observations), all_sets(), len(observations)
        hand, table, unseen = (bits.pack(cards) for cards in (seen.hand, seen.table, seen.unseen))
        others = (seen.cards_left[:, 1:] @ np.ones(13, np.float32)).astype(np.int64)
        moves = compact.to_moves(hand[rows], actions)
        cards = sets.cards[moves]
        rest = hand[rows] ^ cards

        held = sets_in(hand)
        held_rivals = rivals(held.moves, held.rows, unseen, others)
        parts, part_rows = np.append(hand, rest), np.append(np.arange(games), rows)
        plays = cheapest_split(held, np.ones(len(held.moves)), parts, part_rows).astype(np.int64)
        # How many plays might be beaten: at one or none, the hand runs out from a lead.
        risks = cheapest_split(held, 1 - np.exp(-held_rivals), parts, part_rows)
        move_rivals = rivals(moves, rows, unseen, others)

        states = side_by_side(
            _AT_LEAST[_by_rank(hand)].reshape(games, 52),
            _AT_LEAST[_by_rank(unseen)].reshape(games, 52),
            _by_rank(table) / 2,
            seen.cards_left.reshape(games, 52),
            _by_rank(bits.pack(seen.played[:, 1])) / 2,
            _by_rank(bits.pack(seen.played[:, 3])) / 2,
            seen.seated,
            seen.owner,
            seen.passed,
            seen.table_kind,
            one_hot(plays[:games], 14),
            risks[:games] / 4,
        )
        return states, side_by_side(
            one_hot(sets.kind[moves], 9),
            _by_rank(cards) / 2,
            _by_rank(rest) / 2,
            one_hot(np.minimum(plays[games:], 9), 10),
            one_hot(np.clip(plays[games:] - plays[rows] + 1, 0, 3), 4),
            risks[games:] / 4,
            risks[games:] - risks[rows],
            risks[games:] <= 1,
            (move_rivals == 0) & (moves > 0),
            np.exp(-move_rivals) * (moves > 0),
            np.log1p(move_rivals) / 2,
            bits.count(rest) / 13,
            bits.count(rest) >= 10,
            (others[rows, 0] == 1) * np.minimum(move_rivals, 1),
        )

    def hidden(self, engine: Engine, games: Ints) -> Floats:
        """The other hands in order of play: their ranks, their 2s, and how they split."""
        players, padded = engine.rules.players, np.zeros((len(games), 3), np.int64)
        seats = (engine.seat[games, None] + np.arange(1, players)) % players
        padded[:, : players - 1] = np.take_along_axis(engine.hands(games), seats, axis=1)
        hands = padded.ravel()
        held = sets_in(hands)
        plays = cheapest_split(held, np.ones(len(held.moves)), hands, np.arange(len(hands)))
        top_five = np.maximum(held.best(held.moves) - FIRST_FIVE + 1, 0) / MOVE_COUNT
        each = side_by_side(
            _by_rank(hands) / 2,
            bits.unpack(hands >> 48, 4),
            plays / 6,
            plays == 1,
            plays == 2,
            top_five > 0,
            top_five,
        )
        return each.reshape(len(games), -1)


def _by_rank(cards: Ints) -> Ints:
    counts: Ints = np.bitwise_count(cards[:, None] >> _RANK_SHIFTS & 15)
    return counts
