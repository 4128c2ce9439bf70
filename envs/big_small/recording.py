"""Big Small games as records."""

from collections.abc import Mapping
from typing import Any

from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.notation import move_text
from cardhall.envs.big_small.rules import BIG, NO_CARD, settle, side_of, stake_of
from cardhall.envs.big_small.view import View
from cardhall.envs.core import bits
from cardhall.envs.core.engine import NOBODY, Outcome
from cardhall.envs.core.registry import Fields, Recording
from cardhall.support.errors import InputError


def _describe(engine: Engine) -> list[Fields]:
    view, decks = engine.view(seats=0), engine.decks().tolist()
    face_down = (view.face_down & engine.view(seats=1).face_down).tolist()  # NO_CARD is all ones
    return [_rewound(view, row, decks[row], face_down[row]) for row in range(len(view))]


def _rewound(view: View, row: int, padded_decks: list[list[int]], face_down: int) -> Fields:
    """Takes back one game's rounds, from the last to the first."""
    rules, contester = view.rules, int(not view.contesting[row])
    hands, chips = [bits.members(hand) for hand in view.hands[row]], view.chips[row].tolist()
    decks = [[card for card in deck if card] for deck in padded_decks]
    moves = [] if face_down == NO_CARD else [face_down]
    if view.dealer_card[row] == NO_CARD:
        contester ^= 1  # the roles do not swap after the last round
    else:
        decks[contester].insert(0, int(view.dealer_card[row]))
    settled: list[Any] = [each for each in view.history[row].tolist() if each[1] != NO_CARD]
    for dealer_card, card, bet in reversed(settled):
        contester ^= 1
        gain, won = settle(card, dealer_card, side_of(bet) == BIG, stake_of(bet))
        chips[contester] -= gain
        chips[1 - contester] -= won
        hands[contester] = sorted([card, *hands[contester]])
        decks[contester].insert(0, dealer_card)
        moves[:0] = card, bet
    rounds_left = int(view.rules.rounds - view.round[row]) + len(settled)
    start = rounds_left, *chips, *map(len, hands), *map(len, decks)
    opening: Fields = {"first": contester}
    if start != (rules.rounds, *[rules.chips] * 2, *[rules.cards] * 2, *[rules.dealer_cards] * 2):
        position = {"hands": hands, "dealer_left": list(map(sorted, decks)), "chips": chips}
        opening = {"position": position | {"contester": contester, "rounds_left": rounds_left}}
    return {
        "rounds": rules.rounds,
        **opening,
        "dealer": decks,
        "moves": list(map(move_text, moves)),
    }


def _result(outcome: Outcome, row: int, bet: int) -> Fields:
    winner = int(outcome.winner[row])
    return {
        "winner": None if winner == NOBODY else winner,
        "chips": outcome.details["chips"][row].tolist(),
    }


def _implied_rules(options: Mapping[str, Any]) -> Fields:
    for name in ("dealer",) if "position" in options else ("dealer", "first"):
        if name not in options:
            raise InputError(f"the record has no {name!r}")
    return {}


RECORDING = Recording(_describe, _result, _implied_rules)
