"""Big2's fixed baselines. Published figures rest on them, so they never change."""

from dataclasses import replace
from typing import Any

import numpy as np

from cardhall.envs.big2 import PASS, Engine, View, all_sets
from cardhall.envs.big2.cards import SUITS
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.rules import legal_moves, play, situation
from cardhall.envs.big2.state import MAX_TURNS, MOST_FOUND
from cardhall.envs.core.arrays import Ints, Records
from cardhall.envs.core.bits import lowest_bit
from cardhall.envs.core.players import EMPTY_SEAT, offer_shortcut
from cardhall.support.compiled import bounds_checked, inlined
from cardhall.support.errors import InputError

_MANY_GAMES = 128


def lowest(view: View, rng: np.random.Generator) -> Ints:
    """Leads its lowest single, and otherwise plays the weakest set that beats the table."""
    if len(view) >= _MANY_GAMES and view.rules.suits == SUITS and not view.rules.last_card:
        # To lead, its lowest card is all that it needs, which spares the search for larger sets.
        view = replace(view, hand=np.where(view.table == PASS, lowest_bit(view.hand), view.hand))
    legal, chosen = view.legal, np.zeros(len(view), np.int64)
    _first_sets(legal.moves, legal.offsets, chosen)
    return chosen


def greedy(view: View, rng: np.random.Generator) -> Ints:
    """Leads the weakest of its largest sets, and otherwise plays as `lowest`."""
    legal = view.legal
    # Only on a lead does size count for more than a pass: a bomb is a last resort.
    sizes = all_sets(view.rules).size[legal.moves]
    return legal.best(np.where(view.table[legal.rows] == PASS, sizes, sizes > 0))


@bounds_checked
def _first_sets(moves: Ints, offsets: Ints, chosen: Ints) -> None:
    for row in range(len(chosen)):
        if offsets[row] < offsets[row + 1]:
            chosen[row] = moves[_first_set(moves[offsets[row]], offsets[row], offsets[row + 1])]


@inlined
def _first_set(first_move: int, start: int, stop: int) -> int:
    """Its place among legal moves, which ascend with the pass first; or that of a lone pass."""
    return start + (first_move == PASS and stop > start + 1)


def _lowest_plays_on(engine: Any, seating: Ints, games: Ints) -> bool:
    """As the usual opponent in training, a call for each turn would be most of its cost."""
    if type(engine) is Engine:
        _play_lowest(engine.records, games, seating, rule_book(engine.rules))
    return type(engine) is Engine


@bounds_checked
def _play_lowest(records: Records, games: Ints, seating: Ints, books: Records) -> None:
    rules, moves = books[0], np.empty(MOST_FOUND, np.int64)
    for row in range(len(games)):
        game = records[games[row]]
        while not game.done and seating[games[row], game.seat] != EMPTY_SEAT:
            count = legal_moves(situation(game, rules), rules, moves)
            if game.turns >= MAX_TURNS or count == 0:
                raise InputError("the game was imagined from a view that no game can have")
            play(game, moves[_first_set(moves[0], 0, count)], rules)


offer_shortcut(lowest, _lowest_plays_on)
