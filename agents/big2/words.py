"""A Big2 position in players' words, and how a move there differs from a better one."""

import numpy as np

from cardhall.agents.big2.seen import plain_book, plain_suits
from cardhall.agents.big2.splitting import (
    HOLDING,
    cheapest_split,
    find_sets,
    price_ranks,
    set_price,
)
from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.rules import DOUBLING_CARDS
from cardhall.envs.big2.state import MOST_FOUND
from cardhall.envs.core.arrays import Bools, Ints, Records
from cardhall.support.compiled import compiled

_ABOUT_TO_GO_OUT = 3  # cards


def position(view: View) -> tuple[str, str]:
    turn = view.readable()
    to_beat = f"{' '.join(turn.table)} to beat" if turn.table else "a lead"
    return " ".join(turn.hand), f"{to_beat}; others hold {', '.join(map(str, turn.cards_left[1:]))}"


def kinds(view: View, played: Ints, better: Ints) -> list[str]:
    """The first that fits."""
    sets, others = all_sets(view.rules), view.cards_left[:, 1:]
    size, better_size = sets.size[played], sets.size[better]
    passed, leads, is_lower = played == PASS, view.table == PASS, played < better
    size_to_beat = np.where(passed, sets.size[view.table], size)
    lets_out = (others == size_to_beat[:, None]).any(axis=1) & (size_to_beat <= _ABOUT_TO_GO_OUT)
    blocks = (better != PASS) & (is_lower | (better_size != size))
    kept = view.cards_left[:, 0] - size
    is_caught = (kept >= DOUBLING_CARDS) & (others.min(axis=1) <= _ABOUT_TO_GO_OUT)
    is_caught &= (better_size > size) & (view.rules.payment != "winner")
    breaks = _breaks_a_set(view, played) & ~_breaks_a_set(view, better)
    fits = {
        "was caught with ten cards": is_caught,
        "failed to block": lets_out & blocks,
        "passed and should have played": passed,
        "played and should have passed": better == PASS,
        "broke a set": breaks,
        "led the wrong size": leads & (size != better_size),
        "led too low": leads & is_lower,
        "led too high": leads,
        "followed too low": is_lower,
        "followed too high": ~is_lower,
    }
    names: list[str] = np.select(list(fits.values()), list(fits), "").tolist()
    return names


def _breaks_a_set(view: View, moves: Ints) -> Bools:
    books = rule_book(view.rules), plain_book(view.rules)
    return _saves_no_play(view.hand, moves, *books, np.zeros(1, HOLDING))


@compiled
def _saves_no_play(
    hands: Ints, moves: Ints, books: Records, plain_books: Records, holdings: Records
) -> Bools:
    """Whether the rest of each hand needs as many plays as the whole did, or more."""
    rules, holding, sets = plain_books[0], holdings[0], np.empty(MOST_FOUND, np.int64)
    flags = np.zeros(len(hands), np.bool_)
    for row in range(len(hands)):
        hand = plain_suits(hands[row], books[0])
        find_sets(hand, rules, holding, sets)
        for place in range(holding.count):
            set_price(holding, place, (1.0, 1.0, 1.0, 1.0))
        price_ranks(sets, rules, holding)
        rest = hand ^ rules.cards[moves[row]]
        flags[row] = cheapest_split(rest, holding)[0] >= cheapest_split(hand, holding)[0]
    return flags
