"""Big2 in the room."""

from contextlib import suppress

import numpy as np

from cardhall.envs import View, big2
from cardhall.envs.big2.notation import card_names, cards_text, parse_cards, parse_move
from cardhall.envs.big2.sets import Kind, all_sets
from cardhall.envs.big2.switches import PRESETS
from cardhall.room.games.room_game import Json, Mode, RoomGame
from cardhall.support.errors import InputError

_PIPS = str.maketrans("DCHS", "♦♣♥♠")
# The words for each value of a switch, where it needs any.
_RULES: dict[str, dict[object, str]] = {
    "straights": {
        "to-2": "Straights run from 3-4-5-6-7 up to J-Q-K-A-2.",
        "to-ace": "Straights run from 3-4-5-6-7 up to 10-J-Q-K-A.",
        "hong-kong": "Straights climb to 10-J-Q-K-A, then 2-3-4-5-6, then A-2-3-4-5.",
        "taiwan": "Straights climb from A-2-3-4-5 to 10-J-Q-K-A, then 2-3-4-5-6.",
    },
    "flushes": {
        "ranks": "Flushes go by their ranks from the top down, then by suit.",
        "top": "Flushes go by their top card.",
        "suit": "Flushes go by suit, then by their ranks.",
    },
    "bombs": {
        True: "Quadros and straight flushes are bombs, which beat any lower set. Other fives "
        "beat only their own kind."
    },
    "opening": {
        "lowest": "The lowest card opens, in any set.",
        "lowest-alone": "The lowest card opens, alone.",
    },
    "pass_locks": {True: "Once you pass, you wait for the next lead."},
    "last_card": {True: "If the next player has one card, a single must be your highest."},
    "payment": {
        "pairwise": "You pay everyone with fewer cards the difference, doubled if you hold 10 or "
        "more. If you could have stopped the winner's last single, you pay the winner for all.",
        "winner": "Losers pay the winner a point a card.",
        "tiered": "Losers pay the winner a point a card: double for 10 to 12 cards, triple for 13.",
        "taiwan": "Losers pay the winner a point a card. It doubles for each 2 held, for 10 cards "
        "or more, for each kind of bomb held, and if the winner went out on a bomb or on a 2.",
    },
}


class Big2(RoomGame):
    definition = big2.GAME
    title = "Big2"
    modes = {f"{seats} seats": Mode(seats) for seats in (4, 3, 2)}  # noqa: RUF012
    presets = tuple(reversed(PRESETS))  # those of real tables first

    def worst_loss(self, players: int) -> int:
        return big2.Rules(players).worst_loss

    def rules(self, preset: str | None) -> list[str]:
        rules = big2.Rules(preset=preset)
        kinds = _kinds_by_size(rules)
        fives = ", ".join(kinds.pop(5))
        smaller = ", ".join(kind for size in sorted(kinds) for kind in kinds[size])
        suits = " ".join(rules.suits.translate(_PIPS))
        lines = (words.get(getattr(rules, switch)) for switch, words in _RULES.items())
        return [
            "Be first out of cards. Beat the table with a higher set of the same size, or pass.",
            f"Ranks climb from 3 to A and then 2, and suits {suits}.",
            f"Sets: {smaller}; and of five cards, lowest first: {fives}.",
            *filter(None, lines),
        ]

    def deal(
        self, mode: Mode, players: int, last_winner: int | None, preset: str | None
    ) -> big2.Engine:
        engine = big2.Engine(players=players, preset=preset)
        engine.reset(options={"leader": last_winner if engine.rules.opening == "any" else None})
        return engine

    def read_move(self, view: View, text: str) -> int:
        try:
            return view.parse_move(text)
        except InputError:
            if not (cards := parse_cards(text)):
                raise
            raise InputError(_why_no_set(cards, view.rules)) from None

    def public(self, engine: big2.Engine) -> Json:
        view = engine.view(seats=0)  # seat 0 counts the seats as the engine does
        turn = view.readable()
        return {
            "suits": engine.rules.suits,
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


def _kinds_by_size(rules: big2.Rules) -> dict[int, list[str]]:
    sets = all_sets(rules)
    kinds, firsts = np.unique(sets.kind, return_index=True)
    by_size: dict[int, list[str]] = {}
    for kind, size in zip(kinds[1:].tolist(), sets.size[firsts[1:]].tolist(), strict=True):
        by_size.setdefault(size, []).append(Kind(kind).text)
    return by_size


def _why_no_set(cards: int, rules: big2.Rules) -> str:
    text = cards_text(cards)
    for preset in (None, *PRESETS):
        with suppress(InputError):
            elsewhere = big2.Rules(preset=preset)
            kind = Kind(all_sets(elsewhere).kind[parse_move(text, elsewhere)])
            return f"{text} is no set: this table's rules have no such {kind.text}"
    kinds = _kinds_by_size(rules)
    if cards.bit_count() in kinds:
        return f"{text} is no {_either(kinds[cards.bit_count()])}"
    return f"{text} is no set: play {_either([str(size) for size in sorted(kinds)])} cards"


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _explained_debts(engine: big2.Engine, assistant: int | None, bet: int) -> list[Json]:
    """What each pair would settle without an assistant, and who pays it in fact, if anybody."""
    plain = engine.debts(assistant=False)[0]
    actual = engine.debts()[0]
    why_doubled = engine.why_doubled()
    cards = engine.outcome().details["cards_left"][0].tolist()
    return [
        {
            "debtor": debtor,
            "payee": payee,
            "cards": cards[debtor] - cards[payee],
            "doubled": bool(why_doubled[debtor]),
            "amount": int(plain[debtor, payee]) * bet,
            "payer": debtor if actual[debtor, payee] else None if cards[payee] else assistant,
            "why_doubled": why_doubled[debtor],
        }
        for debtor, payee in sorted(np.argwhere(plain).tolist(), key=lambda pair: cards[pair[1]])
    ]
