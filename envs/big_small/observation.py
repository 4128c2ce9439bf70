"""What a seat sees of one game, and those facts as the numbers of an observation."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from cardhall.envs.big_small.rules import (
    MAX_CARDS,
    MAX_DEALER_CARDS,
    MAX_ROUNDS,
    NO_CARD,
    Game,
    Rules,
    side_of,
    stake_of,
)
from cardhall.envs.big_small.view import CARD, View
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.bits import write_flags
from cardhall.envs.core.encoding import Field, Layout
from cardhall.support.compiled import bounds_checked, inlined
from cardhall.support.options import remembered

CHIP_SCALE = 21  # no stack under any rules reaches 2**21

fields = Layout(
    Field("hand", (11,), "The observer's cards, less any that lies face down."),
    Field("opponent_hand", (11,), "The cards that the opponent has not shown: the tracker."),
    Field("dealer_left", (2, 9), "By seat, the dealer cards still to be turned."),
    Field("dealer_card", (9,), "This round's dealer card."),
    Field("face_down", (11,), "The observer's own face-down card."),
    Field("last_card", (11,), "The card that was shown in the round before."),
    Field("rounds_left", (18,), "A 1 for each round left, this one included, from the left."),
    Field("contesting", (1,), "Whether the observer is the Contester."),
    Field("to_move", (1,), "Whether it is the observer's turn."),
    Field("chips", (2,), f"By seat, log2(1 + chips) / {CHIP_SCALE}."),
    Field("small_chips", (2,), "By seat, min(chips, 64) / 64."),
    Field("lead", (1,), "The observer's lead as a share of all chips.", low=-1.0),
)
fields_with_history = Layout(
    *fields.fields,
    Field("history_dealer_cards", (18, 9), "By round, once it is settled: the dealer's card."),
    Field("history_cards", (18, 11), "By round, the Contester's card."),
    Field("history_calls", (18, 2), "By round, the Bettor's call: small or big."),
    Field("history_stakes", (18,), f"By round, log2(1 + stake) / {CHIP_SCALE}."),
)
_SIZE = fields.size
_CHIPS = fields.slices["chips"].start


class Sight(NamedTuple):
    """Pairs give the observer first."""

    contesting: bool
    face_down: int
    dealer_card: int
    round: int
    last_card: int
    hands: tuple[int, int]
    dealer_left: tuple[int, int]
    chips: tuple[int, int]


@inlined
def sight_of(game: Game, observer: int) -> Sight:
    """All that leaves a game for a seat: not the decks' order, nor the other's face-down card."""
    other, contesting = 1 - observer, game.contester == observer
    return Sight(
        contesting,
        game.face_down if contesting else NO_CARD,
        game.dealer_card,
        game.rounds_played,
        game.last_card,
        (game.hands[observer], game.hands[other]),
        (game.dealer_left[observer], game.dealer_left[other]),
        (game.chips[observer], game.chips[other]),
    )


@remembered
def chip_logs(rules: Rules) -> Floats:
    """The field `chips`, by stack. A compiled logarithm may differ from NumPy's in its last bit."""
    logs: Floats = np.log2(np.arange(rules.highest_stack + 1, dtype=np.float32) + 1) / CHIP_SCALE
    return logs


@inlined
def write_observation(
    seen: Sight, to_move: bool, rounds: int, tracker: bool, logs: Floats, out: Floats, row: int
) -> None:
    """Writes `fields`, in their order."""
    face_down, decks = _bit(seen.face_down), seen.dealer_left
    hands = seen.hands[0] ^ face_down | seen.hands[1] * tracker << MAX_CARDS
    # No dealer card is 0, so each mask can start in the last bit of the one before.
    dealer = decks[0] | (decks[1] | _bit(seen.dealer_card) << MAX_DEALER_CARDS) << MAX_DEALER_CARDS
    shown = face_down | _bit(seen.last_card) << MAX_CARDS
    roles = int(seen.contesting) | int(to_move) << 1
    at = write_flags(out, row * _SIZE, hands, 2 * MAX_CARDS)
    at = write_flags(out, at, dealer >> 1, 3 * MAX_DEALER_CARDS)
    at = write_flags(out, at, shown, 2 * MAX_CARDS)
    write_flags(out, at, (1 << rounds - seen.round) - 1 | roles << MAX_ROUNDS, MAX_ROUNDS + 2)
    for seat in range(2):
        chips = seen.chips[seat]
        listed = 0 <= chips < len(logs)
        out[row, _CHIPS + seat] = logs[chips] if listed else np.log2(chips + 1) / CHIP_SCALE
        out[row, _CHIPS + 2 + seat] = min(chips, 64) / 64
    ours, theirs = np.float32(seen.chips[0]), np.float32(seen.chips[1])
    out[row, _CHIPS + 4] = (ours - theirs) / (ours + theirs)


@bounds_checked
def observe_view(
    to_move: Bools,
    contesting: Bools,
    face_down: Ints,
    dealer_card: Ints,
    rounds_played: Ints,
    last_card: Ints,
    hands: Ints,
    dealer_left: Ints,
    chips: Ints,
    rounds: int,
    tracker: bool,
    logs: Floats,
    out: Floats,
) -> None:
    if out.shape[1] != _SIZE:
        raise IndexError("the observation has another size")
    for row in range(len(out)):
        seen = Sight(
            contesting[row],
            face_down[row],
            dealer_card[row],
            rounds_played[row],
            last_card[row],
            (hands[row, 0], hands[row, 1]),
            (dealer_left[row, 0], dealer_left[row, 1]),
            (chips[row, 0], chips[row, 1]),
        )
        write_observation(seen, to_move[row], rounds, tracker, logs, out, row)


def write_history(view: View, out: SimpleNamespace) -> None:
    """Into zeros. The roles alternate, so `contesting` tells who had which."""
    rows, rounds = np.nonzero(view.history[..., CARD] != NO_CARD)
    dealer_cards, cards, bets = view.history[rows, rounds].T
    out.history_dealer_cards[rows, rounds, dealer_cards - 1] = 1
    out.history_cards[rows, rounds, cards] = 1
    out.history_calls[rows, rounds, side_of(bets)] = 1
    out.history_stakes[rows, rounds] = np.log2(1 + stake_of(bets)) / CHIP_SCALE


@inlined
def _bit(card: int) -> int:
    return 1 << card + 1 >> 1  # none for NO_CARD
