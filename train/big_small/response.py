"""A trained response to an agent, for games too large for the exact one.

In each round it replies best to the agent's strategy, which it may ask for. What it learns is the
value of the positions that follow against this agent. Those values start as the champion's and are
fitted backwards like them, so even untrained it plays well.
"""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.positions import Mix, Positions, Stages
from cardhall.agents.big_small.solver.stage_games import before_turning, stage_games
from cardhall.agents.big_small.solver.strategies import best_replies
from cardhall.envs.big_small import Rules
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, brief
from cardhall.support.progress import Report
from cardhall.train.big_small.fit import affordable_exact_rounds, fit_round, games_for
from cardhall.train.big_small.opponent import Opponent, Response
from cardhall.train.big_small.regression import Descent
from cardhall.train.big_small.sampling import visited

_PASS_SHARES = (0.2, 0.8)  # of the time; the second pass sees where the first one's play leads
_FIRST_EFFORT, _MOST_EFFORT = 0.003, 4
_DESCENT = Descent(learning_rate=3e-3)
_HELD_OUT = 10  # one example in this many
_SAMPLES_IN_TRAINING = 16
_MOST_MINUTES = 7 * 24 * 60


class TrainedResponse(Response):
    def __init__(self, opponent: Opponent) -> None:
        start = shipped_values(opponent.rules)
        if start is None:
            raise InputError("a response can be trained only in the full game and in quick mode")
        super().__init__(opponent)
        self._exact_rounds = affordable_exact_rounds(opponent.rules)
        # One for each seat: where it contests with an even number of rounds left, and an odd one.
        self.values = [FittedValues(start.rules, dict(start.networks)) for _ in range(2)]
        self._effort_per_second: float | None = None

    def replies(self, stages: Stages, role: int, mix: Mix) -> Ints:
        return np.concatenate([self._reply(stages[r], role, mix[r])[1] for r in stages.runs()])

    def targets(self, positions: Positions, role: int, opponent: Opponent) -> Floats:
        """The Contester's values after one round of best replies in `role`."""

        def stage_values(stages: Stages) -> Floats:
            return self._reply(stages, role, opponent.mix_in(stages, 1 - role))[0]

        return before_turning(positions, stage_values)

    def fit_seat(
        self, seat: int, opponent: Opponent, deadline: float, rng: np.random.Generator
    ) -> Iterator[str]:
        """Fit one seat's networks backwards in the time that is left, and yield a note on each."""
        rules, networks = opponent.rules, self.values[seat].networks
        rounds = range(self._exact_rounds + 1, rules.rounds)
        if time.process_time() >= deadline:
            return
        policy, games = opponent.agent.policy, games_for(self._effort(deadline, len(rounds)) / 2)
        players = (policy, self) if (rules.rounds + seat) % 2 else (self, policy)
        seen = visited(rules, players, games, rng)
        for left in rounds:
            if (began := time.process_time()) >= deadline:
                return
            effort = self._effort(deadline, rules.rounds - left)
            targets_of = partial(self.targets, role=(left + seat) % 2, opponent=opponent)
            networks[left], error = fit_round(
                networks[left], seen[left], targets_of, effort, _DESCENT, rng, _HELD_OUT
            )
            self._effort_per_second = effort / (time.process_time() - began)
            yield f"round {rules.rounds - left + 1}, error {error:.4f}"

    def _reply(self, stages: Stages, role: int, mix: Mix) -> tuple[Floats, Ints]:
        values = self.values[(stages.positions.rounds_left + role) % 2]
        games = stage_games(stages, partial(values.sweep, exact_rounds=self._exact_rounds))
        return best_replies(games, role, mix)

    def _effort(self, deadline: float, networks: int) -> float:
        if self._effort_per_second is None:
            return _FIRST_EFFORT
        seconds = (deadline - time.process_time()) / networks
        return min(self._effort_per_second * seconds, _MOST_EFFORT)


def train_response(
    agent: Any,
    rules: Rules,
    minutes: float,
    samples: int = 100,
    seed: int = 0,
    report: Report = lambda done, note: None,
) -> TrainedResponse:
    """Train for about `minutes` of CPU time. `samples` is for agents that do not state a mix."""
    if not 0 <= minutes <= _MOST_MINUTES:
        raise InputError(f"minutes must be from 0 to {_MOST_MINUTES:,}, not {brief(minutes)}")
    response = TrainedResponse(Opponent(agent, rules, samples, seed))
    opponent, rng = Opponent(agent, rules, _SAMPLES_IN_TRAINING, seed), np.random.default_rng(seed)
    start, share_done = time.process_time(), 0.0
    for share, seat in product(_PASS_SHARES, range(2)):
        share_done += share / 2
        for note in response.fit_seat(seat, opponent, start + 60 * minutes * share_done, rng):
            report(share_done, note)
    return response
