"""`expert-v1`: Big2 by rules of thumb.

It gives every legal move a score, in units of about one turn, from five considerations. The weights
were fitted by the cross-entropy method in games against `lowest`, `greedy` and itself.
"""

import numpy as np

from cardhall.agents.big2.counting import COUNT, Count, count_cards, rivals
from cardhall.agents.big2.seen import Seen, plain_book, seen_in, share_above
from cardhall.agents.big2.splitting import (
    HOLDING,
    Holding,
    cheapest_split,
    find_sets,
    price_ranks,
    set_price,
)
from cardhall.envs.big2 import PASS, Kind, View
from cardhall.envs.big2.cards import HAND_SIZE, TWOS
from cardhall.envs.big2.rules import DOUBLING_CARDS
from cardhall.envs.big2.state import MOST_FOUND, TAIWAN, RuleBook, checked_move
from cardhall.envs.core.arrays import Ints, Records
from cardhall.envs.core.legal import NO_MOVE
from cardhall.support.compiled import bounds_checked, compiled, inlined

_CERTAIN_WIN = 1000.0
# What a set in hand costs to get rid of, by its size, if it is weak...
_WEAK = (0.0, 1.0, 1.4, 1.25, 1.1, 0.85)
# ...and how much of that falls away when it has no rivals, and when it has few.
_CONTROL = 0.9
_NEAR_CONTROL = 1.55
_FEW_RIVALS = 18.0
_RARE_BOMB = 0.1  # with bombs about, hardly any set is safe: so few rivals then count as none
_LEAD = 0.4  # winning the round
_SHORT_HAND_LEAD = 0.5  # more so with few plays left
_BULK = 0.55  # each card of a set that is led, as big sets seldom get to follow
_PASSING = -1.45
_SHEDDING = 0.7  # each card played, when somebody is about to go out
_BELOW_TEN = 0.85  # escaping the doubling then
_SHEDDING_A_TWO = 1.5  # and each 2, where it would double the loss
_DANGER_CARDS = 5.0  # how many cards count as "about to go out"
_BLOCK_NEXT = 4.6  # letting the next player out, which makes one the assistant
_BLOCK_OTHERS = 1.4


def expert(view: View, rng: np.random.Generator) -> Ints:
    legal = view.legal
    return _choose(seen_in(view), legal.moves, legal.offsets, plain_book(view.rules))


@bounds_checked
def _choose(positions: Records, moves: Ints, offsets: Ints, books: Records) -> Ints:
    rules, sets = books[0], np.empty(MOST_FOUND, np.int64)
    counts, holdings = np.zeros(1, COUNT), np.zeros(1, HOLDING)
    chosen = np.full(len(positions), NO_MOVE)
    for row in range(len(positions)):
        if offsets[row + 1] == offsets[row] + 1:
            chosen[row] = moves[offsets[row]]
            continue
        seen, best = positions[row], -np.inf
        count_cards(seen, rules, counts[0])
        _price_hand(seen.hand, counts[0], rules, holdings[0], sets)
        for place in range(offsets[row], offsets[row + 1]):
            move = checked_move(moves[place], rules)
            # Rounding keeps a tie a tie on every processor, so that stored games stay the same.
            score = np.rint(1e6 * _score(move, seen, counts[0], holdings[0], rules))
            if score > best:
                chosen[row], best = move, score
    return chosen


@compiled
def _price_hand(hand: int, count: Count, rules: RuleBook, holding: Holding, sets: Ints) -> None:
    """Prices each set as one play, by whether it can be beaten, and by how hard it is to shed."""
    find_sets(hand, rules, holding, sets)
    for place in range(holding.count):
        beating = rivals(sets[place], count, rules)
        strength = _CONTROL * np.exp(-beating) + _NEAR_CONTROL * np.exp(-beating / _FEW_RIVALS)
        burden = _WEAK[rules.cards[sets[place]].bit_count()] - strength
        set_price(holding, place, (1.0, 0.0 if _is_safe(beating, count) else 1.0, burden, 0.0))
    price_ranks(sets, rules, holding)


@compiled
def _score(move: int, seen: Seen, count: Count, holding: Holding, rules: RuleBook) -> float:
    rest, beating = seen.hand & ~rules.cards[move], rivals(move, count, rules)
    plays_left, beatable_sets, burden, _ = cheapest_split(rest, holding)
    # Go out; or play what nobody can beat, if at most one beatable set remains for last.
    runs_out = move != PASS and _is_safe(beating, count) and beatable_sets <= 1
    score = _CERTAIN_WIN * (runs_out + 2.0 * (rest == 0))
    score -= burden  # leave a hand of few and strong sets, which keeps combinations whole
    score += _tempo(move, beating, plays_left, seen, rules)
    return float(score + _blocking(move, seen, rules) + _damage_control(move, seen, rules))


@inlined
def _is_safe(beating: float, count: Count) -> bool:
    return beating <= (_RARE_BOMB if count.bombs else 0)


@inlined
def _tempo(move: int, beating: float, plays_left: float, seen: Seen, rules: RuleBook) -> float:
    """Win the lead, above all near the end, and use a lead to unload a big set."""
    if move == PASS:
        return _PASSING
    lead = _LEAD + _SHORT_HAND_LEAD / max(plays_left, 1)
    bulk = _BULK * rules.cards[move].bit_count() if seen.table == PASS else 0
    return float(lead * np.exp(-beating) + bulk)


@inlined
def _blocking(move: int, seen: Seen, rules: RuleBook) -> float:
    """Leave no low single on the table for a player on one card."""
    table, left = seen.table if move == PASS else move, seen.cards_left
    if rules.kind[table] != Kind.SINGLE:
        return 0
    harm: float = _BLOCK_NEXT * (left[1] == 1) + _BLOCK_OTHERS * (1 in (left[2], left[3]))
    return -harm * share_above(table - 1, seen.unseen)  # single number n is card n - 1


@inlined
def _damage_control(move: int, seen: Seen, rules: RuleBook) -> float:
    """When somebody is close to going out, shed cards, and get below ten."""
    cards, fewest = rules.cards[move], HAND_SIZE
    for seat in range(1, rules.players):
        fewest = min(fewest, seen.cards_left[seat])
    relief = _SHEDDING * cards.bit_count()
    relief += _BELOW_TEN * ((seen.hand & ~cards).bit_count() < DOUBLING_CARDS)
    if rules.payment == TAIWAN:
        relief += _SHEDDING_A_TWO * (cards & TWOS).bit_count()
    return float(np.exp((1 - fewest) / _DANGER_CARDS) * relief)
