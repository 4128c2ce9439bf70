"""Big Small in the room."""

import numpy as np

from cardhall.envs import big_small
from cardhall.envs.big_small import BIG, NO_CARD, QUICK_ROUNDS, SMALL, side_of, stake_of
from cardhall.envs.big_small.rules import settle
from cardhall.envs.core import bits
from cardhall.room.games.room_game import Json, Mode, RoomGame


class BigSmall(RoomGame):
    definition = big_small.GAME
    title = "Big Small"
    modes = {"full": Mode(2), "quick": Mode(2, {"rounds": QUICK_ROUNDS})}  # noqa: RUF012
    clock = 30

    def rules(self, preset: str | None) -> list[str]:
        return [
            "Each player has the cards 0 to 10, and a dealer deck of 1 to 9.",
            "The Contester puts a card face down, and gains the difference if it is above the "
            "dealer's.",
            "The Bettor calls BIG (above the dealer's) or SMALL, and wins or loses a stake. Equal "
            "cards return it.",
            "The roles swap each round. Most chips wins, and 0 chips loses at once.",
        ]

    def deal(
        self, mode: Mode, players: int, last_winner: int | None, preset: str | None
    ) -> big_small.Engine:
        return big_small.Engine(**mode.switches)

    def public(self, engine: big_small.Engine) -> Json:
        view = engine.view(seats=0)
        over = bool(engine.done[0])
        contester = int(not view.contesting[0])
        settled = int(view.round[0])
        # The roles swap after every round but the last.
        first = (contester + settled - over) % 2
        return {
            "rounds": engine.rules.rounds,
            "contester": contester,
            "dealer_card": None if over else int(view.dealer_card[0]),
            "card_is_down": bool(engine.seat[0] != contester),
            "chips": view.chips[0].tolist(),
            "unshown": [bits.members(hand) for hand in view.hands[0]],
            "dealer_left": [bits.members(deck) for deck in view.dealer_left[0]],
            "history": _rounds(view, first),
        }

    def private(self, engine: big_small.Engine, seat: int) -> Json:
        card = int(engine.view(seats=seat).face_down[0])
        return {"face_down": None if card == NO_CARD else card}

    def timeout_move(self, view: big_small.View) -> int:
        return int(view.legal[0][0]) if view.contesting[0] else big_small.bet(SMALL, 0)

    def reveals(self, engine: big_small.Engine) -> bool:
        view = engine.view()
        return bool(view.round[0] and view.contesting[0])


def _rounds(view: big_small.View, first: int) -> list[Json]:
    dealer, cards, bets = view.history[0, : view.round[0]].astype(np.int64).T
    big = side_of(bets) == BIG
    stakes = stake_of(bets)
    gains, won = settle(cards, dealer, big, stakes)
    columns = {
        "contester": (first + np.arange(len(cards))) % 2,
        "dealer_card": dealer,
        "card": cards,
        "side": np.where(big, "big", "small"),
        "stake": stakes,
        "gain": gains,
        "won": won,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
