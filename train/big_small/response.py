"""A trained response to an agent, for games too large for the exact one.

In each round it replies best to the agent's strategy, which it may ask for. What it learns is the
value of the positions that follow against this agent. Those values start as the champion's and are
fitted backwards like them, so even untrained it plays well.
"""

import time
from collections.abc import Callable
from functools import partial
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
        self.exact_rounds = affordable_exact_rounds(opponent.rules)
        # One for each seat: where it contests with an even number of rounds left, and an odd one.
        self.values = [FittedValues(start.rules, dict(start.networks)) for _ in range(2)]

    def replies(self, stages: Stages, role: int, mix: Mix) -> Ints:
        return np.concatenate([self._reply(stages[r], role, mix[r])[1] for r in stages.runs()])

    def targets(self, positions: Positions, role: int, opponent: Opponent) -> Floats:
        """The Contester's values after one round of best replies in `role`."""
        return before_turning(
            positions,
            lambda stages: self._reply(stages, role, opponent.mix_in(stages, 1 - role))[0],
        )

    def _reply(self, stages: Stages, role: int, mix: Mix) -> tuple[Floats, Ints]:
        values = self.values[(stages.positions.rounds_left + role) % 2]
        games = stage_games(stages, partial(values.sweep, exact_rounds=self.exact_rounds))
        return best_replies(games, role, mix)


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
    trainer = _Trainer(response, Opponent(agent, rules, _SAMPLES_IN_TRAINING, seed), seed)
    start, share_done = time.process_time(), 0.0
    for share in _PASS_SHARES:
        for seat in range(2):
            share_done += share / 2
            trainer.fit_seat(seat, start + 60 * minutes * share_done, partial(report, share_done))
    return response


class _Trainer:
    def __init__(self, response: TrainedResponse, opponent: Opponent, seed: int) -> None:
        self._response, self._opponent = response, opponent
        self._rng = np.random.default_rng(seed)
        self._effort_per_second: float | None = None

    def fit_seat(self, seat: int, deadline: float, note: Callable[[str], None]) -> None:
        """Fit one seat's networks from the last round back, sharing out the time that is left."""
        rules, networks = self._opponent.rules, self._response.values[seat].networks
        rounds = range(self._response.exact_rounds + 1, rules.rounds)
        if time.process_time() >= deadline:
            return
        seen = self._visit(seat, self._effort(deadline, len(rounds)))
        for left in rounds:
            if (began := time.process_time()) >= deadline:
                return
            effort = self._effort(deadline, rules.rounds - left)
            targets_of = partial(
                self._response.targets, role=(left + seat) % 2, opponent=self._opponent
            )
            networks[left], error = fit_round(
                networks[left], seen[left], targets_of, effort, _DESCENT, self._rng, _HELD_OUT
            )
            self._effort_per_second = effort / (time.process_time() - began)
            note(f"round {rules.rounds - left + 1}, error {error:.4f}")

    def _visit(self, seat: int, effort: float) -> dict[int, Positions]:
        rules, agent = self._opponent.rules, self._opponent.agent
        pair = self._response, agent.policy
        first = (rules.rounds + seat) % 2
        return visited(rules, (pair[first], pair[1 - first]), games_for(effort / 2), self._rng)

    def _effort(self, deadline: float, networks: int) -> float:
        if self._effort_per_second is None:
            return _FIRST_EFFORT
        seconds = (deadline - time.process_time()) / networks
        return min(self._effort_per_second * seconds, _MOST_EFFORT)
