"""Reads a chosen deal or position, and refuses one that cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cardhall.envs.big2.cards import HAND_SIZE
from cardhall.envs.big2.notation import cards_text, parse_cards, parse_move
from cardhall.envs.big2.sets import PASS, all_sets
from cardhall.envs.big2.switches import Rules
from cardhall.envs.core import bits
from cardhall.support.errors import InputError, listed, whole_number
from cardhall.support.options import build


@dataclass(frozen=True)
class Position:
    """A game under way. Seats are absolute, and cards are text."""

    hands: Sequence[Any]
    seat: int = 0  # to move
    table: Any = None  # the set to beat
    owner: int | None = None  # who played it; by default, the seat before
    played: Sequence[Any] | None = None  # by seat, as far as is known
    passed: Sequence[int] = ()  # besides the seats between the owner and the seat to move


@dataclass(frozen=True)
class Setup:
    """A position in the engine's terms."""

    hands: list[int]
    played: list[int]
    table: int
    seat: int
    owner: int
    passed: int  # a bit for each seat


def read_deal(hands: object, rules: Rules) -> list[int]:
    masks = _cards_by_seat("hands", hands, rules)
    _check_distinct(masks)
    for seat, hand in enumerate(masks):
        if hand.bit_count() != HAND_SIZE:
            raise InputError(
                f"hand {seat} has {hand.bit_count()} cards, not {HAND_SIZE} "
                "(to start in mid-game, use the option 'position')"
            )
    return masks


def read_position(position: object, rules: Rules) -> Setup:
    """From a `Position`, or a dict of its fields."""
    if not isinstance(position, Position):
        position = build(Position, position, what="position field")
    hands = _cards_by_seat("hands", position.hands, rules)
    played = [0] * rules.players
    if position.played is not None:
        played = _cards_by_seat("played", position.played, rules)
    no_table = position.table is None or (
        isinstance(position.table, Sequence) and not position.table
    )
    table = PASS if no_table else parse_move(position.table, rules)
    mover, owner, passed = _read_round(position, table, rules)
    played[owner] |= int(all_sets(rules).cards[table])
    _check_distinct(hands + played)
    for seat, (hand, gone) in enumerate(zip(hands, played, strict=True)):
        if not hand:
            raise InputError(f"hand {seat} is empty, so the game would be over")
        if (total := (hand | gone).bit_count()) > HAND_SIZE:
            raise InputError(f"seat {seat} holds or has played {total} cards, over {HAND_SIZE}")
    return Setup(hands, played, table, mover, owner, passed)


def read_seat(name: str, seat: object, rules: Rules) -> int:
    return whole_number(name, seat, 0, rules.players - 1)


def _read_round(position: Position, table: int, rules: Rules) -> tuple[int, int, int]:
    seat = read_seat("seat", position.seat, rules)
    passed = {read_seat("passed", each, rules) for each in listed("passed", position.passed)}
    if table == PASS:
        if passed or position.owner not in (None, seat):
            raise InputError("with no set on the table, nobody owns it and nobody has passed")
        return seat, seat, 0
    owner = (seat - 1) % rules.players
    if position.owner is not None:
        owner = read_seat("owner", position.owner, rules)
    if owner == seat:
        raise InputError(f"seat {seat} cannot face its own set: it would lead afresh")
    if owner in passed:
        raise InputError(f"seat {owner} owns the table, so it has not passed")
    if rules.pass_locks and seat in passed:
        raise InputError(f"seat {seat} has passed, so with pass_locks it cannot be to move")
    passed |= {(owner + k) % rules.players for k in range(1, (seat - owner) % rules.players)}
    return seat, owner, bits.mask_of(passed)


def _cards_by_seat(name: str, typed: object, rules: Rules) -> list[int]:
    return [parse_cards(cards) for cards in listed(name, typed, rules.players)]


def _check_distinct(masks: list[int]) -> None:
    seen = 0
    for cards in masks:
        if seen & cards:
            raise InputError(f"{cards_text(seen & cards)} appears twice")
        seen |= cards
