"""Makes a Big2 view from as much of a position as somebody typed."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from cardhall.cli.arguments import add_words, numbers
from cardhall.envs import big2
from cardhall.envs.big2.cards import FULL_DECK, HAND_SIZE
from cardhall.envs.core import bits
from cardhall.support.errors import InputError, whole_number

_GUESSES = 16  # at the cards that are gone but were not named, and at who played which


def add_arguments(parser: argparse._ActionsContainer) -> list[str]:
    add = partial(add_words, parser)
    return [
        add("--table", "CARDS", "the set to beat (default: you lead)"),
        add("--played", "CARDS", "the cards that are gone, as far as you know"),
        add("--counts", "N", "how many cards the others hold, starting with the next to play"),
        parser.add_argument("--passes", type=int, metavar="N", help="since the table's set").dest,
    ]


def view_from(args: argparse.Namespace, switches: dict[str, Any]) -> tuple[big2.View, list[str]]:
    """Guesses at the position, and what they assume."""
    hand, table, played = (
        big2.parse_cards(each or "") for each in (args.hand, args.table, args.played)
    )
    if not 1 <= hand.bit_count() <= HAND_SIZE:
        raise InputError(
            f"--hand needs 1 to {HAND_SIZE} cards, not {hand.bit_count()}; or give --record"
        )
    if twice := hand & (table | played):
        raise InputError(
            f"{big2.cards_text(twice)} is in the hand, and also on the table or played"
        )
    typed_counts = numbers("--counts", args.counts, 1, HAND_SIZE)
    if len(typed_counts) > 3:
        raise InputError(f"--counts has one number for each other player, not {len(typed_counts)}")
    rules = args.game.rules(**{"players": len(typed_counts or range(3)) + 1} | switches)
    if typed_counts and len(typed_counts) != rules.players - 1:
        raise InputError(f"--counts needs {rules.players - 1} numbers for {rules.players} players")
    passes = whole_number("--passes", args.passes or 0, 0, (rules.players - 2) * bool(table))
    owner = rules.players - 1 - passes
    counts = [
        hand.bit_count(),
        *(typed_counts or _likely_counts(hand, table, played, owner, rules)),
    ]
    gone, known = HAND_SIZE * rules.players - sum(counts), (table | played).bit_count()
    if known > gone or counts[owner] + table.bit_count() > HAND_SIZE or min(counts) < 1:
        raise InputError(
            f"hands of {', '.join(map(str, counts))} cards do not fit the {known} played"
        )

    assumed = [f"the others hold {', '.join(map(str, counts[1:]))} cards"] * (not typed_counts)
    assumed += [f"the {gone - known} other played cards are any of the unseen"] * (gone > known)
    assumed += ["the player just before you played the table"] * (
        bool(table) and args.passes is None
    )
    assumed += ["the other hands are any of the unseen cards"]
    rng = np.random.default_rng(0)
    engine = big2.Engine(_GUESSES, rules, seed=0)
    guesses = [_guess(hand, table, played, counts, owner, rng) for _ in range(_GUESSES)]
    engine.reset(options=[{"position": guess} for guess in guesses])
    view = engine.view()
    view.opens_lowest[:] = rules.opening != "any" and not gone
    return view, assumed


def _likely_counts(hand: int, table: int, played: int, owner: int, rules: big2.Rules) -> list[int]:
    """The others share the played cards evenly; with none named, they are as far along as you."""
    counts = [HAND_SIZE] * rules.players
    counts[owner] -= table.bit_count()
    if not played:
        return [min(count, hand.bit_count()) for count in counts[1:]]
    for _ in range((played & ~table).bit_count() - (HAND_SIZE - hand.bit_count())):
        counts[counts.index(max(counts[1:]), 1)] -= 1
    return counts[1:]


def _guess(
    hand: int, table: int, played: int, counts: list[int], owner: int, rng: np.random.Generator
) -> big2.Position:
    def texts(cards: Any, sizes: list[int]) -> list[str]:
        parts = np.split(cards, np.cumsum(sizes))[:-1]
        return [big2.cards_text(bits.mask_of(part.tolist())) for part in parts]

    spent = [HAND_SIZE - count for count in counts]
    spent[owner] -= table.bit_count()
    named = bits.members(played & ~table)
    unseen = rng.permutation(bits.members(FULL_DECK & ~(hand | table | played))).tolist()
    unnamed = sum(spent) - len(named)
    hands = [big2.cards_text(hand), *texts(np.array(unseen[unnamed:]), counts[1:])]
    gone = texts(rng.permutation(np.array(named + unseen[:unnamed], np.int64)), spent)
    return big2.Position(hands, 0, big2.cards_text(table), owner if table else None, gone)
