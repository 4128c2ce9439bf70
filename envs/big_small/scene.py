"""A game of Big Small as one seat sees it."""

import numpy as np

from cardhall.envs.big_small.encoding import Encoding
from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.rules import NO_CARD, settle
from cardhall.envs.big_small.turn import Turn
from cardhall.envs.core import bits
from cardhall.envs.core.engine import NOBODY
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.tableau import FACE_DOWN, Card, Row


def scene(game: Engine, encoding: Encoding, seat: int, reveal: bool) -> Scene:
    view = game.view(seats=seat)
    turn, over, mover = view.readable(), bool(game.done[0]), int(game.seat[0])
    contester = seat if view.contesting[0] else 1 - seat
    face_down = int(game.view(seats=contester).face_down[0])
    seats = []
    for offset, other in enumerate((seat, 1 - seat)):
        unshown = bits.members(view.hands[0, offset])
        in_hand = [card for card in unshown if other != contester or card != face_down]
        if other == seat or reveal:
            cards = [Card(str(card)) for card in in_hand]
        elif encoding.tracker:
            cards = [Card(str(c), crossed_out=c not in unshown) for c in range(game.rules.cards)]
        else:
            cards = [FACE_DOWN] * len(in_hand)
        role = "" if over else " · Contester" if other == contester else " · Bettor"
        to_come = " ".join(map(str, turn.dealer_left[offset])) or "none"
        note = f"{turn.chips[offset]:,} chips · dealer cards left: {to_come}"
        seats.append(Row(f"player_{other}{role}", cards, note, other == mover and not over))
    played = [Card(str(face_down)) if contester == seat or reveal else FACE_DOWN]
    middle = [
        Row("dealer", [] if over else [Card(str(turn.dealer_card))]),
        Row("Contester", [] if face_down == NO_CARD else played),
        *_last_round(turn),
    ]
    number = int(view.round[0]) + (not over)
    title = f"Big Small · round {number} of {game.rules.rounds}"
    log = _log(turn, last_contester=contester if over else 1 - contester)
    return Scene(title, seats, middle, _caption(game, mover == contester), log)


def _log(turn: Turn, last_contester: int) -> list[str]:
    lines = []
    for rounds_ago, (dealer_card, card, call) in enumerate(reversed(turn.history)):
        contester, stake = (last_contester + rounds_ago) % 2, int(call.split()[1])
        gain, won = settle(*np.array([card, dealer_card, call.startswith("big"), stake]))
        lines.append(
            f"player_{contester}: {card} on the dealer's {dealer_card} ({gain:+d}); "
            f"player_{1 - contester}: {call} ({won:+d})"
        )
    return lines[::-1]


def _last_round(turn: Turn) -> list[Row]:
    if not turn.history:
        return []
    dealer_card, card, call = turn.history[-1]
    return [Row("last round", [Card(str(card))], f"on {dealer_card} · {call}")]


def _caption(game: Engine, contesting: bool) -> str:
    if not game.done[0]:
        return f"player_{game.seat[0]} to {'play a card' if contesting else 'call big or small'}"
    winner = game.outcome().winner[0]
    return "a draw" if winner == NOBODY else f"player_{winner} wins"
