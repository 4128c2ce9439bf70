"""A Big2 table as one seat sees it."""

from collections import Counter

from cardhall.envs.big2.cards import SUITS
from cardhall.envs.big2.encoding import Encoding
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.notation import card_names
from cardhall.envs.big2.recording import nearest_preset
from cardhall.envs.big2.sets import Kind, all_sets
from cardhall.envs.big2.switches import Rules
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.tableau import FACE_DOWN, Card, Row


def scene(game: Engine, encoding: Encoding, seat: int, reveal: bool) -> Scene:
    view = game.view(seats=seat)
    outcome = game.outcome()
    players = game.rules.players
    suits = game.rules.suits
    sets = all_sets(game.rules)
    over = bool(game.done[0])
    mover = int(game.seat[0])
    table = int(view.table[0])
    seats = []
    for offset in range(players):
        other = (seat + offset) % players
        count = int(view.cards_left[0, offset])
        notes = [f"{count} card{'' if count == 1 else 's'}"]
        if over:
            notes += [f"{outcome.payoffs[0, other]:+d}"]
            notes += ["assistant"] * int(outcome.details["assistant"][0, other])
        elif view.passed[0, offset]:
            notes += ["passed"]
        face_up = reveal or over or other == seat
        cards = _faces(int(game.hands()[0, other]), suits) if face_up else [FACE_DOWN] * count
        seats.append(Row(f"player_{other}", cards, " · ".join(notes), other == mover))
    owner = mover if over else (seat + view.owner[0]) % players
    note = f"{Kind(sets.kind[table]).text} from player_{owner}" if table else ""
    pile = Row("table", _faces(int(sets.cards[table]), suits), note)
    doing = "wins" if over else "to beat the table or pass" if table else "leads"
    log = [
        f"player_{(seat + offset) % players}: "
        + (" ".join(card_names(sets.cards[move], suits)) or "pass")
        for offset, move in zip(
            view.history_seats[0], view.history[0, : view.turns[0]], strict=False
        )
    ]
    title = " · ".join(filter(None, ["Big2", _house(game.rules)]))
    return Scene(
        title, seats, [pile], f"player_{mover} {doing}", log, _tracker(int(view.unseen[0]))
    )


def _house(rules: Rules) -> str:
    preset = nearest_preset(rules)
    if preset and rules == Rules(rules.players, preset=preset):
        return preset
    return "house rules" if rules.has_house_rules else ""


def _tracker(unseen: int) -> str:
    counts = Counter(card.rank for card in _faces(unseen))
    return "Unseen: " + "  ".join(f"{rank}x{count}" for rank, count in counts.items())


def _faces(cards: int, suits: str = SUITS) -> list[Card]:
    return [Card(name[0].replace("T", "10"), name[1]) for name in card_names(cards, suits)]
