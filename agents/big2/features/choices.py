"""Describes positions and the moves in them, from what the mover has seen."""

from typing import Any

import numpy as np

from cardhall.agents.big2.counting import (
    COUNT,
    Count,
    chance_of_any,
    count_cards,
    higher_sets,
    rivals,
    rivals_at,
)
from cardhall.agents.big2.features.columns import MOVE, OTHERS, POSITION
from cardhall.agents.big2.features.hands import (
    SHOWN_AS,
    describe_split,
    write_bits,
    write_ranks,
    write_table,
)
from cardhall.agents.big2.seen import Seen, of_rank, share_above, top_card
from cardhall.agents.big2.splitting import (
    HOLDING,
    Holding,
    Price,
    cheapest_split,
    find_sets,
    price_ranks,
    set_price,
)
from cardhall.envs.big2 import PASS, Kind
from cardhall.envs.big2.cards import ACE, DIAMONDS, HAND_SIZE, JACK, MAX_PLAYERS
from cardhall.envs.big2.rules import DOUBLING_CARDS
from cardhall.envs.big2.state import MOST_FOUND, RuleBook, checked_move
from cardhall.envs.big2.subsets import ranks_held
from cardhall.envs.core.arrays import Ints, Records
from cardhall.support.compiled import bounds_checked, compiled, inlined


@bounds_checked
def describe(
    positions: Records, moves: Ints, offsets: Ints, shown: Records, books: Records
) -> tuple[Records, Records]:
    """A `POSITION` for each game, without its switches, and a `MOVE` for each move."""
    rules, sets = books[0], np.empty(MOST_FOUND, np.int64)
    counts, holdings = np.zeros(1, COUNT), np.zeros(1, HOLDING)
    states, options = np.zeros(len(positions), POSITION), np.zeros(len(moves), MOVE)
    for row in range(len(positions)):
        seen, count, holding = positions[row], counts[0], holdings[0]
        count_cards(seen, rules, count)
        _price_hand(seen.hand, count, rules, holding, sets)
        before = cheapest_split(seen.hand, holding)
        _describe_position(seen, before, states[row])
        _describe_table(seen, count, rules, states[row])
        describe_split(seen.hand, seen.unseen, holding, states[row].split)
        for place in range(offsets[row], offsets[row + 1]):
            move = checked_move(moves[place], rules)
            rest = seen.hand & ~rules.cards[move]
            after = before if move == PASS else cheapest_split(rest, holding)  # a pass comes first
            higher, out = higher_sets(move, count, rules), options[place]
            _describe_move(move, higher, before, after, seen, count, rules, out)
            _describe_rest(move, seen, holding, sets, rules, out)
            for other in range(OTHERS):
                _describe_answer(other, move, higher, seen, shown[row, other], count, rules, out)
    return states, options


@compiled
def _price_hand(hand: int, count: Count, rules: RuleBook, holding: Holding, sets: Ints) -> None:
    find_sets(hand, rules, holding, sets)
    for place in range(holding.count):
        risk = 1 - np.exp(-rivals(sets[place], count, rules))
        is_single = 1.0 if rules.kind[sets[place]] == Kind.SINGLE else 0.0
        set_price(holding, place, (1.0, risk, 2 * risk - 1, is_single))
    price_ranks(sets, rules, holding)


@compiled
def _describe_position(seen: Seen, costs: Price, out: Any) -> None:
    _describe_cards(seen.hand, out.hand)
    _describe_cards(seen.unseen, out.unseen)
    write_bits(seen.hand >> 4 * JACK, out.hand_pictures)
    write_bits(seen.unseen >> 4 * JACK, out.unseen_pictures)
    players, fewest = 1, HAND_SIZE
    for seat in range(MAX_PLAYERS):
        for card in range(HAND_SIZE):
            out.cards_left[seat, card] = card < seen.cards_left[seat]
        out.hand_sizes[seat] = seen.cards_left[seat] / HAND_SIZE
        out.passed[seat] = seen.passed[seat]
    for other in range(OTHERS):
        write_ranks(seen.played[other + 1], out.played[other])
        for suit in range(4):
            suited = seen.played[other + 1] >> suit & DIAMONDS
            out.played_suits[other, suit] = suited.bit_count() / 5
        players += seen.cards_left[other + 1] > 0
        fewest = min(fewest, seen.cards_left[other + 1] or HAND_SIZE)
    write_bits(1 << fewest - 1, out.fewest_cards)
    write_bits(1 << players >> 2, out.few_players)
    if 1 <= costs[0] <= len(out.plays):
        out.plays[int(costs[0]) - 1] = 1
    for way in range(4):
        out.costs[way] = costs[way] / 4


@inlined
def _describe_cards(cards: int, out: Any) -> None:
    for rank in range(13):
        for least in range(4):
            out.more_than[least, rank] = of_rank(cards, rank) > least
    write_bits(cards >> 4 * ACE, out.aces_and_twos)
    for suit in range(4):
        out.by_suit[suit] = (cards >> suit & DIAMONDS).bit_count() / 5


@compiled
def _describe_move(
    move: int,
    higher: int,
    before: Price,
    after: Price,
    seen: Seen,
    count: Count,
    rules: RuleBook,
    out: Any,
) -> None:
    cards, beating = rules.cards[move], rivals_at(0, move, higher, count, rules)
    rest, left = seen.hand & ~cards, seen.cards_left
    out.kind[SHOWN_AS[rules.kind[move]]] = 1
    write_ranks(cards, out.cards)
    write_ranks(rest, out.rest)
    if after[0] < len(out.plays):
        out.plays[int(after[0])] = 1
    out.plays_saved[0], out.plays_saved[1] = after[0] == before[0] - 1, after[0] == before[0]
    for way in range(4):
        out.costs[way] = after[way] / 4
        out.cost_changes[way] = (np.float32(after[way]) - np.float32(before[way])) / 2
    risks = np.float32(after[1])
    out.runs_out = risks <= 1
    out.nearly_runs_out = min(max(2 - risks, 0), 1)
    if move != PASS:
        out.unbeatable = beating == 0
        out.holds = np.exp(-beating)
        out.rivals = np.log(1 + beating) / 2
    out.cards_left = rest.bit_count() / HAND_SIZE
    out.doubled = rest.bit_count() >= DOUBLING_CARDS
    out.spends_highest = cards > rest
    out.keeps_highest = rest > seen.unseen
    out.lets_next_out = (left[1] == 1) * min(beating, 1)
    out.singles_left = (1 in (left[1], left[2], left[3])) * min(after[3], 3) / 2
    above = seen.unseen & -(rest & -rest)
    out.above_lowest = above.bit_count() / max(seen.unseen.bit_count(), 1)


@compiled
def _describe_table(seen: Seen, count: Count, rules: RuleBook, out: Any) -> None:
    write_table(seen.table, rules, out)
    if seen.table != PASS:
        out.table_holds = np.exp(-rivals(seen.table, count, rules))
        top = top_card(rules.cards[seen.table])
        out.table_suit[top % 4] = 1
        out.table_lowness = share_above(top, seen.unseen)
    higher = higher_sets(seen.table, count, rules)
    for other in range(OTHERS):
        out.beats_table[other] = _chance_to_beat(other + 1, seen.table, higher, seen, count, rules)
        out.owner[other] = seen.owner == other + 1


@compiled
def _describe_rest(
    move: int, seen: Seen, holding: Holding, sets: Ints, rules: RuleBook, out: Any
) -> None:
    """What the move spends, and what the rest of the hand can still do."""
    cards = rules.cards[move]
    rest, top = seen.hand & ~cards, top_card(cards)
    describe_split(rest, seen.unseen, holding, out.split)
    out.holds_this_round = 1
    for suit in range(4):
        out.longest_suit = max(out.longest_suit, (rest >> suit & DIAMONDS).bit_count() / 5)
    on_table = seen.table if move == PASS else move
    for place in range(holding.count - 1, -1, -1):
        if sets[place] <= on_table:
            break
        if (
            rules.family[sets[place]] == rules.family[on_table]
            and not rules.cards[sets[place]] & cards
        ):
            out.wins_back = 1 - holding.prices[place, 1]
            break
    if move == PASS:
        return
    out.suit = top % 4 / 3
    out.overshoot = share_above(top_card(rules.cards[seen.table]), seen.unseen)
    out.overshoot -= share_above(top, seen.unseen)
    out.breaks_rank = (ranks_held(cards, 1) & ranks_held(rest, 1)).bit_count() / 2
    out.is_bomb = rules.bomb[move]
    out.is_four = cards.bit_count() == 4


@inlined
def _describe_answer(
    other: int,
    move: int,
    higher: int,
    seen: Seen,
    shown: Any,
    count: Count,
    rules: RuleBook,
    out: Any,
) -> None:
    """How one other seat may answer the move, or the table that a pass leaves."""
    if move == PASS:
        move, higher = seen.table, higher_sets(seen.table, count, rules)
    seat, size = other + 1, rules.cards[move].bit_count()
    chance = out.beaten_by[other] = _chance_to_beat(seat, move, higher, seen, count, rules)
    out.lets_out[other] = chance * (seen.cards_left[seat] == size)
    out.passed_on_weaker[other] = PASS < shown.weakest_passed[size] <= move
    out.shown_unable[other] = size == 1 and PASS < shown.ceiling <= move
    out.holds_this_round *= 1 if seen.passed[seat] else 1 - chance


@inlined
def _chance_to_beat(
    seat: int, move: int, higher: int, seen: Seen, count: Count, rules: RuleBook
) -> float:
    if rules.kind[move] == Kind.SINGLE:
        return chance_of_any(higher, seen.cards_left[seat], seen.unseen.bit_count())
    expected = rivals_at(seat, move, higher, count, rules)
    return expected / (1 + expected)  # sets share cards, so they come in clusters
