"""Races the hands of a deal against each other, each in its best split, by rules of thumb.

Who gets the lead when is hard for a network to work out, so a critic is told how the races end.
They are rough: any stronger set of five cards answers a weaker one, and no move is ever required.
A control is a set that nobody can beat, and the others are weak.
"""

from typing import Any, TypeAlias

import numpy as np

from cardhall.agents.big2.seen import Seen, top_card
from cardhall.agents.big2.splitting import NO_SET, Holding
from cardhall.envs.big2 import PASS
from cardhall.envs.big2.cards import ACE, DECK_SIZE, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.rules import after_turn, next_seat
from cardhall.envs.big2.state import MAX_TURNS, RuleBook, move_of
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import compiled, inlined, record_type

Race: TypeAlias = Any  # one record of RACE

STYLES = 4  # each with or without these two habits:
_LEADS_LARGEST, _SAVES_CONTROLS = 1, 2
_NONE = -1
_LARGEST, _MOST_LARGE = 5, 3  # cards in a set, and sets of four or five in a hand

# A set is a bit, which is higher for a stronger set of its size: a small set's is its top card.
RACE = record_type(
    sets=(np.int64, (MAX_PLAYERS, _LARGEST + 1)),  # by seat and size
    cards_left=(np.int64, MAX_PLAYERS),
    large_moves=(np.int64, (MAX_PLAYERS, _MOST_LARGE)),  # PASS fills the rest
    bombs=np.int64,  # among the sets of five
)


@compiled
def enter(seat: int, hand: int, holding: Holding, sets: Ints, rules: RuleBook, race: Race) -> None:
    """With the latest `cheapest_split`, which was of `hand`."""
    race.cards_left[seat], small, count = hand.bit_count(), hand, 0
    for size in range(_LARGEST + 1):
        race.sets[seat, size] = 0
    for place in range(_MOST_LARGE):
        race.large_moves[seat, place] = PASS
    for large in holding.chosen:
        if large != NO_SET:
            small ^= holding.large_cards[large]
            race.large_moves[seat, count] = sets[holding.large_places[large]]
            count += 1
    while small:
        cards = small & 15 << (lowest_member(small) & ~3)
        if cards.bit_count() > 2 and move_of(cards, rules) == PASS:  # so its lowest two are a pair
            cards &= (2 << lowest_member(cards & cards - 1)) - 1
        small ^= cards
        if cards.bit_count() == 4:
            race.large_moves[seat, count] = move_of(cards, rules)
            count += 1
        else:
            race.sets[seat, cards.bit_count()] |= 1 << top_card(cards)


@compiled
def line_up(rules: RuleBook, race: Race) -> None:
    """Once all have entered, gives each large set a bit above those of the weaker ones."""
    race.bombs = 0
    for seat in range(MAX_PLAYERS):
        for place in range(_MOST_LARGE):
            move = race.large_moves[seat, place]
            if move != PASS:
                size, bit = rules.cards[move].bit_count(), 1 << _place_of(move, race)
                race.sets[seat, size] |= bit
                race.bombs |= bit * rules.bomb[move]


@inlined
def _place_of(move: int, race: Race) -> int:
    """How many of the large sets in the race are no stronger."""
    count = 0
    for seat in range(MAX_PLAYERS):
        for place in range(_MOST_LARGE):
            other = race.large_moves[seat, place]
            count += other != PASS and other <= move
    return count


@compiled
def run(style: int, seen: Seen, rules: RuleBook, race: Race) -> None:
    """From the observer, until a seat has no `cards_left`."""
    seat, owner, passed, size = 0, seen.owner, 0, rules.cards[seen.table].bit_count()
    to_beat = _place_of(seen.table, race) if size > 3 else top_card(rules.cards[seen.table])
    for other in range(MAX_PLAYERS):
        passed |= seen.passed[other] << other
    for _ in range(MAX_TURNS):
        if seat == owner:
            weak, controls = _weigh(seat, race)
            if weak <= 1:  # it keeps the lead with all the others
                race.cards_left[seat] = 0
                return
            size, to_beat = _size_to_lead(style, seat, controls, race), _NONE
        chosen = _choose(style, seat, next_seat(seat, passed, rules), size, to_beat, owner, race)
        bombs = race.sets[seat, _LARGEST] & race.bombs
        if chosen == _NONE and bombs and size < _LARGEST and race.cards_left[owner] <= _LARGEST:
            size, chosen = _LARGEST, lowest_member(bombs)
        if chosen != _NONE:
            to_beat = chosen
            race.sets[seat, size] ^= 1 << chosen
            race.cards_left[seat] -= size
            if not race.cards_left[seat]:
                return
        seat, owner, passed = after_turn(int(chosen != _NONE), seat, owner, passed, rules)


@inlined
def _choose(
    style: int, seat: int, following: int, size: int, to_beat: int, owner: int, race: Race
) -> int:
    """As a rule, the weakest set that beats the table."""
    answers = race.sets[seat, size] & -1 << to_beat + 1
    if not answers:
        is_urgent = race.cards_left[owner] <= 2 or race.cards_left[following] == size
        return _break_up(seat, size, max(to_beat, _NONE if is_urgent else 4 * ACE - 1), race)
    if size == 1 and race.cards_left[following] == 1:
        return top_card(answers)
    if seat != owner and answers > _held_by_others(seat, size, race):  # its best is a control
        weak = _weigh(seat, race)[0]
        if weak <= 1:
            return top_card(answers)
        if style & _SAVES_CONTROLS and answers.bit_count() == 1 and _has_time(seat, weak, race):
            return _NONE
    return lowest_member(answers)


@inlined
def _weigh(seat: int, race: Race) -> tuple[int, int]:
    """How many of the seat's sets can be beaten, and a bit for each size in which one cannot."""
    weak = controls = 0
    for size in range(1, _LARGEST + 1):
        own = race.sets[seat, size]
        safe = own >> top_card(_held_by_others(seat, size, race)) + 1
        weak += own.bit_count() - safe.bit_count()
        controls |= (safe != 0) << size
    return weak, controls


@inlined
def _held_by_others(seat: int, size: int, race: Race) -> int:
    """Their sets of that size, and those that they can break off a pair or a triple."""
    held = 0
    for step in range(1, MAX_PLAYERS):
        sets = race.sets[seat ^ step]  # each other seat once, with no division
        held |= sets[size] | sets[2] * (size < 2) | sets[3] * (size < 3)
    return held


@inlined
def _size_to_lead(style: int, seat: int, controls: int, race: Race) -> int:
    """The largest that is no last control, or that of the lowest set. Never into a last card."""
    chosen, least = 0, np.inf
    for size in range(_LARGEST, 0, -1):
        own = race.sets[seat, size]
        if not own or (size == 1 and chosen and _fewest_cards(seat, race) == 1):
            continue
        if style & _LEADS_LARGEST:
            cost = int(controls >> size & 1 and own.bit_count() == 1)
        else:  # each further card makes up for two ranks
            cost = lowest_member(own) - 8 * size if size <= 3 else -DECK_SIZE
        if cost < least:
            chosen, least = size, cost
    return chosen


@inlined
def _has_time(seat: int, weak: int, race: Race) -> bool:
    """Whether the seat is far from running out, and so is every other."""
    sets = 0
    for size in range(1, _LARGEST + 1):
        sets += race.sets[seat, size].bit_count()
    return 2 * weak > sets + 1 and _fewest_cards(seat, race) > 4


@inlined
def _fewest_cards(seat: int, race: Race) -> int:
    """That another seat holds."""
    fewest = HAND_SIZE
    for step in range(1, MAX_PLAYERS):
        fewest = min(fewest, race.cards_left[seat ^ step] or fewest)
    return fewest


@inlined
def _break_up(seat: int, size: int, above: int, race: Race) -> int:
    """Makes a set of that size from the best larger one, if that is high enough, and returns it."""
    for larger in range(size + 1, 4):
        top = top_card(race.sets[seat, larger])
        if top > above:
            race.sets[seat, larger] ^= 1 << top
            race.sets[seat, larger - size] |= 1 << top - 1
            race.sets[seat, size] |= 1 << top
            return top
    return _NONE
