"""A trained response to an agent, for games too large for the exact one.

In each round it replies best to the agent's strategy, which it may ask for. What it learns is the
value of the positions that follow against this agent, backwards from the last round. So it waits
for the agent's mistakes, where best play would gamble.
"""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Mix,
    Positions,
    Stages,
    starts,
    values_of,
)
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.big_small.solver.stage_games import StageGames, index_after, stage_games
from cardhall.agents.big_small.solver.strategies import best_replies
from cardhall.agents.mixes import Draws
from cardhall.envs.big_small import Engine
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.big_small.view import BET, CARD
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.progress import Report
from cardhall.train.big_small.correction import Correction
from cardhall.train.big_small.opponent import Opponent, Response
from cardhall.train.big_small.sampling import PAIRS, neighbours, visited

_VALUES_VERSION = 2  # fixed, so that a new champion changes no agent's figure
_FIRST_ROWS, _MOST_ROWS = 20, 5000
_MOST_NOISE = 0.3


class TrainedResponse(Response):
    def __init__(self, opponent: Opponent) -> None:
        super().__init__(opponent)
        rules = opponent.rules
        self._values = shipped_values(rules, _VALUES_VERSION)
        # Solving two rounds is too slow where dealer cards are left over.
        self._exact_rounds = 2 if rules.rounds == 2 * rules.dealer_cards else 1
        self._corrections: dict[tuple[int, int], Correction] = {}  # by rounds left and its role

    def replies(self, stages: Stages, role: int, mix: Mix) -> Ints:
        runs = self._games(stages, role)
        return np.concatenate([best_replies(games, role, mix[run])[1] for run, games in runs])

    def train(
        self,
        rows: int,
        minutes: float | None,
        rng: np.random.Generator,
        report: Report = lambda done, note: None,
    ) -> None:
        """One pass on `rows` sets of cards a round, or ever larger ones for that much CPU time."""
        began = time.process_time()
        passes: Iterable[int] = [rows] if minutes is None else []
        if minutes:
            passes = (min(_FIRST_ROWS << doublings, _MOST_ROWS) for doublings in count())
        for number, size in enumerate(passes, 1):
            for left in self._pass(size, rng):
                done = left / self.opponent.rules.rounds
                if minutes and (done := (time.process_time() - began) / (60 * minutes)) >= 1:
                    return
                report(done, f"pass {number}")

    def luck(self, finished: Engine, lineup: list[Agent]) -> tuple[Floats, Floats]:
        """As `Luck` gives it, of the agent's draws alone, at this response's prices.

        The dealer's cards add little variance, and pricing them would take five times as long.
        """
        seat = next(i for i, each in enumerate(lineup) if isinstance(each.policy, TrainedResponse))
        engine = Engine(len(finished), finished.rules, seed=finished.seeds)
        gained, evidence = np.zeros(len(engine)), np.zeros((2, 2, 2, 2))  # by seat, role and trait
        for moves in finished.view(seats=0).history[..., [CARD, BET]].swapaxes(0, 1):
            for role in CONTESTER, BETTOR:
                running = np.flatnonzero(~engine.done)
                if len(own := running[engine.seat[running] != seat]):
                    view = engine.view(own)
                    draws = Draws.of(view, moves[own, role], lineup)
                    prices = self._prices(Stages.seen_in(view), 1 - role, draws, moves[own])
                    gained[own] += draws.surprise(prices)
                    evidence[1 - seat, role] += draws.evidence().sum(axis=0)
                engine.advance(moves[running, role], running)
        return np.outer(gained, np.where(np.arange(2) == seat, 1, -1)), evidence

    def _prices(self, stages: Stages, role: int, draws: Draws, moves: Ints) -> Floats:
        """To the response, of each move that the agent might have made against its own."""
        prices = np.zeros(len(draws.rows))
        for run, games in self._games(stages, role):
            chosen = np.isin(draws.rows, run)
            rows = draws.rows[chosen]
            both = moves[rows, role], draws.moves[chosen]
            indices = index_after(games, run.searchsorted(rows), both[role], both[1 - role])
            prices[chosen] = games.following[indices]
        return prices if role == BETTOR else -prices

    def _pass(self, rows: int, rng: np.random.Generator) -> Iterator[int]:
        """Fits every correction, near its own games so far. Yields the rounds left as it goes."""
        rules = self.opponent.rules
        players = self, lambda view, rng: self.opponent.answers(view)
        seen = [visited(rules, each, rows, rng, _MOST_NOISE) for each in (players, players[::-1])]
        yield 0
        for left in range(1, rules.rounds):
            for role in CONTESTER, BETTOR:
                positions = neighbours(seen[(rules.rounds - left + role) % 2][left], rows, rng)
                # One dealer card for each position tells more than all of them for a few.
                decks = bits.unpack(positions.decks[:, CONTESTER], MAX_CARDS)
                stages = Stages(positions, (decks * (1 + rng.random(decks.shape))).argmax(axis=1))
                targets = self._backed_up(stages, role)
                known = self._corrections
                start = known.get((left, role)) or known.get((left - 2, role))
                known[left, role] = (start or Correction.none(role, rng)).fitted(
                    positions,
                    PAIRS,
                    values_of(positions, self._under_best_play),
                    targets,
                    iterations=round(1.6 * rows**0.5),
                )
            yield left

    def _backed_up(self, stages: Stages, role: int) -> Floats:
        """The Contester's values after one round of best replies in `role`."""
        return np.concatenate(
            [
                best_replies(games, role, self.opponent.mix_in(stages[run], 1 - role))[0]
                for run, games in self._games(stages, role)
            ]
        )

    def _games(self, stages: Stages, role: int) -> Iterator[tuple[Ints, StageGames]]:
        for run in stages.runs():
            yield run, stage_games(stages[run], partial(self._sweep, 1 - role))

    def _sweep(self, role: int, positions: Positions) -> Floats:
        values = self._under_best_play(positions)
        correction = self._corrections.get((positions.rounds_left, role))
        return correction.sweep(positions, values) if correction else values

    def _under_best_play(self, positions: Positions) -> Floats:
        """Under rules that have no values, the corrections must learn it all."""
        if positions.rounds_left <= self._exact_rounds:
            return exact_values(positions)
        if self._values is not None:
            return self._values.sweep(positions)
        lengths = positions.chips[:, CONTESTER] + 1
        values = np.zeros(lengths.sum())
        values[starts(lengths)] = -1  # with no chips
        return values
