"""Makes a Big Small view from as much of a position as somebody typed."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from cardhall.cli.arguments import add_words, numbers
from cardhall.envs import big_small
from cardhall.envs.big_small.notation import parse_cards
from cardhall.support.errors import InputError, whole_number


def add_arguments(parser: argparse._ActionsContainer) -> list[str]:
    add = partial(add_words, parser)
    roles = ["contester", "bettor"]
    return [
        parser.add_argument("--role", type=str.lower, choices=roles, help="yours this round").dest,
        add("--dealer-card", "CARD", "the one that is showing"),
        add("--opponent-hand", "CARDS", "those that the opponent has not shown"),
        add("--dealer-left", "CARDS", "your dealer cards that are still to be turned"),
        add("--opponent-dealer-left", "CARDS", "the opponent's"),
        add("--chips", "N", "yours, then the opponent's"),
        parser.add_argument(
            "--rounds-left", type=int, metavar="N", help="with this one (default: from the hands)"
        ).dest,
    ]


def view_from(
    args: argparse.Namespace, switches: dict[str, Any]
) -> tuple[big_small.View, list[str]]:
    """The position, with the user in seat 0, and what it assumes."""
    rules = args.game.rules(**switches)
    assumed: list[str] = []
    if args.role is None or args.dealer_card is None:
        raise InputError("give --role and --dealer-card, or --record")
    contester = int(args.role == "bettor")
    (shown,) = _cards(args, "dealer_card", 1, rules.dealer_cards, exactly=1) or [0]
    hands = [_cards(args, name, 0, rules.cards - 1) for name in ("hand", "opponent_hand")]
    played = _rounds_played(args, hands, contester, rules)
    decks = [
        _cards(args, name, 1, rules.dealer_cards)
        for name in ("dealer_left", "opponent_dealer_left")
    ]
    full_hands, full_decks = [], []
    for seat, whose in enumerate(("your", "the opponent's")):
        gone, turned = (played + (seat != contester)) // 2, {shown} if seat == contester else set()
        all_cards, all_dealer = range(rules.cards), set(range(1, rules.dealer_cards + 1)) - turned
        full_hands.append(_or_spread(hands[seat], [*all_cards], gone, f"{whose} cards", assumed))
        deck = _or_spread(decks[seat], sorted(all_dealer), gone, f"{whose} dealer cards", assumed)
        full_decks.append(sorted({*deck, *turned}))
        to_come, expected = len(full_decks[seat]) - len(turned), len(all_dealer) - gone
        if args.rounds_left is None and to_come != expected:
            raise InputError(
                f"{whose} dealer cards left must number {expected} with these hands, not {to_come}"
            )
    chips = numbers("--chips", args.chips, 1, rules.highest_stack)
    if len(chips) not in (0, 2):
        raise InputError("--chips takes two numbers: yours, then the opponent's")
    assumed += [f"both have {rules.chips} chips"] * (not chips)
    position = big_small.Position(
        full_hands, full_decks, chips or [rules.chips] * 2, contester, rules.rounds - played, shown
    )
    engine = big_small.Engine(1, rules, seed=0)
    # The Bettor cannot see the face-down card, so any will do.
    engine.reset(options={"position": position, "moves": full_hands[1][:contester]})
    return engine.view(), assumed


def _cards(
    args: argparse.Namespace, name: str, low: int, high: int, exactly: int | None = None
) -> list[int] | None:
    flag, typed = f"--{name.replace('_', '-')}", getattr(args, name)
    cards = None if typed is None else parse_cards(flag, " ".join(typed), low, high)
    if cards is not None and exactly not in (None, len(cards)):
        raise InputError(f"{flag} takes {exactly} card, not {len(cards)}")
    return cards


def _rounds_played(
    args: argparse.Namespace, hands: list[list[int] | None], contester: int, rules: big_small.Rules
) -> int:
    if args.rounds_left is not None:
        return rules.rounds - whole_number("--rounds-left", args.rounds_left, 1, rules.rounds)
    gone = [rules.cards - len(hand) for hand in hands if hand is not None]
    gone = (gone * 2 or [0, 0])[:2]
    if gone[1 - contester] - gone[contester] not in (0, 1) or sum(gone) >= rules.rounds:
        raise InputError(
            f"no round of {rules.rounds} has hands of {rules.cards - gone[0]} and "
            f"{rules.cards - gone[1]} cards with you as the {args.role}; "
            "check them, or give --rounds-left"
        )
    return sum(gone)


def _or_spread(
    typed: list[int] | None, cards: list[int], gone: int, what: str, assumed: list[str]
) -> list[int]:
    """What was typed, or else all but `gone` of `cards`, evenly spread."""
    if typed is not None or not gone:
        return cards if typed is None else typed
    kept = len(cards) - gone
    places = ((np.arange(kept) + 0.5) * len(cards) / max(kept, 1)).astype(int)
    spread = [cards[place] for place in places]
    assumed.append(f"{what} left are {' '.join(map(str, spread)) or 'none'}")
    return spread
