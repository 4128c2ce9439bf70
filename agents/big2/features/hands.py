"""Describes a hand by its best split, and whole deals for a critic."""

from typing import Any

import numpy as np

from cardhall.agents.big2.features import races
from cardhall.agents.big2.features.columns import HIDDEN
from cardhall.agents.big2.features.history import five_strength
from cardhall.agents.big2.seen import Seen, of_rank, plain_hand, top_card
from cardhall.agents.big2.splitting import (
    HOLDING,
    NO_SET,
    Holding,
    cheapest_split,
    find_sets,
    price_ranks,
    set_price,
)
from cardhall.envs.big2 import PASS, Kind
from cardhall.envs.big2.cards import MAX_PLAYERS, TWO
from cardhall.envs.big2.rules import beats
from cardhall.envs.big2.sets import FIRST_PAIR, FIRST_TRIPLE
from cardhall.envs.big2.state import MOST_FOUND, RuleBook
from cardhall.envs.core.arrays import Floats, Ints, Records
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import bounds_checked, compiled, inlined, record_type

SHOWN_AS = np.array([*range(Kind.TWO_PAIRS), Kind.PAIR, Kind.QUADRO])  # by kind
_BOMBS = 1 + Kind.QUADRO.value  # their family
_STRONGEST = record_type(by_family=(np.int64, (MAX_PLAYERS, _BOMBS + 1)))  # of each seat's sets


@inlined
def write_ranks(cards: int, out: Floats) -> None:
    """Adds a half for each card to its rank's column."""
    while cards:
        out[np.uint64(lowest_member(cards) >> 2)] += np.float32(0.5)
        cards &= cards - 1


@inlined
def write_bits(mask: int, out: Floats) -> None:
    for place in range(len(out)):
        out[place] = mask >> place & 1


@compiled
def describe_split(cards: int, others: int, holding: Holding, out: Any) -> None:
    """Of the latest `cheapest_split`, which was of `cards`, and whose second price is the risk."""
    small, chances, each = cards, (1.0, 1.0, 1.0), 1 / max(others.bit_count(), 1)
    for large in holding.chosen:
        if large != NO_SET:
            holds = 1 - holding.prices[holding.large_places[large], 1]
            small ^= holding.large_cards[large]
            chances = _with_a_set(chances, holds)
            out.large_sets += 0.5
            out.large_holds += holds
    singles = 0
    while small:
        card = lowest_member(small)
        suits, lowness = small >> (card & ~3) & 15, (others >> card).bit_count() * each
        holds = max(1 - holding.by_rank[4 * (card & ~3) + suits, 1], 0)
        small &= ~(15 << (card & ~3))
        chances = _with_a_set(chances, holds)
        if suits.bit_count() == 1:
            if singles < len(out.lowest_singles):
                out.lowest_singles[singles] = lowness
            singles += 1
            out.lowness += lowness / 3
            out.hopeless_singles += (others & (1 << card) - 1 == 0) / 2
        elif suits.bit_count() == 2:
            if not out.pairs:
                out.lowest_pair, out.pair_holds[0] = lowness, holds
            out.pairs += 1 / 3
            out.pair_holds[1] = holds
        else:
            out.triples += 0.5
            out.triple_holds = holds
    out.singles = singles / 4
    out.runs_out[0], out.runs_out[1] = chances[0] * chances[1], chances[0]
    out.controls = (cards >> top_card(others) + 1).bit_count() / 3
    for place in range(min(len(out.highest_cards), cards.bit_count())):
        top = top_card(cards)
        out.highest_cards[place] = 2 / (2 + (others >> top).bit_count())
        cards ^= 1 << top


@inlined
def _with_a_set(chances: tuple[float, float, float], holds: float) -> tuple[float, float, float]:
    """The chances to hold: of all the sets but the weakest two together, and of those two."""
    rest, second, weakest = chances
    return rest * max(second, holds), min(second, max(weakest, holds)), min(weakest, holds)


@bounds_checked
def describe_deals(deals: Ints, positions: Records, true_books: Records, books: Records) -> Records:
    """A `HIDDEN` for each deal, without its switches. `books` has the plain suits."""
    rules, sets = books[0], np.empty((MAX_PLAYERS, MOST_FOUND), np.int64)
    holdings, hands = np.zeros(MAX_PLAYERS, HOLDING), np.zeros(MAX_PLAYERS, np.int64)
    hidden, strongest = np.zeros(len(deals), HIDDEN), np.zeros(len(deals), _STRONGEST)
    entries = np.zeros(2, races.RACE)
    for row in range(len(deals)):
        seen, best, dealt = positions[row], strongest[row], 0
        for seat in range(rules.players):
            hands[seat] = plain_hand(deals[row, seat], true_books[0])
            dealt |= hands[seat]
            find_sets(hands[seat], rules, holdings[seat], sets[seat])
            for place in range(holdings[seat].count):
                best.by_family[seat, rules.family[sets[seat, place]]] = sets[seat, place]
        for seat in range(MAX_PLAYERS):
            hand, holding, out = hands[seat], holdings[seat], hidden[row].seats[seat]
            _price_exactly(seat, best, rules, holding, sets[seat])
            costs = cheapest_split(hand, holding)
            _write_risks(costs[1], out.hand.risks)
            _describe_hand(seat, hand, seen.table, costs[0], best, rules, out.hand)
            races.enter(seat, hand, holding, sets[seat], rules, entries[0])
            if hand:
                odds = out.prospects
                describe_split(hand, dealt ^ hand, holding, odds.split)
                odds.open_to_next, odds.open_to_all = costs[2] / 4, costs[3] / 12
                _describe_answers(hand, seen.table, costs[0], holding, sets[seat], rules, odds)
        _describe_round(seen, rules, hidden[row])
        _describe_races(seen, rules, entries, hidden[row])
    return hidden


@inlined
def write_table(table: int, rules: RuleBook, out: Any) -> None:
    write_ranks(rules.cards[table], out.table)
    out.table_kind[SHOWN_AS[rules.kind[table]]] = 1


@compiled
def _describe_round(seen: Seen, rules: RuleBook, out: Any) -> None:
    write_table(seen.table, rules, out)
    out.few_players[0], out.few_players[1] = rules.players == 2, rules.players == 3
    for seat in range(rules.players):
        own = out.seats[seat]
        write_bits((1 << seen.cards_left[seat]) - 1, own.cards_left)
        own.place[seat], own.passed, own.owns_table = 1, seen.passed[seat], seen.owner == seat


@compiled
def _describe_races(seen: Seen, rules: RuleBook, entries: Records, out: Any) -> None:
    """The first of the `entries` has the hands, and the second is room to race in."""
    races.line_up(rules, entries[0])
    for style in range(races.STYLES):
        entries[1] = entries[0]
        races.run(style, seen, rules, entries[1])
        for seat in range(rules.players):
            left, result = entries[1].cards_left[seat], out.seats[seat].races
            result[style, 0], result[style, 1] = left == 0, left / 8


@inlined
def _write_risks(risks: float, out: Floats) -> None:
    out[0], out[1], out[2] = risks / 4, risks <= 1, risks == 2


@inlined
def _can_beat(seat: int, move: int, best: Any, rules: RuleBook) -> bool:
    in_kind, bomb = best.by_family[seat, rules.family[move]], best.by_family[seat, _BOMBS]
    return bool(beats(in_kind, move, rules) or (bomb != PASS and beats(bomb, move, rules)))


@compiled
def _price_exactly(seat: int, best: Any, rules: RuleBook, holding: Holding, sets: Ints) -> None:
    following = seat + 1 if seat + 1 < rules.players else 0
    for place in range(holding.count):
        able = 0
        for other in range(rules.players):
            able |= int(other != seat and _can_beat(other, sets[place], best, rules)) << other
        price = 1.0, 1.0 * (able != 0), 1.0 * (able >> following & 1), 1.0 * able.bit_count()
        set_price(holding, place, price)
    price_ranks(sets, rules, holding)


@compiled
def _describe_hand(
    seat: int, hand: int, table: int, plays: float, best: Any, rules: RuleBook, out: Any
) -> None:
    write_ranks(hand, out.by_rank)
    for rank in range(13):
        out.alone[rank] = of_rank(hand, rank) == 1
    write_bits(hand >> 4 * TWO, out.twos)
    out.plays[0], out.plays[1], out.plays[2] = plays / 6, plays == 1, plays == 2
    five = PASS
    for family in range(5, _BOMBS + 1):
        five = max(five, best.by_family[seat, family])
    out.best_pair = max(best.by_family[seat, 2] - FIRST_PAIR + 1, 0) / (FIRST_TRIPLE - FIRST_PAIR)
    out.best_five = 0 if five == PASS else five_strength(five, rules)
    out.has_triple = best.by_family[seat, 3] != PASS
    out.has_five = five != PASS
    out.beats_table = hand != 0 and _can_beat(seat, table, best, rules)


@compiled
def _describe_answers(
    hand: int, table: int, plays: float, holding: Holding, sets: Ints, rules: RuleBook, out: Any
) -> None:
    tries = 3  # the weakest answers, as each needs a split of its own
    for place in range(holding.count if table != PASS else 0):
        if beats(sets[place], table, rules):
            out.answer_holds = max(out.answer_holds, 1 - holding.prices[place, 1])
            if tries and not out.answers_from_split:
                tries -= 1
                rest = hand ^ rules.cards[sets[place]]
                out.answers_from_split = cheapest_split(rest, holding)[0] < plays
