"""Reads a chosen deal or position, and refuses one that cannot be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cardhall.envs.big_small.notation import parse_cards
from cardhall.envs.big_small.rules import Rules, ceiling
from cardhall.support.errors import InputError, brief, listed, whole_number
from cardhall.support.options import build, plain, plain_key

_NOTES = ("expect", "game", "format", "id", "name", "note", "comment")


@dataclass(frozen=True)
class Position:
    """A game at the start of a round. Seats are absolute."""

    hands: Sequence[Any]
    dealer_left: Sequence[Any]  # in any order: the seed shuffles them
    chips: Sequence[int]
    contester: int
    rounds_left: int
    dealer_card: int | None = None  # which of the Contester's `dealer_left` is turned now


def position_from(fields: dict[str, Any]) -> Position:
    """The position in an object of a position file."""
    if plain(fields.get("format", 1)) != 1:
        raise InputError(f"this cardhall reads format version 1, not {brief(fields['format'])}")
    named = {plain_key(key): value for key, value in fields.items()}
    own = {key: value for key, value in named.items() if key not in _NOTES}
    # A text such as "4" is a hand of one card, and not a number.
    own |= {key: plain(own[key]) for key in own.keys() - {"hands", "dealer_left"}}
    return build(Position, own, what="position field")


def read_decks(decks: object, cards: list[list[int]], rules: Rules) -> list[list[int]]:
    """The order of each seat's dealer `cards`."""
    read = _cards_by_seat("dealer", decks, 1, rules.dealer_cards)
    for seat, (deck, wanted) in enumerate(zip(read, cards, strict=True)):
        if len(deck) != len(wanted):
            raise InputError(f"dealer deck {seat} has {len(deck)} cards, not {len(wanted)}")
        if set(deck) != set(wanted):
            raise InputError(f"dealer deck {seat} does not hold the position's dealer_left")
    return read


def read_position(position: object, rules: Rules) -> Position:
    """A `Position`, or a dict of its fields, in plain and checked numbers."""
    if not isinstance(position, Position):
        position = build(Position, position, what="position field")
    hands = _cards_by_seat("hands", position.hands, 0, rules.cards - 1)
    decks = _cards_by_seat("dealer_left", position.dealer_left, 1, rules.dealer_cards)
    stacks = listed("chips", position.chips, 2)
    chips = [whole_number("chips", stack, 1, rules.highest_stack) for stack in stacks]
    contester = whole_number("contester", position.contester, 0, 1)
    rounds = whole_number("rounds_left", position.rounds_left, 1, rules.rounds)
    for seat in (0, 1):
        _check_seat(seat, hands[seat], decks[seat], chips[seat], rounds, seat == contester, rules)
    shown = position.dealer_card
    if shown is not None:
        shown = whole_number("dealer_card", shown, 1, rules.dealer_cards)
        if shown not in decks[contester]:
            raise InputError(f"dealer_card {shown} is not in the Contester's dealer_left")
    return Position(hands, decks, chips, contester, rounds, shown)


def _check_seat(
    seat: int, hand: list[int], deck: list[int], chips: int, rounds: int, first: bool, rules: Rules
) -> None:
    contests = (rounds + first) // 2
    for name, cards in (("cards", hand), ("dealer cards", deck)):
        if len(cards) < contests:
            raise InputError(
                f"seat {seat} has {len(cards)} {name} for {contests} rounds to contest"
            )
    # The exact action space and the observation's scale both rest on these limits.
    stake, stack = ceiling(chips, hand, deck, rounds, first)
    if stake > rules.highest_stake or stack > rules.highest_stack:
        raise InputError(
            f"seat {seat}'s {chips} chips could grow to {stack:,}, which no game that starts with "
            f"{rules.chips} chips allows for; raise the rule 'chips'"
        )


def _cards_by_seat(name: str, typed: object, low: int, high: int) -> list[list[int]]:
    return [
        parse_cards(f"{name}[{seat}]", cards, low, high)
        for seat, cards in enumerate(listed(name, typed, 2))
    ]
