"""What a seat sees of one game, and those facts as the numbers of an observation."""

from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.big_small.rules import (
    MAX_CARDS,
    MAX_DEALER_CARDS,
    MAX_ROUNDS,
    NO_CARD,
    GameState,
    RuleBook,
)
from cardhall.envs.core.arrays import Floats, Record
from cardhall.envs.core.bits import write_flags
from cardhall.envs.core.encoding import Field, Layout
from cardhall.support.compiled import inlined, record_type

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
_CHIPS = fields.slices["chips"].start


Sight: TypeAlias = Any  # one record of SIGHT
SIGHT = record_type(  # a row of a `View`
    seat=np.int64,
    face_down=np.int64,
    dealer_card=np.int64,
    round=np.int64,  # read by its key, as a NumPy record has a method of this name
    last_card=np.int64,
    hands=(np.int64, 2),
    dealer_left=(np.int64, 2),
    chips=(np.int64, 2),
    to_move=np.bool_,
    contesting=np.bool_,
)


@inlined
def sight_of(game: GameState, rules: RuleBook, sight: Sight) -> None:
    """All that leaves a game for `sight.seat`: no deck's order, nor the other's face-down card."""
    sight.contesting = game.contester == sight.seat
    sight.face_down = game.face_down if sight.contesting else NO_CARD
    sight.dealer_card = game.dealer_card
    sight["round"] = game.rounds_played
    sight.last_card = game.last_card
    for offset in range(2):
        seat = (sight.seat ^ offset) & 1
        sight.hands[offset] = game.hands[seat]
        sight.dealer_left[offset] = game.dealer_left[seat]
        sight.chips[offset] = game.chips[seat]


@inlined
def write_observation(sight: Sight, rules: RuleBook, options: Record, out: Floats) -> None:
    """Writes `fields`, in their order."""
    face_down, decks = _bit(sight.face_down), sight.dealer_left
    hands = sight.hands[0] ^ face_down | sight.hands[1] * options.tracker << MAX_CARDS
    # No dealer card is 0, so each mask can start in the last bit of the one before.
    dealer = decks[0] | (decks[1] | _bit(sight.dealer_card) << MAX_DEALER_CARDS) << MAX_DEALER_CARDS
    shown = face_down | _bit(sight.last_card) << MAX_CARDS
    roles = int(sight.contesting) | int(sight.to_move) << 1
    at = write_flags(out, 0, hands, 2 * MAX_CARDS)
    at = write_flags(out, at, dealer >> 1, 3 * MAX_DEALER_CARDS)
    at = write_flags(out, at, shown, 2 * MAX_CARDS)
    write_flags(
        out, at, (1 << rules.rounds - sight["round"]) - 1 | roles << MAX_ROUNDS, MAX_ROUNDS + 2
    )
    for seat in range(2):
        chips, logs = sight.chips[seat], rules.chip_logs
        out[_CHIPS + seat] = logs[chips] if chips < len(logs) else np.log2(chips + 1) / CHIP_SCALE
        out[_CHIPS + 2 + seat] = min(chips, 64) / 64
    ours, theirs = np.float32(sight.chips[0]), np.float32(sight.chips[1])
    out[_CHIPS + 4] = (ours - theirs) / (ours + theirs)


@inlined
def _bit(card: int) -> int:
    return 1 << card + 1 >> 1  # none for NO_CARD
