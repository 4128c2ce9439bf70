"""A whole game of one's own. Players take one to three cards from a pile, and the last card wins.

    cardhall play examples/nim.py:GAME --against examples/nim.py:perfect

A game needs only `Rules`, `State`, `View`, `Nim` and `Encoding`. Comments mark what is optional.
"""

from dataclasses import dataclass

import numpy as np

import cardhall
from cardhall import envs

MOST_TAKEN, LARGEST_PILE = 3, 10


@dataclass(frozen=True)
class Rules:
    players: int = 2


@dataclass(eq=False)
class State(envs.State):
    pile: np.ndarray  # (games,) the cards that are left
    taken: np.ndarray  # (games, LARGEST_PILE) the cards that each turn took, and then zeros


@dataclass(eq=False)
class View(envs.View):
    """Nim hides nothing. Move `n` takes `n + 1` cards."""

    pile: np.ndarray
    taken: np.ndarray

    def _legal_moves(self):
        mask = (np.arange(MOST_TAKEN) < self.pile[:, None]) & self.to_move[:, None]
        return envs.LegalMoves.from_rows(*mask.nonzero(), len(self))

    # Optional: moves as text, and a turn with a prompt for text agents.
    def move_text(self, move):
        return f"take {move + 1}"

    def parse_move(self, text, row=0):
        return super().parse_move(text.lower().strip().removeprefix("take")) - 1

    def readable(self, row=0):
        return Turn(int(self.pile[row]), self.legal_texts(row))


@dataclass(frozen=True)
class Turn:
    pile: int
    legal: list[str]

    def prompt(self, version=1):
        moves = ", ".join(self.legal)
        return f"The pile has {self.pile} cards, and the last one wins. Reply with one of: {moves}."


class Nim(envs.Engine):
    rules_type = Rules

    def _blank(self, games):
        seeds, seat, done, pile = (np.zeros(games, kind) for kind in (np.uint64, int, bool, int))
        return State(seeds, seat, done, pile, np.zeros((games, LARGEST_PILE), int))

    def _deal(self, games, seeds, last_winner):
        self._state.pile[games] = LARGEST_PILE - seeds % 4
        self._state.seat[games] = self._state.taken[games] = 0

    def _view(self, games, seats, to_move):
        return View(self.rules, seats, to_move, self._state.pile[games], self._state.taken[games])

    def _play(self, games, moves):
        state = self._state
        state.taken[games, np.count_nonzero(state.taken[games], axis=1)] = moves + 1
        state.pile[games] -= moves + 1
        state.done[games] = state.pile[games] == 0
        state.seat[games] = (state.seat[games] + ~state.done[games]) % self.rules.players

    def _outcome(self, games):
        winner, players = self._state.seat[games], self.rules.players
        payoffs = np.where(winner[:, None] == np.arange(players), players - 1, -1)
        return envs.Outcome(games, payoffs, winner)

    # Optional: a chosen deal, which records need.
    reset_options = ("pile",)

    def _arrange(self, games, options):
        if "pile" in options:
            if options["pile"] not in range(1, LARGEST_PILE + 1):
                raise cardhall.InputError(f"pile must be a whole number from 1 to {LARGEST_PILE}")
            self._state.pile[games] = options["pile"]

    # Optional: games that fit a view, which advice needs. Hidden cards would be drawn from `seed`.
    @classmethod
    def imagine(cls, view, seed=None):
        engine = cls(len(view), view.rules, seed=seed)
        state = engine._state
        state.seat[:], state.pile[:], state.taken[:] = view.seat, view.pile, view.taken
        return engine


@dataclass(frozen=True)
class Encoding(envs.Encoding):
    layout = envs.Layout(envs.Field("pile", (LARGEST_PILE + 1,), "The cards left, one-hot."))
    action_count = MOST_TAKEN
    worst_reward = -1.0

    def _write(self, view, out):
        out[:] = view.pile[:, None] == np.arange(LARGEST_PILE + 1)


# Optional: text and pictures.
def scene(engine, encoding, seat, reveal):
    view, players = engine.view(seats=seat), engine.rules.players
    seats = [envs.Row(f"player_{(seat + offset) % players}", []) for offset in range(players)]
    pile = envs.Row("pile", [envs.Card("")] * view.pile[0])
    log = [f"player_{turn % players} takes {n}" for turn, n in enumerate(view.taken[0]) if n]
    caption = f"player_{engine.seat[0]} {'wins' if engine.done[0] else 'to move'}"
    return envs.Scene("Nim", seats, [pile], caption, log)


# Optional: records.
def describe(engine):
    view = engine.view()
    return [
        {"pile": int(pile + taken.sum()), "moves": [view.move_text(n - 1) for n in taken if n]}
        for pile, taken in zip(view.pile, view.taken, strict=True)
    ]


def result(outcome, row, bet):
    return {"winner": int(outcome.winner[row])}


def implied_rules(options):
    if "pile" not in options:
        raise cardhall.InputError("the record has no 'pile'")
    return {}


def perfect(turn):
    """Leaves a multiple of four if it can, which wins with two players."""
    return f"take {turn.pile % 4 or 1}"


GAME = cardhall.Game(
    "nim",
    Nim,
    Encoding,
    scene,
    envs.Recording(describe, result, implied_rules),
    agents={"perfect": (perfect, "Leaves a multiple of four cards.")},
)
