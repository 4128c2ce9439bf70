"""Big2 in the room."""

import numpy as np

from cardhall.envs import big2
from cardhall.envs.big2.notation import card_names
from cardhall.envs.big2.rules import DOUBLING_CARDS
from cardhall.room.games.room_game import Json, Mode, RoomGame


class Big2(RoomGame):
    definition = big2.GAME
    title = "Big2"
    modes = {f"{seats} seats": Mode(seats) for seats in (4, 3, 2)}  # noqa: RUF012

    def worst_loss(self, players: int) -> int:
        return big2.Rules(players).worst_loss

    def deal(self, mode: Mode, players: int, last_winner: int | None) -> big2.Engine:
        engine = big2.Engine(players=players, **mode.switches)
        engine.reset(options={"leader": last_winner})
        return engine

    def public(self, engine: big2.Engine) -> Json:
        view = engine.view(seats=0)  # seat 0 counts the seats as the engine does
        turn = view.readable()
        return {
            "cards_left": turn.cards_left,
            "passed": view.passed[0].tolist(),
            "table": turn.table,
            "kind": turn.table_kind,
            "owner": int(engine.seat[0] if engine.done[0] else view.owner[0]),
            "history": turn.history,
        }

    def private(self, engine: big2.Engine, seat: int) -> Json:
        legal = engine.view().legal_texts() if seat == engine.seat[0] else []
        return {"hand": card_names(engine.hands()[0, seat]), "legal": legal}

    def result(self, engine: big2.Engine, bet: int) -> Json:
        assistants = np.flatnonzero(engine.outcome().details["assistant"][0]).tolist()
        assistant = assistants[0] if assistants else None
        return {
            "assistant": assistant,
            "hands": [card_names(hand) for hand in engine.hands()[0]],
            "debts": _explained_debts(engine, assistant, bet),
        }

    def timeout_move(self, view: big2.View) -> int:
        return int(view.legal[0][0])  # the pass, or on a lead the lowest single


def _explained_debts(engine: big2.Engine, assistant: int | None, bet: int) -> list[Json]:
    """What each pair would settle without an assistant, and who pays it in fact, if anybody."""
    plain = engine.debts(assistant=False)[0]
    actual = engine.debts()[0]
    cards = engine.outcome().details["cards_left"][0].tolist()
    return [
        {
            "debtor": debtor,
            "payee": payee,
            "cards": cards[debtor] - cards[payee],
            "doubled": cards[debtor] >= DOUBLING_CARDS,
            "amount": int(plain[debtor, payee]) * bet,
            "payer": debtor if actual[debtor, payee] else None if cards[payee] else assistant,
        }
        for debtor, payee in sorted(np.argwhere(plain).tolist(), key=lambda pair: cards[pair[1]])
    ]
